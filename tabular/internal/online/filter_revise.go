package online

import (
	"math"

	"github.com/blr/blr/internal/check"
)

// A filter reads each row by what was then known of its levels. So it keeps the latest rows under every kind of target, and reads
// them again. They cannot be merged as bins are, since each holds what it told each of its units.

// unitVariances returns what each of some units added to the variance at the row that was last read.
func (f *Filter) unitVariances(x *Scratch, units *unitSet) (variances [mostUnits]float64) {
	for node, variance := range x.filter.Variances() {
		if k := units.index(f.unitOf(node)); k >= 0 {
			variances[k] += variance
		}
	}
	return variances
}

// follow revises the rows of each unit that the latest row has moved far. A unit has moved by its variance times the pull.
func (f *Filter) follow(x *Scratch, units unitSet, variances [mostUnits]float64, pull float64) {
	s := f.dense
	if s.likelihood == nil { // A normal row's weight and response do not depend on the estimate.
		return
	}
	for k, unit := range units.all() {
		t := &f.sites.tracks[unit]
		t.drift += pull * variances[k] / s.unit()
		if hasMoved(t.drift, variances[k]) && s.budget.Revisions > 0 {
			f.reviseUnit(x, int(unit), variances[k])
		}
	}
}

// forgetIfFull revises the older half of a full ledger for the last time.
func (f *Filter) forgetIfFull(x *Scratch) {
	l := &f.sites
	if !l.isFull() {
		return
	}
	half := len(l.rows) / 2
	for at := range half {
		f.revise(x, &l.rows[at])
	}
	l.keep(func(at int, _ *kept) bool { return at >= half })
}

// hasMoved is [isStale] for a unit. It waits for twice the move, since most of a filter's levels are young, and each of their rows moves them.
func hasMoved(move, variance float64) bool { return isStale(move*move/4, variance) }

// reviseUnit revises the rows of a unit until it settles.
func (f *Filter) reviseUnit(x *Scratch, unit int, variance float64) {
	const mostPasses = 8
	l := &f.sites
	l.tracks[unit].drift = 0
	latest := &l.rows[len(l.rows)-1].Site
	before, _ := f.run.At(&x.filter, latest)
	for range mostPasses {
		for r := range l.rowsOf(unit) {
			f.revise(x, r)
			f.dense.budget.Revisions--
		}
		after, _ := f.run.At(&x.filter, latest)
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
	if !f.run.Retract(&x.filter, &r.Site) {
		return
	}
	if s.likelihood != nil {
		mean, variance := f.run.At(&x.filter, &r.Site)
		nextResponse, nextWeight := s.likelihood.Working(r.observation, s.rowOf(r.observation), mean, variance)
		if !s.isDiscrete { // Its weight is what Decay has left of it.
			nextWeight *= r.observation.Weight
		}
		if check.IsFinite(nextResponse*nextWeight) && !math.IsInf(1/nextWeight, 0) {
			response, weight = nextResponse, nextWeight
		}
	}
	f.run.Absorb(&x.filter, &r.Site, response, weight)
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
