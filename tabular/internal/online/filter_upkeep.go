package online

import (
	"slices"

	"github.com/blr/blr/internal/form/filter"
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
		f.run.Decay(&x.filter, gamma, f.dense.floors, f.sites.all)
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
			f.sites.keep(func(_ int, r *kept) bool { return !r.Has(at) })
			f.run.DropPlace(&x.filter, at, f.sites.all)
			s.keys = slices.Delete(s.keys, k, k+1)
		}
	}
	s.index()
	gone, below := f.nodesOf(level{place, id})
	f.dropNodes(x, gone, below)
	s.labels[place].Drop(id)
}

// nodesOf returns the nodes of a level and of its cells, and the others that have one of those for an ancestor. Both rise.
func (f *Filter) nodesOf(l level) (gone, below []int) {
	if !f.mayBeParent(l.label) {
		if last, ok := f.lasts[l]; ok {
			gone = slices.Sorted(slices.Values(f.unitFrom(last)))
		}
		return gone, nil
	}
	isGone := func(node int) bool { return isOfLevel(f.design(), f.columns[node].key, l.label, l.id) }
	for node, n := range f.run.All() {
		if isGone(node) {
			gone = append(gone, node)
		} else if slices.ContainsFunc(n.Above, isGone) {
			below = append(below, node)
		}
	}
	return gone, below
}

// dropNodes integrates out what [Filter.nodesOf] returns. The rows that had any of those nodes stay in the filter as they are.
func (f *Filter) dropNodes(x *Scratch, gone, below []int) {
	isAmong := func(nodes []int, node int) bool {
		_, ok := slices.BinarySearch(nodes, node)
		return ok
	}
	f.sites.keep(func(_ int, r *kept) bool {
		return !slices.ContainsFunc(r.Entries, func(e filter.Entry) bool { return isAmong(gone, e.Node) || isAmong(below, e.Node) })
	})
	for _, node := range gone {
		own := f.levelOf(f.columns[node].key)
		if last, ok := f.lasts[own]; ok && last == node {
			left := slices.DeleteFunc(f.unitFrom(last), func(node int) bool { return isAmong(gone, node) })
			delete(f.lasts, own)
			if len(left) > 0 {
				f.lasts[own] = left[len(left)-1]
			}
		}
		delete(f.nodes, f.columns[node].key)
		f.sites.tracks[node] = track{}
	}
	f.dense.inUnits -= len(gone)
	f.run.Drop(&x.filter, gone, below)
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
	f.run.Retie(&x.filter)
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
		f.run.SetPenalties(&x.filter, f.blockPenalties(x.Floats(len(d.Blocks))))
		x.Release(mark)
	}
	return distance
}

// blockPenalties sets dst to the present penalty of each block that has levels, and 0 for the others.
func (f *Filter) blockPenalties(dst []float64) []float64 {
	clear(dst)
	for k, b := range f.design().Blocks {
		if b.IsSparse() {
			dst[k] = f.dense.blockPenalty(k)
		}
	}
	return dst
}

// tally returns the sums of each group, in the memory of x.
func (f *Filter) tally(x *Scratch) []tally {
	s, d, weight := f.dense, f.design(), f.run.Weight()
	x.tallies = append(x.tallies[:0], make([]tally, len(s.penalties))...)
	s.eachLearned(func(g, at int) { x.tallies[g].add(f.run.PlaceAt(&x.filter, at), s.penalties[g], weight) })
	for node, n := range f.run.All() {
		c, _ := f.run.NodeAt(&x.filter, node)
		g := s.fitted.Groups.Of[d.Start[n.Prior]]
		x.tallies[g].add(c, s.penalties[g], weight)
	}
	return x.tallies
}
