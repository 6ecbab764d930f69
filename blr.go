package blr

import (
	"errors"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// Fit returns the posterior distribution of φ in the model
//
//	y[i] = x[i]·φ + noise      noise ~ Normal(0, σn²/w[i])      φ ~ Normal(m, σp²·S)
//
// where x has a row for each entry of y. Of σn², σp² and λ = σn²/σp², what the
// options leave open is learned. For most data,
//
//	Fit(x, y, Intercept(), Standardize())
//
// is all there is to write.
func Fit(x mat.Matrix, y []float64, opts ...Option) (*Posterior, error) {
	prob, err := newProblem(x, y, opts, "Fit", noOptions) // checked, with the prior factorised
	if err != nil {
		return nil, err
	}
	return prob.posterior() // by solve, below
}

// solve fits each target of a checked problem. It starts with the fastest way,
// and climbs to a more precise one for the targets that lose too many digits.
func (p *problem) solve() ([]*solution, error) {
	solutions := make([]*solution, p.targets)
	var err error
	for _, rung := range p.ladder() {
		err = p.solveOn(rung, solutions)
		if !errors.Is(err, ErrSingular) || p.team.Err() != nil {
			break
		}
	}
	return solutions, p.finish(err)
}

// solveOn fills in the missing solutions: it accumulates a Gram matrix, and then
// for each target learns the prior and factorises.
func (p *problem) solveOn(r rung, solutions []*solution) error {
	sys, err := r.accumulate(p)
	if err != nil {
		return err
	}
	learner := newLearner(p, sys, r.precision)
	for target, done := range solutions {
		if done != nil {
			continue
		}
		hyper, err := learner.learn(target)
		if err != nil {
			return p.atTarget(target, err)
		}
		solutions[target], err = sys.solve(target, hyper, r.accuracy(hyper))
		if err != nil {
			return p.atTarget(target, err)
		}
	}
	return nil
}

// FitMulti returns [Fit] for each column of y, sharing the work on x. Each
// column learns its own variances.
func FitMulti(x, y mat.Matrix, opts ...Option) ([]*Posterior, error) {
	c, err := newConfig(opts, "FitMulti", noOptions)
	if err != nil {
		return nil, err
	}
	r, err := newMultiRows(x, y, c.weights)
	if err != nil {
		return nil, err
	}
	prob, err := c.problemOf(r)
	if err != nil {
		return nil, err
	}
	return prob.posteriors()
}

// FitMAP returns the most probable φ, which is ridge regression. It equals
// [Fit] followed by [Posterior.MAP].
func FitMAP(x mat.Matrix, y []float64, opts ...Option) (*Estimate, error) {
	post, err := Fit(x, y, opts...)
	if err != nil {
		return nil, err
	}
	return post.MAP(), nil
}

// FitML returns the maximum-likelihood φ, which is least squares. It takes no
// prior. Dependent columns, or fewer rows than parameters, are [ErrSingular].
func FitML(x mat.Matrix, y []float64, opts ...Option) (*Estimate, error) {
	prob, err := newProblem(x, y, append(slices.Clip(opts), flatPrior), "FitML", anyPrior)
	if err != nil {
		return nil, err
	}
	solutions, err := prob.solve()
	if err != nil {
		return nil, err
	}
	noiseVar := prob.noise.Var
	if noiseVar == 0 {
		noiseVar = solutions[0].Misfit / prob.count
	}
	return newEstimate(solutions[0], noiseVar, prob.workers)
}

// posterior fits the only target of p.
func (p *problem) posterior() (*Posterior, error) {
	posts, err := p.posteriors()
	if err != nil {
		return nil, err
	}
	return posts[0], nil
}

// posteriors fits every target of p.
func (p *problem) posteriors() ([]*Posterior, error) {
	if err := p.checkDoF(); err != nil {
		return nil, err
	}
	solutions, err := p.solve()
	if err != nil {
		return nil, err
	}
	posts := make([]*Posterior, len(solutions))
	for target, sol := range solutions {
		if posts[target], err = newPosterior(p, sol); err != nil {
			return nil, err
		}
	}
	return posts, nil
}
