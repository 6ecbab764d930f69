package outcome

import (
	"math"

	"github.com/blr/blr"
)

// Plain returns the Student-t that agrees with p.
func Plain(p blr.Prediction) Dist {
	return Dist{Law: studentT{}, Eta: p.Latent(), Target: p.Dist, Expected: p.Mean}
}

type studentT struct{}

func (studentT) Mean(d Dist) float64                             { return d.Expected }
func (studentT) StdDev(d Dist) float64                           { return d.Target.StdDev() }
func (studentT) InverseLink(_ Dist, eta float64) float64         { return eta }
func (studentT) Interval(d Dist, level float64) (lo, hi float64) { return d.Target.Interval(level) }
func (studentT) Quantile(d Dist, p float64) float64              { return d.Target.Quantile(p) }
func (studentT) CDF(d Dist, y float64) float64                   { return d.Target.CDF(y) }
func (studentT) LogProb(d Dist, y float64) float64               { return d.Target.LogProb(y) }

// Positive returns the distribution of a y whose log is logTarget. The log of its expected value is logMean.
// The exponential of a Student-t has no moments, so the caller gives those of a log-normal that stands for it.
func Positive(logTarget, logMean blr.Dist, mean, logVariance float64) Dist {
	if math.IsNaN(logTarget.Variance()) {
		return Dist{}
	}
	return Dist{Law: logT{}, Eta: logMean, Target: logTarget, Expected: mean, LogVariance: logVariance}
}

// SpreadVariance returns the variance that a standard deviation counts, of a log with the given scale. That is
// what the mean counts, and any doubt too small for a far tail to rule it, such as that of a forecast.
func SpreadVariance(scale, ofMean float64) float64 { return max(ofMean, min(scale*scale, 1)) }

type logT struct{}

func (logT) Mean(d Dist) float64                     { return d.Expected }
func (logT) StdDev(d Dist) float64                   { return d.Expected * math.Sqrt(math.Expm1(d.LogVariance)) }
func (logT) InverseLink(_ Dist, eta float64) float64 { return math.Exp(eta) }
func (logT) Quantile(d Dist, p float64) float64      { return math.Exp(d.Target.Quantile(p)) }

func (logT) Interval(d Dist, level float64) (lo, hi float64) {
	lo, hi = d.Target.Interval(level)
	return math.Exp(lo), math.Exp(hi)
}

func (logT) CDF(d Dist, y float64) float64 {
	if y < 0 {
		return 0
	}
	return d.Target.CDF(math.Log(y))
}

func (logT) LogProb(d Dist, y float64) float64 {
	if y <= 0 {
		return math.Inf(-1)
	}
	logY := math.Log(y)
	return d.Target.LogProb(logY) - logY
}
