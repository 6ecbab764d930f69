package regression

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/tabular/internal/terms"
)

// A path is one stretch of what the columns of a process miss, for one level. Rows on it are
// correlated, and different paths are independent.
type path struct {
	block                  int
	level, stretch, length float64
}

// pathOf returns the path that a row is on, if u is of a process.
func (p *Predictor) pathOf(u terms.Unresolved, row []float64) (_ path, ok bool) {
	on := path{block: u.Block, stretch: u.Stretch, length: u.Length}
	if b := &p.Design.Blocks[u.Block]; b.Levels > 0 {
		if on.level = row[b.By]; math.IsNaN(on.level) {
			on.level = math.Inf(1) // NaN cannot be a key
		}
	}
	return on, u.Distance > 0
}

func (p *Predictor) processOf(on path) terms.Process {
	return p.Design.Blocks[on.block].Basis.(terms.Process)
}

// OwnFuture returns the variance that the latest row has from the walks of its own levels beyond
// the training rows, and the term that has the most of it.
func (p *Predictor) OwnFuture(s *Scratch) (variance float64, term int) {
	var most float64
	for _, u := range s.Unresolved {
		if b := &p.Design.Blocks[u.Block]; b.Levels > 0 && math.IsInf(u.Stretch, 0) {
			stdDev := p.Widening * p.stdDevOf(u)
			if variance += stdDev * stdDev; stdDev > most {
				most, term = stdDev, b.Term
			}
		}
	}
	return variance, term
}

// A pathSum is a weighted sum of values on paths.
type pathSum struct {
	paths  []path // in a fixed order, so that the sum has the same bits each time
	points map[path][]weightedPoint
}

type weightedPoint struct{ distance, weight float64 }

func (s *pathSum) add(on path, distance, weight float64) {
	if s.points == nil {
		s.points = map[path][]weightedPoint{}
	}
	if s.points[on] == nil {
		s.paths = append(s.paths, on)
	}
	s.points[on] = append(s.points[on], weightedPoint{distance, weight})
}

// stdDev goes back along each path, and weighs the noise of each step by its effect on all later points.
func (s *pathSum) stdDev(p *Predictor) (total float64) {
	for _, on := range s.paths {
		points, process := append(slices.Clone(s.points[on]), weightedPoint{}), p.processOf(on)
		if !math.IsInf(on.length, 1) { // a bridge is a walk less the line to its end
			end := weightedPoint{distance: on.length}
			for _, point := range points {
				end.weight -= point.weight * point.distance / on.length
			}
			points = append(points, end)
		}
		slices.SortStableFunc(points, func(a, b weightedPoint) int { return cmp.Compare(b.distance, a.distance) })
		var ofValue, ofSlope, variance float64
		for k, earlier := range points[1:] {
			t := process.Step(points[k].distance - earlier.distance)
			ofValue += points[k].weight
			variance += ofValue*(ofValue*t.ValueVar+2*ofSlope*t.Covariance) + ofSlope*ofSlope*t.SlopeVar
			ofSlope = ofValue*t.Carry + ofSlope*t.Decay
		}
		total = model.Hypot(total, p.PriorStdDev(p.Design.Start[on.block])*math.Sqrt(variance))
	}
	return total
}

// A state is a sample of a process at one distance along a path.
type state struct{ distance, value, slope float64 }

// next draws the state at a greater distance.
func (s state) next(process terms.Process, distance float64, rng *rand.Rand) state {
	t, z := process.Step(distance-s.distance), rng.NormFloat64()
	shared := t.Covariance / math.Sqrt(t.SlopeVar)
	own := math.Sqrt(max(0, t.ValueVar-shared*shared))
	return state{distance, s.value + t.Carry*s.slope + shared*z + own*rng.NormFloat64(), t.Decay*s.slope + math.Sqrt(t.SlopeVar)*z}
}

// between draws the state between two others. It draws on from the first, and
// corrects that by its regression on how far it then misses the second.
func between(process terms.Process, from, to state, distance float64, rng *rand.Rand) state {
	s := from.next(process, distance, rng)
	end := s.next(process, to.distance, rng)
	first, second, whole := process.Step(distance-from.distance), process.Step(to.distance-distance), process.Step(to.distance-from.distance)
	missValue, missSlope, ratio := to.value-end.value, to.slope-end.slope, whole.Covariance/whole.SlopeVar
	ofValue := (missValue - ratio*missSlope) / (whole.ValueVar - ratio*whole.Covariance)
	ofSlope := ofValue*second.Carry + (missSlope/whole.SlopeVar-ratio*ofValue)*second.Decay
	s.value += first.ValueVar*ofValue + first.Covariance*ofSlope
	s.slope += first.Covariance*ofValue + first.SlopeVar*ofSlope
	return s
}

// along returns the standard value of a path at a distance, given those drawn so far.
func (d *Draw) along(on path, distance float64) float64 {
	states, process := d.paths[on], d.p.processOf(on)
	if states == nil {
		if states = []state{{}}; !math.IsInf(on.length, 1) {
			states = append(states, state{distance: on.length})
		}
	}
	at, found := slices.BinarySearchFunc(states, distance, func(s state, distance float64) int { return cmp.Compare(s.distance, distance) })
	switch {
	case found:
	case at == len(states):
		states = append(states, states[at-1].next(process, distance, d.rng))
	default:
		states = slices.Insert(states, at, between(process, states[at-1], states[at], distance, d.rng))
	}
	d.paths[on] = states
	return states[at].value
}
