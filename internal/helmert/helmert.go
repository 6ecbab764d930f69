// Package helmert weights rows and removes their mean without losing rank.
//
// Subtracting the mean from N rows leaves N rows that sum to zero, and so a
// singular N×N Gram matrix. The weighted Helmert transform H is orthogonal and
// gives N−1 independent rows with the same sums of products instead:
//
//	zₖ = √(wₖ·Wₖ₋₁/Wₖ)·(xₖ − mₖ₋₁)
//
// where Wₖ and mₖ are the total weight and the mean of rows 0 to k. The heaviest
// row goes first, so that each zₖ has the size of its own weight.
package helmert

import (
	"math"
	"sync/atomic"

	"github.com/blr/blr/internal/dd"
	"github.com/blr/blr/internal/kernel"
	"github.com/blr/blr/internal/linalg"
	"github.com/blr/blr/internal/moments"
	"github.com/blr/blr/internal/parallel"
)

// Transform maps the rows of a data set to rows of weight 1.
type Transform struct {
	moments.Count
	Scales []float64 // the square root above, for each row of the result

	sources []int      // the row behind each row of the result
	shares  []dd.Float // wₖ/Wₖ; 0 if the mean stays in
	first   int        // the row that starts the mean, or −1
}

// New returns the transform for data. Unless centered it only weights the rows.
func New(data *moments.Data, centered bool) *Transform {
	t := &Transform{Count: moments.Count{N: data.N, LogWeight: data.LogWeight}, first: -1}
	if centered {
		t.first, t.Weight = data.Heaviest, dd.Of(data.WeightOf(data.Heaviest))
	}
	for i := range data.X.Rows {
		weight, before := data.WeightOf(i), t.Weight
		if weight == 0 || i == t.first {
			continue
		}
		t.Weight = t.Weight.Add(dd.Of(weight))
		var share dd.Float
		if centered {
			share, weight = dd.Of(weight).Div(t.Weight), weight*before.Div(t.Weight).Hi
		}
		t.sources, t.shares, t.Scales = append(t.sources, i), append(t.shares, share), append(t.Scales, math.Sqrt(weight))
	}
	return t
}

// Len returns the number of rows in the result.
func (t *Transform) Len() int { return len(t.sources) }

// A task takes this many columns: long reads from memory, and a running mean
// that stays in cache (BenchmarkFit).
const taskWidth = 1280

// Apply sets z to H·x, and returns the mean of x if that was removed. ok is
// false if a value is NaN, Inf or too large to square.
func (t *Transform) Apply(team *parallel.Team, z linalg.Matrix, x linalg.View) (mean linalg.Vector, ok bool) {
	p := z.Precision()
	if t.first >= 0 {
		mean = linalg.NewVector(x.Cols, linalg.Extended)
	}
	var spoiled atomic.Bool
	const flopsPerValue = 30 // bound by memory
	cost := flopsPerValue * p.Cost()
	team.Split(x.Cols, taskWidth, cost*float64(x.Rows)*float64(x.Cols), func(w *parallel.Worker, from, to int) {
		columns := x.Columns(from, to)
		origin, drift := linalg.ScratchVector(w, to-from, linalg.Float64), linalg.ScratchVector(w, to-from, p)
		if t.first >= 0 {
			columns.Read(origin.Hi, to-from, t.first, t.first+1, 0, to-from)
		}
		k := 0
		columns.EachRow(w, 0, x.Rows, func(i int, values []float64) {
			if k == t.Len() || t.sources[k] != i {
				if !linalg.Floats(values).IsFinite() {
					spoiled.Store(true)
				}
				return
			}
			if !(t.step(k, z.Segment(k, from, to), values, origin, drift) <= moments.Largest) {
				spoiled.Store(true)
			}
			k++
		})
		if t.first >= 0 {
			mean.Slice(from, to).Copy(origin)
			mean.Slice(from, to).Add(drift)
		}
		w.Tick(cost * float64(x.Rows*(to-from)))
	})
	return mean, !spoiled.Load() && mean.IsFinite()
}

// step sets row k of the result, given that the mean so far is origin + drift.
// It moves the mean on, and returns the row's sum of squares.
func (t *Transform) step(k int, row linalg.Vector, values []float64, origin, drift linalg.Vector) float64 {
	if row.Precision() == linalg.Float64 {
		return kernel.Deviate(row.Hi, values, origin.Hi, drift.Hi, t.shares[k].Hi, t.Scales[k])
	}
	row.SetDifference(values, origin)
	row.Sub(drift)
	drift.AddScaled(t.shares[k], row)
	row.Scale(dd.Of(t.Scales[k]))
	return kernel.Dot(row.Hi, row.Hi)
}

// Transposed calls visit with each entry of Hᵀv, for the rows of positive weight.
func (t *Transform) Transposed(v linalg.Vector, visit func(row int, value float64)) {
	t.TransposedExtended(v, func(row int, value dd.Float) { visit(row, value.Hi) })
}

// TransposedExtended is Transposed in double-double.
func (t *Transform) TransposedExtended(v linalg.Vector, visit func(row int, value dd.Float)) {
	var later dd.Float // what the rows after k take from the mean that includes k
	for k := t.Len() - 1; k >= 0; k-- {
		value := v.At(k).Scale(t.Scales[k]).Sub(later.Mul(t.shares[k]))
		later = later.Add(value)
		visit(t.sources[k], value)
	}
	if t.first >= 0 {
		visit(t.first, later.Neg())
	}
}
