package prior

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
)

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
