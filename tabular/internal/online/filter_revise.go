package online

import (
	"iter"
	"math"
	"slices"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form/nested"
	"github.com/blr/blr/tabular/internal/family"
)

// A filter reads each row by what was then known of its levels. So it keeps the latest rows under every kind of target, and reads
// them again. They cannot be merged as bins are, since each holds what it told each of its units.

// mostUnits is the most units of a row that is kept. A missing label spreads a row over many more.
const mostUnits = 8

// A kept row is linked to the one before it in each of its units.
type kept struct {
	nested.Site
	observation family.Observation
	earlier     [mostUnits]int32 // as track.latest
}

// A track follows the rows of one unit.
type track struct {
	latest int32   // one more than the index of its last row in the ledger, or 0
	drift  float64 // how far its rows have moved it since they were revised
}

// A siteLedger holds a bounded number of rows, the oldest first.
type siteLedger struct {
	rows   []kept // Those beyond its length keep their memory.
	values int    // that the rows hold
	tracks []track

	spareValues  []float64
	spareEntries []nested.Entry
}

// isFull reports whether the rows have some megabytes.
func (l *siteLedger) isFull() bool {
	const mostValues, leastRows = 1 << 20, 512
	return l.values >= mostValues && len(l.rows) >= leastRows
}

// refill copies values into the memory of dst, or else into some of a chunk, so that a row seldom allocates.
func refill[T any](dst, values []T, spare *[]T) []T {
	const chunk = 64
	if n := len(values); cap(dst) < n {
		if len(*spare) < n {
			*spare = make([]T, chunk*n)
		}
		dst, *spare = (*spare)[:n:n], (*spare)[n:]
	}
	return append(dst[:0], values...)
}

func (l *siteLedger) add(site *nested.Site, o family.Observation) {
	n := len(l.rows)
	l.rows = slices.Grow(l.rows, 1)[:n+1]
	r := &l.rows[n]
	r.Rows = refill(r.Rows, site.Rows, &l.spareValues)
	r.Entries = refill(r.Entries, site.Entries, &l.spareEntries)
	r.observation = o
	l.link(n)
}

func (l *siteLedger) link(at int) {
	const perRow, perEntry = 16, 3
	r := &l.rows[at]
	l.values += perRow + len(r.Rows) + perEntry*len(r.Entries)
	for k, entries := range r.Parts() {
		t := &l.tracks[entries[0].Unit]
		r.earlier[k], t.latest = t.latest, int32(at+1)
	}
}

// keep leaves out the rows that it is told to, which then stay in the filter as they are. isKept may renumber a row's units.
func (l *siteLedger) keep(isKept func(at int, r *kept) bool) {
	n := 0
	for at := range l.rows {
		for _, e := range l.rows[at].Entries {
			l.tracks[e.Unit].latest = 0
		}
		if isKept(at, &l.rows[at]) {
			l.rows[n], l.rows[at] = l.rows[at], l.rows[n]
			n++
		}
	}
	l.rows, l.values = l.rows[:n], 0
	for at := range n {
		l.link(at)
	}
}

// rowsOf yields the rows of a unit, the latest first.
func (l *siteLedger) rowsOf(unit int) iter.Seq[*kept] {
	return func(yield func(*kept) bool) {
		for next := l.tracks[unit].latest; next > 0; {
			r := &l.rows[next-1]
			if !yield(r) {
				return
			}
			for k, entries := range r.Parts() {
				if entries[0].Unit == unit {
					next = r.earlier[k]
				}
			}
		}
	}
}

func (l *siteLedger) all(yield func(*nested.Site) bool) {
	for at := range l.rows {
		if !yield(&l.rows[at].Site) {
			return
		}
	}
}

func (l *siteLedger) clone() siteLedger {
	clone := siteLedger{tracks: make([]track, len(l.tracks))}
	for unit, t := range l.tracks {
		clone.tracks[unit].drift = t.drift
	}
	for at := range l.rows {
		clone.add(&l.rows[at].Site, l.rows[at].observation)
	}
	return clone
}

// enter keeps the row that x holds, and revises the rows of each unit that it has moved far. A unit has moved by its variance times the pull.
func (f *Filter) enter(x *Scratch, o family.Observation, pull float64) {
	s, l := f.dense, &f.sites
	if x.site.Units() > mostUnits {
		return
	}
	if !s.isDiscrete {
		o.Weight = 1
	}
	l.add(&x.site, o)
	for k, entries := range x.site.Parts() {
		if s.likelihood == nil { // A normal row's weight and response do not depend on the estimate.
			break
		}
		t, variance := &l.tracks[entries[0].Unit], f.run.UnitVariance(&x.site, k)
		t.drift += pull * variance / s.unit()
		if hasMoved(t.drift, variance) && s.budget.Revisions > 0 {
			f.reviseUnit(x, entries[0].Unit, variance)
		}
	}
	if l.isFull() {
		half := len(l.rows) / 2
		for at := range half {
			f.revise(x, &l.rows[at])
		}
		l.keep(func(at int, _ *kept) bool { return at >= half })
	}
}

// hasMoved is [isStale] for a unit. It waits for twice the move, since most of a filter's levels are young, and each of their rows moves them.
func hasMoved(move, variance float64) bool { return isStale(move*move/4, variance) }

// reviseUnit revises the rows of a unit until it settles.
func (f *Filter) reviseUnit(x *Scratch, unit int, variance float64) {
	const mostPasses = 8
	l := &f.sites
	l.tracks[unit].drift = 0
	latest := &l.rows[len(l.rows)-1].Site
	before, _ := f.run.At(&x.Worker, latest)
	for range mostPasses {
		for r := range l.rowsOf(unit) {
			f.revise(x, r)
			f.dense.budget.Revisions--
		}
		after, _ := f.run.At(&x.Worker, latest)
		if !hasMoved((after-before)/f.dense.unit(), variance) {
			return
		}
		before = after
	}
}

// revise solves a row against the estimate without it.
func (f *Filter) revise(x *Scratch, r *kept) {
	s := f.dense
	response, weight := f.run.Working(&r.Site)
	if !f.run.Retract(&x.Worker, &r.Site) {
		return
	}
	if s.likelihood != nil {
		mean, variance := f.run.At(&x.Worker, &r.Site)
		nextResponse, nextWeight := s.likelihood.Working(r.observation, s.rowOf(r.observation), mean, variance)
		if !s.isDiscrete { // Its weight is what Decay has left of it.
			nextWeight *= r.observation.Weight
		}
		if check.IsFinite(nextResponse*nextWeight) && !math.IsInf(1/nextWeight, 0) {
			response, weight = nextResponse, nextWeight
		}
	}
	f.run.Absorb(&x.Worker, &r.Site, response, weight)
}

// sweep revises every row of the ledger.
func (f *Filter) sweep(x *Scratch) {
	for at := range f.sites.rows {
		f.revise(x, &f.sites.rows[at])
	}
	f.dense.budget.Unrevised = 0
}

// sweepIfDue sweeps once a share of the rows has been added or has decayed, as all the terms may then have moved.
func (f *Filter) sweepIfDue(x *Scratch) {
	const share = 1.0 / 4
	if f.dense.budget.Unrevised >= share*f.dense.run.N {
		f.sweep(x)
	}
}
