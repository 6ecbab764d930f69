// Package check holds the errors of package blr, and its checks of input.
package check

import (
	"cmp"
	"math"
	"reflect"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/num/linalg"
)

// MaxValues bounds the size of any one matrix. On 32-bit targets the address
// space is the tighter limit.
const MaxValues = min(1<<31, math.MaxInt/16)

// Size refuses a rows×cols matrix that is too large to allocate.
func Size(what string, rows, cols int) error {
	if float64(rows)*float64(cols) > MaxValues {
		return Errorf(ErrTooLarge, "%s would be %d×%d, over the limit of %d values", what, rows, cols, MaxValues)
	}
	return nil
}

// Dims returns the size of a matrix that has at least one row and column.
func Dims(name string, m mat.Matrix) (rows, cols int, err error) {
	if IsNilMatrix(m) {
		return 0, 0, Errorf(ErrShape, "%s is nil", name)
	}
	rows, cols = m.Dims()
	if rows <= 0 {
		return 0, 0, Errorf(ErrNoData, "%s has no rows", name)
	}
	if cols <= 0 {
		return 0, 0, Errorf(ErrShape, "%s has no columns", name)
	}
	return rows, cols, nil
}

// Columns refuses a matrix that is not rows of the wanted length.
func Columns(name string, m mat.Matrix, want int) error {
	_, cols, err := Dims(name, m)
	if err == nil && cols != want {
		return Errorf(ErrShape, "%s has %d columns, want %d", name, cols, want)
	}
	return err
}

// IsNilMatrix also sees a nil inside transposes, on which Dims would panic.
func IsNilMatrix(m mat.Matrix) bool {
	for !IsNil(m) {
		transpose, ok := m.(mat.Untransposer)
		if !ok {
			return false
		}
		m = transpose.Untranspose()
	}
	return true
}

// IsNil reports whether v is nil or a nil pointer.
func IsNil(v any) bool {
	value := reflect.ValueOf(v)
	return v == nil || value.Kind() == reflect.Pointer && value.IsNil()
}

// IsFinite reports whether v is neither NaN nor Inf.
func IsFinite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }

// Len refuses a slice that does not have the wanted number of entries.
func Len(name string, got, want int) error {
	if got != want {
		return Errorf(ErrShape, "%s has %d entries, want %d", name, got, want)
	}
	return nil
}

// Finite names the first NaN or Inf in v.
func Finite(name string, v []float64) error {
	for i, value := range v {
		if !IsFinite(value) {
			return Errorf(ErrNotFinite, "%s[%d] is %v", name, i, value)
		}
	}
	return nil
}

// FiniteMatrix names the first NaN or Inf in m. It is slow: hot paths call
// it only to explain a result that is not finite.
func FiniteMatrix(name string, m mat.Matrix) error {
	if _, computed := m.(linalg.Viewed); computed { // from values that have been checked
		return nil
	}
	m, err := Readable(name, m)
	if _, checked := m.(*linalg.SparseMatrix); checked || err != nil {
		return err
	}
	rows, cols := m.Dims()
	for i := range rows {
		for j := range cols {
			if value := m.At(i, j); !IsFinite(value) {
				return Errorf(ErrNotFinite, "%s[%d][%d] is %v", name, i, j, value)
			}
		}
	}
	return nil
}

// Matrix makes every check of a matrix that will be read whole, and returns it
// in a form whose At is cheap.
func Matrix(name string, m mat.Matrix) (mat.Matrix, error) {
	rows, cols, err := Dims(name, m)
	if err != nil {
		return nil, err
	}
	if err := Size(name, rows, cols); err != nil {
		return nil, err
	}
	if m, err = Readable(name, m); err != nil {
		return nil, err
	}
	return m, FiniteMatrix(name, m)
}

// Row refuses a row that cannot be added to sums.
func Row(x []float64, y float64) error {
	j := moments.OutOfRange(x, y, 1)
	if j < 0 {
		return nil
	}
	if err := Finite("x", x); err != nil {
		return err
	}
	if !IsFinite(y) {
		return Errorf(ErrNotFinite, "y is %v", y)
	}
	return Overflow(j, len(x))
}

// Decay refuses a factor of decay that is out of range.
func Decay(gamma float64) error {
	if !(gamma > 0 && gamma <= 1) {
		return Errorf(ErrOption, "Decay's gamma is %v, want above 0 and at most 1", gamma)
	}
	return nil
}

// Positive refuses a parameter that is not positive and finite.
func Positive(name string, v float64) error {
	if !(v > 0 && IsFinite(v)) {
		return Errorf(ErrOption, "%s is %v, want a finite number above 0", name, v)
	}
	return nil
}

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
