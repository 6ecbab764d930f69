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

// Binomial is the family of successes in so many trials, with a logit link.
type Binomial struct {
	// Binary says that every row is one trial.
	Binary bool
}

const binomialKind = 2

func init() {
	loaders[binomialKind] = func(r Record) Likelihood {
		if r.Dispersion != 0 && r.Size == 0 {
			return nil
		}
		return &binomial{Binomial: Binomial{Binary: r.Size == 0}, dispersion: r.Dispersion}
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
	return newVariational(d, &binomial{Binomial: b}, observations, func(o Observation) float64 {
		return math.Log((o.Y + prior*rate) / (o.Size - o.Y + prior*(1-rate)))
	}), nil
}

// binomial gives the log odds of each row a normal effect of its own, whose variance is the dispersion.
// That is 0 unless the rows vary more than their trials explain.
type binomial struct {
	Binomial
	dispersion float64
	dof        float64 // with which the dispersion is known; only a fit has it
}

func (*binomial) logistic(o Observation) logisticRow {
	return logisticRow{Observation: o, shift: o.Offset, n: o.Size}
}

func (b *binomial) rowVariance(o Observation) float64 { return b.dispersion / o.Weight }

func (b *binomial) Dispersion() float64 { return b.dispersion }

func (*binomial) logWays(o Observation) float64 {
	return logGamma(o.Size+1) - logGamma(o.Y+1) - logGamma(o.Size-o.Y+1)
}

func (*binomial) rate(eta float64) float64 { return 1 / (1 + 1/math.Exp(eta)) }

func (b *binomial) finish(_ *parallel.Team, _ *Data, _ *regression.Fit, p *regression.Predictor) (Likelihood, error) {
	*p = *p.WithDoF(b.dof)
	return &binomial{Binomial: b.Binomial, dispersion: b.dispersion}, nil
}

func (b *binomial) Record() Record { return Record{Kind: binomialKind, Dispersion: b.dispersion} }

func (b *binomial) Outcome(eta blr.Dist, r Row) outcome.Dist {
	wider := widening(eta.DoF)
	return outcome.Overdispersed(blr.Dist{Mean: eta.Mean, Scale: wider * eta.Scale}, r.Size, wider*wider*b.dispersion)
}

// widening returns the factor by which a normal has the 95% interval of a Student-t.
func widening(dof float64) float64 {
	if dof == 0 {
		return 1
	}
	return blr.Dist{Scale: 1, DoF: dof}.Quantile(0.975) / blr.Dist{Scale: 1}.Quantile(0.975)
}

func (b *binomial) Expected(eta float64, r Row) float64 {
	if b.dispersion > 0 {
		return outcome.Overdispersed(blr.Dist{Mean: eta}, r.Size, b.dispersion).Mean()
	}
	return r.Size / (1 + math.Exp(-eta))
}

func (b *binomial) Working(o Observation, _ Row, mean, variance float64) (response, weight float64) {
	own := b.rowVariance(o)
	response, weight = b.logistic(o).absorb(mean, variance+own)
	return response, weight / (1 + weight*own)
}

func (b *binomial) Linearise(eta blr.Dist, r Row) Linearisation {
	scale := widening(eta.DoF) * model.Hypot(eta.Scale, math.Sqrt(b.dispersion))
	return lineariseLogistic(blr.Dist{Mean: eta.Mean, Scale: scale}, r.Size)
}

// lineariseLogistic reads the derivatives off three trials, as they are pq² + p²q and pq² − p²q.
func lineariseLogistic(eta blr.Dist, trials float64) Linearisation {
	three := outcome.Binomial(eta, 3)
	one, two := math.Exp(three.LogProb(1))/3, math.Exp(three.LogProb(2))/3
	return Linearisation{trials * (three.Mean() / 3), trials * (one + two), trials * (one - two)}
}

func (*binomial) Remainder(v float64) float64 { return secondOrder(v) }

func secondOrder(v float64) float64 { return v * v / 2 }

// MaxVariance sets no limit, since the curvature falls as the variance grows.
func (*binomial) MaxVariance() float64 { return math.Inf(1) }

func (b *binomial) NewTotal() Total { return &binomialTotal{dispersion: b.dispersion} }

// Unfold cannot tell how many rows had their own effects.
func (b *binomial) Unfold(response, weight, mean, variance, _ float64) (Observation, bool) {
	share, bend := unfold(response-mean, mean, variance)
	return Observation{Y: share, Size: 1, Weight: weight / bend}, b.dispersion == 0 && bend > 0
}
