// Package stream adds rows to sums without losing their digits, and keeps a
// solution current as they come.
package stream

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/form/normaleq"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Tracker keeps a primal solution in step with a stream.
//
// The truth is its sums, which hold the rows and not the prior, so decay cannot
// wear the prior away. The solution follows them by updates of rank one, and
// is worked out afresh before the rounding in those can add up.
type Tracker struct {
	Sums     *moments.Sums
	Stage    Stage
	Solution form.Solution
	Primal   form.Primal // its factor, while Current
	Drift    Drift
	Workers  int

	factors   [2]*normaleq.Cholesky // by precision, made when first needed
	unbounded *form.Groups          // the model's, with no bounds; made early, so that Add need not allocate
}

// Drift bounds the error that updates have added since the last factorisation.
type Drift struct {
	Variances []float64 // bounds on the diagonal of A⁻¹, which hold through rows and decay
	Loss      float64   // Σ Aⱼⱼ·Variances[j]; an update errs by ε times its root
	Relative  float64   // of variances
	Absolute  float64   // of the means, in the units of y
	Updates   int
}

// A stream is to stay within 1e-9 of a fit to the same rows.
const (
	// meanDriftError is the error of the means, as a share of the noise's scale.
	meanDriftError = 1e-9
	// driftError is less, for the variances, because their errors pass into the means.
	driftError = 1e-10
	// factorError leaves most of driftError to the updates after a float64 factor.
	factorError = 1e-11
)

// New returns a tracker that carries on from sums, which it keeps.
func New(m form.Model, sums *moments.Sums, workers int) *Tracker {
	m.Redundant = 0 // the sums count only rows that can decay
	t := &Tracker{Sums: sums, Primal: form.Primal{Model: m.Model, Sums: sums}, Workers: workers}
	t.Drift.Variances = slices.Repeat([]float64{math.Inf(1)}, sums.Features())
	t.Solution = form.Solution{Model: m, Form: &t.Primal}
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

// Use makes the solution current, on an inverse factor that is, unless it is improper.
func (t *Tracker) Use(invFactor linalg.Matrix) {
	t.Primal.InvFactor, t.Solution.Precision, t.Stage = invFactor, invFactor.Precision(), Current
	if t.lacksMisfit() {
		t.Stage = Stale
	}
	t.settle()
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
	if !ok || t.needsMisfit() && t.Solution.Misfit <= clearMisfit*t.Solution.MisfitError {
		if err := t.checkFlat(); err != nil {
			t.Stage = Stale
			return err
		}
	}
	switch {
	case ok:
		return nil
	case bad >= 0:
		return form.ErrDependent(bad, t.Primal.Model, t.Sums, false)
	}
	return errCloseFit
}

// Explain rewords an error from solving a snapshot, whose advice is to fit the
// rows again: a stream has not kept them, and may have begun as such a fit.
func Explain(err error, data *form.Data, spec *form.Spec) error {
	if !errors.Is(err, check.ErrSingular) {
		return err
	}
	return cmp.Or(New(spec.Model, data.Sums, 1).Refresh(), errCloseFit)
}

// solve works the solution out afresh from the sums. If it is the
// factorisation that fails, bad is the column at fault, and otherwise −1.
func (t *Tracker) solve(precision linalg.Precision) (bad int, ok bool) {
	if t.factors[precision] == nil {
		t.factors[precision] = normaleq.NewCholesky(t.Primal.Model, t.Sums.Features(), precision)
	}
	sol, f, tolerance := &t.Solution, t.factors[precision], driftError
	lazy := precision == linalg.Float64 && t.maySkipInverse()
	switch {
	case lazy: // no update will add to its error
		bad = f.FactorizeLazily(t.Sums, t.Drift.Variances, tolerance)
	case precision == linalg.Float64:
		bad = f.Factorize(nil, t.Sums, factorError)
	default:
		tolerance = form.Tolerance(precision, sol.Model)
		bad = f.Factorize(nil, t.Sums, tolerance)
	}
	if bad >= 0 {
		return bad, false
	}
	w := parallel.Borrow()
	defer w.Return()
	f.Solve(w, &sol.Estimate, t.Sums)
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
func (t *Tracker) Snapshot() (*form.Data, *form.Spec, error) {
	if err := t.checkReadable(); err != nil {
		return nil, nil, err
	}
	if err := t.checkFlat(); err != nil {
		return nil, nil, err
	}
	return form.OfSums(t.Sums.Clone()), &form.Spec{Model: t.Solution.Model, Forms: []form.Kind{form.PrimalForm}}, nil
}
