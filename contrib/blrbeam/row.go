package blrbeam

import (
	"fmt"
	"math"

	"github.com/blr/blr"
)

// A Row is one example. It is bad if X has the wrong length, if it holds NaN or
// Inf, if its weight is negative, or if sums of such rows could overflow: when
// the weight, or a square times the greater of 1 and the weight, is over 1e270.
type Row struct {
	X []float64
	Y float64
	// Weight is a precision, as in [blr.Weights]. Nil means 1, so that it can
	// be left out, while new(0.0) makes the row as good as absent.
	Weight *float64
}

// Overflow is judged row by row, so that the verdict on a row does not depend
// on which others share its worker. Stats holds 1e20 rows at these limits.
const (
	maxValue  = 1e135
	maxWeight = maxValue * maxValue
)

func (r Row) weight() float64 {
	if r.Weight == nil {
		return 1
	}
	return *r.Weight
}

// check returns the reason why r is bad, if it is.
func (r Row) check(features int) error {
	w := r.weight()
	switch {
	case len(r.X) != features:
		return fmt.Errorf("%w: X has %d entries, want %d", blr.ErrShape, len(r.X), features)
	case w < 0:
		return fmt.Errorf("%w: Weight is %v, want 0 or more", blr.ErrOption, w)
	case !(w <= maxWeight):
		return errOutOfRange("Weight", w)
	}
	limit := maxValue / math.Sqrt(max(1, w))
	for j, v := range r.X {
		if !(math.Abs(v) <= limit) {
			return errOutOfRange(fmt.Sprintf("X[%d]", j), v)
		}
	}
	if !(math.Abs(r.Y) <= limit) {
		return errOutOfRange("Y", r.Y)
	}
	return nil
}

func errOutOfRange(name string, v float64) error {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return fmt.Errorf("%w: %s is %v", blr.ErrNotFinite, name, v)
	}
	return fmt.Errorf("%w: %s is %v, at which the weighted sums could overflow; scale it down", blr.ErrNotFinite, name, v)
}
