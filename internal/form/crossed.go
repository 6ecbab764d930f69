package form

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form/crossed"
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/internal/num/studentt"
)

// Crossed is the form of several large factors, or of chains. Only package tabular makes one, and never shows it as a blr.Posterior.
type Crossed struct {
	byLevels
	*crossed.Posterior
	sensitivities func() linalg.Matrix // or nil, once it is saved
}

// NewCrossed returns the form of a posterior that was not just fitted.
func NewCrossed(p *crossed.Posterior) *Crossed { return &Crossed{Posterior: p} }

// SolveCrossed learns the variances of some groups by a fit of their rows or their totals, and returns its solution.
func SolveCrossed(team *parallel.Team, data *Data, spec *Spec, problem crossed.Problem, fit func(crossed.Problem) (*crossed.Fit, int)) (*Solution, error) {
	const exactMisfit = 1e-11
	if free := spec.FreeRows(data); spec.Noise.IsIntegrated() && spec.Noise.DoF(free) <= 0 {
		return nil, check.Errorf(check.ErrNoData, "%v rows leave none to learn the noise from, beside %v coefficients that have no prior", data.N, data.N-free)
	}
	problem.Groups, problem.Shape = spec.Groups.Of, spec.Prior.Variance
	problem.Noise, problem.MaxEvidence, problem.Observations, problem.Coarse = spec.Noise, spec.MaxEvidence, spec.Observations, spec.Coarse
	problem.Known = -1
	if spec.LastGroupIsKnown {
		problem.Known = len(spec.Groups.Labels) - 1
	}
	f, bad := fit(problem)
	switch {
	case team.Err() != nil:
		return nil, team.Err()
	case f == nil && (bad < 0 || bad == data.Features):
		return nil, check.Errorf(check.ErrSingular, "the sums of the levels have too few digits; rescale the target, or give NoiseVar at the size of the noise")
	case f == nil:
		return nil, check.Errorf(check.ErrSingular, "column %d is too large, or is a combination of others; rescale or drop it", check.Column(bad))
	}
	factors := slices.Repeat([]float64{1}, data.Features)
	for j, g := range spec.Groups.Of {
		if g >= 0 {
			factors[j] = 1 / f.Penalties[g]
		}
	}
	c := &Crossed{Posterior: f.Posterior, sensitivities: f.Sensitivities}
	sol := &Solution{Model: spec.Model, Count: f.Count, Form: c, Center: c.Center(), Total: f.Total, PriorMisfit: f.PriorMisfit}
	sol.Groups = &Groups{Of: spec.Groups.Of, Labels: spec.Groups.Labels, Penalties: f.Penalties, Bounds: f.Bounds}
	sol.Prior, sol.Penalty = spec.Prior.Scaled(factors), 1
	sol.Slope, sol.Offset = linalg.Floats(f.Slope).Clone(linalg.Extended), dd.Of(f.Offset)
	sol.Misfit = f.Misfit
	sol.LogDet = f.LogDet - studentt.Log(f.Count.Weight.Hi)
	sol.Exact = f.Misfit <= exactMisfit*f.Total && spec.Noise.IsIntegrated()
	return sol, nil
}

// Center returns the mean of x.
func (c *Crossed) Center() linalg.Vector { return linalg.Floats(c.Means).Clone(linalg.Extended) }

func (c *Crossed) Columns() Columns {
	return Columns{Count: c.Count, Squares: c.Squares, mean: linalg.Floats(c.Means), Underflow: -1}
}

func (*Crossed) Precision() linalg.Precision { return linalg.Float64 }
func (c *Crossed) Save(s Saver)              { s.Crossed(c) }
func (c *Crossed) Sparse() SparseInverse     { return c.Posterior }
func (c *Crossed) EffectiveParams() float64  { return floats.Sum(c.Params) }

// A root has the right norm and no more, so that the covariances of this form come from its other methods.
func (*Crossed) RootLen() int { return 1 }

func (c *Crossed) Root(w *parallel.Worker, dst, x linalg.Vector) {
	dst.Set(0, dd.Of(c.CombinationStdErr(w, 0, x.Hi)))
}

func (c *Crossed) Draw(_ *parallel.Worker, dst linalg.Vector, rng *rand.Rand) {
	_, slope := c.LazyDraw(rng)
	for j := range dst.Len() {
		dst.Set(j, slope(j))
	}
}

// CopySums returns nil, as this form keeps no sums of its dense columns.
func (*Crossed) CopySums(*parallel.Team) *moments.Sums { return nil }

// shrinker is never called, since the search has found the sensitivities.
func (*Crossed) shrinker(*parallel.Team) func(v linalg.Vector) linalg.Vector { return nil }
