package blr

import (
	"math"
	"reflect"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/moments"
)

// maxValues bounds the size of any one matrix. On 32-bit targets the address
// space is the tighter limit.
const maxValues = min(1<<31, math.MaxInt/16)

// checkSize refuses a rows×cols matrix that is too large to allocate.
func checkSize(what string, rows, cols int) error {
	if float64(rows)*float64(cols) > maxValues {
		return errorf(ErrTooLarge, "%s would be %d×%d, over the limit of %d values", what, rows, cols, maxValues)
	}
	return nil
}

// checkDims returns the size of a matrix that has at least one row and column.
func checkDims(name string, m mat.Matrix) (rows, cols int, err error) {
	if isNilMatrix(m) {
		return 0, 0, errorf(ErrShape, "%s is nil", name)
	}
	rows, cols = m.Dims()
	if rows <= 0 {
		return 0, 0, errorf(ErrNoData, "%s has no rows", name)
	}
	if cols <= 0 {
		return 0, 0, errorf(ErrShape, "%s has no columns", name)
	}
	return rows, cols, nil
}

// checkColumns refuses a matrix that is not rows of the wanted length.
func checkColumns(name string, m mat.Matrix, want int) error {
	_, cols, err := checkDims(name, m)
	if err == nil && cols != want {
		return errorf(ErrShape, "%s has %d columns, want %d", name, cols, want)
	}
	return err
}

// isNilMatrix also sees a nil inside transposes, on which Dims would panic.
func isNilMatrix(m mat.Matrix) bool {
	for !isNil(m) {
		transpose, ok := m.(mat.Untransposer)
		if !ok {
			return false
		}
		m = transpose.Untranspose()
	}
	return true
}

// isNil reports whether v is nil or a nil pointer.
func isNil(v any) bool {
	value := reflect.ValueOf(v)
	return v == nil || value.Kind() == reflect.Pointer && value.IsNil()
}

func isFinite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }

// checkLen refuses a slice that does not have the wanted number of entries.
func checkLen(name string, got, want int) error {
	if got != want {
		return errorf(ErrShape, "%s has %d entries, want %d", name, got, want)
	}
	return nil
}

// checkFinite names the first NaN or Inf in v.
func checkFinite(name string, v []float64) error {
	for i, value := range v {
		if !isFinite(value) {
			return errorf(ErrNotFinite, "%s[%d] is %v", name, i, value)
		}
	}
	return nil
}

// checkFiniteMatrix names the first NaN or Inf in m. It is slow: hot paths call
// it only to explain a result that is not finite.
func checkFiniteMatrix(name string, m mat.Matrix) error {
	rows, cols := m.Dims()
	for i := range rows {
		for j := range cols {
			if value := m.At(i, j); !isFinite(value) {
				return errorf(ErrNotFinite, "%s[%d][%d] is %v", name, i, j, value)
			}
		}
	}
	return nil
}

// resize returns dst with length n, or a new slice if its capacity is less.
func resize[T any](dst []T, n int) []T {
	if cap(dst) < n {
		return make([]T, n)
	}
	return dst[:n]
}

// checkRow refuses a row that cannot be added to sums.
func checkRow(x []float64, y float64) error {
	j := moments.OutOfRange(x, y, 1)
	if j < 0 {
		return nil
	}
	if err := checkFinite("x", x); err != nil {
		return err
	}
	if !isFinite(y) {
		return errorf(ErrNotFinite, "y is %v", y)
	}
	return errOverflow(j, len(x))
}

func checkDecay(gamma float64) error {
	if !(gamma > 0 && gamma <= 1) {
		return errorf(ErrOption, "Decay's gamma is %v, want above 0 and at most 1", gamma)
	}
	return nil
}

func checkPositive(name string, v float64) error {
	if !(v > 0 && isFinite(v)) {
		return errorf(ErrOption, "%s is %v, want a finite number above 0", name, v)
	}
	return nil
}
