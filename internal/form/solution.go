package form

import (
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/form/normaleq"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/internal/num/studentt"
)

// Solution is the posterior of one target.
type Solution struct {
	Model
	normaleq.Solution
	moments.Count
	Factor Factor

	Center      linalg.Vector    // the mean of x, under an intercept
	LogDet      float64          // log det(I + SG/λ), or log det G
	Total       float64          // the sum of squares of y
	PriorMisfit float64          // the prior's share of the misfit
	Error       float64          // the estimated relative error of its variances
	Precision   linalg.Precision // that predictions need
}

// FreeRows returns N − F, less the redundant rows.
func (s *Solution) FreeRows() float64 {
	return s.N - s.Redundant - s.flatParams(s.Penalty == 0, s.Slope.Len())
}

// NoiseVar returns σn², or the s² that stands for it.
func (s *Solution) NoiseVar() float64 { return s.Noise.Variance(s.FreeRows(), s.Misfit) }

// DoF returns ν, or 0 if the noise is known.
func (s *Solution) DoF() float64 { return s.Noise.DoF(s.FreeRows()) }

// LogEvidence returns log p(y | x).
func (s *Solution) LogEvidence() float64 {
	logDet := s.LogDet
	if s.Centered {
		logDet += studentt.Log(s.Weight.Hi)
	}
	return (s.LogWeight-logDet)/2 + s.Noise.LogLikelihood(s.FreeRows(), s.Misfit)
}

// MisfitHolds reports whether a misfit that comes from sums alone has its
// digits, or else is lost in the rounding of double-double, and so a perfect fit.
func (s *Solution) MisfitHolds(tolerance float64) bool {
	return s.MisfitError <= tolerance*s.Noise.MisfitScale(s.FreeRows(), s.Misfit) ||
		s.Misfit <= s.MisfitError && s.MisfitError <= invisibleMisfit*s.Total+moments.Smallest
}

// Factor is A = XᵀWX + λS⁻¹, factorised in one of the forms: a [*Primal], an
// [*Eliminated] or a [*Dual]. Times σn², its inverse is the covariance of the coefficients.
type Factor interface {
	Precision() linalg.Precision
	Columns() Columns
	// EffectiveParams returns trace(A⁻¹XᵀWX).
	EffectiveParams() float64
	// CopySums returns the sums of the training data, for the caller to keep.
	CopySums(team *parallel.Team) *moments.Sums
}
