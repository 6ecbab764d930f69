package online

import (
	"cmp"
	"math"
	"math/bits"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form/nested"
	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/noise"
)

// A watch follows the rows of some levels, to tell when their bins are stale and when their prior no longer suits them.
type watch struct {
	Drift  float64 `json:"drift"`  // how far their rows have moved the linear predictor since their bins were revised
	Shrunk float64 `json:"shrunk"` // how far they have lowered its variance
	Errors float64 `json:"errors"` // the sum of their standardised errors since the variances were tuned
	Rows   float64 `json:"rows"`
}

// Levels share 63 watches, by their IDs. The last one is for the rows without a label.
const (
	watches           = 64
	slotsWithoutLabel = 1 << (watches - 1)
)

// slotsOf returns a bit for the watch of each label of a row.
func (s *State) slotsOf(row []float64) (slots uint64) {
	for _, place := range s.labelPlaces {
		if id := row[place]; id >= 0 {
			slots |= slotOf(place, int(id))
		}
	}
	return cmp.Or(slots, slotsWithoutLabel)
}

func slotOf(place, id int) uint64 {
	const stride = 23
	return 1 << ((id + stride*place) % (watches - 1))
}

// A step is what one row did to its own linear predictor.
type step struct {
	move, shrunk float64
	variance     float64 // after it
	err          float64 // with which it was foreseen, in standard deviations
}

// observe tells some watches of a step. It returns those whose bins are stale, and whether any has been surprised.
func (s *State) observe(slots uint64, step step) (stale uint64, surprised bool) {
	const surprising, mostError = 4, 3 // One outlier is no surprise.
	for ; slots != 0; slots &= slots - 1 {
		k := bits.TrailingZeros64(slots)
		w := &s.watches[k]
		if s.likelihood != nil {
			w.Drift += step.move / s.unit()
			w.Shrunk += step.shrunk
		}
		w.Errors += min(mostError, max(-mostError, step.err))
		w.Rows++
		if isStale(w.Drift*w.Drift+w.Shrunk, step.variance) {
			stale |= 1 << k
		}
		surprised = surprised || w.Errors*w.Errors > surprising*surprising*w.Rows
	}
	return stale, surprised
}

// isStale reports whether a working row matters, given the square of how far the estimate is from where it was
// made. Its error is about half of that, and counts against the estimate's standard deviation.
func isStale(square, variance float64) bool {
	const matters = 0.03
	return square/2 > matters*math.Sqrt(variance)
}

// everySlot has the bit of each watch.
const everySlot = math.MaxUint64

// revise makes the working rows of some watches' bins again, until they agree with the estimate. It reports whether any changed much.
func (s *State) revise(x *Scratch, slots uint64) (anyMoved bool) {
	const mostPasses, skippedPerRevision = 12, 200
	for pass, moved := 0, true; pass < mostPasses && moved; pass++ {
		moved = false
		for k := range s.ledger.bins {
			if b := &s.ledger.bins[k]; b.slots&slots != 0 {
				moved = s.reviseBin(x, b) || moved
				s.budget.Revisions--
			}
		}
		anyMoved = anyMoved || moved
		s.budget.Revisions -= float64(len(s.ledger.bins)) / skippedPerRevision
	}
	for ; slots != 0; slots &= slots - 1 {
		w := &s.watches[bits.TrailingZeros64(slots)]
		w.Drift, w.Shrunk = 0, 0
	}
	return anyMoved
}

// reviseBin solves a bin against the estimate without it, and reports whether it changed much.
func (s *State) reviseBin(x *Scratch, b *bin) (moved bool) {
	const (
		leastSlack = 1e-9
		negligible = 0.03 // of the standard deviation at the bin
	)
	at := s.run.Width + nested.AtY
	mean, variance := s.readBin(x, b)
	without := variance / max(leastSlack, 1-b.weight*variance)
	response, weight := s.likelihood.Working(b.observation, s.rowOf(b.observation), mean+without*b.weight*(mean-b.Joined[at]), without)
	if !s.isDiscrete { // Its weight counts its copies, as they have decayed.
		weight *= b.observation.Weight
	}
	// The change in the bin's pull on the estimate, over its weight.
	pull := math.Abs(weight*(response-mean)-b.weight*(b.Joined[at]-mean)) / weight / s.unit()
	change := max(pull, math.Abs(1-b.weight/weight))
	if !(change > negligible*math.Sqrt(variance)) || !check.IsFinite(response*weight) {
		return false
	}
	shift := s.run.Shift[nested.AtY]
	x.binRow.Joined[at] = response - shift
	s.run.Replace(&x.Worker, &x.binRow, weight, b.Joined[at]-shift, b.weight)
	b.Joined[at], b.weight = response, weight
	return isStale(change*change, variance)
}

// readBin returns the linear predictor at a bin, and leaves the row of the sums in x.
func (s *State) readBin(x *Scratch, b *bin) (mean, variance float64) {
	r := &x.binRow
	*r = nested.Row{Level: b.Level, Joined: append(r.Joined[:0], b.Joined...), Places: b.Places, Values: b.Values}
	floats.Sub(r.Joined[s.run.Width:], s.run.Shift)
	residual, variance, _ := s.run.At(&x.Worker, r)
	return b.Joined[s.run.Width+nested.AtY] - residual, variance
}

// enter puts the row that x holds in the ledger, and makes room for the next. The row is then no longer that of the sums.
func (s *State) enter(x *Scratch, row []float64, o family.Observation, weight float64) {
	floats.Add(x.Joined[s.run.Width:], s.run.Shift)
	key := hash(hash(0, row...), o.Size)
	if !s.isDiscrete {
		key, o.Weight = hash(key, o.Y), 1
	}
	s.ledger.add(&bin{Row: x.Row, weight: weight, observation: o, key: key, slots: s.slotsOf(row)})
	if !s.ledger.isFull() {
		return
	}
	s.revise(x, everySlot)
	s.ledger.compact(func(b *bin) float64 {
		mean, _ := s.readBin(x, b)
		return mean / s.unit()
	}, s.classOf)
}

// Under Robust, a row's weight depends on its error. Its observation holds the variance of its noise as its size.

// rowOf returns what the working row of an observation depends on, besides its linear predictor.
func (s *State) rowOf(o family.Observation) family.Row {
	if s.isDiscrete {
		return family.Row{}
	}
	return family.Row{Noise: noise.Of(o.Size, s.nu), NoiseVar: s.unit() * s.unit()}
}

// unit returns the standard deviation of the noise, which is 1 for a success or a count.
func (s *State) unit() float64 {
	// After a long spell of equal targets the noise is next to 0, and Robust would take every later row for an outlier.
	const leastShare = 1e-4
	return math.Sqrt(max(s.NoiseVar(), leastShare*s.fitted.NoiseVar()))
}

// classOf is the same for targets whose rows may be merged. An error under Robust weighs only its own row.
func (s *State) classOf(y float64) float64 {
	if s.isDiscrete {
		return math.Round(math.Log2(y))
	}
	return y
}
