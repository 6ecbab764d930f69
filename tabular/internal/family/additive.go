package family

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/noise"
	"github.com/blr/blr/tabular/internal/regression"
)

// additive is the estimator of noise that is added to the linear predictor.
type additive struct {
	*Data
	response []float64
	weights  []float64 // the caller's, less what far values take

	learner   noise.Learner   // of the latest rounds, or nil
	converged *regression.Fit // by those rounds
	settled   bool
}

func newAdditive(d *Data, response []float64) *additive {
	return &additive{Data: d, response: response, weights: d.Weights, settled: true}
}

func (a *additive) iterates() bool { return a.Robust || a.FitLogVariance != nil }

func (a *additive) Start() Start {
	return Start{Config: a.Config, Response: a.response, Weights: a.weights, Iterates: a.iterates()}
}

func (a *additive) Rounds() (steady, converge float64) {
	rounds := regression.LikelyRounds(fit.Full)
	switch {
	case a.Robust:
		return 2 * rounds, 2 * rounds
	case a.iterates():
		return 0, rounds
	}
	return 0, 0.5
}

// Weigh gives less weight to the rows whose far values the design sets aside.
func (a *additive) Weigh(team *parallel.Team, first *regression.Fit) (*regression.Fit, float64, error) {
	if first.Design.Fences() == nil {
		return first, first.LogEvidence(), nil
	}
	weights := noise.FarWeights(first)
	if weights == nil {
		return first, math.Inf(1), nil // No design can improve on an exact fit.
	}
	a.weights = weights
	refit, err := first.Refit(team, a.response, weights, first.Accuracy())
	if err != nil {
		return nil, 0, err
	}
	return refit, refit.LogEvidence(), nil
}

// Steady discounts outliers, which would hide an interaction, or pass for one.
func (a *additive) Steady(team *parallel.Team, latest *regression.Fit) (*regression.Fit, error) {
	if !a.Robust {
		return latest, nil
	}
	return a.Converge(team, latest)
}

func (a *additive) Converge(team *parallel.Team, latest *regression.Fit) (_ *regression.Fit, err error) {
	switch {
	case latest == a.converged, !a.iterates() && !latest.IsCoarse():
		return latest, nil
	case !a.iterates():
		return latest.Refit(team, a.response, a.weights, fit.Full)
	}
	a.learner = a.newLearner()
	a.converged, a.settled, err = regression.IRLS(team, a.learner, latest, fit.Full)
	return a.converged, err
}

func (a *additive) newLearner() noise.Learner {
	tails := noise.Normal
	if a.Robust {
		tails = noise.StudentT
	}
	even := tails(a.response, a.weights)
	if a.FitLogVariance == nil {
		return even
	}
	return noise.Heteroscedastic(even, func(team *parallel.Team, response []float64) (*regression.Fit, error) {
		return a.FitLogVariance(team, Start{Config: a.Config.WithKnownNoise(noise.SquareVariance), Response: response, Iterates: true})
	})
}

// finish returns a result that still needs its likelihood.
func (a *additive) finish(team *parallel.Team, last *regression.Fit) (_ *Result, err error) {
	steps := regression.NewSteps(team, 3)
	r := &Result{Noise: noise.Model{Weight: a.Weight, Imputer: last.Design.Imputer}, Quality: Quality{Unsettled: !a.settled}}
	if a.Weight >= 0 {
		r.Noise.TypicalWeight = stat.Quantile(0.5, stat.Empirical, slices.Sorted(slices.Values(a.Weights)), nil)
	}
	if a.learner != nil {
		r.Noise.Reweighted = true
		a.learner.Finish(steps.Next(), &r.Noise.Parameters)
	}
	r.Mean = last.Predictor(steps.Next()).Widened(r.Noise.Widening())
	r.Noise.Missing, err = noise.LearnMissing(steps.Rest(), last, &r.Noise)
	return r, err
}
