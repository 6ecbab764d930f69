package online

import (
	"iter"
	"slices"

	"github.com/blr/blr/internal/form/filter"
	"github.com/blr/blr/tabular/internal/family"
)

// mostUnits is the most units of a row that is kept. A missing label spreads a row over many more.
const mostUnits = 8

// A unitSet holds the units of a row.
type unitSet struct {
	units [mostUnits]int32
	count int
}

func (s *unitSet) all() []int32 { return s.units[:s.count] }

func (s *unitSet) index(unit int) int { return slices.Index(s.all(), int32(unit)) }

// unitsOf returns the units of a site, unless they are too many.
func (f *Filter) unitsOf(site *filter.Site) (set unitSet, ok bool) {
	for _, e := range site.Entries {
		unit := f.unitOf(e.Node)
		if set.index(unit) >= 0 {
			continue
		}
		if set.count == mostUnits {
			return set, false
		}
		set.units[set.count] = int32(unit)
		set.count++
	}
	return set, true
}

// A kept row is linked to the one before it in each of its units.
type kept struct {
	filter.Site
	observation family.Observation
	units       unitSet
	earlier     [mostUnits]int32 // as track.latest
}

// A track follows the rows of one unit.
type track struct {
	latest int32   // one more than the index of its last row in the ledger, or 0
	drift  float64 // how far its rows have moved it since they were revised
}

// A siteLedger holds a bounded number of rows, the oldest first.
type siteLedger struct {
	rows   []kept  // Those beyond its length keep their memory.
	values int     // that the rows hold
	tracks []track // by the first node of each unit

	spareValues  []float64
	spareTips    []int
	spareEntries []filter.Entry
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

func (l *siteLedger) add(site *filter.Site, units unitSet, o family.Observation) {
	n := len(l.rows)
	l.rows = slices.Grow(l.rows, 1)[:n+1]
	r := &l.rows[n]
	r.Entries = refill(r.Entries, site.Entries, &l.spareEntries)
	r.Own = refill(r.Own, site.Own, &l.spareValues)
	r.Message.Tips = refill(r.Message.Tips, site.Message.Tips, &l.spareTips)
	r.Message.Rows = refill(r.Message.Rows, site.Message.Rows, &l.spareValues)
	r.units, r.observation = units, o
	l.link(n)
}

func (l *siteLedger) link(at int) {
	const perRow, perEntry = 25, 2
	r := &l.rows[at]
	l.values += perRow + perEntry*len(r.Entries) + len(r.Own) + len(r.Message.Tips) + len(r.Message.Rows)
	for k, unit := range r.units.all() {
		t := &l.tracks[unit]
		r.earlier[k], t.latest = t.latest, int32(at+1)
	}
}

// keep leaves out the rows that it is told to, which then stay in the filter as they are.
func (l *siteLedger) keep(isKept func(at int, r *kept) bool) {
	n := 0
	for at := range l.rows {
		for _, unit := range l.rows[at].units.all() {
			l.tracks[unit].latest = 0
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
			next = r.earlier[r.units.index(unit)]
		}
	}
}

func (l *siteLedger) all(yield func(*filter.Site) bool) {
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
		r := &l.rows[at]
		clone.add(&r.Site, r.units, r.observation)
	}
	return clone
}
