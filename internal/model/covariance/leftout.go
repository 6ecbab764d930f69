package covariance

import (
	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// LeftOut returns 1 − leverage, the slack, for each row of the training data, given
// its spread and its residual. It improves the residuals of rows whose leverage
// is near 1. A slack that has too few digits is 0.
func (r Reader) LeftOut(team *parallel.Team, data *moments.Data, spreads, residuals []float64) (slacks []float64) {
	if dual, ok := r.Factor.(*form.Dual); ok {
		slacks, better := dual.LeftOut(team, data)
		copy(residuals, better)
		return slacks
	}
	var doubtful []int
	slacks = make([]float64, len(spreads))
	for i, spread := range spreads {
		if slacks[i] = 1 - data.WeightOf(i)*spread*spread; !(slacks[i] > r.LeastSlack()) {
			slacks[i], doubtful = 0, append(doubtful, i)
		}
	}
	if _, isPrimal := r.Factor.(*form.Primal); doubtful == nil || !isPrimal {
		return slacks
	}
	reread, better := r.rereadSlacks(team, data, doubtful, residuals)
	for k, i := range doubtful {
		if reread[k] > r.LeastRereadSlack() {
			slacks[i], residuals[i] = reread[k], better[k]
		}
	}
	return slacks
}

// rereadSlacks returns 1 − leverage and the residual for some rows of the
// training data, whose leverage is too near 1 for subtraction.
//
// It fits a target that is 1 at such a row and 0 elsewhere. The misfit of that
// is the row's weight times its slack, and the same sum of products between
// that target and y is its weight times its residual. Both are at a minimum, so
// errors in the fits count only by their squares. It reads the rows once.
func (r Reader) rereadSlacks(team *parallel.Team, data *moments.Data, rows []int, allResiduals []float64) (slacks, residuals []float64) {
	factor, precision := r.Factor.(*form.Primal), r.Factor.Precision()
	d, place := r.Slope.Len(), make(map[int]int, len(rows))
	slopes := linalg.NewMatrix(len(rows), d, precision)
	r.EachRoot(team.Part(0, 0.2), len(rows), precision, r.ChosenRows(data.X, rows), func(k int, root linalg.Vector) {
		factor.InvFactor.AddRows(slopes.Row(k), 1, root)
		slopes.Row(k).Scale(dd.Of(data.WeightOf(rows[k])))
	})

	slacks, residuals = make([]float64, len(rows)), make([]float64, len(rows))
	offsets, fromY, scaled := linalg.NewVector(len(rows), linalg.Extended), linalg.NewVector(d, linalg.Extended), linalg.NewVector(d, precision)
	r.PriorGradient(fromY, r.Slope)
	for k, i := range rows {
		r.Prior.MulInverse(scaled, slopes.Row(k))
		place[i], slacks[k], residuals[k] = k, r.Penalty*scaled.Dot(slopes.Row(k)).Hi, fromY.Dot(slopes.Row(k)).Hi
		if r.Centered {
			offsets.Set(k, dd.Of(data.WeightOf(i)).Div(r.Weight))
		}
	}

	var turns parallel.Turns
	flops := 2 * float64(data.X.Rows) * float64(d) * float64(len(rows)) * precision.Cost()
	team = team.Part(0.2, 1)
	team.Expect(flops)
	team.Split(data.X.Rows, MaxBlockRows, flops, func(w *parallel.Worker, from, to int) {
		squares, products := linalg.ScratchVector(w, len(rows), linalg.Float64).Hi, linalg.ScratchVector(w, len(rows), linalg.Float64).Hi
		defer turns.Take(from/MaxBlockRows, func() {
			floats.Add(slacks, squares)
			floats.Add(residuals, products)
		})
		x, misses := linalg.ScratchMatrix(w, to-from, d, precision), linalg.ScratchMatrix(w, to-from, len(rows), precision)
		data.X.EachRow(w, from, to, func(i int, row []float64) {
			x.Row(i-from).SetDifference(row, r.Center)
			if k, ok := place[i]; ok {
				misses.Set(i-from, k, dd.Of(1))
			}
			misses.Row(i - from).Sub(offsets)
		})
		linalg.Multiply(w, misses, -1, linalg.Rows{Matrix: x}, linalg.Rows{Matrix: slopes}, linalg.Full)
		for i := from; i < to; i++ {
			weight := data.WeightOf(i)
			for k, miss := range misses.Row(i - from).Hi {
				squares[k], products[k] = squares[k]+weight*miss*miss, products[k]+weight*miss*allResiduals[i]
			}
		}
	})
	for k, i := range rows {
		slacks[k], residuals[k] = slacks[k]/data.WeightOf(i), residuals[k]/data.WeightOf(i)
	}
	return slacks, residuals
}
