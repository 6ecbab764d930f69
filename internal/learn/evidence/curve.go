package evidence

import (
	"math"

	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Spectrum is a whitened Gram matrix, D×D or N×N, reduced so that each trial
// of λ costs O(n). Targets share it.
type Spectrum struct {
	Trace float64

	reduced        *linalg.Tridiagonal
	precision      linalg.Precision
	meanEigenvalue float64 // ē, the unit in which g = λ/ē measures the penalty
	norm           float64 // of the reduced matrix
	unit           float64 // what the matrix was divided by
}

// NewSpectrum takes over the memory of gram, whose rank is at most the one given.
// A trace other than 0 is that before flat columns were eliminated.
func NewSpectrum(team *parallel.Team, gram linalg.Matrix, trace, rank float64) *Spectrum {
	s := &Spectrum{precision: gram.Precision(), meanEigenvalue: 1}
	for _, v := range gram.Diagonal() {
		s.Trace += v
	}
	var taken float64 // its rounding is still there
	if trace != 0 {
		taken, s.Trace = trace-s.Trace, trace
	}
	if s.Trace > 0 && rank > 0 {
		s.meanEigenvalue = s.Trace / rank
	}
	s.unit = powerOfFour(s.meanEigenvalue)
	gram.ScaleSymmetric(dd.Of(1 / s.unit))
	s.reduced = linalg.Tridiagonalize(team, gram)
	s.norm = max(s.reduced.Norm(), taken/s.unit)
	return s
}

// LeastPenalty returns the lower end of the search.
func (s *Spectrum) LeastPenalty() float64 { return LeastRatio * s.meanEigenvalue }

// powerOfFour returns a number near v by which, and by whose root, scaling is exact.
func powerOfFour(v float64) float64 {
	_, exponent := math.Frexp(v)
	return math.Ldexp(1, exponent&^1)
}

// Target is one y, less what the prior mean predicts, and the model of its noise.
type Target struct {
	// In the primal form, Vector is LᵀXᵀy and Square is yᵀy.
	// In the dual form, Vector is y itself.
	Vector linalg.Vector
	Square dd.Float
	Dual   bool

	Noise       Noise
	FreeRows    float64 // N − F
	MaxEvidence bool    // maximise the evidence without the prior on g
}

// IsPerfect reports whether there is nothing to fit, and so no noise at any λ.
func (t *Target) IsPerfect() bool {
	return t.Noise.IsIntegrated() && t.Noise.B == 0 && t.Square.Hi <= 0
}

// curve is the objective of one target, as a function of log g. Its vector is
// scaled to a moderate size, so that no trial can overflow.
type curve struct {
	*Spectrum
	Target
	yUnit        float64 // what the squares of y were divided by
	lowestMisfit dd.Float
	shifted      linalg.Shifted
}

func newCurve(s *Spectrum, t Target) *curve {
	c := &curve{Spectrum: s, Target: t, yUnit: powerOfFour(t.Square.Hi)}
	c.Square = t.Square.Scale(1 / c.yUnit)
	c.Vector = t.Vector.Clone(s.precision)
	c.Vector.Scale(dd.Of(1 / math.Sqrt(c.yUnit)))
	if !t.Dual {
		c.Vector.Scale(dd.Of(1 / math.Sqrt(s.unit)))
	}
	s.reduced.Rotate(c.Vector)
	// If the flat columns span all the others, only the prior on g can place λ.
	const margin = 1e3
	c.MaxEvidence = t.MaxEvidence && !(s.reduced.Norm() < margin*s.precision.Epsilon()*s.norm)
	return c
}

// shift returns λ as the reduced matrix sees it.
func (c *curve) shift(g float64) float64 { return g * (c.meanEigenvalue / c.unit) }

// misfit factorises at g, and returns Q with its derivative in log g. They are
// NaN if rounding has left the matrix indefinite.
func (c *curve) misfit(g float64) (misfit, growth dd.Float) {
	lambda, m := c.shift(g), &c.shifted
	switch {
	case !c.reduced.Shift(m, lambda, c.Vector):
		return dd.Of(math.NaN()), dd.Of(math.NaN())
	case c.Dual:
		misfit = m.Quadratic.Scale(lambda)
		growth = misfit.Sub(m.Square.Scale(lambda).Scale(lambda))
	default:
		// The growth is the prior's share of the misfit, and cannot exceed the whole.
		misfit, growth = c.Square.Sub(m.Quadratic), m.Square.Scale(lambda)
		if misfit.Hi < growth.Hi {
			misfit = growth
		}
	}
	return misfit.Scale(c.yUnit), growth.Scale(c.yUnit)
}

// value returns the objective, up to a constant.
func (c *curve) value(g float64) float64 {
	misfit, _ := c.misfit(g)
	return c.objective(g, c.Noise.At(g*c.meanEigenvalue), misfit, c.shifted.LogDet(c.shift(g)))
}

func (c *curve) objective(g float64, noise Noise, misfit dd.Float, logDet float64) float64 {
	if c.Noise.Var > 0 {
		misfit = misfit.Sub(c.lowestMisfit) // a constant here, which could swamp the rest
	}
	value := noise.LogLikelihood(c.FreeRows, misfit.Hi) - logDet/2
	if !c.MaxEvidence {
		value += math.Log(g)/2 - math.Log1p(g)
	}
	return value
}

// slope returns the slope of the objective at g, and a bound on its rounding.
func (c *curve) slope(g float64) (value, rounding float64) {
	const margin = 10
	misfit, growth := c.misfit(g)
	n := float64(c.Vector.Len())
	params := dd.Of(n).Sub(c.shifted.Trace.Scale(c.shift(g)))
	rounding = c.leastSlope() + margin*(c.precision.Epsilon()*c.norm*c.shifted.Trace.Hi+n*(c.misfitError(g, misfit.Hi)+c.growthError(g)))
	return c.slopeOf(g, g*c.meanEigenvalue, params, misfit, growth), rounding
}

// leastSlope is the rounding in a slope whose terms are good to float64.
func (t *Target) leastSlope() float64 { return 1e-14 * float64(1+t.Vector.Len()) }

// slopeOf returns twice the derivative of the objective in log g, given the
// effective number of parameters there, and the misfit with its own derivative.
// Near a flat peak the terms cancel, so they are summed in double-double.
func (t *Target) slopeOf(g, penalty float64, params, misfit, growth dd.Float) float64 {
	slope := params
	switch noise := t.Noise.At(penalty); {
	case noise.IsIntegrated():
		slope = slope.Sub(growth.Div(misfit.Add(dd.Of(2 * noise.B))).Scale(noise.DoF(t.FreeRows)))
	case t.Noise.Var > 0:
		slope = slope.Sub(growth.Div(dd.Of(noise.Var)))
	default: // σn² grows with λ
		slope = slope.Add(misfit.Sub(growth).Div(dd.Of(noise.Var))).Sub(dd.Of(t.FreeRows))
	}
	if !t.MaxEvidence {
		slope = slope.Add(dd.Sum(1, -2*g/(1+g)))
	}
	return slope.Hi
}

// holds reports whether the objective at g is good to the given tolerance.
// Rounding in the reduction moves every eigenvalue by ε times the largest.
func (c *curve) holds(g, tolerance float64) bool {
	if !c.reduced.Shift(&c.shifted, c.shift(g)-c.precision.Epsilon()*c.norm/tolerance, c.Vector) {
		return false
	}
	misfit, _ := c.misfit(g)
	return c.misfitError(g, misfit.Hi) <= tolerance
}

// growthError returns the error that subtraction leaves in the dual form's growth at
// the latest g. It counts against a given σn², which can be far below the misfit.
func (c *curve) growthError(g float64) float64 {
	if !c.Dual || c.Noise.Var == 0 {
		return 0
	}
	return c.precision.Epsilon() * c.norm * c.shift(g) * c.shifted.Square.Hi * c.yUnit / c.Noise.MisfitScale(c.FreeRows, 0)
}

// misfitError returns the relative error that subtraction leaves in the misfit
// at the latest g.
func (c *curve) misfitError(g, misfit float64) float64 {
	if c.Dual {
		return 0
	}
	return c.precision.Epsilon() * (c.Square.Hi + c.norm*c.shifted.Square.Hi) * c.yUnit / c.Noise.At(g*c.meanEigenvalue).MisfitScale(c.FreeRows, misfit)
}
