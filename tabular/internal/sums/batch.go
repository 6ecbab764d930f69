package sums

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/kernel"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/predict"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// batchRows is how many rows wait to be added together, on the tile kernel and on all the workers.
const batchRows = 8192

// A batch is some admitted rows.
type batch struct {
	inputs, targets []float64
	entries         terms.Expansion // the slots of all the rows
	ends            []int           // where each row's end
}

func (b *batch) entriesOf(i int) (slots []int32, values []float64) {
	from := 0
	if i > 0 {
		from = b.ends[i-1]
	}
	return b.entries.Columns[from:b.ends[i]], b.entries.Values[from:b.ends[i]]
}

// flush adds the pending rows to the totals.
func (s *Sums) flush() {
	const rowsPerTask = 256
	b, width := &s.pending, len(s.shift)
	if len(b.targets) == 0 {
		return
	}
	s.grow()
	inputs := linalg.Matrix{Rows: len(b.targets), Cols: s.design.Inputs, Stride: s.design.Inputs, Data: linalg.Floats(b.inputs)}
	l := s.newLinearisation()
	var turns parallel.Turns
	s.fitted.Mean.Team().Split(inputs.Rows, rowsPerTask, float64(inputs.Rows)*float64(width*width+2000), func(w *parallel.Worker, from, to int) {
		rows, roots := linalg.ScratchMatrix(w, to-from, width, linalg.Float64), w.Floats(to-from)
		own := totals{full: linalg.ScratchMatrix(w, width, width, linalg.Float64)}
		defer turns.Take(from/rowsPerTask, func() {
			floats.Add(s.full.Data.Hi, own.full.Data.Hi)
			s.addCounts(&own)
			for k, root := range roots {
				s.addSlots(from+k, rows.HighRow(k), root)
			}
		})
		s.design.FillPlain(rows.Block(0, rows.Rows, 1, width-1), inputs.Block(from, to, 0, inputs.Cols))
		x := regression.Borrow()
		defer x.Return()
		for k := range roots {
			row, i := rows.HighRow(k), from+k
			slots, values := b.entriesOf(i)
			mean, variance := l.at(row[1:width-1], slots, values)
			response, weight := l.working(x, &own, inputs.HighRow(i), b.targets[i], mean, variance)
			row[0], row[width-1] = 1, response
			roots[k] = math.Sqrt(weight)
			floats.Sub(row, s.shift)
			floats.Scale(roots[k], row)
		}
		linalg.Multiply(w, own.full, 1, linalg.Columns{Matrix: rows}, linalg.Columns{Matrix: rows}, linalg.Upper)
	})
	b.entries.Reset()
	b.inputs, b.targets, b.ends = b.inputs[:0], b.targets[:0], b.ends[:0]
}

// addSlots adds the products of pending row i that have a slot, given the rest of it times the root of its weight.
func (s *Sums) addSlots(i int, full []float64, root float64) {
	slots, values := s.pending.entriesOf(i)
	for k, slot := range slots {
		c := s.column(slot)
		kernel.Axpy(c.Full, root*values[k], full)
		for m := k; m < len(slots); m++ {
			addProduct(c, slots[m], root*root*values[k]*values[m])
		}
	}
}

// A linearisation turns the rows into normal ones, at the fit of the model that made the sums.
type linearisation struct {
	*predict.Model
	slots   *slots
	squares []float64 // of each fitted column
}

func (s *Sums) newLinearisation() linearisation {
	if s.squares == nil {
		s.squares = s.fitted.Mean.Form.Columns().Squares
	}
	return linearisation{s.fitted, &s.slots, s.squares}
}

// at returns the mean of a row's linear predictor, and its variance over the noise's. Among many rows, only a level's own effects are in doubt.
func (l *linearisation) at(plain []float64, slots []int32, values []float64) (mean, variance float64) {
	p := l.Mean
	mean = p.Offset.Hi + floats.Dot(plain, p.Slope.Hi[:len(plain)])
	for k, slot := range slots {
		block, squares := l.slots.keyOf(int(slot)).Block, 0.0
		if int(slot) < len(l.squares) {
			mean += values[k] * p.Slope.Hi[slot]
			squares = l.squares[slot]
		}
		if p.Design.States(block) == nil {
			variance += values[k] * values[k] / (squares + p.Penalty/p.Prior.Variance(p.Design.Start[block]))
		}
	}
	return mean, variance
}

// working returns the normal row that an observation is like, and counts it.
func (l *linearisation) working(x *regression.Scratch, t *totals, row []float64, y, mean, variance float64) (response, weight float64) {
	defer x.Release(x.Mark())
	o := l.Observation(y, row)
	if expandable, ok := l.Likelihood.(family.Expandable); ok {
		var offset float64
		response, weight, offset = expandable.Expand(o, mean, variance)
		t.offset += offset
		t.observations += o.Weight
		if l.HasTrials() {
			t.observations += o.Weight * (o.Size - 1)
		}
	} else {
		response, weight = l.Likelihood.Working(o, family.Row{Noise: l.Noise.Own(x, row), NoiseVar: l.Mean.NoiseVar()}, mean, 0)
		if l.Family.Traits().Link == "log" {
			t.offset -= response
		}
	}
	t.count.N++
	t.count.Weight = t.count.Weight.Add(dd.Of(weight))
	t.count.LogWeight += math.Log(weight)
	return response, weight
}
