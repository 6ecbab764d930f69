package form

import "github.com/blr/blr/internal/num/linalg"

// Every solve estimates its own relative error. The estimates are bounds to
// first order, and usually several times the truth.
const (
	// Above Float64Error, float64 gives way to double-double.
	Float64Error = 4e-9
	// Above RefuseError, double-double gives way to ErrSingular: it is the promise of 8 digits.
	RefuseError = 1e-8
	// A perfect fit drives λ to its lower bound, where dependent columns cost
	// the scales some digits. Those scales are next to 0, and the means are refined.
	perfectFitError = 1e-3
	// A fit that only guides another may err by this much.
	coarseError = 1e-5
	// Running sums have no rows to go back to, and a service needs an answer.
	runningError = 1e-3
	// The nested form has no double-double to turn to, and its estimates are the gloomiest.
	NestedError = 1e-6
	// Up to this loss, predictions in float64 keep 13 digits of a double-double fit.
	float64Loss = 1e6
)

// invisibleMisfit is the share of y's squares that sums in double-double cannot tell from their own rounding.
const invisibleMisfit = 1e-26

// refinedError is what rereading the data aims for, by the precision of the
// factor: a fit in double-double is to be right to the last digit.
var refinedError = [...]float64{linalg.Float64: Float64Error, linalg.Extended: 1e-16}

// Tolerance returns the error that a solve of m may have in precision p.
func Tolerance(p linalg.Precision, m Model) float64 {
	switch {
	case p == linalg.Float64:
		return Float64Error
	case m.Exact:
		return perfectFitError
	}
	return RefuseError
}

// Loosened returns a tolerance, raised for running sums and for a fit that only guides another.
func (s *Spec) Loosened(tolerance float64) float64 {
	switch {
	case s.Running:
		return max(tolerance, runningError)
	case s.Coarse:
		return max(tolerance, coarseError)
	}
	return tolerance
}

// predictionPrecision returns what a factor in precision p needs for its products.
func predictionPrecision(p linalg.Precision, loss float64) linalg.Precision {
	if loss <= float64Loss {
		return linalg.Float64
	}
	return p
}

// leastSlack returns the least 1 − leverage that still has 8 digits when it is
// found by subtraction.
func (s *Solution) leastSlack() float64 {
	const (
		ceiling = 1e-2 // the estimate of the error is too gloomy to doubt this much
		floor   = 1e-5 // leverages are sums in float64, whatever the factor is
	)
	return min(ceiling, max(floor, s.Error/RefuseError))
}

// leastRereadSlack is leastSlack for a slack that is summed from the rows. Each
// term then errs by about √(ε·Error), and the sum by that times its own root.
func (s *Solution) leastRereadSlack() float64 {
	const floor = 1e-20 // the residuals that it meets are rounded to float64
	return max(floor, s.Error*s.Form.Precision().Epsilon()/(RefuseError*RefuseError))
}
