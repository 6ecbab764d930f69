package diagnose

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/regression"
)

// An Importance is the size of a field's fitted part.
type Importance struct {
	Field  string
	StdDev float64
}

// Importance lists the fields that some term reads, the greatest first.
func (r *Review) Importance() (list []Importance) {
	d := r.Mean.Design
	for k := range d.Blocks {
		if d.Traits(k).MarksMissing {
			continue
		}
		names := slices.Compact(slices.Sorted(slices.Values(r.FieldsOf(&d.Blocks[k]))))
		for _, name := range names {
			at := slices.IndexFunc(list, func(other Importance) bool { return other.Field == name })
			if at < 0 {
				at = len(list)
				list = append(list, Importance{Field: name})
			}
			if r.Mean.Sizes == nil {
				list[at].StdDev = math.Hypot(list[at].StdDev, r.roughSize(k)/math.Sqrt(float64(len(names))))
			}
		}
	}
	for k := 0; r.Mean.Sizes != nil && k < len(list); k++ {
		first := slices.IndexFunc(r.Inputs, func(in fields.Input) bool { return in.Field == list[k].Field })
		list[k].StdDev = r.Mean.Sizes.Places[r.Inputs.Start(first)]
	}
	slices.SortStableFunc(list, func(a, b Importance) int { return cmp.Compare(b.StdDev, a.StdDev) })
	return list
}

// fittedSize returns the standard deviation of a term's fitted part over the training rows.
func (r *Review) fittedSize(term int) (size float64) {
	if r.Mean.Sizes != nil {
		return r.Mean.Sizes.Terms[term]
	}
	for k, b := range r.Mean.Design.Blocks {
		if b.Term == term {
			size = math.Hypot(size, r.roughSize(k))
		}
	}
	return size
}

// roughSize is the size of a block's part without the rows: at a grid over the range of its only number, and otherwise as if its columns were unrelated.
func (r *Review) roughSize(k int) (size float64) {
	const points = 50
	d := r.Mean.Design
	b := &d.Blocks[k]
	if len(b.Inputs) == 1 && b.Levels == 0 && !d.Traits(k).ReadsLabel && d.Width(k) > 1 {
		s := regression.Borrow()
		defer s.Return()
		row, at := slices.Clone(r.Training.Lows), b.Inputs[0]
		parts := floats.Span(make([]float64, points), r.Training.Lows[at], r.Training.Highs[at])
		for i, x := range parts {
			row[at] = x
			s.Expand(d, r.Mean, row, k, k+1)
			parts[i] = r.Mean.Slope.DotSparse(s.Columns, s.Values).Hi
		}
		return stat.PopStdDev(parts, nil)
	}
	for j := d.Start[k]; j < d.Start[k+1] && r.columns.Weight.Hi > 0; j++ {
		size = math.Hypot(size, r.slopes[j].Mean*math.Sqrt(r.columns.Squares[j]/r.columns.Weight.Hi))
	}
	return size
}
