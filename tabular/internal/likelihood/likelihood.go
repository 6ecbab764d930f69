// Package likelihood models a target given its linear predictor. Each likelihood
// is learned by rounds of weighted normal fits, and one loop serves them all.
package likelihood

import (
	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/regression"
)

// A Learner is a likelihood on its training rows.
type Learner interface {
	// Working returns the response of row i, and its weight, for the next fit.
	Working(i int) (response, weight float64)
	// Update learns the likelihood's own parameters from the latest fit. It reports
	// whether another round would change next to nothing.
	Update(team *parallel.Team, latest *regression.Fit) (settled bool, err error)
	// Finish puts those parameters in p.
	Finish(team *parallel.Team, p *Parameters)
}

// A Likelihood has been learned, and predicts.
type Likelihood interface {
	// Noise returns that of a new row of weight 1.
	Noise(s *regression.Scratch, row []float64) Noise
	// Widening returns the factor by which the last round understates a coefficient's scale.
	Widening() float64
}

// Parameters is what the rounds have learned. Nil stands for even normal noise, which needs none.
type Parameters struct {
	Settled bool

	// Of Student-t noise.
	Nu        float64 // or 0
	Discounts []Discount

	// The log of a row's variance is LogVariance less Level, kept from Low to High.
	LogVariance      *regression.Predictor // or nil
	Level, Low, High float64
}

// Likelihood returns the one that p describes.
func (p *Parameters) Likelihood() (l Likelihood) {
	if l = (normal{}); p == nil {
		return l
	}
	if p.Nu > 0 {
		l = studentT{p.Nu}
	}
	if p.LogVariance != nil {
		l = uneven{l, p}
	}
	return l
}

// Learn runs the rounds from a first fit, and returns the last to all its digits.
func Learn(team *parallel.Team, l Learner, latest *regression.Fit) (_ *regression.Fit, p *Parameters, err error) {
	// The number of rounds is not known, so each step takes a share of what is left.
	const mostRounds, likelySteps = 100, 30
	done := 0.0
	next := func() *parallel.Team {
		from := done
		done += (1 - done) / likelySteps
		return team.Part(from, done)
	}
	p = new(Parameters)
	for round := 1; ; round++ {
		if p.Settled = latest.Exact || latest.NoiseVar() == 0; !p.Settled { // otherwise there is no noise to describe
			if p.Settled, err = l.Update(next(), latest); err != nil {
				return nil, nil, err
			}
		}
		response, weights := make([]float64, latest.Values.Rows), make([]float64, latest.Values.Rows)
		for i := range response {
			response[i], weights[i] = l.Working(i)
		}
		if p.Settled || round == mostRounds {
			l.Finish(next(), p)
			latest, err = latest.Refit(team.Part(done, 1), response, weights, fit.Full)
			return latest, p, err
		}
		if latest, err = latest.Refit(next(), response, weights, fit.Coarse); err != nil {
			return nil, nil, err
		}
	}
}
