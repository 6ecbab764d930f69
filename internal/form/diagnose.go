package form

import (
	"errors"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/form/normaleq"
)

// The errors that arithmetic runs into, each with its cause and what to do about it.

var ErrPriorOverflow = check.Errorf(check.ErrNotFinite, "the squares of x under the prior overflow; scale x or the prior down")

var ErrVarianceRange = check.Errorf(check.ErrNotFinite, "the learned variances are out of range; rescale x, y or the prior")

// ErrTooFewDigits reports too few digits to learn the prior. Only a caller who gave
// sums gains by turning to the rows.
func ErrTooFewDigits(data *Data) error {
	if data.Rows == nil {
		return imprecisef("the sums have too few digits left to learn the prior; use Fit, which can reread the rows")
	}
	return imprecisef("too few digits are left to learn the prior; centre and rescale the columns, or drop those that nearly repeat others")
}

// ErrCloseFit reports a misfit that is lost in rounding. A fit to rows raises
// its precision instead, so it reaches only a caller who gave sums.
var ErrCloseFit = imprecisef("the fit is so close that sums have too few digits left for its residuals; use Fit, which can reread the rows")

var ErrNoiseTooSmall = imprecisef("NoiseVar is too small beside the residuals for the dual form to keep 8 digits; raise it, or leave it to be learned")

// ErrDependent explains why the factorisation failed at column j.
func ErrDependent(j int, m normaleq.Model, sums *moments.Sums, onlySums bool) error {
	if sums.Underflows(j, m.Centered) {
		return check.Underflow(j, sums.Features())
	}
	if !(m.Penalty/m.Prior.Variance(j) <= moments.Largest) {
		return check.Errorf(check.ErrNotFinite, "the prior's precision for column %d overflows; widen the prior", check.Column(j))
	}
	cause, advice := dependence(sums, j, m.Centered, "earlier columns"), "drop it, or give the coefficients a prior"
	if m.Penalty > 0 {
		cause, advice = cause+", or too nearly so for a prior this wide", "drop it, or raise the penalty"
	}
	if onlySums {
		advice += "; if the sums have too few digits left, use Fit, which can reread the rows"
	}
	err := check.Errorf(check.ErrSingular, "column %d %s; %s", check.Column(j), cause, advice)
	if m.Penalty == 0 && sums.Squares(j, m.Centered) == 0 { // in any precision
		return err
	}
	return imprecise{err}
}

// errFlat explains why flat column j, which is column k of sums, is not determined.
func errFlat(j int, sums *moments.Sums, k int, centered bool) error {
	if sums.Underflows(k, centered) {
		return check.Underflow(j, -1)
	}
	err := check.Errorf(check.ErrSingular, "column %d %s; drop it, or take it out of Flat", check.Column(j), dependence(sums, k, centered, "earlier flat columns"))
	if sums.Squares(k, centered) == 0 {
		return err
	}
	return imprecise{err}
}

// dependence says in what way column j depends on the others.
func dependence(sums *moments.Sums, j int, centered bool, others string) string {
	switch {
	case centered && sums.Squares(j, true) <= sums.Squares(j, false)/normaleq.RankLimit:
		return "is constant but for rounding, as the intercept is"
	case sums.Squares(j, centered) == 0:
		return "is all zeros"
	case centered:
		others += " and the intercept"
	}
	return "is a combination of " + others
}

// CheckDetermined refuses more parameters with a flat prior than there are rows.
func CheckDetermined(data *Data, spec *Spec) error {
	if free := spec.FreeRows(data); (spec.IsFlat() || spec.Prior.Flat != nil) && free < 0 {
		return data.Blame(check.Errorf(check.ErrSingular, "%v rows cannot determine %v parameters; add rows, or give the coefficients a prior", data.N, data.N-free))
	}
	return nil
}

// CheckDoF refuses to integrate out the noise when no row is left to show it.
func CheckDoF(data *Data, spec *Spec) error {
	if err := CheckDetermined(data, spec); err != nil {
		return err
	}
	if spec.Noise.IsIntegrated() && spec.Noise.DoF(spec.FreeRows(data)) <= 0 {
		return data.Blame(check.Errorf(check.ErrNoData, "%v rows leave no degrees of freedom for the noise; add rows, or give NoiseVar or NoisePrior", data.N))
	}
	return nil
}

// imprecise is an ErrSingular that more precision may cure. No other error
// sends a fit up the ladder.
type imprecise struct{ cause error }

func (e imprecise) Error() string { return e.cause.Error() }
func (e imprecise) Unwrap() error { return e.cause }

func imprecisef(format string, args ...any) error {
	return imprecise{check.Errorf(check.ErrSingular, format, args...)}
}

func IsImprecise(err error) bool { return err != nil && errors.As(err, new(imprecise)) }
