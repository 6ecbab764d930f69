package blr

import (
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/linalg"
	"github.com/blr/blr/internal/moments"
)

// rows is the caller's data.
type rows struct {
	data *moments.Data
	x, y mat.Matrix // y is nil for a single target
	ys   []float64  // the single target
}

// newRows checks the shapes of x and of its single target y.
func newRows(x mat.Matrix, y, weights []float64) (rows, error) {
	n, _, err := check.Dims("x", x)
	if err != nil {
		return rows{}, err
	}
	if err := check.Len("y", len(y), n); err != nil {
		return rows{}, err
	}
	r := rows{x: x, ys: y}
	err = r.weigh(linalg.ColumnView(y), weights)
	return r, err
}

// newMultiRows is newRows with a target in each column of y.
func newMultiRows(x, y mat.Matrix, weights []float64) (rows, error) {
	n, features, err := check.Dims("x", x)
	if err != nil {
		return rows{}, err
	}
	if check.IsNilMatrix(y) {
		return rows{}, check.Errorf(ErrShape, "y is nil")
	}
	if yRows, targets := y.Dims(); yRows != n || targets < 1 {
		return rows{}, check.Errorf(ErrShape, "y is %d×%d, want %d rows and a column or more", yRows, targets, n)
	}
	if err := check.Size("the coefficients", linalg.ViewOf(y).Cols, features); err != nil {
		return rows{}, err
	}
	r := rows{x: x, y: y}
	err = r.weigh(linalg.ViewOf(y), weights)
	return r, err
}

// atTarget adds the target to an error, if there are several.
func (r *rows) atTarget(target int, err error) error {
	if r.y == nil {
		return err
	}
	return fmt.Errorf("%w (fitting column %d of y)", err, target)
}

// weigh checks the weights and completes r.
func (r *rows) weigh(y linalg.View, weights []float64) error {
	if weights != nil {
		if err := check.Len("weights", len(weights), y.Rows); err != nil {
			return err
		}
	}
	data, bad := moments.NewData(linalg.ViewOf(r.x), y, weights)
	r.data = data
	switch {
	case bad < 0:
		return nil
	case check.IsFinite(weights[bad]) && weights[bad] < 0:
		return check.Errorf(ErrOption, "weights[%d] is %v, want 0 or more", bad, weights[bad])
	case check.IsFinite(weights[bad]):
		return check.Errorf(ErrNotFinite, "weights[%d] is %v, too large to sum; scale the weights down", bad, weights[bad])
	default:
		return check.InOption(check.Finite("weights", weights))
	}
}

// blame returns the error for a NaN or Inf in the data, or else otherwise.
func (r *rows) blame(otherwise error) error {
	if r.data == nil {
		return otherwise
	}
	if err := check.FiniteMatrix("x", r.x); err != nil {
		return err
	}
	if err := check.Finite("y", r.ys); err != nil {
		return err
	}
	if r.y != nil {
		if err := check.FiniteMatrix("y", r.y); err != nil {
			return err
		}
	}
	return otherwise
}

// checkRange explains sums that are NaN or too large.
func (r *rows) checkRange(sums *moments.Sums) error {
	if j := sums.Overflow(); j >= 0 {
		return r.blame(check.Overflow(j, sums.Features()))
	}
	return nil
}
