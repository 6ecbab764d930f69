package online

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/form/filter"
	"github.com/blr/blr/internal/form/nested"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// Scratch is the memory that one row needs.
type Scratch struct {
	regression.Scratch
	features

	binRow  nested.Row
	site    filter.Site
	filter  filter.Scratch
	reading filter.Reading
	touched []*unit   // of each touch of the reading
	latest  []float64 // the last row that an [Admission] has passed
	tallies []tally
	means   []float64
}

// features are the columns of an expansion, laid out as the running sums are.
type features struct {
	nested.Row
	mainID int // the ID of the row's main level, which the sums may not have
}

var scratches = sync.Pool{New: func() any { return new(Scratch) }}

// Borrow returns scratch memory, which the caller must return.
func Borrow() *Scratch { return scratches.Get().(*Scratch) }

// Return gives x back.
func (x *Scratch) Return() {
	x.Release(0)
	scratches.Put(x)
}

// Locate numbers the plain columns first, then those of a main level, and then the thin places.
// The sums eliminate a main level, whose prior they therefore count even if it is unseen.
func (s *State) Locate(key terms.Key) int {
	d := s.fitted.Design
	if start := s.starts[key.Block]; start >= 0 {
		return d.PlainColumns() + start + key.Column
	}
	if place, ok := s.places[key]; ok {
		return d.PlainColumns() + s.run.Width + int(place)
	}
	b := &d.Blocks[key.Block]
	isDropped := func(place, id int) bool { return id >= 0 && !s.labels[place].Has(id) }
	if b.Levels > 0 && isDropped(b.By, key.Level) || d.HasCells(key.Block) && isDropped(b.Inputs[0], key.Column) {
		return terms.Dropped
	}
	return terms.Unlearned
}

// PriorScale is that of a [regression.Prior].
func (s *State) PriorScale(block int) float64 { return 1 / math.Sqrt(s.blockPenalty(block)) }

// expand sets x to the expansion of a row, and f to its columns.
func (s *State) expand(x *regression.Scratch, f *features, row []float64) {
	d, width := s.fitted.Design, s.run.Width
	f.Level, f.mainID = -1, math.MinInt
	if width > 0 && !math.IsNaN(row[s.main]) {
		f.mainID = int(row[s.main])
	}
	f.Shares = nil
	if s.shares != nil && math.IsNaN(row[s.main]) {
		f.Shares = s.shares[:min(len(s.shares), len(s.run.Levels))]
	}
	if 0 <= f.mainID && f.mainID < len(s.run.Levels) {
		f.Level = f.mainID
	}
	f.Joined = append(f.Joined[:0], make([]float64, width+len(s.run.Shift))...)
	f.Places, f.Values = f.Places[:0], f.Values[:0]

	full, plain := f.Joined[width:], d.PlainColumns()
	x.Expand(d, s, row, 0, len(d.Blocks))
	for k, column := range x.Columns {
		switch j, v := int(column), x.Values[k]; {
		case j < plain:
			full[nested.AtDense+j] = v
		case j < plain+width:
			f.Joined[j-plain] += v
		default:
			f.Places = append(f.Places, int32(j-plain-width))
			f.Values = append(f.Values, v)
		}
	}
	if total := floats.Sum(f.Shares); total > 0 { // The expansion has applied the shares once.
		floats.Scale(1/total, f.Joined[:width])
	}
	floats.Sub(full, s.run.Shift)
	full[nested.AtY], full[nested.AtOnes] = 0, 1
}
