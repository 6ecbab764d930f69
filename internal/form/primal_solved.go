package form

import (
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/form/normaleq"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Primal is the D×D form, whose F is the triangle W.
type Primal struct {
	normaleq.Model
	InvFactor linalg.Matrix // W, lower triangular, with WᵀW = A⁻¹
	Sums      *moments.Sums
}

func (p *Primal) Precision() linalg.Precision { return p.InvFactor.Precision() }

func (p *Primal) Columns() Columns { return columnsOfSums(p.Sums, p.Centered) }

func (p *Primal) CopySums(*parallel.Team) *moments.Sums { return p.Sums.Clone() }

func (p *Primal) Kind() Kind { return PrimalForm }

func (p *Primal) Save(s Saver) { s.Primal(p) }

func (p *Primal) Triangle() *linalg.Matrix { return &p.InvFactor }

func (p *Primal) Sparse() SparseInverse { return nil }

func (p *Primal) RootLen() int { return p.InvFactor.Rows }

func (p *Primal) Root(_ *parallel.Worker, dst, x linalg.Vector) { p.InvFactor.LowerMulVec(dst, x) }

func (p *Primal) Roots(precision linalg.Precision) (func(w *parallel.Worker, dst, x linalg.Matrix), int) {
	const cachedBlockValues = 1 << 12 // from BenchmarkPredictBatch
	factor, packed := linalg.Packed(linalg.Rows{Matrix: p.InvFactor}, precision)
	each := func(w *parallel.Worker, dst, x linalg.Matrix) {
		linalg.Multiply(w, dst, 1, linalg.Rows{Matrix: x}, factor, linalg.LowerB)
	}
	if packed { // there is no packing to repay, so the block can stay in cache
		return each, min(MaxBlockRows, linalg.RoundUp(cachedBlockValues/p.RootLen()))
	}
	return each, MaxBlockRows
}

func (p *Primal) Variances(*parallel.Team) ([]float64, []int) {
	return p.InvFactor.ColumnSquares(), nil
}

func (p *Primal) Draw(w *parallel.Worker, dst linalg.Vector, rng *rand.Rand) {
	normal := linalg.ScratchVector(w, p.RootLen(), linalg.Float64)
	normal.FillNormal(rng)
	p.InvFactor.AddRows(dst, 1, normal)
}

// EffectiveParams takes trace(A⁻¹·λS⁻¹), the prior's share, from the number of
// coefficients that are free.
func (p *Primal) EffectiveParams() (params float64) {
	scaled := linalg.NewVector(p.InvFactor.Cols, p.Precision())
	for k := range p.InvFactor.Rows {
		if row := p.InvFactor.Row(k); p.Prior.Variance(k) > 0 {
			p.Prior.MulInverse(scaled, row)
			params += 1 - p.Penalty*scaled.Dot(row).Hi
		}
	}
	return max(0, params)
}

// Solve is that of a [Solver].
func (p *Primal) Solve(x linalg.Vector) linalg.Vector { return mulGram(p.InvFactor, x) }

func (p *Primal) shrinker(*parallel.Team) func(v linalg.Vector) linalg.Vector {
	return shrinkerOf(p.Model, p.Solve)
}

func (p *Primal) LeftOut(team *parallel.Team, r FittedRows) []float64 {
	slacks, cancelled := r.subtractLeverages()
	if cancelled == nil {
		return slacks
	}
	reread, residuals := p.rereadSlacks(team, r, cancelled)
	for k, i := range cancelled {
		if reread[k] > r.leastRereadSlack() {
			slacks[i], r.Residuals[i] = reread[k], residuals[k]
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
func (p *Primal) rereadSlacks(team *parallel.Team, r FittedRows, rows []int) (slacks, residuals []float64) {
	data, precision := r.Data, p.Precision()
	d, place := r.Slope.Len(), make(map[int]int, len(rows))
	slopes := linalg.NewMatrix(len(rows), d, precision)
	r.EachRoot(team.Part(0, 0.2), rows, func(k int, root linalg.Vector) {
		p.InvFactor.AddRows(slopes.Row(k), 1, root)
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
				squares[k], products[k] = squares[k]+weight*miss*miss, products[k]+weight*miss*r.Residuals[i]
			}
		}
	})
	for k, i := range rows {
		slacks[k], residuals[k] = slacks[k]/data.WeightOf(i), residuals[k]/data.WeightOf(i)
	}
	return slacks, residuals
}
