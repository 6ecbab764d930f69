package terms

import "math"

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
	Length   float64 // at which a bridge returns to 0, or +Inf
}

// variance returns what the columns of a process miss of its variance at l.
func (l Location) variance(p Process) float64 {
	if math.IsInf(l.Length, 1) {
		return p.Step(l.Distance).ValueVar
	}
	return p.Step(l.Distance).ValueVar * (1 - l.Pull(p)*p.Step(l.Length-l.Distance).Keep)
}

// Pull returns the regression of the value at l on that at the end of its bridge, or 0 if there is no end.
func (l Location) Pull(p Process) float64 {
	if math.IsInf(l.Length, 1) {
		return 0
	}
	return p.Step(l.Distance).ValueVar * p.Step(l.Length-l.Distance).Keep / p.Step(l.Length).ValueVar
}

// onPath returns the effect of a process at a location.
func onPath(key Key, p Process, at Location) Effect {
	return Effect{Key: key, Kind: OnPath, Loading: math.Sqrt(at.variance(p)), Process: p, Location: at}
}

// A Transition takes a value and a slope to Keep·value + Carry·slope and Decay·slope, and adds
// normal noise with the given covariance.
type Transition struct {
	Keep, Carry, Decay             float64
	ValueVar, Covariance, SlopeVar float64
}

// brownian is the step of a random walk, which ignores its slope.
func brownian(distance float64) Transition {
	return Transition{Keep: 1, Decay: 1, ValueVar: distance, SlopeVar: distance}
}

// beyond returns the location of u outside the range from 0 to 1.
func beyond(u float64) Location {
	return Location{Stretch: math.Copysign(math.Inf(1), u), Distance: max(0, -u, u-1), Length: math.Inf(1)}
}
