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
	bins := s.centroids(x)
	bins = slices.DeleteFunc(bins, func(b bin) bool { return !(b.weight > 0) })
	slices.SortStableFunc(bins, func(a, b bin) int { return cmp.Compare(a.weight, b.weight) })
	for _, b := range bins[max(0, len(bins)-s.ledger.capacity()/2):] {
		floats.Add(b.Joined[s.run.Width:], s.run.Shift)
		mean, variance := s.readBin(x, &b)
		b.observation, ok = revisable.Unfold(b.Joined[s.run.Width+nested.AtY], b.weight, mean, variance, size)
		if ok {
			s.ledger.add(&b)
		}
	}
}

// centroids returns a bin for each level of the main factor, or else of the first flat label, or else for all the rows.
func (s *State) centroids(x *Scratch) (bins []bin) {
	for l := range s.run.Levels {
		r, weight := s.run.LevelCentroid(&x.Worker, l)
		bins = append(bins, bin{Row: r, weight: weight, slots: slotOf(s.main, l)})
	}
	if s.run.Width > 0 {
		return bins
	}
	add := func(mix []float64, slots uint64) {
		r, weight := s.run.Centroid(mix)
		bins = append(bins, bin{Row: r, weight: weight, slots: slots})
	}
	rest := make([]float64, len(s.run.Shift))
	rest[nested.AtOnes] = 1
	d := s.fitted.Design
	k := slices.IndexFunc(d.Blocks, func(b terms.Block) bool {
		return b.Group == terms.Flat && b.Basis.Traits().ReadsLabel && b.Inputs != nil && (b.Means == nil || !d.WasMissing(b.Inputs[0]))
	})
	if k < 0 {
		add(rest, everySlot)
		return bins
	}
	label := d.Blocks[k].Inputs[0]
	for j := range d.Width(k) {
		place := nested.AtDense + d.Start[k] + j
		mix := make([]float64, len(rest))
		mix[place], mix[nested.AtOnes] = 1, s.run.Shift[place]
		add(mix, slotOf(label, 1+j))
		floats.Sub(rest, mix)
	}
	add(rest, slotOf(label, 0))
	return bins
}
