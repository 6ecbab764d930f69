package helmert

import (
	"sync/atomic"

	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/kernel"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Apply sets z to H·x, and returns the mean of x if that was removed. ok is
// false if a value is NaN, Inf or too large to square.
func (t *Transform) Apply(team *parallel.Team, z linalg.Matrix, x linalg.View) (mean linalg.Vector, ok bool) {
	const taskWidth = 1280
	pass := t.Over(x)
	team.Split(x.Cols, taskWidth, pass.Flops(x.Cols, z.Precision()), func(w *parallel.Worker, from, to int) {
		pass.Fill(w, z.Block(0, z.Rows, from, to), from)
	})
	return pass.Result()
}

// Pass is H·x in the making. Its columns can be filled in any order, and at once.
type Pass struct {
	*Transform
	x       linalg.View
	mean    linalg.Vector
	spoiled atomic.Bool
}

// Over starts a pass over x.
func (t *Transform) Over(x linalg.View) *Pass {
	p := &Pass{Transform: t, x: x}
	if t.first >= 0 {
		p.mean = linalg.NewVector(x.Cols, linalg.Extended)
	}
	return p
}

// Flops returns the cost of so many columns, which is bound by memory.
func (p *Pass) Flops(columns int, precision linalg.Precision) float64 {
	return 30 * precision.Cost() * float64(p.x.Rows) * float64(columns)
}

// Result returns what [Transform.Apply] does, once every column is filled.
func (p *Pass) Result() (mean linalg.Vector, ok bool) {
	return p.mean, !p.spoiled.Load() && p.mean.IsFinite()
}

// Fill sets z to the columns of H·x that start at from.
func (p *Pass) Fill(w *parallel.Worker, z linalg.Matrix, from int) {
	to := from + z.Cols
	defer w.Release(w.Mark())
	columns := p.x.Columns(from, to)
	origin, drift := linalg.ScratchVector(w, to-from, linalg.Float64), linalg.ScratchVector(w, to-from, z.Precision())
	if p.first >= 0 {
		columns.Read(origin.Hi, to-from, p.first, p.first+1, 0, to-from)
	}
	k := 0
	columns.EachRow(w, 0, p.x.Rows, func(i int, values []float64) {
		if k == p.Len() || p.sources[k] != i {
			if !linalg.Floats(values).IsFinite() {
				p.spoiled.Store(true)
			}
			return
		}
		if !(p.step(k, z.Row(k), values, origin, drift) <= moments.Largest) {
			p.spoiled.Store(true)
		}
		k++
	})
	if p.first >= 0 {
		p.mean.Slice(from, to).Copy(origin)
		p.mean.Slice(from, to).Add(drift)
	}
	w.Tick(p.Flops(z.Cols, z.Precision()))
}

// rowsAhead is how far ahead a step prefetches (BenchmarkFit).
const rowsAhead = 4

// step sets row k of the result, given that the mean so far is origin + drift.
// It moves the mean on, and returns the row's sum of squares.
func (p *Pass) step(k int, row linalg.Vector, values []float64, origin, drift linalg.Vector) float64 {
	if row.Precision() == linalg.Float64 {
		return kernel.Deviate(row.Hi, values, origin.Hi, drift.Hi, p.shares[k].Hi, p.Scales[k], rowsAhead*p.x.RowStep())
	}
	row.SetDifference(values, origin)
	row.Sub(drift)
	drift.AddScaled(p.shares[k], row)
	row.Scale(dd.Of(p.Scales[k]))
	return kernel.Dot(row.Hi, row.Hi)
}

// Below, H is applied in double-double, to values that are never all in memory as a matrix.

// MulVec sets dst to Hv.
func (t *Transform) MulVec(dst, v linalg.Vector) {
	var mean dd.Float
	if t.first >= 0 {
		mean = v.At(t.first)
	}
	for k, i := range t.sources {
		deviation := v.At(i).Sub(mean)
		mean = mean.Add(deviation.Mul(t.shares[k]))
		dst.Set(k, deviation.Scale(t.Scales[k]))
	}
}

// Stream passes each row of H·x to visit, until that returns false. read adds
// row i of x, which has the given width, to a zero dst.
func (t *Transform) Stream(width int, read func(dst linalg.Vector, i int), visit func(k int, row linalg.Vector) bool) {
	mean, row := linalg.NewVector(width, linalg.Extended), linalg.NewVector(width, linalg.Extended)
	if t.first >= 0 {
		read(mean, t.first)
	}
	for k, i := range t.sources {
		row.Clear()
		read(row, i)
		row.Sub(mean)
		mean.AddScaled(t.shares[k], row)
		row.Scale(dd.Of(t.Scales[k]))
		if !visit(k, row) {
			return
		}
	}
}
