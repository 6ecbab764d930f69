package family

import (
	"fmt"
	"math"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/outcome"
	"github.com/blr/blr/tabular/internal/regression"
)

// Binomial is the family of successes in so many trials, with a logit link. It has no parameter to learn.
type Binomial struct {
	// Binary says that every row is one trial.
	Binary bool
}

const binomialKind = 2

func init() {
	loaders[binomialKind] = func(r Record) Likelihood {
		if r.Dispersion != 0 {
			return nil
		}
		return Binomial{Binary: r.Size == 0}
	}
}

func (b Binomial) Traits() Traits {
	if b.Binary {
		return Traits{Name: "Binary", Link: "logit"}
	}
	return Traits{Name: "Binomial", Link: "logit", Size: Trials}
}

func (b Binomial) WantTarget(y, trials float64) string {
	switch {
	case isCount(y) && y <= trials:
		return ""
	case b.Binary:
		return "0 or 1 under Binary"
	}
	return fmt.Sprintf("a whole number from 0 to the %v trials", trials)
}

func (b Binomial) NewEstimator(d *Data) (Estimator, error) {
	successes, trials := d.totals()
	var failures float64
	observations := make([]float64, len(d.Y))
	for i := range observations {
		o := d.observation(i)
		failures += o.Weight * (o.Size - o.Y)
		observations[i] = o.Weight * o.Size
	}
	if failures == 0 && successes > 0 {
		return nil, check.Errorf(blr.ErrNoData, "the target %q has no failure, which puts no bound on how rare one is", d.Target)
	}
	if err := d.checkEvents(successes, failures); err != nil {
		return nil, err
	}
	// Each row starts from its own rate, shrunk towards that of all by one event of each kind.
	rate := successes / trials
	prior := 2 / min(rate, 1-rate)
	return newVariational(d, b, observations, func(o Observation) float64 {
		return math.Log((o.Y + prior*rate) / (o.Size - o.Y + prior*(1-rate)))
	}), nil
}

func (Binomial) logistic(o Observation) logisticRow { return logisticRow{Observation: o, n: o.Size} }

func (Binomial) logWays(o Observation) float64 {
	return logGamma(o.Size+1) - logGamma(o.Y+1) - logGamma(o.Size-o.Y+1)
}

func (Binomial) rate(eta float64) float64 { return 1 / (1 + 1/math.Exp(eta)) }

func (Binomial) update(*parallel.Team, *variational) (change float64) { return 0 }

func (b Binomial) finish(*parallel.Team, *regression.Fit, *regression.Predictor) (Likelihood, error) {
	return b, nil
}

func (Binomial) Record() Record { return Record{Kind: binomialKind} }

func (Binomial) Outcome(eta blr.Dist, r Row) outcome.Dist {
	eta.DoF = 0
	return outcome.Binomial(eta, r.Size)
}

func (Binomial) Expected(eta float64, r Row) float64 { return r.Size / (1 + math.Exp(-eta)) }

func (b Binomial) Working(o Observation, _ Row, mean, variance float64) (response, weight float64) {
	return b.logistic(o).absorb(mean, variance)
}

func (Binomial) Linearise(eta blr.Dist, r Row) Linearisation {
	eta.DoF = 0
	return lineariseLogistic(eta, r.Size)
}

// lineariseLogistic reads the derivatives off three trials, as they are pq² + p²q and pq² − p²q.
func lineariseLogistic(eta blr.Dist, trials float64) Linearisation {
	three := outcome.Binomial(eta, 3)
	one, two := math.Exp(three.LogProb(1))/3, math.Exp(three.LogProb(2))/3
	return Linearisation{trials * (three.Mean() / 3), trials * (one + two), trials * (one - two)}
}

// Remainder is the term of second order.
func (Binomial) Remainder(v float64) float64 { return v * v / 2 }

// MaxVariance sets no limit, since the curvature falls as the variance grows.
func (Binomial) MaxVariance() float64 { return math.Inf(1) }

func (Binomial) NewTotal() Total { return new(binomialTotal) }

type binomialTotal struct{ trials, variance float64 }

func (t *binomialTotal) Add(_ blr.Dist, r Row, l Linearisation) {
	t.trials += r.Size
	t.variance += l.Slope
}

func (t *binomialTotal) Outcome(linear blr.Dist, remainder float64) outcome.Dist {
	// Unequal rates vary less than their mean rate would, and fewer trials at a higher one match that.
	const room = 5 // the standard deviations that are left above the mean
	mean, trials := linear.Mean, t.trials
	whole := model.Hypot(linear.Scale, remainder)
	if squares := mean - t.variance; squares > 0 {
		matched := (mean*mean + whole*whole) / squares
		trials = min(trials, math.Ceil(max(matched, mean+room*math.Sqrt(whole*whole+t.variance))))
	}
	const tiny = 0x1p-53
	rate := min(max(mean/trials, math.SmallestNonzeroFloat64), 1-tiny)
	eta := matchLogistic(rate, linear.Scale/trials, func(float64) float64 { return 0 })
	if wider := matchLogistic(rate, whole/trials, Binomial{}.Remainder); wider.Scale > eta.Scale {
		eta = wider
	}
	return outcome.Binomial(eta, trials)
}

// matchLogistic returns the normal log odds of a rate with the given mean and standard
// deviation, the latter by the linearisation and the given remainder.
func matchLogistic(rate, stdDev float64, remainder func(v float64) float64) blr.Dist {
	const mostSteps, tolerance, mostScale = 100, 1e-9, 30
	if rate > 0.5 { // the rarer side keeps its digits
		eta := matchLogistic(1-rate, stdDev, remainder)
		eta.Mean = -eta.Mean
		return eta
	}
	logit := func(p float64) float64 { return math.Log(p) - math.Log1p(-p) }
	eta := blr.Dist{Mean: logit(rate), Scale: min(1, stdDev/rate/(1-rate))}
	for step := range 2 * mostSteps {
		l := lineariseLogistic(eta, 1)
		if !(l.Slope > 0) {
			break
		}
		miss, ratio := logit(rate)-logit(l.Mean), 1.0
		if eta.Scale > 0 && step < mostSteps { // the last steps are for the mean alone
			ratio = stdDev / rate / math.Hypot(l.Slope/l.Mean*eta.Scale, l.Curvature/l.Mean*math.Sqrt(remainder(eta.Scale*eta.Scale)))
		}
		if math.Abs(miss) < tolerance && math.Abs(ratio-1) < tolerance {
			break
		}
		eta.Mean += miss * (1 - l.Mean) * (l.Mean / l.Slope)
		eta.Scale = min(eta.Scale*min(ratio, 1.5), mostScale)
	}
	return eta
}
