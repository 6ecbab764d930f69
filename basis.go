package blr

import (
	"fmt"
	"reflect"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/check"
)

// A Basis turns the inputs of one example into features, so that a linear
// model can follow a curve. A saved model does not hold its bases: keep them,
// and pass each new row through [Expand].
//
// The bases of this package are safe for concurrent use. One that was built
// from bad parameters reports them each time it is used.
type Basis interface {
	// Len returns the number of features made from that many inputs.
	Len(inputs int) (int, error)
	// Append appends the Len(len(x)) features of x to dst and returns the
	// extended slice. It must not change x, or keep either slice.
	Append(dst, x []float64) ([]float64, error)
}

// Design returns the design matrix of x. Its row i holds the features of row i
// of x, basis after basis.
//
// A nil basis, or none, is [ErrOption]. A basis that does not give as many
// features as it promised is [ErrShape]. NaN or Inf, among the inputs or the
// features, is [ErrNotFinite].
func Design(x mat.Matrix, bases ...Basis) (*mat.Dense, error) {
	rows, inputs, err := check.Dims("x", x)
	if err != nil {
		return nil, err
	}
	lens := make([]int, len(bases))
	total, err := countFeatures(lens, inputs, bases)
	if err != nil {
		return nil, err
	}
	if err := check.Size("x", rows, inputs); err != nil {
		return nil, err
	}
	if err := check.Size("the design matrix", rows, total); err != nil {
		return nil, err
	}
	design := mat.NewDense(rows, total, nil)
	row := make([]float64, inputs)
	for i := range rows {
		if check.Finite("x", mat.Row(row, i, x)) != nil {
			return nil, check.FiniteMatrix("x", x)
		}
		rest := design.RawRowView(i)
		for k, basis := range bases {
			if err := writeFeatures(rest[:lens[k]], row, basis); err != nil {
				return nil, fmt.Errorf("%w (basis %d, row %d)", err, k, i)
			}
			rest = rest[lens[k]:]
		}
	}
	return design, nil
}

// Expand returns the features of one example: a row of [Design], with the same
// errors. It overwrites dst when its capacity suffices, and then allocates
// nothing, except for a copy of x if the two share memory. dst may be nil.
func Expand(dst, x []float64, bases ...Basis) ([]float64, error) {
	total, err := countFeatures(nil, len(x), bases)
	if err != nil {
		return nil, err
	}
	if err := check.Finite("x", x); err != nil {
		return nil, err
	}
	dst = resize(dst, total)
	x = unaliased(x, dst)
	rest := dst
	for k, basis := range bases {
		// Asking again spares a slice of lengths.
		n, err := basis.Len(len(x))
		if err != nil || n < 0 || n > len(rest) {
			return nil, check.Errorf(ErrShape, "basis %d changed its length", k)
		}
		if err := writeFeatures(rest[:n], x, basis); err != nil {
			return nil, fmt.Errorf("%w (basis %d)", err, k)
		}
		rest = rest[n:]
	}
	if len(rest) > 0 {
		return nil, check.Errorf(ErrShape, "a basis changed its length")
	}
	return dst, nil
}

// countFeatures checks the bases and returns the sum of their lengths. It
// stores each one in lens, unless that is nil.
func countFeatures(lens []int, inputs int, bases []Basis) (total int, err error) {
	if err := checkInputCount(inputs); err != nil {
		return 0, err
	}
	if len(bases) == 0 {
		return 0, check.Errorf(ErrOption, "no basis given")
	}
	for k, basis := range bases {
		if v := reflect.ValueOf(basis); check.IsNil(basis) || v.Kind() == reflect.Func && v.IsNil() {
			return 0, check.Errorf(ErrOption, "basis %d is nil", k)
		}
		n, err := basis.Len(inputs)
		switch {
		case err != nil:
			return 0, fmt.Errorf("%w (basis %d)", err, k)
		case n < 0:
			return 0, check.Errorf(ErrShape, "basis %d has length %d", k, n)
		case n > check.MaxValues-total:
			return 0, check.Errorf(ErrTooLarge, "basis %d brings the features to over %d", k, check.MaxValues)
		}
		if lens != nil {
			lens[k] = n
		}
		total += n
	}
	if total == 0 {
		return 0, check.Errorf(ErrShape, "the bases give no features")
	}
	return total, nil
}

func checkInputCount(inputs int) error {
	if inputs < 1 {
		return check.Errorf(ErrShape, "a basis needs at least one input, got %d", inputs)
	}
	return nil
}

// A builtinBasis can skip the checks of Append when they are already made.
type builtinBasis interface {
	Basis
	// fill needs a finite x, and a dst apart from it of exactly Len entries.
	fill(dst, x []float64)
}

// writeFeatures fills dst with the features of x.
func writeFeatures(dst, x []float64, basis Basis) error {
	if builtin, ok := basis.(builtinBasis); ok {
		builtin.fill(dst, x)
		return check.Finite("feature", dst)
	}
	// The capped slice keeps a basis that overruns away from its neighbours.
	features, err := basis.Append(dst[:0:len(dst)], x)
	if err != nil {
		return err
	}
	if len(features) != len(dst) {
		return check.Errorf(ErrShape, "Append gave %d features, but Len promised %d", len(features), len(dst))
	}
	copy(dst, features)
	return check.Finite("feature", dst)
}

// appendFeatures is Append for the built-in bases. It returns dst itself with
// any error. The type parameter spares copying the basis to the heap.
func appendFeatures[B builtinBasis](dst, x []float64, basis B) ([]float64, error) {
	n, err := basis.Len(len(x))
	if err != nil {
		return dst, err
	}
	if err := check.Finite("x", x); err != nil {
		return dst, err
	}
	extended := slices.Grow(dst, n)[:len(dst)+n]
	features := extended[len(dst):]
	basis.fill(features, unaliased(x, features))
	if err := check.Finite("feature", features); err != nil {
		return dst, err
	}
	return extended, nil
}

// unaliased returns x, or a copy if writing to dst would change it. Neither
// may be empty.
func unaliased(x, dst []float64) []float64 {
	address := func(p *float64) uintptr { return reflect.ValueOf(p).Pointer() }
	if address(&x[0]) <= address(&dst[len(dst)-1]) && address(&dst[0]) <= address(&x[len(x)-1]) {
		return slices.Clone(x)
	}
	return x
}
