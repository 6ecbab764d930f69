package outcome

import (
	"math"

	"gonum.org/v1/gonum/mathext"

	"github.com/blr/blr"
)

// Given η, the probability of a count y is a multiple of a logit-beta density at η. And a count is at most y just if
// η lies below a logit-beta variable W, so that its CDF is E[Φ((W − m)/s)] for η ~ Normal(m, s²). Each is then
// one integral of a log-concave function, with no incomplete beta function and no sum over counts.

// failures returns the second shape of the logit-beta that goes with the count y. It is +Inf for a Poisson.
func (d Dist) failures(y float64) float64 {
	switch {
	case d.isBounded():
		return d.Trials - y
	case d.Dispersion < 1e-100:
		return math.Inf(1)
	}
	return 1 / d.Dispersion
}

// link returns the mode, on η's scale, of the logit-beta with shapes a and b.
func (d Dist) link(a, b float64) float64 {
	if d.isBounded() {
		return math.Log(a / b)
	}
	return math.Log(a)
}

// logMass returns the log probability of a count that can occur.
func (d Dist) logMass(y float64) float64 {
	switch {
	case d.Trials == 0:
		return 0
	case y == 0:
		return d.logZero()
	case y == d.Trials:
		d.Eta.Mean = -d.Eta.Mean
		return d.logZero()
	}
	b := d.failures(y)
	factor := 1 / y
	if d.isBounded() {
		factor += 1 / b
	}
	return math.Log(factor) + newLogitBeta(y, b).logMeanDensity(d.Eta.Mean-d.link(y, b), d.Eta.Scale)
}

// logZero returns the log probability of 0. Most zeros are no surprise, and an even grid about η's mean
// then gives it several times faster than a tail does.
func (d Dist) logZero() float64 {
	if m, s := d.Eta.Mean, d.Eta.Scale; d.Trials > 1 && s < 3 {
		b := d.failures(0)
		h := 1 / math.Sqrt(1.5+16*s*s)
		var some, weights float64
		for z := -8.0; z < 8+s; z += h {
			hazard := math.Exp(m + s*z)
			switch {
			case d.isBounded():
				hazard = b * math.Log1p(hazard)
			case !math.IsInf(b, 1):
				hazard = b * math.Log1p(hazard/b)
			}
			weight := math.Exp(-z * z / 2)
			some, weights = some-weight*math.Expm1(-hazard), weights+weight
		}
		if some < 0.999*weights {
			return math.Log1p(-some / weights)
		}
	}
	below, _ := d.logTails(0)
	return below
}

// logTails returns the log probabilities of a count of at most y, and above y. It needs 0 ≤ y < trials.
func (d Dist) logTails(y float64) (below, above float64) {
	if d.Trials == 1 {
		return oneTrial(d.Eta)
	}
	a, b := y+1, d.failures(y)
	// The tail on the far side of the mode is integrated, since the other may be too near 1 to keep its digits.
	c := d.Eta.Mean - d.link(a, b)
	if c > 0 {
		below = newLogitBeta(a, b).logMeanSurvival(c, d.Eta.Scale)
		return below, complement(below)
	}
	above = newLogitBeta(b, a).logMeanSurvival(-c, d.Eta.Scale)
	return complement(above), above
}

// oneTrial returns the log probabilities of a failure and of a success when the log odds are eta.
func oneTrial(eta blr.Dist) (failure, success float64) {
	rare := logRareEvent(math.Abs(eta.Mean), eta.Scale)
	if eta.Mean > 0 {
		return rare, complement(rare)
	}
	return complement(rare), rare
}

// logRareEvent returns log E[logistic(−η)] for η ~ Normal(m, s²) and m ≥ 0.
func logRareEvent(m, s float64) float64 {
	switch {
	case m == 0:
		return -math.Ln2
	case s > 4:
		return newLogitBeta(1, 1).logMeanSurvival(m, s)
	}
	// With exp(−η) taken into the normal, what is left to average is logistic(η − s²), which needs no search for a mode.
	h := 1 / math.Sqrt(1.5+4*s*s)
	n := math.Ceil((7.5 + s) / h)
	odds, ratio := math.Exp(s*s-m+s*n*h), math.Exp(-s*h)
	weight, growth, decay := math.Exp(-n*n*h*h/2), math.Exp((n-0.5)*h*h), math.Exp(-h*h)
	var sum, weights float64
	for range 2*int(n) + 1 {
		sum += weight / (1 + odds)
		weights += weight
		odds, weight, growth = odds*ratio, weight*growth, growth*decay
	}
	return s*s/2 - m + math.Log(sum/weights)
}

// complement returns log(1 − p) from log p.
func complement(logP float64) float64 {
	if logP > -math.Ln2 {
		return math.Log(-math.Expm1(min(logP, 0)))
	}
	return math.Log1p(-math.Exp(logP))
}

func logistic(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

// wholeQuantile returns the least count whose CDF is at least p.
func (d Dist) wholeQuantile(p float64) float64 {
	switch {
	case p == 0 || d.Trials == 0:
		return 0
	case p == 1:
		return d.Trials
	}
	// The probit of the CDF is nearly a straight line in the link of the count, so secant steps soon land beside the answer.
	const secantSteps = 16
	goal := mathext.NormalQuantile(p)
	x := d.Eta.Mean + goal*d.Eta.Scale
	lastX, lastZ := math.NaN(), math.NaN()
	lo, hi := -1.0, min(d.Trials, math.MaxFloat64) // CDF(lo) < p ≤ CDF(hi)
	for step := 0; hi-lo > resolution(hi); step++ {
		y := math.Exp(x) - 0.5
		if d.isBounded() {
			y = (d.Trials+1)*logistic(x) - 0.5
		}
		if step >= secantSteps || !(lo-2*resolution(lo) <= y && y <= hi+resolution(hi)) {
			y = lo + (hi-lo)/2
			if hi > 4*(lo+2) {
				y = math.Sqrt(lo+2) * math.Sqrt(hi)
			}
		}
		y = min(max(math.Floor(y), lo+math.Ceil(resolution(lo)/2)), hi-math.Ceil(resolution(hi)/2))
		below, above := d.logTails(y)
		cdf := math.Exp(below)
		if cdf >= p {
			hi = y
		} else {
			lo = y
		}
		z := mathext.NormalQuantile(min(cdf, 1))
		if cdf > 0.5 {
			z = -mathext.NormalQuantile(math.Exp(above))
		}
		a, b := y+1, d.failures(y)
		x = d.link(a, b)
		slope := (x - lastX) / (z - lastZ)
		if !(slope > 0) || math.IsInf(slope, 0) {
			slope = math.Sqrt(d.Eta.Scale*d.Eta.Scale + 1/a + 1/b)
		}
		lastX, lastZ = x, z
		x += (goal - z) * slope
	}
	if hi == math.MaxFloat64 {
		return d.Trials
	}
	return hi
}

// resolution returns the gap between counts near y that a quantile tells apart.
func resolution(y float64) float64 { return max(1, 1e-12*y) }
