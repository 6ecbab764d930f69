// Package prior holds the mean m and the shape S = LLᵀ of a normal prior, and
// applies them to vectors and matrices without regard to how S is stored.
package prior

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/internal/num/studentt"
)

// Prior never changes once made. Its zero value has m = 0 and S = I.
type Prior struct {
	Mean     linalg.Vector // empty for 0
	Diagonal []float64     // of S, or nil for ones. A 0 pins its coefficient at its mean.
	roots    []float64     // of Diagonal, if S is diagonal

	// Of a dense S: the upper triangular Lᵀ, and the symmetric S⁻¹.
	Root, Inverse linalg.Matrix

	Flat   []int // the columns that have no prior, in rising order
	isFlat []bool
}

// WithDiagonal returns p with a diagonal S, and keeps diagonal.
func (p Prior) WithDiagonal(diagonal []float64) *Prior {
	roots := make([]float64, len(diagonal))
	for j, v := range diagonal {
		roots[j] = math.Sqrt(v)
	}
	return Prior{Mean: p.Mean, Diagonal: diagonal, roots: roots}.WithFlat(p.Flat, len(diagonal))
}

// WithDense returns p with the symmetric s as its shape. If s is not positive
// definite, it returns nil and the row at which that shows.
func (p Prior) WithDense(team *parallel.Team, s linalg.Matrix) (*Prior, int) {
	// The data's own loss of digits comes on top, so float64 must keep twelve.
	limits := [...]float64{linalg.Float64: 1e-12, linalg.Extended: 1e-10}
	n, diagonal, bad := s.Rows, s.Diagonal(), 0
	for _, precision := range linalg.Precisions(float64(n) * float64(n) * float64(n)) {
		root, invRoot := s.Clone(precision), linalg.NewMatrix(n, n, precision)
		if bad = linalg.Cholesky(team, root); bad < n {
			continue
		}
		linalg.Invert(team, invRoot, root)
		if _, bad = linalg.Sensitivity(invRoot, diagonal, limits[precision]/precision.Epsilon()); bad >= 0 {
			continue
		}
		for i := range n {
			root.Segment(i, 0, i).Clear()
		}
		inverse := linalg.Gram(team, linalg.Columns{Matrix: invRoot}, precision, precision)
		return Prior{Mean: p.Mean, Diagonal: diagonal, Root: root.Clone(linalg.Extended), Inverse: inverse.Clone(linalg.Extended)}.WithFlat(p.Flat, n), -1
	}
	return nil, bad
}

// IsDense reports whether S has entries off its diagonal.
func (p *Prior) IsDense() bool { return p.Root.Rows > 0 }

// Variance returns Sⱼⱼ, which is +Inf for a flat column.
func (p *Prior) Variance(j int) float64 {
	switch {
	case p.IsFlat(j):
		return math.Inf(1)
	case p.Diagonal == nil:
		return 1
	}
	return p.Diagonal[j]
}

// Variances returns [Prior.Variance] for each of d columns.
func (p *Prior) Variances(d int) []float64 {
	variances := make([]float64, d)
	for j := range variances {
		variances[j] = p.Variance(j)
	}
	return variances
}

// ZeroPinned clears the entries of v whose coefficients are pinned.
func (p *Prior) ZeroPinned(v linalg.Vector) {
	for j, variance := range p.Diagonal {
		if variance == 0 {
			v.Set(j, dd.Float{})
		}
	}
}

// LogDet returns log det(S/λ), over those of the d coefficients that are neither pinned nor flat.
func (p *Prior) LogDet(d int, penalty float64) float64 {
	logPenalty := studentt.Log(penalty)
	var sum float64
	for j := range d {
		switch variance := p.Variance(j); {
		case p.IsFlat(j):
		case p.IsDense():
			sum += 2*math.Log(p.Root.At(j, j).Hi) - logPenalty
		case variance > 0:
			sum += studentt.Log(variance) - logPenalty
		}
	}
	return sum
}

// AddPrecision adds λS⁻¹ to the symmetric a. A pinned coefficient gets the row
// and column of the identity instead.
func (p *Prior) AddPrecision(a linalg.Matrix, penalty float64) {
	for j := range a.Rows {
		switch variance := p.Variance(j); {
		case p.IsFlat(j):
		case p.IsDense():
			a.Upper(j).AddScaled(dd.Of(penalty), p.Inverse.Upper(j))
		case variance > 0:
			a.Set(j, j, a.At(j, j).Add(dd.Of(penalty).Div(dd.Of(variance))))
		default:
			for i := range j {
				a.Set(i, j, dd.Float{})
			}
			a.Upper(j).Clear()
			a.Set(j, j, dd.Of(1))
		}
	}
}

