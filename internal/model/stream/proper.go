package stream

import (
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/form/normaleq"
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// clearMisfit is how many times its error a misfit must be, to be surely above 0.
const clearMisfit = 100

var (
	errNoIntercept = check.Errorf(check.ErrNoData, "the intercept needs a row; for a cold start, use a column of ones instead")
	errFewForFlat  = check.Errorf(check.ErrNoData, "the rows, as decayed, are fewer than the parameters with a flat prior; add rows, decay less, or take columns out of Flat")
	errNoNoise     = check.Errorf(check.ErrNoData, "the rows leave no degrees of freedom for the noise; for a cold start, give NoiseVar or NoisePrior")
	errNoMisfit    = check.Errorf(check.ErrNoData, "every y so far is just what the prior's mean, the intercept or the flat columns predict, which says nothing of the size of the noise; add rows, or for a cold start give NoiseVar, or NoisePrior with b > 0")
	errCloseFit    = check.Errorf(check.ErrSingular, "the fit is so close that the sums have too few digits left for its residuals; give NoiseVar or NoisePrior at the size of the noise, or take the known part of the trend off y")
)

// CheckProper settles the solution, and reports whether it has the rows to be read.
func (t *Tracker) CheckProper() error {
	sol, d := &t.Solution, t.Sums.Features()
	t.settle()
	switch {
	case sol.Centered && sol.N == 0:
		return errNoIntercept
	case sol.Prior.Flat != nil && sol.FreeRows() < 0:
		return errFewForFlat
	case sol.Noise.IsIntegrated() && (sol.DoF() <= 0 || sol.N == 0 && sol.Noise.B == 0):
		return errNoNoise
	case sol.Noise.Var < moments.Tiny && t.Sums.Underflows(d, sol.Centered):
		return check.Underflow(d, d)
	}
	return nil
}

// needsMisfit reports whether the noise has no scale of its own, so that a
// misfit of 0 leaves its posterior improper.
func (t *Tracker) needsMisfit() bool {
	return t.Solution.Noise.IsIntegrated() && t.Solution.Noise.B == 0
}

// lacksMisfit reports whether the misfit is 0 at the prior's mean, though the
// noise needs one. More rows never bring that about.
func (t *Tracker) lacksMisfit() bool { return t.needsMisfit() && t.fitsExactly(t.Solution.Prior.Mean) }

// fitsExactly reports whether slope, which may be empty, leaves only rounding of y.
func (t *Tracker) fitsExactly(slope linalg.Vector) bool {
	centered, d := t.Solution.Centered, t.Sums.Features()
	w := parallel.Borrow()
	defer w.Return()
	errorOf := func(j int) float64 {
		return t.Sums.Error(j) + linalg.Extended.Epsilon()*t.Sums.Squares(j, centered)
	}
	rounding := errorOf(d)
	for j, v := range slope.Hi {
		rounding += errorOf(j) * v * v
	}
	return t.Sums.Cross(w, linalg.ScratchVector(w, d, linalg.Extended), centered, slope).Hi <= rounding
}

// checkReadable is CheckProper, and the test that costs too much for every row.
func (t *Tracker) checkReadable() error {
	err := t.CheckProper()
	if err == nil && t.lacksMisfit() {
		return errNoMisfit
	}
	return err
}

// checkFlat reports whether the rows determine the flat columns, and leave some
// of y over for a noise that needs it. In a stream, later rows can mend either.
func (t *Tracker) checkFlat() error {
	m, d := t.Solution.Model, t.Sums.Features()
	flat := m.Prior.Flat
	if flat == nil {
		return nil
	}
	f := normaleq.NewCholesky(normaleq.Model{Centered: m.Centered, Prior: new(prior.Prior)}, len(flat), linalg.Extended)
	if bad := f.Factorize(nil, t.Sums.Select(flat), form.Tolerance(linalg.Extended, m)); bad >= 0 {
		if t.Sums.Underflows(flat[bad], m.Centered) {
			return check.Underflow(flat[bad], d)
		}
		return check.Errorf(check.ErrNoData, "the rows so far do not determine flat column %d; add rows in which it varies apart from the other flat columns and any intercept, or take it out of Flat", flat[bad])
	}
	if t.needsMisfit() && t.fitsExactly(t.flatFit(f.InvFactor)) {
		return errNoMisfit
	}
	return nil
}

// flatFit returns the prior's mean, with least squares for the flat columns,
// given the inverse factor of their Gram matrix.
func (t *Tracker) flatFit(invFactor linalg.Matrix) linalg.Vector {
	w := parallel.Borrow()
	defer w.Return()
	shape, d := t.Solution.Prior, t.Sums.Features()
	scratch := func(n int) linalg.Vector { return linalg.ScratchVector(w, n, linalg.Extended) }
	cross, flatCross, root, step := scratch(d), scratch(invFactor.Rows), scratch(invFactor.Rows), scratch(invFactor.Rows)
	t.Sums.Cross(w, cross, t.Solution.Centered, shape.Mean)
	flatCross.Gather(cross, shape.Flat)
	invFactor.LowerMulVec(root, flatCross)
	invFactor.AddRows(step, 1, root)
	slope := linalg.NewVector(d, linalg.Extended)
	slope.Scatter(shape.Flat, step)
	if shape.Mean.Len() > 0 {
		slope.Add(shape.Mean)
	}
	return slope
}
