package regression

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/terms"
)

// Satterthwaite gives a contrast its degrees of freedom under uneven noise. Row i
// has the share wᵢ(xᵢᵀA⁻¹c)²/cᵀA⁻¹c of the variance V of a contrast c, and log V
// moves by that share of any move in the row's log variance. Summed over the rows,
// that is a quadratic form in c for each direction in which the noise model is uncertain.
type Satterthwaite struct {
	Columns []int     `json:"columns"` // those that the forms cover, rising
	Scales  []float64 `json:"scales"`  // their standard errors over σn, which are the forms' units
	Forms   []float64 `json:"forms"`   // square matrices, one after another
}

// mostCovered is the most columns that a [Satterthwaite] covers.
const mostCovered = 256

// satterthwaite returns nil for even noise, and for a model too large to afford it.
func (f *Fit) satterthwaite(team *parallel.Team) *Satterthwaite {
	if f.LogVariance == nil || f.LogVariance.Crossed() != nil {
		return nil
	}
	const mostValues, mostFlops = mostCovered * mostCovered, 4e9
	noise, width := f.LogVariance.Predictor(team), f.Design.Columns()
	noiseLen := noise.Form.RootLen()
	directions := noiseLen + noise.Sensitivities.Rows
	isAffordable := func(columns []int) bool {
		values := float64(directions) * float64(len(columns)) * float64(len(columns))
		perRow := values + float64(width)*float64(len(columns)) + f.LogVariance.rootFlops()
		return len(columns) > 0 && values <= mostValues && perRow*float64(f.Values.Rows)+float64(width)*f.rootFlops() <= mostFlops
	}
	columns := make([]int, width)
	for j := range columns {
		columns[j] = j
	}
	if !isAffordable(columns) {
		if columns, _ = f.Design.Priors(); !isAffordable(columns) {
			return nil
		}
	}

	s := Borrow()
	defer s.Return()
	scales, covariance := f.covarianceWith(team, s, columns)
	t := &Satterthwaite{Columns: columns, Scales: scales, Forms: make([]float64, directions*len(columns)*len(columns))}
	influence, outer := make([]float64, len(columns)), make([]float64, len(columns)*len(columns))
	for i := 0; i < f.Values.Rows && team.Err() == nil; i++ {
		s.Release(0)
		row := f.Values.Row(i).Hi
		clear(influence)
		for j, v := range centered(s, f.Design, row, f.Center).Hi {
			floats.AddScaled(influence, v*math.Sqrt(f.Weights[i]), covariance.RawRowView(j))
		}
		for k, v := range influence {
			floats.ScaleTo(outer[k*len(columns):][:len(columns)], v, influence)
		}
		z := centered(s, noise.Design, row, noise.Center)
		for k := range noise.Sensitivities.Rows {
			floats.AddScaled(t.Forms[(noiseLen+k)*len(outer):][:len(outer)], z.Dot(noise.Sensitivities.Row(k)).Hi, outer)
		}
		for k, v := range rootAt(s, noise.Posterior, z) {
			floats.AddScaled(t.Forms[k*len(outer):][:len(outer)], v*math.Sqrt(noise.NoiseVar()), outer)
		}
	}
	if !linalg.Floats(t.Forms).IsFinite() || !linalg.Floats(t.Scales).IsFinite() {
		return nil
	}
	return t
}

// covarianceWith returns the standard errors of some columns, over σn. Entry (j, k) of the matrix is
// the covariance of coefficient j with the kth of them, over that one's standard error.
func (f *Fit) covarianceWith(team *parallel.Team, s *Scratch, columns []int) (scales []float64, covariance *mat.Dense) {
	width := f.Design.Columns()
	scales, covariance = make([]float64, len(columns)), mat.NewDense(width, len(columns), nil)
	if solver, ok := f.Inverse.(form.Solver); ok {
		for k := 0; k < len(columns) && team.Err() == nil; k++ {
			unit := linalg.NewVector(width, linalg.Extended)
			unit.Hi[columns[k]] = 1
			own := solver.Solve(unit).Hi
			scales[k] = math.Sqrt(own[columns[k]])
			floats.Scale(1/scales[k], own)
			covariance.SetCol(k, own)
		}
		return scales, covariance
	}
	unitRoot := func(j int) []float64 {
		s.Release(0)
		x := linalg.ScratchVector(&s.Worker, width, linalg.Extended)
		x.Hi[j] = 1
		return rootAt(s, f.Posterior, x)
	}
	roots := mat.NewDense(len(columns), f.Form.RootLen(), nil)
	for k, j := range columns {
		root := unitRoot(j)
		scales[k] = floats.Norm(root, 2)
		if scales[k] > 0 {
			floats.ScaleTo(roots.RawRowView(k), 1/scales[k], root)
		}
	}
	for j := 0; j < width && team.Err() == nil; j++ {
		root := unitRoot(j)
		for k := range columns {
			covariance.Set(j, k, floats.Dot(root, roots.RawRowView(k)))
		}
	}
	return scales, covariance
}

