package shape

import (
	"math"

	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/tabular/internal/outcome"
)

// A transform turns a normal score into the target of one row, among those above the point mass.
//
// The score is shared between the noise and the excess by their sizes, which is exact if both are normal.
// Below its centre a target is measured in the log of its height above the edge. That is a line if the edge is far.
type transform struct {
	shape *Shape
	outcome.Placement
	height float64 // of the centre above the edge
	unit   float64 // of the errors below the centre, over that height
	// These are the multiples of the score that go to the noise and to the excess.
	toNoise, toExcess float64
}

func (s *Shape) transformAt(p outcome.Placement) transform {
	t := transform{shape: s, Placement: p, height: p.Centre - s.edge(), toNoise: 1}
	t.unit = p.Spread / model.Hypot(p.Spread, t.height)
	if p.Excess > 0 {
		noise := s.noiseOf(p)
		both := model.Hypot(noise, p.Excess)
		t.toNoise = noise / both
		t.toExcess = p.Excess * (p.Excess / both)
	}
	return t
}

// standardise is the inverse of unstandardise.
func (t *transform) standardise(y float64) float64 {
	const leastRatio = 1e-6
	if y >= t.Centre || !t.shape.Support.hasLow() {
		return (y - t.Centre) / t.Spread
	}
	return math.Log1p(max(leastRatio-1, (y-t.Centre)/t.height)) / t.unit
}

func (t *transform) unstandardise(q float64) float64 {
	const nearCentre = -1e-3 // The log of the share of the height that is left. Each form keeps the digits on its side of it.
	switch logShare := q * t.unit; {
	case q >= 0 || !t.shape.Support.hasLow():
		return t.Centre + t.Spread*q
	case !(t.height > 0):
		return t.Centre
	case logShare < nearCentre:
		return t.shape.edge() + t.height*math.Exp(logShare)
	default:
		return t.Centre + t.height*math.Expm1(logShare)
	}
}

// value returns the target at a normal score, before it is rounded.
func (t *transform) value(z float64) float64 {
	s := t.shape
	y := t.unstandardise(quantileAt(s.Bins, t.Bin, z*t.toNoise))
	switch {
	case t.Excess == 0:
	case s.Log:
		y = max(y, 0) * math.Exp(t.toExcess*z-t.Counted*t.Counted/2)
	default:
		y += t.toExcess * z
	}
	low, high := s.Support.Low, s.Support.High
	if s.Support.Whole { // An edge is half a step beyond the bound.
		low, high = low-0.5, high+0.5
	}
	return min(high, max(low, y))
}

// score returns the greatest standard normal score at which the target is at most y.
func (t *transform) score(y float64) float64 {
	const bisections, widest = 56, 1 << 11
	low, high := -8.0, 8.0
	for ; t.value(low) > y; low *= 2 {
		if low < -widest {
			return math.Inf(-1)
		}
	}
	for ; t.value(high) <= y; high *= 2 {
		if high > widest {
			return math.Inf(1)
		}
	}
	for range bisections {
		if middle := (low + high) / 2; t.value(middle) <= y {
			low = middle
		} else {
			high = middle
		}
	}
	return low - t.Shift
}
