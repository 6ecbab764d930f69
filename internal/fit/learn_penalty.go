package fit

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/learn/evidence"
	"github.com/blr/blr/internal/num/linalg"
)

// penaltySearch is what the targets share of a search for λ under one shape.
type penaltySearch struct {
	*learner
	shape       *prior.Prior
	trace, rank float64 // whose ratio is ē; a trace of 0 stands for the Gram matrix's own

	spectra  [2]*evidence.Spectrum // by precision
	standard *evidence.Spectrum    // in double-double, under standardShape
}

func (l *learner) newPenaltySearch() *penaltySearch {
	s := &penaltySearch{learner: l, shape: l.shape, rank: min(l.spec.FreeRows(l.data), float64(l.data.Features-len(l.shape.Flat)))}
	if l.shape.Flat != nil || l.whole == nil {
		s.trace = floats.Sum(l.products.WhitenedSquares(l.shape))
	}
	return s
}

func (s *penaltySearch) target(target int) evidence.Target {
	t := s.products.Target(target, s.shape)
	t.Noise, t.FreeRows, t.Bare = s.spec.Noise, s.spec.FreeRows(s.data), s.spec.MaxEvidence
	return t
}

// find searches a spectrum in float64 first, whatever the precision of the sums.
// That fails if columns differ greatly in size, though their sums are fine; only
// if those are not does the whole fit climb.
func (s *penaltySearch) find(target int, m form.Model) (form.Model, *foundPeak, error) {
	t, tolerance := s.target(target), form.PenaltyError[s.precision]
	m.Prior = s.shape
	holds := func(penalty, tolerance float64) bool {
		return s.products.IsExact() || s.whole.Holds(target, s.at(m, penalty), tolerance)
	}
	spectrum, err := s.spectrum(linalg.Float64)
	if err != nil {
		return m, nil, err
	}
	peak, checked := spectrum.Search(t, tolerance), s.shape.Flat == nil // the spectrum cannot see what flat columns took
	if !peak.Holds {
		if !holds(spectrum.LeastPenalty(), evidence.RangeTolerance) && (s.precision == linalg.Float64 || !peak.IsGlobal) {
			return m, nil, form.ErrTooRough(s.data)
		}
		if spectrum, err = s.spectrum(linalg.Extended); err != nil {
			return m, nil, err
		}
		if m.Redundant = s.redundantRows(target, t, spectrum); m.Redundant > 0 {
			t.FreeRows -= m.Redundant
			spectrum = spectrum.OfRank(t.FreeRows)
		}
		peak, checked = spectrum.Search(t, tolerance), false
	}
	if !checked && !holds(peak.Penalty, form.ClimbError/peak.Magnifies) {
		return m, nil, form.ErrTooRough(s.data)
	}

	m = s.at(m, peak.Penalty)
	m.Bound, m.Exact = peak.Bound, peak.Bound < 0 && peak.Misfit <= form.ExactMisfit*max(0, t.Square.Hi)
	if !check.IsFinite(m.Penalty) || !check.IsFinite(m.Noise.Var) || m.Noise.Var == 0 && !t.Noise.IsIntegrated() {
		return m, nil, form.ErrVarianceRange
	}
	return m, &foundPeak{peak, t}, nil
}

// climb is find for products that have no spectrum: the columns are one group.
func (s *penaltySearch) climb(target int, m form.Model) (form.Model, error) {
	of, typical := make([]int, s.data.Features), 1.0
	for _, j := range s.shape.Flat {
		of[j] = -1
	}
	if s.trace > 0 && s.rank > 0 {
		typical = s.trace / s.rank
	}
	formOf, err := s.products.Grouped(s.shape, of, 1)
	if err != nil {
		return m, err
	}
	peak, m, err := s.newton(formOf(target), s.target(target), m, of, []float64{typical}, nil)
	if err != nil {
		return m, err
	}
	m.Bound = peak.Bounds[0]
	return s.at(m, typical*math.Exp(peak.LogRatios[0])), nil
}

// glance returns the best g that float64 can see, as a start for another search,
// and the number of redundant rows.
func (s *penaltySearch) glance(target int) (ratio, redundant float64, err error) {
	t := s.target(target)
	spectrum, err := s.spectrum(linalg.Float64)
	if err != nil {
		return 0, 0, err
	}
	ratio = spectrum.Search(t, evidence.RangeTolerance).Ratio
	if !s.mayHaveRedundantRows() || !spectrum.SeemsRedundant(t) {
		return ratio, 0, nil
	}
	if !s.products.IsExact() {
		return 0, 0, form.ErrTooRough(s.data)
	}
	if spectrum, err = s.spectrum(linalg.Extended); err != nil {
		return 0, 0, err
	}
	return ratio, s.redundantRows(target, t, spectrum), nil
}

func (s *penaltySearch) mayHaveRedundantRows() bool {
	return s.data.N < float64(s.data.Features) && s.spec.Noise.Var == 0
}

// redundantRows counts the rows of wide data that are exact combinations of
// others, y included. The evidence would take each for proof that there is no
// noise; more likely the caller repeated them, or centred the data.
func (s *penaltySearch) redundantRows(target int, t evidence.Target, spectrum *evidence.Spectrum) float64 {
	if !s.mayHaveRedundantRows() {
		return 0
	}
	count := spectrum.RedundantRows(t)
	if count == 0 || s.spec.Standardize {
		return count
	}
	// A vast column makes rows look alike too, so the count is taken without units.
	shape, err := s.standardShape()
	if err != nil {
		return 0
	}
	if s.standard == nil {
		s.standard = evidence.NewSpectrum(s.team, s.whole.WhitenedGram(shape, linalg.Extended), 0, t.FreeRows)
	}
	standard := s.products.Target(target, shape)
	standard.FreeRows = t.FreeRows
	return s.standard.RedundantRows(standard)
}

// spectrum reduces the whitened Gram matrix, once for all the targets.
func (s *penaltySearch) spectrum(precision linalg.Precision) (*evidence.Spectrum, error) {
	if s.spectra[precision] == nil {
		if precision > s.precision { // which was not foreseen
			s.team.ExpectShare(firstShare/2, reductionFlops(s.data, s.spec.Forms[0])*precision.Cost())
		}
		s.spectra[precision] = evidence.NewSpectrum(s.team, s.whole.WhitenedGram(s.shape, precision), s.trace, s.rank)
	}
	spectrum := s.spectra[precision]
	if err := s.checkTrace(spectrum.Trace); err != nil {
		return nil, err
	}
	return spectrum, s.team.Err()
}
