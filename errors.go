package blr

import (
	"errors"
	"fmt"
)

// Every error of this package wraps one of these, with the cause and the place
// (row, column or option). Test for them with [errors.Is]. An error from a
// [Progress] function or from the caller's own [Basis] is wrapped as it is.
var (
	// ErrShape reports a nil matrix, or a length that does not match.
	ErrShape = errors.New("blr: wrong shape")
	// ErrNotFinite reports NaN or Inf in the data, or a value too large or too
	// small for float64 to square.
	ErrNotFinite = errors.New("blr: not finite")
	// ErrOption reports a parameter that is out of range, repeats or
	// contradicts another, or does not apply to the call.
	ErrOption = errors.New("blr: bad option")
	// ErrSingular reports dependent columns under a flat prior, a covariance
	// that is not positive definite, or an answer with too few correct digits.
	ErrSingular = errors.New("blr: singular")
	// ErrNoData reports too few rows, or a model that was never fitted.
	ErrNoData = errors.New("blr: not enough data")
	// ErrTooLarge reports a matrix of more than 2³¹ values.
	ErrTooLarge = errors.New("blr: too large")
	// ErrFormat reports saved bytes that are damaged, of another type, or from
	// a newer release.
	ErrFormat = errors.New("blr: bad format")
)

// errorf wraps kind, one of the errors above, with its cause.
func errorf(kind error, format string, args ...any) error {
	return fmt.Errorf("%w: %s", kind, fmt.Sprintf(format, args...))
}

// optionError is a NaN or Inf in an option's slice or matrix, which is both
// ErrNotFinite and ErrOption.
type optionError struct{ error }

func (e optionError) Unwrap() []error { return []error{e.error, ErrOption} }

func inOption(err error) error {
	if err == nil {
		return nil
	}
	return optionError{err}
}

var errNotFitted = errorf(ErrNoData, "the model has not been fitted")
