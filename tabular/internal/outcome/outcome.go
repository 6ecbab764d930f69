// Package outcome holds the distribution of a new target in its own units, given that of its linear predictor η.
package outcome

import (
	"math"

	"github.com/blr/blr"
)

// A Dist is the distribution of a new target: a law and its parameters. Nothing that makes or reads
// one allocates. An argument outside the domain gives NaN, and so does every method of the zero Dist.
type Dist struct {
	Law Law
	// Eta is the expected value on the link's scale. It is normal for a whole number.
	Eta blr.Dist
	// Target is the distribution of a continuous target on the link's scale.
	Target blr.Dist
	// Expected is the mean, unless the law computes that when it is asked.
	Expected float64
	// LogVariance is the variance on the scale of a log link, as far as the standard deviation counts it.
	LogVariance        float64
	Trials, Dispersion float64
	Placement          Placement
}

// A Placement puts a learned shape at one row.
type Placement struct {
	Centre, Spread float64
	Excess         float64 // the standard deviation of the mean that the shape does not have, on the link's scale
	Counted        float64 // as much of that as a mean counts. More would let a tail that no row has shown rule it.
	Atom           float64 // the normal score of the probability of the least value
	Top            float64 // that of the greatest, given that it is not the least
	Shift          float64 // of the normal scores
	Bin            float64 // where the row lies among the tables of quantiles
}

// A Law reads the parameters of a [Dist]. Its arguments are within their domains.
type Law interface {
	Mean(d Dist) float64
	StdDev(d Dist) float64
	// InverseLink returns the expected value at a known η.
	InverseLink(d Dist, eta float64) float64
	Interval(d Dist, level float64) (lo, hi float64)
	Quantile(d Dist, p float64) float64
	CDF(d Dist, y float64) float64
	LogProb(d Dist, y float64) float64
}

func isProbability(p float64) bool { return 0 <= p && p <= 1 }

// Mean returns the expected value.
func (d Dist) Mean() float64 {
	if d.Law == nil {
		return math.NaN()
	}
	return d.Law.Mean(d)
}

// StdDev returns the standard deviation.
func (d Dist) StdDev() float64 {
	if d.Law == nil {
		return math.NaN()
	}
	return d.Law.StdDev(d)
}

// MeanInterval returns the central interval that holds the expected value with the given probability.
func (d Dist) MeanInterval(level float64) (lo, hi float64) {
	if d.Law == nil {
		return math.NaN(), math.NaN()
	}
	lo, hi = d.Eta.Interval(level)
	return d.Law.InverseLink(d, lo), d.Law.InverseLink(d, hi)
}

// Interval returns the central interval that holds a new target with the given probability.
// For a whole number it includes both ends, and holds at least that much.
func (d Dist) Interval(level float64) (lo, hi float64) {
	if d.Law == nil || !isProbability(level) {
		return math.NaN(), math.NaN()
	}
	return d.Law.Interval(d, level)
}

// Quantile returns the least y for which CDF(y) ≥ p. A whole number above 10¹² is found to 12 digits.
func (d Dist) Quantile(p float64) float64 {
	if d.Law == nil || !isProbability(p) {
		return math.NaN()
	}
	return d.Law.Quantile(d, p)
}

// CDF returns the probability of a target of at most y.
func (d Dist) CDF(y float64) float64 {
	if d.Law == nil || math.IsNaN(y) {
		return math.NaN()
	}
	return d.Law.CDF(d, y)
}

// LogProb returns the log of the density at y, or of the probability of y if the target is a whole number.
// It is −Inf for a value that cannot occur.
func (d Dist) LogProb(y float64) float64 {
	if d.Law == nil || math.IsNaN(y) {
		return math.NaN()
	}
	return d.Law.LogProb(d, y)
}
