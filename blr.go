package blr

// Three fits of y = Xφ + noise, written here for w = 1, m = 0 and S = I:
//
//	maximum likelihood     φ = (XᵀX)⁻¹Xᵀy                       FitML
//	maximum a posteriori   φ = A⁻¹Xᵀy, with A = XᵀX + λI        FitMAP
//	the whole posterior    φ ~ Normal(A⁻¹Xᵀy, σn²A⁻¹)           Fit
//
// Each checks its input, hands it to fit.Solve, and reads the solution.

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/model"
)

// Fit returns the posterior distribution of φ in the model
//
//	y[i] = x[i]·φ + noise      noise ~ Normal(0, σn²/w[i])      φ ~ Normal(m, σp²·S)
//
// where x has a row for each entry of y. Of σn², σp² and λ = σn²/σp², what the
// options leave open is learned. To predict from columns of one kind,
//
//	Fit(x, y, Intercept(), Standardize())
//
// is enough. It shrinks every coefficient under one prior variance, which biases
// an effect that you mean to report: name that column in [Flat]. Columns of
// different kinds, such as the levels of a category beside measurements, need [Groups].
func Fit(x mat.Matrix, y []float64, opts ...Option) (*Posterior, error) {
	j, err := newJob(x, y, opts, "Fit", fit.NoOptions)
	if err != nil {
		return nil, err
	}
	post, err := j.posterior(j.team, j.data, j.spec)
	return fit.Finish(j.team, post, err)
}

// FitMulti returns [Fit] for each column of y, sharing the work on x. Each
// column learns its own variances.
func FitMulti(x, y mat.Matrix, opts ...Option) ([]*Posterior, error) {
	c, err := fit.NewConfig(opts, "FitMulti", fit.NoOptions)
	if err != nil {
		return nil, err
	}
	data, err := form.OfTargets(x, y, c.Weights)
	if err != nil {
		return nil, err
	}
	j, err := start(c, data)
	if err != nil {
		return nil, err
	}
	states, err := j.Posteriors(j.team, j.data, j.spec)
	posts := make([]*Posterior, len(states))
	for target, state := range states {
		posts[target] = model.Wrap[Posterior](state)
	}
	return fit.Finish(j.team, posts, err)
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
	j, err := newJob(x, y, append(slices.Clip(opts), newOption(fit.OptFlatPrior, nil)), "FitML", fit.AnyPrior)
	if err != nil {
		return nil, err
	}
	solutions, err := fit.Solve(j.team, j.data, j.spec)
	if err != nil {
		return fit.Finish[*Estimate](j.team, nil, err)
	}
	sol := solutions[0]
	noiseVar := cmp.Or(sol.Noise.Var, sol.Misfit/sol.N)
	err = model.CheckCoefficients(sol, noiseVar)
	return fit.Finish(j.team, newEstimate(sol, noiseVar, j.Workers), err)
}
