package online

import (
	"slices"

	"github.com/blr/blr/internal/form/nested"
	"github.com/blr/blr/tabular/internal/terms"
)

// Decay is [State.Decay].
func (f *Filter) Decay(gamma float64) {
	const negligible = 1e-12
	x := Borrow()
	defer x.Return()
	f.dense.fade(gamma, func(gamma float64) {
		f.sites.keep(func(_ int, r *kept) bool {
			_, weight := f.run.Working(&r.Site)
			r.observation.Weight *= gamma
			return r.observation.Weight > negligible && weight*gamma > negligible*f.run.Weight()/f.dense.run.N
		})
		f.run.Decay(&x.Worker, gamma, f.dense.floors, f.sites.all)
	})
	f.sweepIfDue(x)
}

// Drop is [State.Drop].
func (f *Filter) Drop(place, id int) {
	s, d := f.dense, f.design()
	x := Borrow()
	defer x.Return()
	for k, key := range slices.Backward(s.keys) {
		if isOfLevel(d, key, place, id) {
			at := len(s.run.Shift) + k
			f.sites.keep(func(_ int, r *kept) bool { return !f.run.Has(&r.Site, at) })
			f.run.DropPlace(&x.Worker, at, f.sites.all)
			s.keys = slices.Delete(s.keys, k, k+1)
		}
	}
	s.index()

	var units []int // in rising order
	if hasCellsOf(d, place) {
		for unit, u := range f.run.Units {
			for a := range u.Columns {
				if isOfLevel(d, f.keyOf(unit, a), place, id) {
					units = append(units, unit)
					break
				}
			}
		}
	} else if unit, ok := f.units[levelName(place, id)]; ok {
		units = append(units, unit)
	}
	f.dropFrom(units, func(key terms.Key) bool { return isOfLevel(d, key, place, id) })
	s.labels[place].Drop(id)
}

// hasCellsOf reports whether the label at a place is one of the two that some block has cells of.
func hasCellsOf(d *terms.Design, place int) bool {
	for k, b := range d.Blocks {
		if d.HasCells(k) && slices.Contains(b.Places(), place) {
			return true
		}
	}
	return false
}

// dropFrom integrates some columns out of some rising units. The last unit takes the index of one that is left empty.
func (f *Filter) dropFrom(units []int, isGone func(terms.Key) bool) {
	l := &f.sites
	was := map[int]int{} // the first index of the unit that is now at each
	for _, unit := range slices.Backward(units) {
		u := &f.run.Units[unit]
		for a := len(u.Columns) - 1; a >= 0; a-- {
			if isGone(f.keyOf(unit, a)) {
				u.Remove(a, f.run.Penalties)
				f.dense.inUnits--
			}
		}
		if len(u.Columns) > 0 {
			continue
		}
		last := len(f.names) - 1
		first, ok := was[last]
		if !ok {
			first = last
		}
		delete(was, last)
		f.units[f.names[last]] = unit
		delete(f.units, f.names[unit])
		was[unit] = first
		f.names[unit], f.run.Units[unit] = f.names[last], f.run.Units[last]
		l.tracks[unit].drift = l.tracks[last].drift
		f.names, f.run.Units = f.names[:last], slices.Delete(f.run.Units, last, last+1)
	}
	now := make(map[int]int, len(was))
	for unit, first := range was {
		now[first] = unit
	}
	l.keep(func(_ int, r *kept) bool {
		isKept := true
		for k, e := range r.Entries {
			_, isChanged := slices.BinarySearch(units, e.Unit)
			isKept = isKept && !isChanged
			if e.Unit >= len(f.names) {
				r.Entries[k].Unit = now[e.Unit]
			}
		}
		return isKept
	})
	l.tracks = l.tracks[:len(f.names)]
}

// Tune is [State.Tune].
func (f *Filter) Tune(x *Scratch) {
	const settled, far = 0.05, 0.5
	f.dense.startTuning()
	if f.tune(x, settled) > far {
		f.sweep(x)
		f.tune(x, settled)
	}
}

// Relearn revises the latest rows and tunes the variances in turn, until they agree. The axes of a covariance stay as they are.
func (f *Filter) Relearn() error {
	const mostRounds, settled = 6, 0.002
	x := Borrow()
	defer x.Return()
	for range mostRounds {
		f.sweep(x)
		if f.tune(x, settled) < 10*settled {
			break
		}
	}
	f.dense.budget.Rows, f.dense.isSurprised = 0, false
	return nil
}

// tune takes steps until the penalties are within a tolerance of their fixed point. It returns how far they went, in logarithms.
func (f *Filter) tune(x *Scratch, tolerance float64) (distance float64) {
	s, d := f.dense, f.design()
	for step := 0; step < mostTuningSteps && s.showsVariances(f.run.Weight()) && s.NoiseVar() > 0; step++ {
		tallies := f.tally(x)
		if !s.fitted.MaxEvidence && s.spent > 0 {
			s.spent = 0
			for _, t := range tallies {
				s.spent += t.params
			}
		}
		change := s.propose(tallies)
		if change < tolerance {
			break
		}
		distance += change
		for g, t := range tallies {
			s.penalties[g] = t.penalty
		}
		s.setPenalties()
		mark := x.Mark()
		f.run.SetPenalties(&x.Worker, f.blockPenalties(x.Floats(len(d.Blocks))))
		x.Release(mark)
	}
	return distance
}

// blockPenalties sets dst to the present penalty of each block that has levels, and 0 for the others.
func (f *Filter) blockPenalties(dst []float64) []float64 {
	clear(dst)
	for k, b := range f.design().Blocks {
		if b.Levels > 0 {
			dst[k] = f.dense.blockPenalty(k)
		}
	}
	return dst
}

// tally returns the sums of each group, in the memory of x.
func (f *Filter) tally(x *Scratch) []tally {
	s, d, weight := f.dense, f.design(), f.run.Weight()
	x.tallies = append(x.tallies[:0], make([]tally, len(s.penalties))...)
	s.eachLearned(func(g, at int) { x.tallies[g].add(f.run.PlaceAt(&x.Worker, at), s.penalties[g], weight) })
	for unit, u := range f.run.Units {
		f.run.EachColumn(&x.Worker, unit, func(a int, c nested.Coefficient, _ []float64) {
			g := s.fitted.Groups.Of[d.Start[u.Columns[a].Prior]]
			x.tallies[g].add(c, s.penalties[g], weight)
		})
	}
	return x.tallies
}
