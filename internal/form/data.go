package form

import (
	"cmp"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/num/linalg"
)

// Data is the caller's rows, or their sums. The values of a dense x are not checked: the
// first pass over them finds NaN and Inf at no extra cost.
type Data struct {
	Rows *moments.Data // nil if there are only sums
	Sums *moments.Sums

	Features, Targets int
	N                 float64 // rows of positive weight

	X mat.Matrix
	Y []float64 // the single target
	// ys has a column for each target, or is nil.
	ys mat.Matrix
}

// OfSums returns the data behind sums, which a solution may keep.
func OfSums(sums *moments.Sums) *Data {
	return &Data{Sums: sums, Features: sums.Features(), Targets: 1, N: sums.N}
}

// OfRows checks the shapes of x and of its single target y.
func OfRows(x mat.Matrix, y, weights []float64) (*Data, error) {
	n, _, err := check.Dims("x", x)
	if err != nil {
		return nil, err
	}
	if err := check.Len("y", len(y), n); err != nil {
		return nil, err
	}
	if x, err = check.Readable("x", x); err != nil {
		return nil, err
	}
	return Data{X: x, Y: y}.with(linalg.ViewOf(x), linalg.ColumnView(y), weights)
}

// OfTargets is [OfRows] with a target in each column of y.
func OfTargets(x, y mat.Matrix, weights []float64) (*Data, error) {
	n, features, err := check.Dims("x", x)
	if err != nil {
		return nil, err
	}
	if check.IsNilMatrix(y) {
		return nil, check.Errorf(check.ErrShape, "y is nil")
	}
	yRows, targets := y.Dims()
	if yRows != n || targets < 1 {
		return nil, check.Errorf(check.ErrShape, "y is %d×%d, want %d rows and a column or more", yRows, targets, n)
	}
	if err := check.Size("the coefficients", targets, features); err != nil {
		return nil, err
	}
	if x, err = check.Readable("x", x); err != nil {
		return nil, err
	}
	if y, err = check.Readable("y", y); err != nil {
		return nil, err
	}
	return Data{X: x, ys: y}.with(linalg.ViewOf(x), linalg.ViewOf(y), weights)
}

// Reweighted returns the same rows with other weights.
func (d *Data) Reweighted(weights []float64) (*Data, error) {
	return d.with(d.Rows.X, d.Rows.Y, weights)
}

// with checks the weights and completes a copy of d.
func (d Data) with(x, y linalg.View, weights []float64) (*Data, error) {
	if weights != nil {
		if err := check.Len("weights", len(weights), y.Rows); err != nil {
			return nil, err
		}
	}
	rows, bad := moments.NewData(x, y, weights)
	switch {
	case bad < 0:
		d.Rows, d.Features, d.Targets, d.N = rows, x.Cols, y.Cols, rows.N
		return &d, nil
	case check.IsFinite(weights[bad]) && weights[bad] < 0:
		return nil, check.Errorf(check.ErrOption, "weights[%d] is %v, want 0 or more", bad, weights[bad])
	case check.IsFinite(weights[bad]):
		return nil, check.Errorf(check.ErrNotFinite, "weights[%d] is %v, too large to sum; scale the weights down", bad, weights[bad])
	default:
		return nil, check.InOption(check.Finite("weights", weights))
	}
}

// AtTarget adds the target to an error, if there are several.
func (d *Data) AtTarget(target int, err error) error {
	if d.ys == nil {
		return err
	}
	return fmt.Errorf("%w (fitting column %d of y)", err, target)
}

// Blame returns the error for a NaN or Inf in the data, or else otherwise.
func (d *Data) Blame(otherwise error) error {
	if d.Rows == nil {
		return otherwise
	}
	if err := check.FiniteMatrix("x", d.X); err != nil {
		return err
	}
	if d.ys != nil {
		return cmp.Or(check.FiniteMatrix("y", d.ys), otherwise)
	}
	return cmp.Or(check.Finite("y", d.Y), otherwise)
}

// CheckRange explains sums of the data that are NaN or too large.
func (d *Data) CheckRange(sums *moments.Sums) error {
	if j := sums.Overflow(); j >= 0 {
		return d.Blame(check.Overflow(j, sums.Features()))
	}
	return nil
}
