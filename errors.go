package blr

import "github.com/blr/blr/internal/check"

// Every error of this package wraps one of these, with the cause and the place
// (row, column or option). Test for them with [errors.Is]. An error from a
// [Progress] function or from the caller's own [Basis] is wrapped as it is.
var (
	// ErrShape reports a nil matrix, or a length that does not match.
	ErrShape = check.ErrShape
	// ErrNotFinite reports NaN or Inf in the data, or a value too large or too
	// small for float64 to square.
	ErrNotFinite = check.ErrNotFinite
	// ErrOption reports a parameter that is out of range, repeats or
	// contradicts another, or does not apply to the call.
	ErrOption = check.ErrOption
	// ErrSingular reports dependent columns under a flat prior, a covariance
	// that is not positive definite, or an answer with too few correct digits.
	ErrSingular = check.ErrSingular
	// ErrNoData reports too few rows, or a model that was never fitted.
	ErrNoData = check.ErrNoData
	// ErrTooLarge reports a matrix of more than 2³¹ values.
	ErrTooLarge = check.ErrTooLarge
	// ErrFormat reports saved bytes that are damaged, of another type, or from
	// a newer release.
	ErrFormat = check.ErrFormat
)
