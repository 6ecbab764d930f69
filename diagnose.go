package blr

import (
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/moments"
	"github.com/blr/blr/internal/normaleq"
)

// The errors that arithmetic runs into, each with its cause and what to do about it.

// columnName names column j of x, or y if j is the number of features.
func columnName(j, features int) string {
	if j == features {
		return "y"
	}
	return fmt.Sprintf("column %d", j)
}

func errOverflow(j, features int) error {
	return errorf(ErrNotFinite, "the weighted squares of %s overflow; scale it down", columnName(j, features))
}

func errUnderflow(j, features int) error {
	return errorf(ErrNotFinite, "the weighted squares of %s underflow; scale it up", columnName(j, features))
}

var errPriorOverflow = errorf(ErrNotFinite, "the squares of x under the prior overflow; scale x or the prior down")

var errSumsTooRough = errorf(ErrSingular, "the sums have too few digits left to learn the prior; use Fit, which can reread the rows")

var errCloseFit = errorf(ErrSingular, "the fit is so close that sums have too few digits left for its residuals; use Fit, which can reread the rows")

// errDependent explains why the factorisation failed at column j.
func errDependent(j int, m normaleq.Model, sums *moments.Sums, onlySums bool) error {
	if sums.Underflows(j, m.Centered) {
		return errUnderflow(j, sums.Features())
	}
	if !(m.Penalty/m.Prior.Variance(j) <= moments.Largest) {
		return errorf(ErrNotFinite, "the prior's precision for column %d overflows; widen the prior", j)
	}
	cause, advice := "is a combination of earlier columns", "drop it, or give the coefficients a prior"
	switch {
	case m.Centered && sums.Squares(j, true) <= sums.Squares(j, false)/normaleq.RankLimit:
		cause = "is constant but for rounding, as the intercept is"
	case sums.Squares(j, m.Centered) == 0:
		cause = "is all zeros"
	case m.Centered:
		cause += " and the intercept"
	}
	if m.Penalty > 0 {
		cause, advice = cause+", or too nearly so for a prior this wide", "drop it, or raise the penalty"
	}
	if onlySums {
		advice += "; if the sums have too few digits left, use Fit, which can reread the rows"
	}
	return errorf(ErrSingular, "column %d %s; %s", j, cause, advice)
}

// errPrediction explains a prediction at x that is not finite.
func errPrediction(x []float64) error {
	if err := checkFinite("x", x); err != nil {
		return err
	}
	return errorf(ErrNotFinite, "the prediction at x overflows")
}

// errPredictionAt explains a prediction at a row of x that is not finite.
func errPredictionAt(name string, x mat.Matrix, row int) error {
	if err := checkFiniteMatrix(name, x); err != nil {
		return err
	}
	return errorf(ErrNotFinite, "the prediction at row %d of %s overflows", row, name)
}
