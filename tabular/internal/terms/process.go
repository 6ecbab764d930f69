package terms

import (
	"math"
	"slices"
)

// A Process is a basis that gives the mean of a Markov process in one input, given its
// values at some knots. The rest of it is independent of the coefficients, and of the training rows.
type Process interface {
	Basis
	// Locate returns where x lies in that rest. Its Distance is 0 if the columns miss nothing there.
	Locate(x float64) Location
	// Step returns the law of the rest over a distance.
	Step(distance float64) Transition
}

// A Location is a point on a stretch of a [Process] that starts at 0. Stretches are independent.
type Location struct {
	Stretch  float64 // tells one from another
	Distance float64 // from its start
	Length   float64 // at which a Brownian bridge returns to 0, or +Inf
}

// variance returns that of a process at l.
func (l Location) variance(p Process) float64 {
	return p.Step(l.Distance).ValueVar * (1 - l.Distance/l.Length)
}

// A Transition takes a value and a slope to value + Carry·slope and Decay·slope, and adds
// normal noise with the given covariance.
type Transition struct {
	Carry, Decay                   float64
	ValueVar, Covariance, SlopeVar float64
}

// brownian is the step of a random walk, which ignores its slope.
func brownian(distance float64) Transition {
	return Transition{Decay: 1, ValueVar: distance, SlopeVar: distance}
}

// beyond returns the location of u outside the range from 0 to 1.
func beyond(u float64) Location {
	return Location{Stretch: math.Copysign(math.Inf(1), u), Distance: max(0, -u, u-1), Length: math.Inf(1)}
}

// recentGrid has a knot at each of some distinct, sorted times if count allows. Otherwise its
// gaps grow evenly into the past, since a forecast rests on the latest rows.
func recentGrid(times []float64, count int) grid {
	if len(times) <= count {
		return newGrid(times, count)
	}
	last, gaps := len(times)-1, float64(count-1)
	chosen := make([]float64, count)
	for k := range chosen {
		share := float64(k) / gaps
		chosen[k] = times[last-k-int(float64(len(times)-count)*share*share)]
	}
	slices.Reverse(chosen)
	return newGrid(chosen, count)
}

// gapAt returns the gap between knots that has u, which is within their range, and how far through it u is.
func (g *grid) gapAt(u float64) (k int, share float64) {
	const rounding = 1e-9
	k = min(countUpTo(g.knots, u), len(g.knots)-1) - 1
	share = (u - g.knots[k]) / (g.knots[k+1] - g.knots[k])
	if nearest := math.Round(share); math.Abs(share-nearest) < rounding {
		share = nearest
	}
	return k, share
}
