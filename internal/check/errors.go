package check

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"gonum.org/v1/gonum/mat"
)

// The kinds of error, which package blr exports and documents.
var (
	ErrShape     = errors.New("blr: wrong shape")
	ErrNotFinite = errors.New("blr: not finite")
	ErrOption    = errors.New("blr: bad option")
	ErrSingular  = errors.New("blr: singular")
	ErrNoData    = errors.New("blr: not enough data")
	ErrTooLarge  = errors.New("blr: too large")
	ErrFormat    = errors.New("blr: bad format")
)

// Errorf wraps kind, one of the errors above, with its cause, which [Sprintf] formats.
// If an argument is a [Column], the error carries it for [ColumnOf].
func Errorf(kind error, format string, args ...any) error {
	err := fmt.Errorf("%w: %s", kind, Sprintf(format, args...))
	for _, arg := range args {
		if j, ok := arg.(Column); ok {
			return columnError{err, j}
		}
	}
	return err
}

// Column is the index of a column of x, as an argument of [Errorf].
type Column int

func (j Column) String() string { return "column " + strconv.Itoa(int(j)) }

type columnError struct {
	error
	column Column
}

func (e columnError) Unwrap() error { return e.error }

// ColumnOf returns the column that an error blames, if it blames one.
func ColumnOf(err error) (j int, ok bool) {
	var blame columnError
	ok = errors.As(err, &blame)
	return int(blame.column), ok
}

// optionError is a NaN or Inf in an option's slice or matrix, which is both
// ErrNotFinite and ErrOption.
type optionError struct{ error }

func (e optionError) Unwrap() []error { return []error{e.error, ErrOption} }

// InOption marks err, which may be nil, as the fault of an option too.
func InOption(err error) error {
	if err == nil {
		return nil
	}
	return optionError{err}
}

// ErrNotFitted is the answer of a zero-value model.
var ErrNotFitted = Errorf(ErrNoData, "the model has not been fitted")

// columnName names column j of x, or y if j is the number of features.
func columnName(j, features int) any {
	if j == features {
		return "y"
	}
	return Column(j)
}

// Overflow blames the squares of column j, or of y if j is the number of features.
func Overflow(j, features int) error {
	return Errorf(ErrNotFinite, "the weighted squares of %s overflow; scale it down", columnName(j, features))
}

// Underflow is the counterpart of [Overflow].
func Underflow(j, features int) error {
	return Errorf(ErrNotFinite, "the weighted squares of %s underflow; scale it up", columnName(j, features))
}

// Prediction explains a prediction at x that is not finite.
func Prediction(x []float64) error {
	return cmp.Or(Finite("x", x), Errorf(ErrNotFinite, "the prediction at x overflows"))
}

// PredictionAt explains a prediction at a row of x that is not finite.
func PredictionAt(name string, x mat.Matrix, row int) error {
	return cmp.Or(FiniteMatrix(name, x), Errorf(ErrNotFinite, "the prediction at row %d of %s overflows", row, name))
}
