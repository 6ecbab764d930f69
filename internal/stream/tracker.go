// Package stream adds rows to sums without losing their digits, and keeps a
// solution current as they come.
package stream

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/covariance"
	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/linalg"
	"github.com/blr/blr/internal/moments"
	"github.com/blr/blr/internal/normaleq"
	"github.com/blr/blr/internal/parallel"
)

// Tracker keeps a primal solution in step with a stream.
//
// The truth is its sums, which hold the rows and not the prior, so decay cannot
// wear the prior away. The solution follows them by updates of rank one, and
// is worked out afresh before the rounding in those can add up.
type Tracker struct {
	Sums     *moments.Sums
	Stage    Stage
	Solution fit.Solution
	Primal   fit.Primal // its factor, while Current
	Drift    Drift
	Workers  int

	factors   [2]*normaleq.Factor // by precision, made when first needed
	unbounded *fit.Groups         // the model's, with no bounds; made early, so that Add need not allocate
}

// Stage says how far the solution has kept up with the sums.
//
// Updates need the inverse of the factor, which doubles the cost of a solve and is
// wasted on a stream that decays at every step. So it waits for a second read
// that has only rows since the first.
type Stage int

const (
	// Stale needs a solve.
	Stale Stage = iota
	// Factored can be read, until the next row.
	Factored
	// Behind needs a solve, with the inverse.
	Behind
	// Current can be read, and follows each row.
	Current
)

// Drift bounds the error that updates have added since the last factorisation.
type Drift struct {
	Variances []float64 // at least the diagonal of A⁻¹, which rows only shrink
	Loss      float64   // Σ Aⱼⱼ·Variances[j]; an update errs by ε times its root
	Relative  float64   // of variances
	Absolute  float64   // of the means, in the units of y
	Updates   int
}

// A stream is to stay within 1e-9 of a fit to the same rows.
const (
	// meanDriftError is that much of the noise's scale, for the means.
	meanDriftError = 1e-9
	// driftError is less, for the variances, because their errors pass into the means.
	driftError = 1e-10
	// factorError leaves most of driftError to the updates after a float64 factor.
	factorError = 1e-11
)

// clearMisfit is how many times its error a misfit must be, to be surely above 0.
const clearMisfit = 100

// New returns a tracker that carries on from sums, which it keeps.
func New(m fit.Model, sums *moments.Sums, workers int) *Tracker {
	m.Redundant = 0 // the sums count only rows that can decay
	t := &Tracker{Sums: sums, Primal: fit.Primal{Model: m.Model, Sums: sums}, Workers: workers}
	t.Drift.Variances = slices.Repeat([]float64{math.Inf(1)}, sums.Features())
	t.Solution = fit.Solution{Model: m, Factor: &t.Primal}
	t.Solution.Slope = linalg.NewVector(sums.Features(), linalg.Extended)
	if m.Centered {
		t.Solution.Center = sums.XMean
	}
	if m.Groups != nil {
		groups := *m.Groups
		groups.Bounds = make([]int, len(groups.Bounds))
		t.unbounded = &groups
	}
	return t
}

// settle brings what follows from the sums and the slopes up to date.
func (t *Tracker) settle() {
	sol := &t.Solution
	sol.Count = t.Sums.Count
	if sol.Centered {
		sol.Offset = t.Sums.YMean.Sub(t.Sums.XMean.Dot(sol.Slope))
	}
}

var (
	errNoIntercept = check.Errorf(check.ErrNoData, "the intercept needs a row; for a cold start, use a column of ones instead")
	errFewForFlat  = check.Errorf(check.ErrNoData, "the rows, as decayed, are fewer than the parameters with a flat prior; add rows, decay less, or take columns out of Flat")
	errNoNoise     = check.Errorf(check.ErrNoData, "the rows leave no degrees of freedom for the noise; for a cold start, give NoiseVar or NoisePrior")
	errNoSpread    = check.Errorf(check.ErrNoData, "every y so far is just what the prior's mean, the intercept or the flat columns predict, which says nothing of the size of the noise; add rows, or for a cold start give NoiseVar, or NoisePrior with b > 0")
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

// needsSpread reports whether the noise has no scale of its own, so that a
// misfit of 0 leaves its posterior improper.
func (t *Tracker) needsSpread() bool {
	return t.Solution.Noise.IsIntegrated() && t.Solution.Noise.B == 0
}

// lacksSpread reports whether the misfit is 0 at the prior's mean, though the
// noise needs one. More rows never bring that about.
func (t *Tracker) lacksSpread() bool { return t.needsSpread() && t.fitsExactly(t.Solution.Prior.Mean) }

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
	if err == nil && t.lacksSpread() {
		return errNoSpread
	}
	return err
}

