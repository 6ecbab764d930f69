package regression

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/tabular/internal/terms"
)

// A path is one stretch of what the columns of a process miss, for one level. Rows on it are
// correlated, and different paths are independent.
type path struct {
	terms.Effect // of its first row
	points       []weightedPoint
}

type weightedPoint struct{ distance, weight float64 }

// A pathSum is a weighted sum of values on paths.
type pathSum struct {
	paths  []path // in a fixed order, so that the sum has the same bits each time
	places map[effectKey]int
}

func (s *pathSum) add(e *terms.Effect, weight float64) {
	if s.places == nil {
		s.places = map[effectKey]int{}
	}
	at, ok := s.places[keyOf(e)]
	if !ok {
		at = len(s.paths)
		s.places[keyOf(e)] = at
		s.paths = append(s.paths, path{Effect: *e})
	}
	s.paths[at].points = append(s.paths[at].points, weightedPoint{e.Distance, weight})
}

// scale returns the standard deviation of the sum, over that of the noise.
func (s *pathSum) scale() (total float64) {
	for _, on := range s.paths {
		total = model.Hypot(total, on.PriorScale*math.Sqrt(on.variance()))
	}
	return total
}

// variance goes back along the path, and weighs the noise of each step by its effect on all later points.
func (on path) variance() (variance float64) {
	points := append(slices.Clone(on.points), weightedPoint{})
	if !math.IsInf(on.Length, 1) { // A bridge is the process less its regression on its end.
		end := weightedPoint{distance: on.Length}
		for _, point := range points {
			end.weight -= point.weight * terms.Location{Distance: point.distance, Length: on.Length}.Pull(on.Process)
		}
		points = append(points, end)
	}
	slices.SortStableFunc(points, func(a, b weightedPoint) int { return cmp.Compare(b.distance, a.distance) })
	var ofValue, ofSlope float64
	for k, earlier := range points[1:] {
		t := on.Process.Step(points[k].distance - earlier.distance)
		ofValue += points[k].weight
		variance += ofValue*(ofValue*t.ValueVar+2*ofSlope*t.Covariance) + ofSlope*ofSlope*t.SlopeVar
		ofSlope = ofValue*t.Carry + ofSlope*t.Decay
		ofValue *= t.Keep
	}
	return variance
}

// A state is a sample of a process at one distance along a path.
type state struct{ distance, value, slope float64 }

// next draws the state at a greater distance.
func (s state) next(process terms.Process, distance float64, rng *rand.Rand) state {
	t, z := process.Step(distance-s.distance), rng.NormFloat64()
	shared := t.Covariance / math.Sqrt(t.SlopeVar)
	own := math.Sqrt(max(0, t.ValueVar-shared*shared))
	return state{distance, t.Keep*s.value + t.Carry*s.slope + shared*z + own*rng.NormFloat64(), t.Decay*s.slope + math.Sqrt(t.SlopeVar)*z}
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
	ofValue *= second.Keep
	s.value += first.ValueVar*ofValue + first.Covariance*ofSlope
	s.slope += first.Covariance*ofValue + first.SlopeVar*ofSlope
	return s
}

// along returns the standard value of the path that an effect is on, given those drawn so far.
func (d *EffectDraw) along(e *terms.Effect) float64 {
	drawn := d.paths[keyOf(e)]
	if drawn == nil {
		drawn = newDrawnPath(e.Length)
		d.paths[keyOf(e)] = drawn
	}
	return drawn.at(e.Process, e.Distance, d.rng).value
}

// A drawnPath holds the states that have been drawn on a path, in order of distance. They lie
// in short runs, so that a new one moves few others, in whatever order the rows come.
type drawnPath struct{ runs [][]state }

// longestRun is the length at which a run is split.
const longestRun = 256

// newDrawnPath returns a path that is 0 at its start, and at its length if that is finite.
func newDrawnPath(length float64) *drawnPath {
	ends := []state{{}}
	if !math.IsInf(length, 1) {
		ends = append(ends, state{distance: length})
	}
	return &drawnPath{[][]state{ends}}
}

// at returns the state at a distance above 0, which it draws if it is new.
func (p *drawnPath) at(process terms.Process, distance float64, rng *rand.Rand) state {
	r := sort.Search(len(p.runs), func(r int) bool { return p.runs[r][0].distance > distance }) - 1
	run := p.runs[r]
	k := sort.Search(len(run), func(k int) bool { return run[k].distance > distance })
	before := run[k-1]
	var s state
	switch {
	case before.distance == distance:
		return before
	case k < len(run):
		s = between(process, before, run[k], distance, rng)
	case r+1 < len(p.runs):
		s = between(process, before, p.runs[r+1][0], distance, rng)
	default:
		s = before.next(process, distance, rng)
	}
	run = slices.Insert(run, k, s)
	p.runs[r] = run
	if len(run) == longestRun {
		p.runs[r] = run[:longestRun/2]
		p.runs = slices.Insert(p.runs, r+1, slices.Clone(run[longestRun/2:]))
	}
	return s
}
