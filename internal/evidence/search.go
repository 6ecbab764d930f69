package evidence

import (
	"math"

	"github.com/blr/blr/internal/linalg"
)

// The range of g = λ/ē.
const (
	leastRatio    = 1e-24
	greatestRatio = 1e12
)

// gridSteps cuts that range into factors of about 2. The objective is built
// from terms like log(g + e), none of which turns within less than that.
const gridSteps = 120

// RangeTolerance is how nearly right the objective must be over the whole
// range, so that no higher peak is hidden.
const RangeTolerance = 1e-5

// Peak is the result of a search.
type Peak struct {
	Penalty float64
	Bound   int // −1 or +1 at an end of the range
	Misfit  float64
	Holds   bool // the spectrum was precise enough to find it to the tolerance
}

// Search returns the global maximum over λ of the evidence, plus the log of a
// half-Cauchy prior on √g unless the target is bare.
func (s *Spectrum) Search(t Target, tolerance float64) Peak {
	if t.Noise.IsIntegrated() && t.Noise.B == 0 && t.Square.Hi <= 0 { // a perfect fit at every λ
		return Peak{s.LeastPenalty(), -1, 0, true}
	}
	c := newCurve(s, t)
	if s.precision == linalg.Float64 && !c.holds(leastRatio, RangeTolerance) {
		return Peak{}
	}
	best, bound, bestValue := leastRatio, -1, math.Inf(-1)
	consider := func(g float64, at int) {
		if value := c.value(g); value > bestValue {
			best, bound, bestValue = g, at, value
		}
	}

	// A peak lies wherever the slope turns from rising to falling, or at an end
	// that it falls from. On a plateau its sign is mere rounding, and means neither.
	step := math.Pow(greatestRatio/leastRatio, 1.0/gridSteps)
	var rising point
	for i, g, first := 0, leastRatio, true; i <= gridSteps; i, g = i+1, g*step {
		switch slope, rounding := c.slope(g); {
		case slope > rounding:
			rising, first = point{g, slope}, false
		case slope < -rounding && first:
			consider(leastRatio, -1)
			first = false
		case slope < -rounding && rising.g > 0:
			consider(c.turn(rising, point{g, slope}), 0)
			rising = point{}
		}
	}
	if rising.g > 0 {
		consider(greatestRatio, +1)
	}

	if bound == 0 { // the flatter the peak, the further an error moves it
		const nudge = 1e-3
		slope, _ := c.slope(best * (1 + nudge))
		tolerance *= min(1, math.Abs(slope)/nudge)
	}
	misfit, _ := c.misfit(best)
	return Peak{best * s.typical, bound, misfit.Hi, c.holds(best, tolerance)}
}

type point struct{ g, slope float64 }

// turn finds where the slope is 0, by false position in log g. Halving the
// slope at an end that stays put (the Illinois rule) makes both ends close in.
func (c *curve) turn(kept, latest point) float64 {
	for range 100 {
		share := latest.slope / (latest.slope - kept.slope)
		if !(share > 0 && share < 1) {
			share = 0.5
		}
		g := latest.g * math.Pow(kept.g/latest.g, share)
		slope, _ := c.slope(g)
		next := point{g, slope}
		if next.slope == 0 || math.Abs(g-latest.g) <= 1e-15*g {
			return g
		}
		if (next.slope > 0) == (latest.slope > 0) {
			kept.slope /= 2
		} else {
			kept = latest
		}
		latest = next
	}
	return latest.g
}
