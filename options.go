package blr

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/form"
)

// An Option sets one part of the model, or of how it is fitted. One that a call
// cannot honour, or that repeats or contradicts another, is [ErrOption].
// Slices and matrices in an option are read during the call that takes it, and
// not afterwards.
//
//lint:ignore U1000 package fit reads it, through the methods that Option inherits
type Option struct{ option }

// The alias keeps the name of the embedded field unexported.
type option = fit.Option

func newOption(name fit.OptionSet, apply func(*fit.Config) error) Option {
	return fit.NewOption[Option](name, apply)
}

// NoiseVar fixes the noise variance σn² of a row of weight 1.
func NoiseVar(v float64) Option {
	return newOption(fit.OptNoiseVar, func(c *fit.Config) error {
		c.Noise.Var = v
		return check.Positive("NoiseVar", v)
	})
}

// PriorVar fixes the prior variance σp² of the coefficients.
func PriorVar(v float64) Option {
	return newOption(fit.OptPriorVar, func(c *fit.Config) error {
		c.Noise.PriorVar = v
		return check.Positive("PriorVar", v)
	})
}

// Penalty fixes the ridge penalty λ = σn²/σp². Penalty(0) is a flat prior, on
// which the prior's mean and shape have no bearing; it gives exactly the
// standard errors and intervals of ordinary least squares.
func Penalty(lambda float64) Option {
	return newOption(fit.OptPenalty, func(c *fit.Config) error {
		c.Penalty = lambda
		if !(lambda >= 0 && check.IsFinite(lambda)) {
			return check.Errorf(ErrOption, "Penalty is %v, want a finite number from 0 up", lambda)
		}
		return nil
	})
}

// PriorMean sets the prior mean m of the D coefficients. The default is 0.
func PriorMean(m []float64) Option {
	return newOption(fit.OptPriorMean, func(c *fit.Config) error {
		c.PriorMean = m
		return check.InOption(check.Finite("PriorMean", m))
	})
}

// PriorShape sets the positive definite D×D matrix S in the prior covariance
// σp²·S. The default is the identity. A [mat.DiagDense] is never made dense.
//
// A huge entry does not free its coefficient while σp² is learned: σp² falls to
// suit it, and shrinks all the others. Use [Flat] or [PriorCov] for that.
func PriorShape(s mat.Symmetric) Option {
	return newOption(fit.OptPriorShape, func(c *fit.Config) error {
		c.PriorShape = s
		return nil
	})
}

// PriorCov sets the prior covariance itself. It is [PriorShape] with PriorVar(1).
func PriorCov(c mat.Symmetric) Option {
	return newOption(fit.OptPriorCov, func(cfg *fit.Config) error {
		cfg.PriorShape, cfg.Noise.PriorVar = c, 1
		return nil
	})
}

// NoisePrior gives σn² the prior InvGamma(a, b) when it is integrated out: as
// if 2a rows had shown a variance of b/a. The default, a = b = 0, knows nothing
// of the scale of y.
func NoisePrior(a, b float64) Option {
	return newOption(fit.OptNoisePrior, func(c *fit.Config) error {
		c.Noise.A, c.Noise.B = a, b
		if !(a >= 0 && b >= 0 && check.IsFinite(2*a+2*b)) {
			return check.Errorf(ErrOption, "NoisePrior is (%v, %v), want finite numbers from 0 up", a, b)
		}
		return nil
	})
}

// MaxEvidence learns λ from the evidence alone, as scikit-learn does. The
// default adds a weak prior that keeps λ off 0 and ∞, where the evidence of
// small or wide data often peaks and intervals collapse.
func MaxEvidence() Option { return newOption(fit.OptMaxEvidence, nil) }

// MinLeaveOneOut learns the λ with the least weighted squared error in
// [LeaveOneOut], as scikit-learn's RidgeCV does on a grid. It trusts the model
// less than the evidence does, which can discard a faint signal in few rows. It
// needs the rows themselves, and ignores one that alone decides a [Flat] coefficient.
// With n the smaller of N and D it allocates about 100·n² bytes, even for sparse rows.
func MinLeaveOneOut() Option { return newOption(fit.OptMinLeaveOneOut, nil) }

