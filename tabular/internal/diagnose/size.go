package diagnose

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// isUsedUp reports whether the prior holds next to nothing of a block back, while
// a greater Size could still add to it.
func (r *Review) isUsedUp(k int) bool {
	const nearlyAll, rowsForEach = 0.9, 2
	b, u := &r.Mean.Design.Blocks[k], r.uses[k]
	if r.Mean.Terms[b.Term].Auto || u.params < nearlyAll*float64(u.size) || r.Mean.N < rowsForEach*float64(u.size) {
		return false
	}
	switch basis := b.Basis.(type) {
	case terms.Knotted:
		return r.Mean.Terms[b.Term].Kind == terms.KindSmooth && !r.liesOnKnots(k, basis.Knots())
	case terms.Truncated:
		return basis.CanRefine(r.Training.Lows[b.Inputs[0]], r.Training.Highs[b.Inputs[0]])
	}
	return false
}

// liesOnKnots reports whether a spline has a knot at every distinct value. If so,
// some shares of the rows at the knots give each column its mean and mean square.
func (r *Review) liesOnKnots(k int, points []float64) bool {
	const mostKnots, rounding = 200, 1e-6 // the cost is cubic in the knots
	d := r.Mean.Design
	b, width := &d.Blocks[k], d.Width(k)
	if len(points) > mostKnots {
		return false
	}
	means, squares := make([]float64, width), make([]float64, width)
	for j := range d.Start[k+1] - d.Start[k] { // pooled over the levels of a By
		means[j%width] += r.Mean.Center.Hi[d.Start[k]+j]
		squares[j%width] += r.meanSquare(d.Start[k] + j)
	}
	if r.AllowMissing {
		points = append(points, math.NaN())
	}

	s := regression.Borrow()
	defer s.Return()
	row, values := make([]float64, d.Inputs), make([]float64, width)
	moments, want := mat.NewDense(2*width+1, len(points), nil), mat.NewVecDense(2*width+1, nil)
	for i, point := range points {
		row[b.Inputs[0]] = point
		d.Fill(&s.Worker, values, k, row)
		for j, v := range values {
			if squares[j] > 0 {
				moments.Set(2*j, i, (v-means[j])/math.Sqrt(squares[j]))
				moments.Set(2*j+1, i, v*v/squares[j]-1)
			}
		}
		moments.Set(2*width, i, 1)
	}
	want.SetVec(2*width, 1)
	var shares, got mat.VecDense
	if shares.SolveVec(moments, want) != nil {
		return true // too few knots to tell
	}
	got.MulVec(moments, &shares)
	return mat.EqualApprox(&got, want, rounding)
}