// Use makes the solution current, on an inverse factor that is, unless it is improper.
func (t *Tracker) Use(invFactor linalg.Matrix) {
	t.Primal.InvFactor, t.Solution.Precision, t.Stage = invFactor, invFactor.Precision(), Current
	if t.lacksSpread() {
		t.Stage = Stale
	}
	t.settle()
}

// Checkpoint drops what is not saved, so that t goes on just as a loaded copy will.
func (t *Tracker) Checkpoint() {
	if t.Stage != Current {
		t.Stage = Stale
	}
}

// IsReadable reports whether the solution needs no [Tracker.Refresh].
func (t *Tracker) IsReadable() bool { return t.Stage == Factored || t.Stage == Current }

// Reader reads the solution, until t next changes.
func (t *Tracker) Reader() covariance.Reader {
	if t.Stage == Factored {
		return covariance.Reader{Solution: &t.Solution, Inverse: covariance.Cholesky{Factor: t.factors[linalg.Float64]}}
	}
	return covariance.Reader{Solution: &t.Solution, Inverse: covariance.Primal{Primal: &t.Primal}}
}

// Refresh makes the solution readable, without allocating.
func (t *Tracker) Refresh() error {
	if t.IsReadable() {
		return nil
	}
	if err := t.checkReadable(); err != nil {
		return err
	}
	bad, ok := t.solve(linalg.Float64)
	if !ok {
		bad, ok = t.solve(linalg.Extended)
	}
	// checkFlat allocates, so it waits for a sign of trouble.
	if !ok || t.needsSpread() && t.Solution.Misfit <= clearMisfit*t.Solution.MisfitError {
		if err := t.checkFlat(); err != nil {
			t.Stage = Stale
			return err
		}
	}
	switch {
	case ok:
		return nil
	case bad >= 0:
		return fit.ErrDependent(bad, t.Primal.Model, t.Sums, false)
	}
	return errCloseFit
}

// Explain rewords an error from solving a snapshot, whose advice is to fit the
// rows again: a stream has not kept them, and may have begun as such a fit.
func Explain(err error, data *fit.Data, spec *fit.Spec) error {
	if !errors.Is(err, check.ErrSingular) {
		return err
	}
	return cmp.Or(New(spec.Model, data.Sums, 1).Refresh(), errCloseFit)
}

// solve works the solution out afresh from the sums. If it is the
// factorisation that fails, bad is the column at fault, and otherwise −1.
func (t *Tracker) solve(precision linalg.Precision) (bad int, ok bool) {
	if t.factors[precision] == nil {
		t.factors[precision] = normaleq.NewFactor(t.Primal.Model, t.Sums.Features(), precision)
	}
	sol, f, tolerance := &t.Solution, t.factors[precision], driftError
	lazy := precision == linalg.Float64 && t.Stage == Stale
	switch {
	case lazy:
		bad = f.FactorizeLazily(t.Sums, t.Drift.Variances, tolerance)
	case precision == linalg.Float64:
		bad = f.Factorize(nil, t.Sums, factorError)
	default:
		tolerance = fit.Tolerance(precision, sol.Model)
		bad = f.Factorize(nil, t.Sums, tolerance)
	}
	if bad >= 0 {
		return bad, false
	}
	w := parallel.Borrow()
	defer w.Return()
	f.Solve(w, &sol.Solution, t.Sums)
	// A fixed noise makes no use of the misfit, but in float64 its error shows that of the means.
	sol.Total = t.Sums.Squares(t.Sums.Features(), f.Centered)
	if (precision == linalg.Float64 || sol.Noise.IsIntegrated()) && !sol.MisfitHolds(tolerance) {
		return -1, false
	}
	if lazy {
		t.Stage, sol.Precision = Factored, precision
		return -1, true
	}
	t.Drift = Drift{Variances: f.InvFactor.ColumnSquaresTo(t.Drift.Variances), Loss: f.Loss}
	t.Use(f.InvFactor)
	return -1, true
}

// Snapshot returns the problem that the rows so far pose, sharing no memory with t.
func (t *Tracker) Snapshot() (*fit.Data, *fit.Spec, error) {
	if err := t.checkReadable(); err != nil {
		return nil, nil, err
	}
	if err := t.checkFlat(); err != nil {
		return nil, nil, err
	}
	return fit.OfSums(t.Sums.Clone()), &fit.Spec{Model: t.Solution.Model, Forms: []fit.Form{fit.PrimalForm}}, nil
}
