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
		if m.Redundant = l.redundantRows(target, t, spectrum); m.Redundant > 0 {
			t.FreeRows -= m.Redundant
			spectrum = spectrum.OfRank(t.FreeRows)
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

// redundantRows counts the rows of wide data that are exact combinations of
// others, y included. The evidence would take each for proof that there is no
// noise; more likely the caller repeated them, or centred the data.
func (l *learner) redundantRows(target int, t evidence.Target, s *evidence.Spectrum) float64 {
	if l.data.N >= float64(l.data.Features) || t.Noise.Var > 0 {
		return 0
	}
	count := s.RedundantRows(t)
	if count == 0 || l.spec.Standardize {
		return count
	}
	// A vast column makes rows look alike too, so the count is taken without units.
	shape, err := l.standardShape()
	if err != nil {
		return 0
	}
	if l.standard == nil {
		l.standard = evidence.NewSpectrum(l.team, l.products.whitenedGram(shape, linalg.Extended), t.FreeRows)
	}
	standard := l.products.target(target, shape)
	standard.FreeRows = t.FreeRows
	return l.standard.RedundantRows(standard)
}

// spectrum reduces the whitened Gram matrix, once for all the targets.
func (l *learner) spectrum(precision linalg.Precision) (*evidence.Spectrum, error) {
	if l.spectra[precision] == nil {
		if precision > l.precision { // which was not foreseen
			l.team.ExpectShare(firstShare/2, reductionFlops(l.data, l.spec.Forms[0])*precision.Cost())
		}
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
