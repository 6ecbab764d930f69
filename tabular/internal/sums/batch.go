package sums

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/num/kernel"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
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
		own := totals{full: linalg.ScratchMatrix(w, width, width, linalg.Float64), cubes: w.Floats(width - 2)}
		clear(own.cubes)
		defer turns.Take(from/rowsPerTask, func() {
			s.addPlain(&own)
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
			response, weight := l.working(x, &own, inputs.HighRow(i), b.targets[i], l.at(row[1:width-1], slots, values))
			row[0], row[width-1] = 1, response
			roots[k] = math.Sqrt(weight)
			floats.Sub(row, s.shift)
			if s.isDiscrete() {
				for j, v := range row[1 : width-1] {
					own.cubes[j] += weight * cubeOf(v)
				}
			}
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
		if s.isDiscrete() {
			s.cubes[slot] += root * root * cubeOf(values[k])
		}
		for m := k; m < len(slots); m++ {
			addProduct(c, slots[m], root*root*values[k]*values[m])
		}
	}
}

func cubeOf(v float64) float64 { return math.Abs(v * v * v) }

func (s *Sums) isDiscrete() bool { return !s.fitted.Family.Traits().HasNoise }