// Intercept adds an offset with a flat prior. It is φ[0], so φ has D+1 entries
// while inputs keep D. For an offset that shares the prior, add a column of
// ones with [Constant] instead.
func Intercept() Option { return newOption(fit.OptIntercept, nil) }

// Weights gives row i the noise variance σn²/w[i]. Weights are precisions, not
// counts, and a row of weight 0 is as good as absent. Nil means all ones.
func Weights(w []float64) Option {
	return newOption(fit.OptWeights, func(c *fit.Config) error {
		c.Weights = w
		return nil
	})
}

// Standardize makes the fit independent of the units of the columns, by setting
// Sⱼⱼ to 1 over the weighted mean square of column j, taken about its mean
// under [Intercept]. Coefficients are still those of the columns as given.
//
// It suits columns in different units, and powers. It does not suit features
// that share a scale, such as those of [RBF]: one that the rows barely reach is
// scaled up, and swamps any prediction that does reach it.
func Standardize() Option { return newOption(fit.OptStandardize, nil) }

// ARD, automatic relevance determination, learns a prior variance for each
// coefficient, and prunes the features that do not earn their place: their
// coefficients stay at the prior mean, with variance 0. It does badly on
// features that overlap, such as wide [RBF] bumps.
func ARD() Option { return newOption(fit.OptARD, nil) }

// Flat gives the coefficients of these columns a flat prior, as the intercept
// has: they are not shrunk. Use it for an effect that you want to measure, beside
// others that you only adjust for. Their entries in [Groups], [PriorMean] and a
// diagonal [PriorShape] are ignored, and a dense shape must not couple them to
// any other. Flat columns that depend on each other are [ErrSingular].
func Flat(columns ...int) Option {
	return newOption(fit.OptFlat, func(c *fit.Config) error {
		c.Flat = slices.Compact(slices.Sorted(slices.Values(columns)))
		return nil
	})
}

// Groups puts column j in group[j] ≥ 0, and learns a prior variance for each
// group. A category's dummies in a group of their own are a random effect: its
// levels pool. With [MaxEvidence] the variances are those of REML.
//
// The result is a learned S at λ = 1, which [Posterior.PriorVars] shows. A column
// that is all zero in training keeps its group's prior variance, and so can stand
// for a level that was never seen. A dense [PriorShape] must not couple two groups.
//
// The search finds a local peak. Where one group stands in for others, it also
// climbs from the model without that group, and keeps the higher peak. With fewer
// than about five rows for each group it overfits, and the two forms may end on
// different peaks.
func Groups(group []int) Option {
	return newOption(fit.OptGroups, func(c *fit.Config) error {
		c.Groups = group
		return nil
	})
}

// Force chooses the form instead of leaving it to the shape of the data. Both
// give the same answers, to rounding.
func Force(f Form) Option {
	return newOption(fit.OptForce, func(c *fit.Config) error {
		switch f {
		case Auto:
		case Primal:
			c.Forced = []form.Kind{form.PrimalForm}
		case Dual:
			c.Forced = []form.Kind{form.DualForm}
		default:
			return check.Errorf(ErrOption, "Force(%v) is not Auto, Primal or Dual", f)
		}
		return nil
	})
}

// Workers limits a fit, and its posterior's methods, to n goroutines. The
// default is GOMAXPROCS. Results have the same bits for every n.
func Workers(n int) Option {
	return newOption(fit.OptWorkers, func(c *fit.Config) error {
		c.Workers = n
		if n < 1 {
			return check.Errorf(ErrOption, "Workers is %d, want at least 1", n)
		}
		return nil
	})
}

// Progress has f called on the caller's goroutine with the fraction of the fit
// that is done, rising to 1. An error from f, such as a context's, stops the
// fit and is returned wrapped.
func Progress(f func(fraction float64) error) Option {
	return newOption(fit.OptProgress, func(c *fit.Config) error {
		c.Progress = f
		if f == nil {
			return check.Errorf(ErrOption, "Progress has a nil function")
		}
		return nil
	})
}
