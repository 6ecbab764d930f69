package blr

import (
	"cmp"
	"fmt"
	"reflect"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/num/basis"
	"github.com/blr/blr/internal/num/linalg"
)

// A Basis turns the inputs of one example into features, so that a linear
// model can follow a curve. A saved model does not hold its bases: keep their
// parameters, and pass each new row through [Expand]. Marshalling a basis of
// this package as JSON is [ErrOption].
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

// Constant returns the basis whose one feature is 1. Its coefficient shares the
// prior of the others, whereas an intercept has a flat one.
func Constant() Basis { return basis.Constant{} }

// Polynomial returns the basis of all products of 1 to degree inputs, lowest
// degree first: x₀, x₁, x₀², x₀x₁, x₁², … It has no constant, so D inputs give
// C(D+degree, degree) − 1 features. A degree below 1 is [ErrOption].
func Polynomial(degree int) Basis { return basis.Polynomial{Degree: degree} }

// RBF returns the basis of Gaussian bumps exp(−‖x−c‖²/(2·width²)), one for each
// row c of centers, which it copies. A width that is not positive and finite is
// [ErrOption]. The bumps share one scale, so fit them without [Standardize].
func RBF(centers mat.Matrix, width float64) Basis { return basis.NewRBF(centers, width) }

// Fourier returns the basis that holds, for each input x and then for each
// k = 1…harmonics, sin(2πkx/period) and cos(2πkx/period).
//
// Whole periods are taken off exactly, so a Unix time is as accurate as a small
// x. Quarter turns give exactly 0 and ±1, and so does an x that misses one only
// by its own rounding or the period's, as a month in years does. Whole numbers
// count as exact. A period that is not positive and finite, or fewer than one
// harmonic, is [ErrOption].
//
// Rounding that has added up, as in t += 1.0/12, is not seen through: divide a count instead.
func Fourier(period float64, harmonics int) Basis {
	return basis.Fourier{Period: period, Harmonics: harmonics}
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
	if err := cmp.Or(check.Size("x", rows, inputs), check.Size("the design matrix", rows, total)); err != nil {
		return nil, err
	}
	if x, err = check.Readable("x", x); err != nil {
		return nil, err
	}
	design := mat.NewDense(rows, total, nil)
	view, row := linalg.ViewOf(x), make([]float64, inputs)
	for i := range rows {
		view.Read(row, inputs, i, i+1, 0, inputs)
		if check.Finite("x", row) != nil {
			return nil, check.FiniteMatrix("x", x)
		}
		rest := design.RawRowView(i)
		for k, b := range bases {
			if err := basis.Write(rest[:lens[k]], row, b); err != nil {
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
	x = basis.Unaliased(x, dst)
	rest := dst
	for k, b := range bases {
		// Asking again spares a slice of lengths.
		n, err := b.Len(len(x))
		if err != nil || n < 0 || n > len(rest) {
			return nil, check.Errorf(ErrShape, "basis %d changed its length; Len must give the same answer each time", k)
		}
		if err := basis.Write(rest[:n], x, b); err != nil {
			return nil, fmt.Errorf("%w (basis %d)", err, k)
		}
		rest = rest[n:]
	}
	if len(rest) > 0 {
		return nil, check.Errorf(ErrShape, "a basis changed its length; Len must give the same answer each time")
	}
	return dst, nil
}

// countFeatures checks the bases and returns the sum of their lengths. It
// stores each one in lens, unless that is nil.
func countFeatures(lens []int, inputs int, bases []Basis) (total int, err error) {
	if err := basis.CheckInputCount(inputs); err != nil {
		return 0, err
	}
	if len(bases) == 0 {
		return 0, check.Errorf(ErrOption, "no basis given")
	}
	for k, b := range bases {
		if v := reflect.ValueOf(b); check.IsNil(b) || v.Kind() == reflect.Func && v.IsNil() {
			return 0, check.Errorf(ErrOption, "basis %d is nil", k)
		}
		n, err := b.Len(inputs)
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