// MulInverse sets dst to S⁻¹v, with 0 for a pinned or flat coefficient.
func (p *Prior) MulInverse(dst, v linalg.Vector) {
	if p.IsDense() {
		p.Inverse.SymMulVec(dst, v)
		return
	}
	dst.Copy(v)
	for j, variance := range p.Diagonal {
		dst.Set(j, v.At(j).Div(dd.Of(variance)))
	}
	p.ZeroPinned(dst)
	for _, j := range p.Flat {
		dst.Set(j, dd.Float{})
	}
}

// Whiten overwrites v with Lᵀv.
func (p *Prior) Whiten(v linalg.Vector) {
	if p.roots != nil {
		v.ScaleEach(p.roots)
	}
	for i := range p.Root.Rows {
		v.Set(i, p.Root.Upper(i).Dot(v.Slice(i, v.Len())))
	}
}

// Color overwrites v with Lv.
func (p *Prior) Color(v linalg.Vector) {
	if p.roots != nil {
		v.ScaleEach(p.roots)
	}
	for i := p.Root.Rows - 1; i >= 0; i-- {
		entry := v.At(i)
		v.Set(i, dd.Float{})
		v.Slice(i, v.Len()).AddScaled(entry, p.Root.Upper(i))
	}
}

// MulShape overwrites v with S·v.
func (p *Prior) MulShape(v linalg.Vector) {
	p.Whiten(v)
	p.Color(v)
}

// Scales returns the diagonal of L for a diagonal S, or nil for ones.
func (p *Prior) Scales() []float64 { return p.roots }

// DiagonalRoot returns Lⱼⱼ of a diagonal S, as [Prior.Whiten] applies it.
func (p *Prior) DiagonalRoot(j int) float64 {
	if p.roots == nil {
		return 1
	}
	return p.roots[j]
}

// WhitenRows returns the rows of z·L.
func (p *Prior) WhitenRows(team *parallel.Team, z linalg.Matrix) linalg.Rows {
	if !p.IsDense() {
		return linalg.Rows{Matrix: z, Scale: p.roots}
	}
	white := linalg.NewMatrix(z.Rows, z.Cols, z.Precision())
	linalg.MultiplyOn(team, white, 1, linalg.Rows{Matrix: z}, linalg.Rows{Matrix: p.Root}, linalg.Full)
	return linalg.Rows{Matrix: white}
}

// WhitenGram overwrites the symmetric g with LᵀgL.
func (p *Prior) WhitenGram(team *parallel.Team, g linalg.Matrix) {
	for i, root := range p.roots {
		g.Upper(i).ScaleEach(p.roots[i:])
		g.Upper(i).Scale(dd.Of(root))
	}
	if p.IsDense() {
		g.Mirror()
		half := p.WhitenRows(team, g)
		g.Data.Clear()
		linalg.MultiplyOn(team, g, 1, linalg.Rows{Matrix: p.Root}, linalg.Columns{Matrix: half.Matrix}, linalg.Full)
	}
}

// WithFlat returns p with a flat prior for the given columns, in rising order,
// of d. A dense S must not couple them to any other.
//
// Whitening and colouring set a flat column's entry to 0, as does S⁻¹.
func (p Prior) WithFlat(columns []int, d int) *Prior {
	if len(columns) == 0 {
		return &p
	}
	p.Flat, p.isFlat = columns, make([]bool, d)
	p.Diagonal, p.roots, p.Mean.Hi = slices.Clone(p.Diagonal), slices.Clone(p.roots), slices.Clone(p.Mean.Hi)
	if p.IsDense() {
		p.Root, p.Inverse = p.Root.Clone(linalg.Extended), p.Inverse.Clone(linalg.Extended)
	} else if p.roots == nil {
		p.roots = slices.Repeat([]float64{1}, d)
	}
	for _, j := range columns {
		p.isFlat[j] = true
		if p.Mean.Len() > 0 {
			p.Mean.Hi[j] = 0
		}
		if p.Diagonal != nil {
			p.Diagonal[j] = 1
		}
		if p.IsDense() {
			p.Root.Set(j, j, dd.Float{})
			p.Inverse.Set(j, j, dd.Float{})
		} else {
			p.roots[j] = 0
		}
	}
	return &p
}

// IsFlat reports whether column j has a flat prior.
func (p *Prior) IsFlat(j int) bool { return p.isFlat != nil && p.isFlat[j] }

// Scaled returns p with each Sⱼⱼ times its factor. Columns that a dense S
// couples must have the same one.
func (p Prior) Scaled(factors []float64) *Prior {
	diagonal := slices.Clone(factors)
	if p.Diagonal != nil {
		floats.Mul(diagonal, p.Diagonal)
	}
	if !p.IsDense() {
		return p.WithDiagonal(diagonal)
	}
	p.Diagonal, p.Root, p.Inverse = diagonal, p.Root.Clone(linalg.Extended), p.Inverse.Clone(linalg.Extended)
	for j, factor := range factors {
		p.Root.Upper(j).Scale(dd.Of(factor).Sqrt())
		p.Inverse.Upper(j).Scale(dd.Of(factor).Inv())
	}
	return &p
}
