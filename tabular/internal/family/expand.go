package family

import (
	"math"

	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/regression"
)

func (b *binomial) Expand(o Observation, mean, variance float64) (response, weight, offset float64) {
	own := b.rowVariance(o)
	if own == 0 {
		return expand(b, o, mean, variance)
	}
	response, weight = b.Working(o, Row{}, mean, variance)
	at := mean + weight*own*(response-mean) // with the row's own effect
	return response, weight, gap(b, o, at, response, weight/(1-weight*own))
}

func (c *counts) Expand(o Observation, mean, variance float64) (response, weight, offset float64) {
	return expand(c, o, mean, variance)
}

func expand(l discrete, o Observation, mean, variance float64) (response, weight, offset float64) {
	slope, weight := l.logistic(o).derivatives(mean, variance)
	response = mean + slope/weight
	return response, weight, gap(l, o, mean, response, weight)
}

// gap returns the log likelihood of a row at a linear predictor, less that of its normal row.
func gap(l discrete, o Observation, eta, response, weight float64) float64 {
	row := l.logistic(o)
	logProb := o.Y*(eta+row.shift) - row.n*softplus(eta+row.shift)
	if o.Y > 0 && (row.n != 1 || o.Y != 1) {
		logProb += l.logWays(o)
	}
	return o.Weight*logProb - (math.Log(weight/(2*math.Pi))-weight*(response-eta)*(response-eta))/2
}

// Follow learns the likelihood's own parameters from a fit that came from other sums, and gives it the working rows.
func (v *variational) Follow(team *parallel.Team, f *regression.Fit) error {
	const rounds = 4
	f.Response = make([]float64, len(v.sites))
	residuals, variances, err := f.Residuals(team)
	if err != nil {
		return err
	}
	for range rounds {
		for i := range v.sites {
			s, o := &v.sites[i], v.observation(i)
			s.m, s.v = -residuals[i], variances[i]
			at, variance := s.own(v.likelihood.rowVariance(o))
			slope, weight := v.likelihood.logistic(o).derivatives(at, variance)
			s.response, s.weight = at+slope/weight, weight
		}
		if v.likelihood.update(team, v, 0) < 0.01 {
			break
		}
	}
	v.left = 0
	f.Response, f.Weights = regression.Working(v, len(v.sites))
	return team.Err()
}

// Follow only gives the fit its rows. Heavy tails and uneven noise stay as they were learned.
func (a *additive) Follow(_ *parallel.Team, f *regression.Fit) error {
	f.Response, f.Weights = a.response, a.weights
	return nil
}

// A Resmearable likelihood is a [Smeared] one that can take its smearing from more rows.
type Resmearable interface {
	// Resmeared returns the likelihood of so many times as many rows, for which that is higher by a factor.
	Resmeared(times, factor float64) Likelihood
}

func (p *positive) Resmeared(times, factor float64) Likelihood {
	more := *p
	more.logSmearing += math.Log(factor)
	more.smearingStdDev /= math.Sqrt(times)
	return &more
}
