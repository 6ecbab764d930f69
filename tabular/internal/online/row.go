package online

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/form/nested"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// Scratch is the memory that one row needs.
type Scratch struct {
	regression.Scratch
	features
}

// features are the columns of the latest row.
type features struct {
	nested.Row
	mainID     int // the ID of its main level, which the sums may not have
	fresh      []entry
	unresolved []terms.Unresolved
}

// An entry is a row's value in a column that has no place.
type entry struct {
	Key
	value float64
}

var scratches = sync.Pool{New: func() any { return new(Scratch) }}

// Borrow returns scratch memory, which the caller must return.
func Borrow() *Scratch { return scratches.Get().(*Scratch) }

// Return gives x back.
func (x *Scratch) Return() {
	x.Release(0)
	scratches.Put(x)
}

// expand sets the features of x to those of a row.
func (s *State) expand(x *Scratch, row []float64) {
	d, width := s.fitted.Design, s.run.Width
	x.features = features{nested.Row{Level: -1, Joined: append(x.Joined[:0], make([]float64, width+len(s.run.Shift))...), Places: x.Places[:0], Values: x.Row.Values[:0]},
		math.MinInt, x.fresh[:0], x.unresolved[:0]}
	if width > 0 && !math.IsNaN(row[s.main]) {
		if x.mainID = int(row[s.main]); x.mainID >= 0 && x.mainID < len(s.run.Levels) {
			x.Level = x.mainID
		}
	}
	full := x.Joined[width:]
	for k := range d.Blocks {
		switch b := &d.Blocks[k]; {
		case b.Levels == 0:
			if share := d.Fill(&x.Worker, full[nested.AtDense:][d.Start[k]:d.Start[k+1]], k, row); share > 0 {
				x.unresolved = append(x.unresolved, terms.Unresolved{Block: k, Share: share})
			}
		case math.IsNaN(row[b.By]):
			for level, share := range b.Shares {
				if share > 0 && s.labels[b.By].has(level) {
					s.expandThin(x, row, k, level, share)
				}
			}
		case s.starts[k] >= 0:
			d.Fill(&x.Worker, x.Joined[s.starts[k]:][:d.Width(k)], k, row)
		default:
			s.expandThin(x, row, k, int(row[b.By]), 1)
		}
	}
	floats.Sub(full, s.run.Shift)
	full[nested.AtY], full[nested.AtOnes] = 0, 1
}

// expandThin adds a share of the columns of block k at one level.
func (s *State) expandThin(x *Scratch, row []float64, k, level int, share float64) {
	d := s.fitted.Design
	add := func(column int, v float64) {
		key := Key{k, level, column}
		if place, ok := s.places[key]; ok {
			x.Places, x.Row.Values = append(x.Places, place), append(x.Row.Values, share*v)
		} else {
			x.fresh = append(x.fresh, entry{key, share * v})
		}
	}
	if d.HasCells(k) && !math.IsNaN(row[d.Blocks[k].Inputs[0]]) {
		add(int(row[d.Blocks[k].Inputs[0]]), 1)
		return
	}
	defer x.Release(x.Mark())
	values := x.Floats(d.Width(k))
	d.Fill(&x.Worker, values, k, row)
	for j, v := range values {
		if (v != 0 || d.IsMixture(k)) && (!d.HasCells(k) || s.labels[d.Blocks[k].Inputs[0]].has(j)) {
			add(j, v)
		}
	}
}
