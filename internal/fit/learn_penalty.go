package fit

import (
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/evidence"
	"github.com/blr/blr/internal/linalg"
	"github.com/blr/blr/internal/moments"
)

// learnPenalty searches a spectrum in float64 first, whatever the precision of
// the sums. That fails if columns differ greatly in size, though their sums are
// fine; only if those are not does the whole fit climb.
func (l *learner) learnPenalty(target int, m Model) (_ Model, rough *roughPeak, err error) {
	t := l.products.target(target, m.Prior)
	t.Noise, t.FreeRows, t.Bare = l.spec.Noise, l.spec.FreeRows(l.data), l.spec.MaxEvidence
	tolerance := penaltyError[l.precision]
	spectrum, err := l.spectrum(linalg.Float64)
	if err != nil {
		return m, nil, err
	}
	peak := spectrum.Search(t, tolerance)
	if !peak.Holds {
		if !l.products.holds(target, l.at(m, spectrum.LeastPenalty()), evidence.RangeTolerance) {
			return m, nil, errSumsTooRough
		}
		if spectrum, err = l.spectrum(linalg.Extended); err != nil {
			return m, nil, err
		}
		peak = spectrum.Search(t, tolerance)
		if !l.products.holds(target, l.at(m, peak.Penalty), ClimbError) {
			return m, nil, errSumsTooRough
		}
	}

	m = l.at(m, peak.Penalty)
	m.Bound, m.Exact = peak.Bound, peak.Bound < 0 && peak.Misfit <= exactMisfit*max(0, t.Square.Hi)
	if !check.IsFinite(m.Penalty) || !check.IsFinite(m.Noise.Var) || m.Noise.Var == 0 && !t.Noise.IsIntegrated() {
		return m, nil, check.Errorf(check.ErrNotFinite, "the learned variances are out of range; rescale x, y or the prior")
	}
	if !peak.Holds && peak.Bound == 0 {
		rough = &roughPeak{peak, t}
	}
	return m, rough, nil
}

// spectrum reduces the whitened Gram matrix, once for all the targets.
func (l *learner) spectrum(precision linalg.Precision) (*evidence.Spectrum, error) {
	if l.spectra[precision] == nil {
		gram := l.products.whitenedGram(l.shape, precision)
		l.spectra[precision] = evidence.NewSpectrum(l.team, gram, min(l.spec.FreeRows(l.data), float64(l.data.Features)))
	}
	s := l.spectra[precision]
	if !(s.Trace <= moments.Largest) {
		return nil, errPriorOverflow
	}
	if s.Trace < moments.Smallest {
		if c := l.products.columns(); c.underflow >= 0 || s.Trace > 0 {
			return nil, check.Underflow(max(0, c.underflow), l.data.Features)
		}
	}
	return s, l.team.Err()
}
