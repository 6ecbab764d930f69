// Package basis holds the arithmetic of the built-in bases, and writes the
// features of any basis into a row.
package basis

import (
	"reflect"
	"slices"

	"github.com/blr/blr/internal/check"
)

// Interface has the methods of blr.Basis, which documents them.
type Interface interface {
	Len(inputs int) (int, error)
	Append(dst, x []float64) ([]float64, error)
}

// CheckInputCount refuses an example without inputs.
func CheckInputCount(inputs int) error {
	if inputs < 1 {
		return check.Errorf(check.ErrShape, "a basis needs at least one input, got %d", inputs)
	}
	return nil
}

// A builtin can skip the checks of Append when they are already made.
type builtin interface {
	Interface
	// fill needs a finite x, and a dst apart from it of exactly Len entries.
	fill(dst, x []float64)
}

// unsaved keeps a basis from being written as JSON that nothing can load.
type unsaved struct{}

func (unsaved) MarshalJSON() ([]byte, error) {
	return nil, check.Errorf(check.ErrOption, "a basis cannot be saved; save the Estimate, Posterior, Stats or Online, and beside it the parameters that build the basis")
}

// Write fills dst with the features of x.
func Write(dst, x []float64, basis Interface) error {
	if b, ok := basis.(builtin); ok {
		b.fill(dst, x)
		return check.Finite("feature", dst)
	}
	// The capped slice keeps a basis that overruns away from its neighbours.
	features, err := basis.Append(dst[:0:len(dst)], x)
	if err != nil {
		return err
	}
	if len(features) != len(dst) {
		return check.Errorf(check.ErrShape, "Append gave %d features, but Len promised %d", len(features), len(dst))
	}
	copy(dst, features)
	return check.Finite("feature", dst)
}

// appendFeatures is Append for the built-in bases. It returns dst itself with
// any error. The type parameter spares copying the basis to the heap.
func appendFeatures[B builtin](dst, x []float64, basis B) ([]float64, error) {
	n, err := basis.Len(len(x))
	if err != nil {
		return dst, err
	}
	if err := check.Finite("x", x); err != nil {
		return dst, err
	}
	extended := slices.Grow(dst, n)[:len(dst)+n]
	features := extended[len(dst):]
	basis.fill(features, Unaliased(x, features))
	if err := check.Finite("feature", features); err != nil {
		return dst, err
	}
	return extended, nil
}

// Unaliased returns x, or a copy if writing to dst would change it. Neither
// may be empty.
func Unaliased(x, dst []float64) []float64 {
	address := func(p *float64) uintptr { return reflect.ValueOf(p).Pointer() }
	if address(&x[0]) <= address(&dst[len(dst)-1]) && address(&dst[0]) <= address(&x[len(x)-1]) {
		return slices.Clone(x)
	}
	return x
}
