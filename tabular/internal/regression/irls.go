package regression

import (
	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/num/parallel"
)

// A Learner is a likelihood on its training rows, as [IRLS] sees it.
type Learner interface {
	// Working returns the response of row i, and its weight, for the next fit.
	Working(i int) (response, weight float64)
	// Update learns the likelihood's own parameters from the latest fit. It returns
	// how much the round changed, on a scale where 0.01 is little. At 0 the rounds end.
	Update(team *parallel.Team, latest *Fit) (change float64, err error)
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
func tolerance(f *Fit, accuracy fit.Accuracy) float64 {
	const coarse, loosest, tightest, perFlop = 0.3, 0.1, 1e-7, 1e-10
	if accuracy == fit.Coarse {
		return coarse
	}
	if f.Design.HasStates() { // Their rounds are costly, and close in slowly on what no forecast feels.
		return loosest
	}
	columns := float64(min(f.Design.Columns(), f.Design.PlainColumns()+100) + 20)
	return max(tightest, min(loosest, perFlop*float64(f.Values.Rows)*columns*columns))
}

// IRLS runs rounds of iteratively reweighted least squares from a first fit, and returns the
// last with the given accuracy. It reports whether the rounds settled.
func IRLS(team *parallel.Team, l Learner, latest *Fit, accuracy fit.Accuracy) (last *Fit, settled bool, err error) {
	mostRounds := 100
	if accuracy == fit.Coarse {
		mostRounds = 25
	}
	steps := NewSteps(team, 2*LikelyRounds(accuracy))
	for round := 1; ; round++ {
		settled = latest.Exact || latest.NoiseVar() == 0 // There is then no noise to describe.
		if !settled {
			change, err := l.Update(steps.Next(), latest)
			if err != nil {
				return nil, false, err
			}
			settled = change <= tolerance(latest, accuracy)
		}
		response, weights := Working(l, latest.Values.Rows)
		if settled || round == mostRounds {
			last, err = latest.Refit(steps.Rest(), response, weights, accuracy)
			return last, settled, err
		}
		latest, err = latest.Refit(steps.Next(), response, weights, fit.Coarse)
		if err != nil {
			return nil, false, err
		}
	}
}

// LikelyRounds returns how many rounds [IRLS] usually takes, for reports of progress.
func LikelyRounds(accuracy fit.Accuracy) float64 {
	if accuracy == fit.Coarse {
		return 4
	}
	return 8
}
