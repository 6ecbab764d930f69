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
	// Update learns the likelihood's own parameters from the latest fit. It returns
	// how much the round changed, on a scale where 0.01 is little. At 0 the rounds end.
	Update(team *parallel.Team, latest *regression.Fit) (change float64, err error)
	// Finish puts those parameters in p.
	Finish(team *parallel.Team, p *Parameters)
}

// A Likelihood has been learned, and predicts.
type Likelihood interface {
	// Noise returns the noise of a new row of weight 1.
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

// Likelihood returns the likelihood that p describes.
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

// Working returns the response and the weight of each of so many rows.
func Working(l Learner, rows int) (response, weights []float64) {
	response, weights = make([]float64, rows), make([]float64, rows)
	for i := range rows {
		response[i], weights[i] = l.Working(i)
	}
	return response, weights
}

// tolerance returns the change at which the rounds end. The cheaper they are, the further they go.
func tolerance(f *regression.Fit, accuracy fit.Accuracy) float64 {
	const coarse, loosest, tightest, perFlop = 0.3, 0.03, 1e-7, 1e-10
	if accuracy == fit.Coarse {
		return coarse
	}
	columns := float64(min(f.Design.Columns(), f.Design.PlainColumns()+100) + 20)
	return max(tightest, min(loosest, perFlop*float64(f.Values.Rows)*columns*columns))
}

// Learn runs the rounds from a first fit, and returns the last with the given accuracy.
func Learn(team *parallel.Team, l Learner, latest *regression.Fit, accuracy fit.Accuracy) (_ *regression.Fit, p *Parameters, err error) {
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
			change, err := l.Update(next(), latest)
			if err != nil {
				return nil, nil, err
			}
			p.Settled = change <= tolerance(latest, accuracy)
		}
		response, weights := Working(l, latest.Values.Rows)
		if p.Settled || round == mostRounds {
			l.Finish(next(), p)
			latest, err = latest.Refit(team.Part(done, 1), response, weights, accuracy)
			return latest, p, err
		}
		if latest, err = latest.Refit(next(), response, weights, fit.Coarse); err != nil {
			return nil, nil, err
		}
	}
}
