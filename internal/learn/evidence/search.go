package evidence

import (
	"math"

	"github.com/blr/blr/internal/num/dd"
)

// The range of g = λ/ē.
const (
	LeastRatio    = 1e-24
	GreatestRatio = 1e12
)

// gridSteps cuts that range into factors of about 2. The objective is built
// from terms like log(g + e), none of which turns within less than that.
const gridSteps = 120

var gridFactor = math.Pow(GreatestRatio/LeastRatio, 1.0/gridSteps)

// RangeTolerance is how nearly right the objective must be over the whole
// range, so that no higher peak is hidden.
const RangeTolerance = 1e-5

// Peak is the result of a search.
type Peak struct {
	Penalty, Ratio float64 // λ and g
	Bound          int     // −1 or +1 at an end of the range
	Misfit         float64
	Magnifies      float64 // a relative error in the misfit, on its way into λ; at least 1
	GrowthError    float64 // of the slope, for each row, where the dual form has a given σn²
	IsGlobal       bool    // no higher peak can lie where the spectrum has too few digits
	Holds          bool    // the spectrum was precise enough to find it to the tolerance, too

	curvature float64 // of twice the objective, in log g
}

// Search returns the global maximum over λ of the evidence, plus the log of a
// half-Cauchy prior on √g unless the target has MaxEvidence.
func (s *Spectrum) Search(t Target, tolerance float64) Peak {
	if t.IsPerfect() {
		return Peak{Penalty: s.LeastPenalty(), Ratio: LeastRatio, Bound: -1, Magnifies: 1, IsGlobal: true, Holds: true}
	}
	c := newCurve(s, t)
	firstStep := c.firstSureStep()
	least := LeastRatio * math.Pow(gridFactor, float64(firstStep))
	if misfit, _ := c.misfit(least); !math.IsNaN(misfit.Hi) {
		c.lowestMisfit = misfit
	}
	best, bound, bestValue := least, -1, math.Inf(-1)
	consider := func(g float64, at int) {
		if value := c.value(g); value > bestValue {
			best, bound, bestValue = g, at, value
		}
	}

	// A peak lies wherever the slope turns from rising to falling, or at an end
	// that it falls from. On a plateau its sign is mere rounding, and means neither.
	var rising point
	for i, g, first := firstStep, least, true; i <= gridSteps; i, g = i+1, g*gridFactor {
		switch slope, rounding := c.slope(g); {
		case slope > rounding:
			rising, first = point{g, slope}, false
		case slope < -rounding && first:
			consider(least, -1)
			first = false
		case slope < -rounding && rising.g > 0:
			consider(c.turn(rising, point{g, slope}), 0)
			rising = point{}
		}
	}
	if rising.g > 0 {
		consider(GreatestRatio, +1)
	}

	peak := Peak{Penalty: best * s.meanEigenvalue, Ratio: best, Bound: bound, Magnifies: 1}
	peak.IsGlobal = firstStep == 0 || bound >= 0 && bestValue > c.ceilingBelow(least)
	if bound == 0 { // the flatter the peak, the further an error moves it
		const nudge = 1e-3
		slope, _ := c.slope(best * (1 + nudge))
		peak.curvature = slope / nudge
		peak.Magnifies = c.magnification(peak.curvature)
		tolerance *= min(1/peak.Magnifies, math.Abs(peak.curvature))
	}
	misfit, _ := c.misfit(best)
	peak.Misfit, peak.GrowthError = misfit.Hi, c.growthError(best)
	peak.Holds = peak.IsGlobal && peak.GrowthError <= tolerance && c.holds(best, tolerance)
	return peak
}

// magnification returns Peak.Magnifies. Only where σn² grows with λ does the slope
// hold the whole misfit over σn², whose error counts once for each row, and again for the prior.
func (c *curve) magnification(curvature float64) float64 {
	if c.Dual || c.Noise.Var > 0 || c.Noise.IsIntegrated() {
		return 1
	}
	return max(1, 2*c.FreeRows/max(1, math.Abs(curvature)))
}

// LogStdDev returns the standard deviation of log λ about an inner peak, or else 0.
func (p Peak) LogStdDev() float64 {
	if !(p.curvature < 0) {
		return 0
	}
	return math.Sqrt(-2 / p.curvature)
}

// Step returns the Newton step in log λ from a penalty near the peak, given better
// values there than the spectrum had: the effective number of parameters, the misfit,
// and the prior's share of that. At an end it is 0, or +Inf if the slope leads away.
func (p Peak) Step(t Target, penalty, params, misfit, priorMisfit float64) float64 {
	slope := t.slopeOf(p.Ratio*(penalty/p.Penalty), penalty, dd.Of(params), dd.Of(misfit), dd.Of(priorMisfit))
	switch {
	case math.Abs(slope) <= t.leastSlope() || slope*float64(p.Bound) > 0:
		return 0
	case p.Bound != 0:
		return math.Inf(1)
	}
	return -slope / p.curvature
}

// StepError returns how far off [Peak.Step] is if the misfit is off by misfitError.
// On a flat peak that is far more than the misfit's own relative error.
func (p Peak) StepError(t Target, params, misfit, priorMisfit, misfitError float64) float64 {
	slopeAt := func(misfit dd.Float) float64 {
		return t.slopeOf(p.Ratio, p.Penalty, dd.Of(params), misfit, dd.Of(priorMisfit))
	}
	return math.Abs((slopeAt(dd.Sum(misfit, misfitError)) - slopeAt(dd.Of(misfit))) / p.curvature)
}

type point struct{ g, slope float64 }

// turn finds where the slope is 0, by false position in log g. Halving the
// slope at an end that stays put (the Illinois rule) makes both ends close in.
func (c *curve) turn(kept, latest point) float64 {
	const maxSteps, lastDigits = 100, 1e-15 // the first only guarantees an end
	for range maxSteps {
		share := latest.slope / (latest.slope - kept.slope)
		if !(share > 0 && share < 1) {
			share = 0.5
		}
		g := latest.g * math.Pow(kept.g/latest.g, share)
		slope, _ := c.slope(g)
		next := point{g, slope}
		if next.slope == 0 || math.Abs(g-latest.g) <= lastDigits*g {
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
