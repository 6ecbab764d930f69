package evidence

import (
	"math"

	"github.com/blr/blr/internal/dd"
	"github.com/blr/blr/internal/linalg"
	"github.com/blr/blr/internal/parallel"
)

// Spectrum is a whitened Gram matrix, D×D or N×N, reduced so that each trial
// of λ costs O(n). Targets share it.
type Spectrum struct {
	Trace float64

	reduced   *linalg.Tridiagonal
	precision linalg.Precision
	typical   float64 // ē, the unit in which g = λ/ē measures the penalty
	unit      float64 // what the matrix was divided by
}

// NewSpectrum takes over the memory of gram, whose rank is at most the one given.
func NewSpectrum(team *parallel.Team, gram linalg.Matrix, rank float64) *Spectrum {
	s := &Spectrum{precision: gram.Precision(), typical: 1}
	for _, v := range gram.Diagonal() {
		s.Trace += v
	}
	if s.Trace > 0 && rank > 0 {
		s.typical = s.Trace / rank
	}
	s.unit = powerOfFour(s.typical)
	for i := range gram.Rows {
		gram.Upper(i).Scale(dd.Of(1 / s.unit))
	}
	s.reduced = linalg.Tridiagonalize(team, gram)
	return s
}

// LeastPenalty returns the lower end of the search.
func (s *Spectrum) LeastPenalty() float64 { return leastRatio * s.typical }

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

	Noise Noise
	Rows  float64 // N − F
	Bare  bool    // maximise the evidence without the prior on g
}

// curve is the objective of one target, as a function of log g. Its vector is
// scaled to a moderate size, so that no trial can overflow.
type curve struct {
	*Spectrum
	Target
	yUnit   float64 // what the squares of y were divided by
	shifted linalg.Shifted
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
	return c
}

// shift returns λ as the reduced matrix sees it.
func (c *curve) shift(g float64) float64 { return g * (c.typical / c.unit) }

// misfit factorises at g, and returns Q with its derivative in log g. They are
// NaN if rounding has left the matrix indefinite.
func (c *curve) misfit(g float64) (misfit, slope float64) {
	lambda, m := c.shift(g), &c.shifted
	switch {
	case !c.reduced.Shift(m, lambda, c.Vector):
		return math.NaN(), math.NaN()
	case c.Dual:
		misfit = lambda * m.Quadratic.Hi
		slope = misfit - lambda*lambda*m.Square
	default:
		// The prior's share of the misfit is the slope, and cannot exceed the whole.
		slope = lambda * m.Square
		misfit = max(slope, c.Square.Sub(m.Quadratic).Hi)
	}
	return misfit * c.yUnit, slope * c.yUnit
}

// value returns the objective, up to a constant.
func (c *curve) value(g float64) float64 {
	misfit, _ := c.misfit(g)
	value := c.Noise.At(g*c.typical).LogLikelihood(c.Rows, misfit) - c.shifted.LogDet(c.shift(g))/2
	if !c.Bare {
		value += math.Log(g)/2 - math.Log1p(g)
	}
	return value
}

// slope returns the derivative of the objective in log g.
func (c *curve) slope(g float64) float64 {
	misfit, growth := c.misfit(g)
	slope := (float64(c.Vector.Len()) - c.shift(g)*c.shifted.Trace) / 2
	switch noise := c.Noise.At(g * c.typical); {
	case noise.IsIntegrated():
		slope -= noise.DoF(c.Rows) / 2 * (growth / (misfit + 2*noise.B))
	case c.Noise.Var > 0:
		slope -= growth / (2 * noise.Var)
	default: // σn² grows with λ
		slope += (misfit-growth)/(2*noise.Var) - c.Rows/2
	}
	if !c.Bare {
		slope += 0.5 - g/(1+g)
	}
	return slope
}

// holds reports whether the objective at g is good to the given tolerance.
// Rounding in the reduction moves every eigenvalue by ε times the largest.
func (c *curve) holds(g, tolerance float64) bool {
	eps, norm := c.precision.Epsilon(), c.reduced.Norm()
	if !c.reduced.Shift(&c.shifted, c.shift(g)-eps*norm/tolerance, c.Vector) {
		return false
	}
	misfit, _ := c.misfit(g)
	return c.Dual || eps*(c.Square.Hi+norm*c.shifted.Square)*c.yUnit <= tolerance*c.Noise.At(g*c.typical).Yardstick(c.Rows, misfit)
}
