package online

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/form/nested"
	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/terms"
)

// A fitted model has no rows, but its sums give the weighted mean of each level's. That is a bin, so the
// warm-up can follow the estimate too.

// enterWarmUp starts the ledger from the sums. A row of theirs is taken to have the given size.
func (s *State) enterWarmUp(size float64) {
	revisable, ok := s.likelihood.(family.Revisable)
	if !ok {
		return
	}
	x := Borrow()
	defer x.Return()
	bins := s.split(s.centroids(x))
	slices.SortStableFunc(bins, func(a, b bin) int { return cmp.Compare(a.weight, b.weight) })
	for _, b := range bins[max(0, len(bins)-s.ledger.capacity()/2):] {
		mean, variance := s.readBin(x, &b)
		b.observation, ok = revisable.Unfold(b.Joined[s.run.Width+nested.AtY], b.weight, mean, variance, size)
		if ok {
			s.ledger.add(&b)
		}
	}
	s.ledger.compacted = len(s.ledger.bins)
}

// centroids returns a bin for each level of the main factor, or else one for all the rows.
func (s *State) centroids(x *Scratch) (bins []bin) {
	add := func(r nested.Row, weight float64, slots uint64) {
		if weight > 0 {
			floats.Add(r.Joined[s.run.Width:], s.run.Shift)
			bins = append(bins, bin{Row: r, weight: weight, slots: slots})
		}
	}
	for l := range s.run.Levels {
		r, weight := s.run.LevelCentroid(&x.Worker, l)
		add(r, weight, slotOf(s.main, l))
	}
	if s.run.Width == 0 {
		r, weight := s.run.Centroid(s.mixOf(nested.AtOnes))
		add(r, weight, slotsWithoutLabel)
	}
	return bins
}

// mixOf returns the mix of the sums' columns that makes the one at a place, with its shift put back.
func (s *State) mixOf(place int) []float64 {
	mix := make([]float64, len(s.run.Rest))
	if place < len(s.run.Shift) {
		mix[nested.AtOnes] = s.run.Shift[place]
	}
	mix[place] = 1
	return mix
}

// An indicator is the column of one level of a label.
type indicator struct {
	place int
	slot  uint64
}

// secondLabel returns the indicators of the label that has the most, beside the main one. A Fixed label's first level has none.
func (s *State) secondLabel() (most []indicator, ofRest uint64) {
	d := s.fitted.Design
	for k, b := range d.Blocks {
		var own []indicator
		var rest uint64
		for at, key := range s.keys {
			if key.Block == k && b.Inputs == nil {
				own = append(own, indicator{len(s.run.Shift) + at, slotOf(b.By, key.Level)})
			}
		}
		if b.Group == terms.Flat && d.Traits(k).ReadsLabel && b.Inputs != nil && (b.Means == nil || !d.WasMissing(b.Inputs[0])) {
			rest = slotOf(b.Inputs[0], 0)
			for j := range d.Width(k) {
				own = append(own, indicator{nested.AtDense + d.Start[k] + j, slotOf(b.Inputs[0], 1+j)})
			}
		}
		if len(own) > len(most) {
			most, ofRest = own, rest
		}
	}
	return most, ofRest
}

// split shares each bin among the levels of a second label, if the ledger has room. The sums do not have each cell's
// own mean, so that is the bin's, moved by how the level's mean differs from that of its bins.
func (s *State) split(bins []bin) (cells []bin) {
	const leastShare = 1e-9
	indicators, ofRest := s.secondLabel()
	entries := 0
	for _, b := range bins {
		entries += min(len(b.Places), len(indicators)) + 1
	}
	if indicators == nil || max(entries, len(bins)) > s.ledger.capacity()/2 {
		return bins
	}
	rest := s.mixOf(nested.AtOnes)
	for _, in := range indicators {
		floats.Sub(rest, s.mixOf(in.place))
	}
	for k, in := range append(indicators, indicator{nested.AtOnes, ofRest}) {
		mix, first := rest, len(cells)
		if k < len(indicators) {
			mix = s.mixOf(in.place)
		}
		mean, total := s.run.Centroid(mix)
		floats.Add(mean.Joined, s.run.Shift)
		for _, b := range bins {
			cell, share := s.cellOf(b, indicators, in.place)
			if share > leastShare {
				cell.slots |= in.slot
				floats.AddScaled(mean.Joined, -cell.weight/total, cell.Joined[s.run.Width:])
				cells = append(cells, cell)
			}
		}
		mean.Joined[nested.AtOnes] = 0
		for _, cell := range cells[first:] {
			floats.Add(cell.Joined[s.run.Width:], mean.Joined)
		}
	}
	return cells
}

// cellOf returns the part of a bin in which the indicator at a place is 1, or in which none is, and its share of the bin.
func (s *State) cellOf(b bin, indicators []indicator, place int) (cell bin, share float64) {
	cell = bin{Row: nested.Row{Level: b.Level, Joined: slices.Clone(b.Joined)}, slots: b.slots}
	rest := 1.0
	keeps := func(at int, v float64) (value float64) {
		if _, ok := slices.BinarySearchFunc(indicators, at, func(in indicator, at int) int { return in.place - at }); !ok {
			return v
		}
		rest -= v
		if at != place {
			return 0
		}
		share = v
		return 1
	}
	for at, v := range cell.Joined[s.run.Width:] {
		cell.Joined[s.run.Width+at] = keeps(at, v)
	}
	for k, at := range b.Places {
		if v := keeps(int(at), b.Values[k]); v != 0 {
			cell.Places, cell.Values = append(cell.Places, at), append(cell.Values, v)
		}
	}
	if place == nested.AtOnes {
		share = rest
	}
	cell.weight = share * b.weight
	return cell, share
}
