package blr

import (
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/moments"
	"github.com/blr/blr/internal/normaleq"
)

// The errors that arithmetic runs into, each with its cause and what to do about it.

var errPriorOverflow = check.Errorf(ErrNotFinite, "the squares of x under the prior overflow; scale x or the prior down")

var errSumsTooRough = check.Errorf(ErrSingular, "the sums have too few digits left to learn the prior; use Fit, which can reread the rows")

var errCloseFit = check.Errorf(ErrSingular, "the fit is so close that sums have too few digits left for its residuals; use Fit, which can reread the rows")

// errDependent explains why the factorisation failed at column j.
func errDependent(j int, m normaleq.Model, sums *moments.Sums, onlySums bool) error {
	if sums.Underflows(j, m.Centered) {
		return check.Underflow(j, sums.Features())
	}
	if !(m.Penalty/m.Prior.Variance(j) <= moments.Largest) {
		return check.Errorf(ErrNotFinite, "the prior's precision for column %d overflows; widen the prior", j)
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
	return check.Errorf(ErrSingular, "column %d %s; %s", j, cause, advice)
}
