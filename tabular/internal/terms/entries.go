package terms

import (
	"math"

	"github.com/blr/blr/internal/num/parallel"
)

// Entries is some columns of one row, in rising order.
type Entries struct {
	Columns    []int32
	Values     []float64
	Unresolved []Unresolved
}

// Unresolved is a share of the prior of a block that its columns miss; see [Design.Fill] and [Process].
type Unresolved struct {
	Block    int
	Share    float64
	Location // of a [Process], and otherwise zero
}

// Reset empties e, and keeps its memory.
func (e *Entries) Reset() { *e = Entries{e.Columns[:0], e.Values[:0], e.Unresolved[:0]} }

// Append adds the columns of blocks from up to to that are not 0 in a row.
func (d *Design) Append(w *parallel.Worker, e *Entries, row []float64, from, to int) {
	for k := from; k < to; k++ {
		b, mark := &d.Blocks[k], w.Mark()
		values := w.Floats(d.Width(k))
		if share := d.Fill(w, values, k, row); share > 0 {
			e.Unresolved = append(e.Unresolved, Unresolved{Block: k, Share: share})
		}
		e.Unresolved = d.appendBeyond(e.Unresolved, k, row)
		add := func(level int, share float64) {
			for j, v := range values {
				if v*share != 0 {
					e.Columns, e.Values = append(e.Columns, int32(d.Start[k]+level*len(values)+j)), append(e.Values, v*share)
				}
			}
		}
		switch {
		case b.Levels == 0:
			add(0, 1)
		case math.IsNaN(row[b.By]):
			for level, share := range b.Shares {
				add(level, share)
			}
		default:
			add(levelOf(row[b.By], b.Levels), 1)
		}
		w.Release(mark)
	}
}

// appendBeyond adds what the columns of block k miss at a row, if it is a [Process].
func (d *Design) appendBeyond(dst []Unresolved, k int, row []float64) []Unresolved {
	b := &d.Blocks[k]
	if p, ok := b.Basis.(Process); ok && !math.IsNaN(row[b.Inputs[0]]) {
		if l := p.Locate(row[b.Inputs[0]]); l.Distance > 0 {
			return append(dst, Unresolved{k, l.variance(p), l})
		}
	}
	return dst
}
