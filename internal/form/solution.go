package form

import (
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/form/normaleq"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/internal/num/studentt"
)

// Solution is the posterior of one target.
type Solution struct {
	Model
	normaleq.Estimate
	moments.Count
	Form Form

	Center      linalg.Vector    // the mean of x, under an intercept
	LogDet      float64          // log det(I + SG/λ), or log det G
	Total       float64          // the sum of squares of y
	PriorMisfit float64          // the prior's share of the misfit
	Error       float64          // the estimated relative error of its variances
	Precision   linalg.Precision // the precision that predictions need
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

// SumsToCarryOn returns sums for the caller to keep, and to add rows to under
// the same prior. They are good for no other, and do not count redundant rows.
//
// A solution that was refined from the rows knows more than its float64 sums,
// so their entries for y are moved to agree with it. Only the rounding of XᵀWX
// is then left. It is a small share of A, as the fit has checked, and it acts
// only on a move from this slope, which adds to the misfit by A. Neither rows nor
// decay can raise that share, so the sums need not keep count of it.
func (s *Solution) SumsToCarryOn(team *parallel.Team) *moments.Sums {
	sums := s.Form.CopySums(team)
	sums.N -= s.Redundant
	if sums.IsExact() || s.Exact { // an exact fit is checked less strictly
		return sums
	}
	w := parallel.Borrow()
	defer w.Return()
	if s.Centered {
		sums.YMean = s.Offset.Add(sums.XMean.Dot(s.Slope))
	}
	gradient, fromPrior := linalg.NewVector(s.Slope.Len(), linalg.Extended), linalg.NewVector(s.Slope.Len(), linalg.Extended)
	residuals := dd.Of(s.Misfit).Sub(s.PriorGradient(fromPrior, s.Slope))
	sums.Cross(w, gradient, s.Centered, s.Slope)
	gradient.Sub(fromPrior)
	s.Prior.ZeroPinned(gradient)
	sums.XY.Sub(gradient)
	sums.YY = sums.YY.Add(residuals.Sub(sums.Cross(w, gradient, s.Centered, s.Slope)))
	if s.Centered && sums.YY.Hi < 0 { // y is constant
		sums.YY = dd.Float{}
	}
	clear(sums.Rounding)
	return sums
}
