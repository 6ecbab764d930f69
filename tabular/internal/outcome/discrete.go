package outcome

import (
	"math"

	"github.com/blr/blr"
)

// Binomial returns the distribution of the successes in so many trials, when their log odds are the normal eta.
func Binomial(eta blr.Dist, trials float64) Dist {
	if !isNormal(eta) || !isCount(trials) {
		return Dist{}
	}
	return Dist{Law: binomial{}, Eta: eta, Trials: trials}
}

type binomial struct{ whole }

func (binomial) Mean(d Dist) float64 {
	_, success := oneTrial(d.Eta)
	return d.Trials * math.Exp(success)
}

// StdDev has a part for each trial, and one for each pair, since they share their rate.
func (binomial) StdDev(d Dist) float64 {
	d.Eta.Mean = -math.Abs(d.Eta.Mean) // The rarer side keeps its digits.
	rate := Binomial(d.Eta, 1).Mean()
	both := math.Exp(Binomial(d.Eta, 2).LogProb(2))
	covariance := max(0, both-rate*rate)
	return math.Sqrt(d.Trials * (rate*(1-rate) + (d.Trials-1)*covariance))
}

func (binomial) InverseLink(d Dist, eta float64) float64 { return d.Trials * logistic(eta) }

// Counts returns the negative binomial with mean μ and variance μ + dispersion·μ², when log μ is the normal eta.
// Its mean counts at most maxVariance of eta's variance, which would otherwise rule it far from the data.
func Counts(eta blr.Dist, dispersion, maxVariance float64) Dist {
	if !isNormal(eta) || !(0 <= dispersion && dispersion <= math.MaxFloat64) || !(maxVariance >= 0) {
		return Dist{}
	}
	variance := min(eta.Scale*eta.Scale, maxVariance)
	mean := min(math.Exp(eta.Mean+variance/2), math.MaxFloat64)
	return Dist{Law: counts{}, Eta: eta, Expected: mean, LogVariance: SpreadVariance(eta.Scale, variance), Trials: math.Inf(1), Dispersion: dispersion}
}

type counts struct{ whole }

func (counts) Mean(d Dist) float64 { return d.Expected }

func (counts) StdDev(d Dist) float64 {
	relative := math.Expm1(d.LogVariance + math.Log1p(d.Dispersion))
	return math.Hypot(math.Sqrt(d.Expected), d.Expected*math.Sqrt(relative))
}

func (counts) InverseLink(_ Dist, eta float64) float64 { return math.Exp(eta) }

// whole is what the laws of whole numbers share.
type whole struct{}

func (whole) Interval(d Dist, level float64) (lo, hi float64) {
	return d.wholeQuantile((1 - level) / 2), d.wholeQuantile((1 + level) / 2)
}

func (whole) Quantile(d Dist, p float64) float64 { return d.wholeQuantile(p) }

func (whole) CDF(d Dist, y float64) float64 {
	switch {
	case y < 0:
		return 0
	case y >= d.Trials:
		return 1
	}
	below, _ := d.logTails(math.Floor(y))
	return math.Exp(below)
}

func (whole) LogProb(d Dist, y float64) float64 {
	if !isCount(y) || y > d.Trials {
		return math.Inf(-1)
	}
	return d.logMass(y)
}

// isBounded tells successes, which have a number of trials, from counts.
func (d Dist) isBounded() bool { return !math.IsInf(d.Trials, 1) }

func isNormal(d blr.Dist) bool {
	return math.Abs(d.Mean) <= math.MaxFloat64 && 0 <= d.Scale && d.Scale <= math.MaxFloat64 &&
		(d.DoF == 0 || math.IsInf(d.DoF, 1))
}

func isCount(y float64) bool { return 0 <= y && y <= math.MaxFloat64 && y == math.Floor(y) }
