// Package sums fits more rows than memory holds. A model of a sample fixes the terms. Each pass over
// the rows adds up their products at that model's linearisation, and fitting those is one step of Newton's method.
package sums

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form/crossed"
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/online"
	"github.com/blr/blr/tabular/internal/predict"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// Sums are the weighted products of some rows, under the terms of a model. They are not safe for concurrent use.
type Sums struct {
	fitted *predict.Model // a copy of its own, whose familiar ranges grow
	labels []*fields.Dictionary
	slots
	totals
	pending batch
	// doubts has about the variance of each fitted coefficient, over that of the noise.
	doubts []float64
	// isSingleUse lets the first fit free the totals.
	isSingleUse bool
}

// totals are what the rows add up to.
type totals struct {
	count moments.Count
	// observations counts the trials behind the rows of a discrete target. offset takes the log evidence to the target's.
	observations, offset float64
	// full has the upper triangle of the products among the ones, the plain columns and the response, each less its shift.
	full    linalg.Matrix
	shift   []float64
	columns []crossed.ColumnTotals // by slot
	// cubes has for each slot the weighted sum of the cubes of its sizes, under a discrete target. Over its squares, that is its typical size.
	cubes []float64
}

// New starts with no rows. The labels are the dictionaries by which they are read, and gain each new level.
func New(fitted *predict.Model, labels []*fields.Dictionary) (*Sums, error) {
	p := fitted.Mean
	switch {
	case p.Groups == nil || p.Design.HasKnottedTrend():
		return nil, check.Errorf(blr.ErrOption, "the model comes from an earlier release or from a snapshot of a trend, and cannot have sums; fit its sample again")
	case fitted.Noise.Reweighted && p.Exact:
		return nil, check.Errorf(blr.ErrNoData, "the model fits its rows exactly, so Robust and NoiseBy have learned nothing of the noise; fit more rows first")
	}
	plain := p.Design.PlainColumns()
	s := &Sums{fitted: predict.New(fitted.Layout, fitted.Target, fitted.Result, fitted.Training), labels: labels, slots: newSlots(p.Design)}
	s.full = linalg.NewMatrix(plain+2, plain+2, linalg.Float64)
	s.shift = slices.Concat([]float64{0}, p.Center.Hi[:plain], []float64{p.Average().Mean})
	s.grow()
	return s, nil
}

// Admit checks a row and its target, and names its unseen levels.
func (s *Sums) Admit(x *regression.Scratch, a *online.Admission, row []float64, y float64, nameOf func(input int, id float64) string) error {
	const largest = 1e100
	f := s.fitted
	if err := f.CheckToLearn(x, row, y); err != nil || f.IsAbsent(row) {
		return err
	}
	for at, v := range row {
		if math.Abs(v) > largest {
			return f.Inputs.ErrorAt(at, blr.ErrNotFinite, "field %q is too large to square", f.Inputs.NameAt(at))
		}
	}
	if math.Abs(y) > largest && f.Family.Traits().Link == "" {
		return fields.Errorf(f.Target, blr.ErrNotFinite, "the target %q is too large to square", f.Target)
	}
	d := f.Mean.Design
	for _, k := range s.order {
		if states := d.States(k); states != nil && states.IsWellBeyond(row[d.Blocks[k].Inputs[0]]) {
			at := d.Blocks[k].Inputs[0]
			return f.Inputs.ErrorAt(at, blr.ErrOption, "field %q lies beyond the times of the model's trend; put the first and the last rows in its sample", f.Inputs.NameAt(at))
		}
	}
	a.Name(f.Inputs, s.labels, row, nameOf)
	return nil
}

// Add takes in a row that has been admitted.
func (s *Sums) Add(x *regression.Scratch, row []float64, y float64) {
	if s.fitted.IsAbsent(row) {
		return
	}
	s.fitted.Widen(row)
	b := &s.pending
	for _, k := range s.order {
		s.design.Expand(&x.Worker, &b.entries, &s.slots, row, k, k+1)
	}
	b.entries.Effects = b.entries.Effects[:0]
	b.ends = append(b.ends, len(b.entries.Columns))
	b.inputs = append(b.inputs, row...)
	b.targets = append(b.targets, y)
	if len(b.targets) == batchRows {
		s.flush()
	}
}

// Merge adds the rows of other sums, which stay as they are.
func (s *Sums) Merge(other *Sums) error {
	switch {
	case other == s:
		return check.Errorf(blr.ErrOption, "sums cannot be merged into themselves")
	case !s.isLike(other):
		return check.Errorf(blr.ErrOption, "the sums come from different models; make them all from one")
	}
	other.flush()
	s.flush()
	ids := make([][]int, len(s.labels))
	for place, theirs := range other.labels {
		for id := range theirs.Len() {
			own := s.labels[place].ID(theirs.Name(id))
			if own == fields.Unseen {
				own = s.labels[place].Add(theirs.Name(id))
			}
			ids[place] = append(ids[place], own)
		}
	}
	moved := other.movedTo(ids, s.slotOf)
	s.grow()
	for slot, theirs := range other.columns {
		if theirs.Full == nil {
			continue
		}
		own := s.column(moved[slot])
		floats.Add(own.Full, theirs.Full)
		s.cubes[moved[slot]] += other.cubes[slot]
		for k, partner := range theirs.Others {
			addProduct(own, moved[partner], theirs.Products[k])
		}
	}
	s.addPlain(&other.totals)
	ranges := other.fitted.Widened()
	s.fitted.Widen(ranges.Lows)
	s.fitted.Widen(ranges.Highs)
	return nil
}

// addPlain adds the totals that no level has a part in.
func (t *totals) addPlain(more *totals) {
	plain := len(t.shift) - 2
	floats.Add(t.full.Data.Hi, more.full.Data.Hi)
	floats.Add(t.cubes[:plain], more.cubes[:plain])
	t.count.N += more.count.N
	t.count.Weight = t.count.Weight.Add(more.count.Weight)
	t.count.LogWeight += more.count.LogWeight
	t.observations += more.observations
	t.offset += more.offset
}

// isLike tells models apart by their coefficients and their layout.
func (s *Sums) isLike(other *Sums) bool {
	a, b := s.fitted.Mean, other.fitted.Mean
	isSame := func(a, b terms.Block) bool {
		return a.Levels == b.Levels && a.By == b.By && slices.Equal(a.Inputs, b.Inputs)
	}
	return a.Offset.Hi == b.Offset.Hi && slices.Equal(a.Slope.Hi, b.Slope.Hi) && slices.Equal(s.shift, other.shift) &&
		len(s.labels) == len(other.labels) && slices.Equal(a.Design.Start, b.Design.Start) && slices.EqualFunc(a.Design.Blocks, b.Design.Blocks, isSame)
}

// grow gives each new slot its totals.
func (s *Sums) grow() {
	s.columns = append(s.columns, make([]crossed.ColumnTotals, s.slots.len()-len(s.columns))...)
	s.cubes = append(s.cubes, make([]float64, s.slots.len()-len(s.cubes))...)
}

// column returns the totals of a slot that has rows.
func (t *totals) column(slot int32) *crossed.ColumnTotals {
	c := &t.columns[slot]
	if c.Full == nil {
		c.Full = make([]float64, len(t.shift))
	}
	return c
}

func addProduct(c *crossed.ColumnTotals, other int32, v float64) {
	k, found := slices.BinarySearch(c.Others, other)
	if !found {
		c.Others = slices.Insert(c.Others, k, other)
		c.Products = slices.Insert(c.Products, k, 0)
	}
	c.Products[k] += v
}