// within returns the slopes of some columns, each times its scale, in the memory of s. It reports false if another slope is not 0.
func within(s *Scratch, columns []int, scales, slopes []float64) (c []float64, ok bool) {
	c = s.Floats(len(columns))
	clear(c)
	for j, v := range slopes {
		if v == 0 {
			continue
		}
		k, covered := slices.BinarySearch(columns, j)
		if !covered {
			return c, false
		}
		c[k] = v * scales[k]
	}
	return c, true
}

// quadratic returns cᵀFc for a square F by rows.
func quadratic(form, c []float64) (sum float64) {
	for k, v := range c {
		if v != 0 {
			sum += v * floats.Dot(form[k*len(c):][:len(c)], c)
		}
	}
	return sum
}

// rootFlops returns the rough cost of one root, to which eliminated levels add little.
func (f *Fit) rootFlops() float64 {
	if _, ok := f.Inverse.(form.Solver); ok {
		return 100
	}
	dense := f.Design.Columns() - len(f.Design.LevelColumns(f.Values))
	return float64(dense+1) * float64(f.Form.RootLen())
}

// centered returns the features of a row less a centre, in the memory of s.
func centered(s *Scratch, d *terms.Design, row []float64, center linalg.Vector) linalg.Vector {
	s.Reset()
	d.Expand(&s.Worker, &s.Expansion, d, row, 0, len(d.Blocks))
	x := linalg.ScratchVector(&s.Worker, d.Columns(), linalg.Extended)
	for k, j := range s.Columns {
		x.Hi[j] = s.Values[k]
	}
	x.Sub(center)
	return x
}

// rootAt returns the root of a posterior at x, which it may overwrite, in the memory of s.
func rootAt(s *Scratch, p *model.Posterior, x linalg.Vector) []float64 {
	root := linalg.ScratchVector(&s.Worker, p.Form.RootLen(), linalg.Extended)
	p.Form.Root(&s.Worker, root, x)
	return root.Hi
}

// dof lowers the degrees of freedom of a contrast of slopes whose standard error
// over σn is given. A variance with ν of them has a log whose own variance is about 2/ν.
func (t *Satterthwaite) dof(s *Scratch, slopes []float64, stdErr, dof float64) float64 {
	if t == nil || !(stdErr > 0) {
		return dof
	}
	defer s.Release(s.Mark())
	c, ok := within(s, t.Columns, t.Scales, slopes)
	if !ok {
		return dof
	}
	floats.Scale(1/stdErr, c)
	var inverse float64
	for form := range slices.Chunk(t.Forms, len(c)*len(c)) {
		move := quadratic(form, c)
		inverse += move * move / 2
	}
	if !(inverse > 0) {
		return dof
	}
	// That counts the rows behind V, one of which goes on their mean. The floor keeps the variance finite.
	const leastDoF = 2.1
	inverse = 1 / max(leastDoF, 1/inverse-1)
	if dof == 0 {
		return 1 / inverse
	}
	return max(min(dof, leastDoF), 1/(inverse+1/dof))
}

func (t *Satterthwaite) suits(columns int) bool {
	if t == nil {
		return true
	}
	n := len(t.Columns)
	return n > 0 && len(t.Scales) == n && len(t.Forms)/n >= n && len(t.Forms)%(n*n) == 0 &&
		slices.IsSorted(t.Columns) && t.Columns[0] >= 0 && t.Columns[n-1] < columns
}
