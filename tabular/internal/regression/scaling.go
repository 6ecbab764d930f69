package regression

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/model"
)

// A Scaling turns the independent parts of an uncertainty into the units of the linear
// predictor. Every variance that a model reports is assembled here.
type Scaling struct {
	noise    float64 // the noise's standard deviation, widened
	widening float64
	DoF      float64 // or 0 for a normal distribution
}

// NewScaling takes the factor by which a likelihood's working weights understate every scale.
func NewScaling(noiseVar, widening, dof float64) Scaling {
	return Scaling{widening * math.Sqrt(noiseVar), widening, dof}
}

// Parts are the three sources of uncertainty in a linear predictor. For a distribution each is
// a standard deviation, and for a draw each is a deviation.
type Parts struct {
	Coefficients float64 // of the posterior at the learned variances, over the noise's standard deviation
	Effects      float64 // of the effects of an expansion, in the same unit
	Variances    float64 // of the shift that other values of the learned variances would bring
}

// Dist returns the distribution that has a mean and some parts.
func (s Scaling) Dist(mean float64, p Parts) blr.Dist {
	given := s.Scale(model.Hypot(p.Coefficients, p.Effects))
	return blr.Dist{Mean: mean, Scale: model.Hypot(given, s.Shift(p.Variances)), DoF: s.DoF}
}

// Deviation returns how far a draw with some parts is from the mean, were it normal.
func (s Scaling) Deviation(p Parts) float64 {
	return s.Scale(p.Coefficients+p.Effects) + s.Shift(p.Variances)
}

// Scale converts a multiple of the noise's standard deviation.
func (s Scaling) Scale(v float64) float64 { return s.noise * v }

// Shift converts a shift that comes from the learned variances.
func (s Scaling) Shift(v float64) float64 { return s.widening * v }

// Mixing draws the factor that makes a Student-t of a normal. It is 1 for a DoF of 0 or +Inf.
func (s Scaling) Mixing(rng *rand.Rand) float64 {
	half := s.DoF / 2
	if !(half > 0) || math.IsInf(half, 1) {
		return 1
	}
	return 1 / math.Sqrt(distuv.Gamma{Alpha: half, Beta: half, Src: rng}.Rand())
}

// ErrOverflow is the error of a prediction that float64 cannot hold.
var ErrOverflow = check.Errorf(check.ErrNotFinite, "the result overflows: a value is too far beyond the training rows")

// Finite refuses a distribution that has overflowed.
func Finite(d blr.Dist) (blr.Dist, error) {
	if !check.IsFinite(d.Mean) || !check.IsFinite(d.Scale) {
		return blr.Dist{}, ErrOverflow
	}
	return d, nil
}
