package online

import (
	"math"
	"slices"

	"github.com/blr/blr/internal/form/nested"
	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/fields"
)

// A success or a count enters the sums as the normal row that it is like at the present estimate. When
// the estimate moves, that row is stale. So a ledger keeps the latest rows, and summaries of earlier ones.

// A bin is one row of the ledger, or the weighted mean of several that are alike.
type bin struct {
	nested.Row  // with no shifts taken off, and with its working response as y
	weight      float64
	observation family.Observation
	key         uint64 // is the same for equal rows, or 0
	slots       uint64 // has a bit for each [watch] that it belongs to
}

// A ledger holds a bounded number of bins, the oldest first.
type ledger struct {
	bins      []bin // Those beyond its length keep their memory.
	byKey     map[uint64]int
	width     int // of a bin's Joined
	compacted int // the bins that the last compaction left
}

// capacity returns the most bins, which together have some megabytes at most.
func (l *ledger) capacity() int {
	const values, perBin, least = 1 << 20, 30, 512
	return max(least, values/(l.width+perBin))
}

// isFull reports whether the ledger is to be compacted. It grows only as far as its bins cannot be merged.
func (l *ledger) isFull() bool {
	const leastRoom = 1024
	return len(l.bins) >= min(l.capacity(), max(leastRoom, 2*l.compacted))
}

// push returns a new bin, whose row is empty.
func (l *ledger) push() *bin {
	const chunk, fewPlaces = 64, 4 // Memory comes in chunks, so that a row seldom allocates.
	n := len(l.bins)
	l.bins = slices.Grow(l.bins, 1)[:n+1]
	if spare := l.bins[n:min(cap(l.bins), n+chunk)]; spare[0].Joined == nil {
		values, places := make([]float64, len(spare)*(l.width+fewPlaces)), make([]int32, len(spare)*fewPlaces)
		for k := range spare {
			own := values[k*(l.width+fewPlaces):][:l.width+fewPlaces]
			spare[k].Row = nested.Row{Joined: own[:l.width:l.width], Values: slices.Clip(own[l.width:]), Places: slices.Clip(places[k*fewPlaces:][:fewPlaces])}
		}
	}
	b := &l.bins[n]
	*b = bin{Row: nested.Row{Joined: b.Joined, Places: b.Places[:0], Values: b.Values[:0]}}
	return b
}

// add copies a bin into the ledger, or merges it with one that has the same key.
func (l *ledger) add(b *bin) {
	if at, ok := l.byKey[b.key]; ok {
		l.bins[at].merge(b)
		return
	}
	if b.key != 0 {
		l.byKey[b.key] = len(l.bins)
	}
	own := l.push()
	own.Level = b.Level
	copy(own.Joined, b.Joined)
	own.Places = append(own.Places, b.Places...)
	own.Values = append(own.Values, b.Values...)
	own.weight, own.observation = b.weight, b.observation
	own.key, own.slots = b.key, b.slots
}

// merge takes in a bin with the same levels. How the two differ stays in the sums as it is.
func (b *bin) merge(other *bin) {
	b.weight += other.weight
	moveTowards(b.Joined, other.Joined, other.weight/b.weight)
	moveTowards(b.Values, other.Values, other.weight/b.weight)
	o, more := &b.observation, other.observation
	o.Weight += more.Weight
	o.Y += (more.Y - o.Y) * more.Weight / o.Weight
	o.Size += (more.Size - o.Size) * more.Weight / o.Weight
	b.slots |= other.slots
}

func moveTowards(values, others []float64, share float64) {
	for j := range min(len(values), len(others)) {
		values[j] += share * (others[j] - values[j])
	}
}

// keep leaves out the bins that it is told to, whose rows then stay in the sums as they are.
func (l *ledger) keep(isKept func(k int, b *bin) bool) {
	kept := 0
	for k := range l.bins {
		if isKept(k, &l.bins[k]) {
			l.bins[kept], l.bins[k] = l.bins[k], l.bins[kept]
			kept++
		}
	}
	l.bins = l.bins[:kept]
	clear(l.byKey)
	for k, b := range l.bins {
		if b.key != 0 {
			l.byKey[b.key] = k
		}
	}
}

// compact merges the bins of the same levels whose linear predictors are near, and forgets the oldest beyond half the capacity.
// Only targets of one class are merged, since how the others differ is what they teach.
func (l *ledger) compact(meanOf func(b *bin) float64, classOf func(y float64) float64) {
	const binsPerUnit = 4
	clear(l.byKey)
	for k := range l.bins {
		b, o := &l.bins[k], l.bins[k].observation
		key := hash(0, float64(b.Level), math.Round(binsPerUnit*meanOf(b)), classOf(o.Y), math.Round(2*math.Log2(o.Size)), o.Offset, float64(b.slots>>32), float64(uint32(b.slots)))
		for _, place := range b.Places {
			key = hash(key, float64(place))
		}
		if at, ok := l.byKey[key]; ok {
			b.merge(&l.bins[at])
			b.key = 0
			l.bins[at].weight = 0
		}
		l.byKey[key] = k
	}
	l.keep(func(_ int, b *bin) bool { return b.weight > 0 })
	l.keep(func(k int, _ *bin) bool { return k >= len(l.bins)-l.capacity()/2 })
	l.compacted = len(l.bins)
}

// decay multiplies the weight of every row by gamma.
func (l *ledger) decay(gamma float64) {
	const negligible = 1e-12
	l.keep(func(_ int, b *bin) bool {
		b.weight *= gamma
		b.observation.Weight *= gamma
		return b.weight > 0 && b.observation.Weight > negligible
	})
}

// dropPlace forgets the bins that have a thin place, and moves the later places down.
func (l *ledger) dropPlace(place int32) {
	l.keep(func(_ int, b *bin) bool {
		if slices.Contains(b.Places, place) {
			return false
		}
		for k, other := range b.Places {
			if other > place {
				b.Places[k]--
			}
		}
		return true
	})
}

func (l *ledger) clone() ledger {
	clone := ledger{byKey: map[uint64]int{}, width: l.width, compacted: l.compacted}
	for k := range l.bins {
		clone.add(&l.bins[k])
	}
	return clone
}

func hash(key uint64, values ...float64) uint64 {
	for _, v := range values {
		key = fields.Mix(key, v)
	}
	return key
}
