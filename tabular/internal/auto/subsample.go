package auto

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// A subsample is some rows of an additive fit, on which a surface is sought. The additive
// terms keep their variances and are integrated out, which leaves the precision
// I − UUᵀ for the weighted rows.
type subsample struct {
	*regression.Fit
	team  *parallel.Team
	rows  linalg.Matrix
	roots []float64 // of the weights
	u     linalg.Matrix
	y     linalg.Matrix // one column, weighted and centred
	left  linalg.Vector // (I − UUᵀ)y

	// effects has, for each place, the sum at each row of the terms on that input alone.
	effects map[int][]float64
}

// mostLevels is the most levels of a factor that a surface may see. The fit of the
// surface by the factor's dummies is kept, with a row for each.
const mostLevels = 200

func newSubsample(team *parallel.Team, f *regression.Fit, most int) *subsample {
	const mostColumns, leastSay = 1200, 0.02
	d := f.Design
	chosen := regression.SubsampleRows(f.Values.Rows, most)
	e := regression.Borrow()
	defer e.Return()
	s := &subsample{Fit: f, team: team, rows: linalg.NewMatrix(len(chosen), f.Values.Cols, linalg.Float64), effects: map[int][]float64{}}
	s.y = linalg.NewMatrix(len(chosen), 1, linalg.Float64)

	// The other columns keep their fitted coefficients: those of large factors, and those that the prior holds at 0.
	var penalties []float64
	place, squares := slices.Repeat([]int{-1}, d.Columns()), f.Form.Columns().Squares
	for k, b := range d.Blocks {
		if b.Levels > mostLevels || d.States(k) != nil {
			continue
		}
		for at, penalty := range s.penaltiesOf(k) {
			j := d.Start[k] + at
			if len(penalties) < mostColumns && squares[j] > leastSay*penalty {
				place[j] = len(penalties)
				penalties = append(penalties, penalty)
			}
		}
	}
	additive := linalg.NewMatrix(len(chosen), len(penalties), linalg.Float64)
	for n, i := range chosen {
		s.rows.Row(n).Copy(f.Values.Row(i))
		if s.roots = append(s.roots, 1); f.Weights != nil {
			s.roots[n] = math.Sqrt(f.Weights[i])
		}
		s.y.Data.Hi[n] = f.Response[i]
		for k, b := range d.Blocks {
			if states := d.States(k); states != nil && !states.IsWalk() { // It has taken up what the terms lack, and counts as noise.
				continue
			}
			e.Reset()
			d.Expand(&e.Worker, &e.Expansion, d, f.Values.HighRow(i), k, k+1)
			for at, j := range e.Columns {
				if place[j] >= 0 {
					additive.HighRow(n)[place[j]] = e.Values[at]
				} else {
					s.y.Data.Hi[n] -= e.Values[at] * f.Slope.Hi[j]
				}
			}
			if at, ok := mainInput(d, k); ok && b.Levels <= mostLevels {
				if s.effects[at] == nil {
					s.effects[at] = make([]float64, len(chosen))
				}
				s.effects[at][n] += f.Slope.DotSparse(e.Columns, e.Values).Hi
			}
		}
	}
	s.weigh(s.y)
	s.weigh(additive)
	s.u, _ = s.ridge(additive, penalties)
	s.left = s.residuals(s.y).Data
	return s
}

// isWellKnown reports whether block k is a factor whose levels' rows outweigh its prior. A surface may then see its effects.
func (s *subsample) isWellKnown(k int) bool {
	const share = 0.7
	b, first := s.Design.Blocks[k], s.Design.Start[k]
	levels := b.Levels - 1
	if levels <= 2 || len(b.Inputs) > 0 {
		return false
	}
	var known float64
	for _, squares := range s.Form.Columns().Squares[first:][:levels] {
		known += squares / (squares + s.PenaltyOf(first))
	}
	return known > share*float64(levels)
}

// penaltiesOf returns the λ of each column of block k, as a surface must take them. One that sees the effects of a factor
// could give them back at the cost of one slope, and gain by that alone. So those effects are free.
func (s *subsample) penaltiesOf(k int) (penalties []float64) {
	const nearlyFree = 1e-3
	for j := s.Design.Start[k]; j < s.Design.Start[k+1]; j++ {
		penalties = append(penalties, s.PenaltyOf(j))
	}
	if s.isWellKnown(k) {
		floats.Scale(nearlyFree, penalties)
	}
	return penalties
}

// mainInput returns the input whose main effect block k is a part of.
func mainInput(d *terms.Design, k int) (place int, ok bool) {
	switch b := &d.Blocks[k]; {
	case d.States(k) != nil:
	case b.Levels > 0:
		return b.By, len(b.Inputs) == 0
	case len(b.Inputs) == 1:
		return b.Inputs[0], !d.Traits(k).MarksMissing
	}
	return 0, false
}

// weigh centres the columns of m, and multiplies its rows by the roots of their weights.
func (s *subsample) weigh(m linalg.Matrix) {
	means, total := make([]float64, m.Cols), floats.Dot(s.roots, s.roots)
	for i, root := range s.roots {
		floats.AddScaled(means, root*root/total, m.HighRow(i))
	}
	for i, root := range s.roots {
		floats.Sub(m.HighRow(i), means)
		floats.Scale(root, m.HighRow(i))
	}
}

// ridge returns W with WᵀW = (XᵀX + Λ)⁻¹, and U = XWᵀ, so that UUᵀ is the hat matrix.
func (s *subsample) ridge(x linalg.Matrix, penalties []float64) (u, w linalg.Matrix) {
	const jitter = 1e-10 // of a column's squares, since the subsample may not determine a flat one
	u, w = linalg.NewMatrix(x.Rows, x.Cols, linalg.Float64), linalg.NewMatrix(x.Cols, x.Cols, linalg.Float64)
	if x.Cols == 0 {
		return u, w
	}
	gram := linalg.Gram(s.team, linalg.Columns{Matrix: x}, linalg.Float64, linalg.Float64)
	for j, penalty := range penalties {
		gram.HighRow(j)[j] = cmp.Or(gram.HighRow(j)[j]*(1+jitter)+penalty, 1)
	}
	if linalg.Cholesky(s.team, gram) == x.Cols {
		linalg.Invert(s.team, w, gram)
	}
	linalg.MultiplyOn(s.team, u, 1, linalg.Rows{Matrix: x}, linalg.Rows{Matrix: w}, linalg.LowerB)
	return u, w
}

// product returns the inner products of the vectors of a with those of b.
func (s *subsample) product(a, b linalg.Operand, shape linalg.Shape) linalg.Matrix {
	rows, depth := a.Dims()
	cols, _ := b.Dims()
	c := linalg.NewMatrix(rows, cols, linalg.Float64)
	if depth > 0 && rows > 0 {
		linalg.MultiplyOn(s.team, c, 1, a, b, shape)
	}
	return c
}

// residuals returns (I − UUᵀ)m.
func (s *subsample) residuals(m linalg.Matrix) linalg.Matrix {
	left := m.Clone(linalg.Float64)
	if s.u.Cols > 0 {
		along := s.product(linalg.Columns{Matrix: m}, linalg.Columns{Matrix: s.u}, linalg.Full)
		linalg.MultiplyOn(s.team, left, -1, linalg.Rows{Matrix: s.u}, linalg.Rows{Matrix: along}, linalg.Full)
	}
	return left
}
