package check

import (
	"cmp"

	"github.com/blr/blr/internal/form/moments"
)

// NonNegative refuses a weight, count or sum of squares that is negative, NaN or Inf.
func NonNegative(name string, v float64) error {
	switch {
	case !IsFinite(v):
		return InOption(Errorf(ErrNotFinite, "%s is %v", name, v))
	case v < 0:
		return Errorf(ErrOption, "%s is %v, want 0 or more", name, v)
	}
	return nil
}

// Aggregate refuses a summary of rows at one x that cannot be added to sums.
func Aggregate(x []float64, count, mean, sumSquares float64) error {
	if err := cmp.Or(Finite("x", x), NonNegative("count", count), NonNegative("sumSquares", sumSquares)); err != nil {
		return err
	}
	const largest = moments.Largest / 1e20 // as for the square of a row
	switch j := moments.OutOfRange(x, mean, count); {
	case !IsFinite(mean):
		return Errorf(ErrNotFinite, "mean is %v", mean)
	case count == 1 && sumSquares > 0:
		return Errorf(ErrOption, "sumSquares is %v, but one row has none about its own mean; give Σ(y − mean)², not Σy²", sumSquares)
	case count > largest:
		return Errorf(ErrNotFinite, "count is %v, at which the sums could overflow", count)
	case j >= 0:
		return Overflow(j, len(x))
	case sumSquares > largest:
		return Overflow(len(x), len(x))
	}
	return nil
}
