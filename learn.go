package blr

import (
	"github.com/blr/blr/internal/ard"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/evidence"
	"github.com/blr/blr/internal/linalg"
	"github.com/blr/blr/internal/moments"
	"github.com/blr/blr/internal/normaleq"
	"github.com/blr/blr/internal/prior"
)

// learner settles what the options leave open of the prior. It reads only the
// accumulated system, and keeps what the targets can share.
type learner struct {
	*problem
	sys       system
	precision linalg.Precision
	shape     *prior.Prior          // the given prior, standardised if that was asked
	spectra   [2]*evidence.Spectrum // by precision
}

func newLearner(p *problem, sys system, precision linalg.Precision) *learner {
	return &learner{problem: p, sys: sys, precision: precision}
}

// learn returns the prior of a target, with λ and S settled.
func (l *learner) learn(target int) (h hyper, err error) {
	if l.noise.Var < moments.Tiny && l.sys.isFaint(target) {
		return h, check.Underflow(l.features, l.features)
	}
	if l.settled != nil {
		return *l.settled, nil
	}
	if l.shape == nil {
		if l.shape, err = l.startingShape(); err != nil {
			return h, err
		}
	}
	h = hyper{Model: normaleq.Model{Centered: l.has(optIntercept), Prior: l.shape, Penalty: l.penalty}, selected: l.has(optARD)}
	switch {
	case l.has(optARD):
		h.Prior, err = l.learnShape(target)
	case l.learned:
		h, err = l.learnPenalty(target, h)
	}
	return h, err
}

// startingShape returns the given prior, with the S of Standardize where the
// options call for it.
func (l *learner) startingShape() (*prior.Prior, error) {
	if !l.has(optStandardize|optARD) || l.isFlat() {
		return l.prior, nil
	}
	c := l.sys.columns()
	if c.underflow >= 0 {
		return nil, check.Underflow(c.underflow, l.features)
	}
	diagonal := make([]float64, l.features)
	for j := range diagonal {
		diagonal[j] = 1
		if c.varies(j) {
			diagonal[j] = c.Weight.Hi / c.squares[j]
		}
		if !(diagonal[j] > 1/moments.Largest) {
			return nil, check.Overflow(j, l.features)
		}
		if !(diagonal[j] < moments.Largest) {
			return nil, check.Underflow(j, l.features)
		}
	}
	return l.prior.WithDiagonal(diagonal), nil
}

// learnShape learns a diagonal S by automatic relevance determination.
func (l *learner) learnShape(target int) (*prior.Prior, error) {
	products := l.sys.products(target)
	products.Noise, products.FreeRows, products.Precision = l.noise, l.freeRows(), l.precision
	c := l.sys.columns()
	for j := range l.features {
		if !c.varies(j) {
			products.Squares.Hi[j] = 0
		}
	}
	variances, ok := ard.Learn(l.team, products)
	if !ok {
		return nil, errSumsTooRough
	}
	for j, v := range variances {
		if !(v < moments.Largest) {
			return nil, check.Underflow(j, l.features)
		}
	}
	return l.prior.WithDiagonal(variances), nil
}

// learnPenalty searches a spectrum in float64 first, whatever the precision of
// the sums. That fails if columns differ greatly in size, though their sums are
// fine; only if those are not does the whole fit climb.
func (l *learner) learnPenalty(target int, h hyper) (hyper, error) {
	t := l.sys.target(target, h.Prior)
	t.Noise, t.FreeRows, t.Bare = l.noise, l.freeRows(), l.has(optMaxEvidence)
	tolerance := penaltyError[l.precision]
	spectrum, err := l.spectrum(linalg.Float64)
	if err != nil {
		return h, err
	}
	peak := spectrum.Search(t, tolerance)
	if !peak.Holds {
		if err := l.checkSums(target, h, spectrum.LeastPenalty(), evidence.RangeTolerance); err != nil {
			return h, err
		}
		if spectrum, err = l.spectrum(linalg.Extended); err != nil {
			return h, err
		}
		peak = spectrum.Search(t, tolerance)
		if err := l.checkSums(target, h, peak.Penalty, climbError); err != nil {
			return h, err
		}
	}
	// Near the bottom of its range, even double-double leaves a spectrum few digits.
	// A Cholesky factor does not mind the units, and a refined solve has the misfit.
	if !peak.Holds && peak.Bound == 0 {
		h.Penalty = peak.Penalty
		if sol, err := l.sys.solve(target, h, accuracy{tolerance: refuseError}); err == nil {
			peak.Penalty = peak.Polish(t, sol.form.effectiveParams(), sol.Misfit, sol.pull)
		}
	}
	const perfect = 1e-18
	h.Penalty, h.bound = peak.Penalty, peak.Bound
	h.exact = peak.Bound < 0 && peak.Misfit <= perfect*max(0, t.Square.Hi)
	variance := l.noise.At(h.Penalty).Var
	if !check.IsFinite(h.Penalty) || !check.IsFinite(variance) || variance == 0 && !l.noise.IsIntegrated() {
		return h, check.Errorf(ErrNotFinite, "the learned variances are out of range; rescale x, y or the prior")
	}
	return h, nil
}

// checkSums makes sure that sums from float64 products hold at the given penalty.
func (l *learner) checkSums(target int, h hyper, penalty, tolerance float64) error {
	if l.precision == linalg.Extended && (l.sums == nil || l.sums.IsExact()) {
		return nil
	}
	h.Penalty = penalty
	if _, err := l.sys.solve(target, h, accuracy{tolerance: tolerance, fromSums: true}); err != nil {
		return errSumsTooRough
	}
	return nil
}

// spectrum reduces the whitened Gram matrix, once for all the targets.
func (l *learner) spectrum(precision linalg.Precision) (*evidence.Spectrum, error) {
	if l.spectra[precision] == nil {
		gram := l.sys.whitenedGram(l.shape, precision)
		l.spectra[precision] = evidence.NewSpectrum(l.team, gram, min(l.freeRows(), float64(l.features)))
	}
	s := l.spectra[precision]
	if !(s.Trace <= moments.Largest) {
		return nil, errPriorOverflow
	}
	if s.Trace < moments.Smallest {
		if c := l.sys.columns(); c.underflow >= 0 || s.Trace > 0 {
			return nil, check.Underflow(max(0, c.underflow), l.features)
		}
	}
	return s, l.team.Err()
}
