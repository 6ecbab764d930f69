// Package outcome holds the distribution of a new target in its own units, given that of its linear predictor η.
package outcome

import (
	"math"

	"github.com/blr/blr"
)

type family uint8

const (
	invalid family = iota
	plain
	positive
	binomial
	counts
)

// A Dist is the distribution of a new target. Nothing that makes or reads one allocates.
// An argument outside the domain gives NaN, and so does every method of the zero Dist.
type Dist struct {
	family family
	// eta is the expected value on the link's scale. It is normal for a whole number.
	eta blr.Dist
	// target is the distribution of y under Plain, and of log y under Positive.
	target blr.Dist
	// mean is unset under Binomial, where it takes an integral.
	mean               float64
	trials, dispersion float64
}

// Plain returns the distribution that agrees with p.
func Plain(p blr.Prediction) Dist {
	return Dist{family: plain, eta: p.Latent(), target: p.Dist, mean: p.Mean}
}

// Positive returns the distribution of a y whose log is logTarget. The log of its expected value is logMean.
// The caller gives the mean, since the exponential of a Student-t has none.
func Positive(logTarget, logMean blr.Dist, mean float64) Dist {
	if math.IsNaN(logTarget.Variance()) {
		return Dist{}
	}
	return Dist{family: positive, eta: logMean, target: logTarget, mean: mean}
}

// Binomial returns the distribution of the successes in so many trials, when their log odds are the normal eta.
func Binomial(eta blr.Dist, trials float64) Dist {
	if !isNormal(eta) || !isCount(trials) {
		return Dist{}
	}
	return Dist{family: binomial, eta: eta, trials: trials}
}

// Counts returns the negative binomial with mean μ and variance μ + dispersion·μ², when log μ is the normal eta.
// Its Mean counts at most maxVariance of eta's variance, which would otherwise rule it far from the data.
func Counts(eta blr.Dist, dispersion, maxVariance float64) Dist {
	if !isNormal(eta) || !(0 <= dispersion && dispersion <= math.MaxFloat64) || !(maxVariance >= 0) {
		return Dist{}
	}
	mean := min(math.Exp(eta.Mean+min(eta.Scale*eta.Scale, maxVariance)/2), math.MaxFloat64)
	return Dist{family: counts, eta: eta, mean: mean, trials: math.Inf(1), dispersion: dispersion}
}

func isNormal(d blr.Dist) bool {
	return math.Abs(d.Mean) <= math.MaxFloat64 && 0 <= d.Scale && d.Scale <= math.MaxFloat64 &&
		(d.DoF == 0 || math.IsInf(d.DoF, 1))
}

func isCount(y float64) bool { return 0 <= y && y <= math.MaxFloat64 && y == math.Floor(y) }

// Mean returns the expected value.
func (d Dist) Mean() float64 {
	switch d.family {
	case invalid:
		return math.NaN()
	case binomial:
		_, success := oneTrial(d.eta)
		return d.trials * math.Exp(success)
	}
	return d.mean
}

// MeanInterval returns the central interval that holds the expected value with the given probability.
func (d Dist) MeanInterval(level float64) (lo, hi float64) {
	lo, hi = d.eta.Interval(level)
	switch d.family {
	case invalid:
		return math.NaN(), math.NaN()
	case plain:
		return lo, hi
	case binomial:
		return d.trials * logistic(lo), d.trials * logistic(hi)
	}
	return math.Exp(lo), math.Exp(hi)
}

// Interval returns the central interval that holds a new target with the given probability.
// For a whole number it includes both ends, and holds at least that much.
func (d Dist) Interval(level float64) (lo, hi float64) {
	switch {
	case d.family == invalid || !(0 <= level && level <= 1):
		return math.NaN(), math.NaN()
	case d.family == plain:
		return d.target.Interval(level)
	case d.family == positive:
		lo, hi = d.target.Interval(level)
		return math.Exp(lo), math.Exp(hi)
	}
	return d.wholeQuantile((1 - level) / 2), d.wholeQuantile((1 + level) / 2)
}

// Quantile returns the least y for which CDF(y) ≥ p. A whole number above 10¹² is found to 12 digits.
func (d Dist) Quantile(p float64) float64 {
	switch {
	case d.family == invalid || !(0 <= p && p <= 1):
		return math.NaN()
	case d.family == plain:
		return d.target.Quantile(p)
	case d.family == positive:
		return math.Exp(d.target.Quantile(p))
	}
	return d.wholeQuantile(p)
}

// CDF returns the probability of a target of at most y.
func (d Dist) CDF(y float64) float64 {
	switch {
	case d.family == invalid || math.IsNaN(y):
		return math.NaN()
	case d.family == plain:
		return d.target.CDF(y)
	case y < 0:
		return 0
	case d.family == positive:
		return d.target.CDF(math.Log(y))
	case y >= d.trials:
		return 1
	}
	below, _ := d.logTails(math.Floor(y))
	return math.Exp(below)
}

// LogProb returns the log of the density at y, or of the probability of y if the target is a whole number.
// It is −Inf for a value that cannot occur.
func (d Dist) LogProb(y float64) float64 {
	switch {
	case d.family == invalid || math.IsNaN(y):
		return math.NaN()
	case d.family == plain:
		return d.target.LogProb(y)
	case d.family == positive && y > 0:
		logY := math.Log(y)
		return d.target.LogProb(logY) - logY
	case d.family == positive || !isCount(y) || y > d.trials:
		return math.Inf(-1)
	}
	return d.logMass(y)
}
