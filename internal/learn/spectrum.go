package learn

import (
	"math"

	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/learn/evidence"
	"github.com/blr/blr/internal/learn/groups"
	"github.com/blr/blr/internal/num/linalg"
)

// penaltyError is what a learned λ aims for, by the precision of the sums. Its
// error passes into every result, so it is stricter than a solve's.
var penaltyError = [...]float64{linalg.Float64: 2e-9, linalg.Extended: 1e-12}

// exactMisfit is the share of y's squares that the prior leaves, at the least λ, in a fit with no noise.
const exactMisfit = 1e-18

// spectra is the whitened Gram matrix with one g in all groups, reduced when it is first needed.
type spectra struct {
	shape       *prior.Prior
	trace, rank float64 // whose ratio is ē; a trace of 0 stands for the Gram matrix's own

	reduced  [2]*evidence.Spectrum // by precision
	standard *evidence.Spectrum    // in double-double, under standardShape
}

// searchGlobally scans one g for all groups. That settles a single group, and
// gives several a start for Newton's method.
func (l *Learner) searchGlobally(target int, m form.Model) (best optimum, _ form.Model, err error) {
	t := l.target(target)
	if count := len(l.groups.searched); count > 1 || l.Spec.LastGroupIsKnown {
		var starts [][]float64
		if m.Groups.Penalties == nil && !t.IsPerfect() { // there can be several peaks
			var ratio float64
			if ratio, m.Redundant, err = l.coarseScan(target, t); err != nil {
				return best, m, err
			}
			starts = [][]float64{everywhere(usualStart, count), everywhere(math.Log(ratio), count)}
		}
		return l.newton(target, t, m, starts)
	}

	m, peak, err := l.scan(target, t, m)
	if err != nil {
		return best, m, err
	}
	if l.Spec.Learn != form.Grouped {
		m, err = l.polish(target, m, peak)
		return optimum{penalties: []float64{m.Penalty}, bounds: []int{peak.Bound}}, m, err
	}
	if peak.isDoubtful() { // solves confirm only a λ that stands outside S
		return best, m, form.ErrNoiseTooSmall
	}
	found := groups.Peak{LogRatios: []float64{math.Log(peak.Ratio)}, Bounds: []int{peak.Bound}}
	if deviation := peak.LogStdDev(); deviation > 0 {
		found.Axes = [][]float64{{deviation}}
	}
	return optimumOf(found, l.meanEigenvalues(m.Redundant)), m, nil
}

// target returns a column of y to match the spectra, with the model of its noise.
func (l *Learner) target(target int) evidence.Target {
	t := l.sys.Target(target, l.spectra.shape)
	t.Noise, t.FreeRows, t.MaxEvidence = l.Spec.Noise, l.Spec.FreeRows(l.Data), l.Spec.MaxEvidence
	return t
}

// scan searches a spectrum in float64 first, whatever the precision of the sums.
// That fails if columns differ greatly in size, though their sums are fine; only
// if those are not does the whole fit go to double-double.
func (l *Learner) scan(target int, t evidence.Target, m form.Model) (_ form.Model, none spectralPeak, _ error) {
	tolerance := penaltyError[l.Precision]
	m.Prior = l.spectra.shape
	holds := func(penalty, tolerance float64) bool {
		return l.sys.IsExact() || l.dense.Holds(target, l.at(m, penalty), tolerance)
	}
	spectrum, err := l.spectrum(linalg.Float64)
	if err != nil {
		return m, none, err
	}
	peak, checked := spectrum.Search(t, tolerance), l.spectra.shape.Flat == nil // the spectrum cannot see what flat columns took
	if !peak.Holds || l.seemsRedundant(target, t, spectrum) {
		if !holds(spectrum.LeastPenalty(), evidence.RangeTolerance) && (l.Precision == linalg.Float64 || !peak.IsGlobal) {
			return m, none, form.ErrTooFewDigits(l.Data)
		}
		if spectrum, err = l.spectrum(linalg.Extended); err != nil {
			return m, none, err
		}
		if m.Redundant = l.redundantRows(target, t, spectrum); m.Redundant > 0 {
			t.FreeRows -= m.Redundant
			spectrum = spectrum.OfRank(t.FreeRows)
		}
		peak, checked = spectrum.Search(t, tolerance), false
	}
	if !checked && !holds(peak.Penalty, form.Float64Error/peak.Magnifies) {
		return m, none, form.ErrTooFewDigits(l.Data)
	}

	m = l.at(m, peak.Penalty)
	m.Bound, m.Exact = peak.Bound, peak.Bound < 0 && peak.Misfit <= exactMisfit*max(0, t.Square.Hi)
	return m, spectralPeak{peak, t}, l.checkVariances(m)
}

// coarseScan returns the best g that float64 can see, as a start for another search,
// and the number of redundant rows.
func (l *Learner) coarseScan(target int, t evidence.Target) (ratio, redundant float64, err error) {
	spectrum, err := l.spectrum(linalg.Float64)
	if err != nil {
		return 0, 0, err
	}
	ratio = spectrum.Search(t, evidence.RangeTolerance).Ratio
	if !l.seemsRedundant(target, t, spectrum) {
		return ratio, 0, nil
	}
	if !l.sys.IsExact() {
		return 0, 0, form.ErrTooFewDigits(l.Data)
	}
	if spectrum, err = l.spectrum(linalg.Extended); err != nil {
		return 0, 0, err
	}
	return ratio, l.redundantRows(target, t, spectrum), nil
}

// spectrum reduces the whitened Gram matrix, once for all the targets.
func (l *Learner) spectrum(precision linalg.Precision) (*evidence.Spectrum, error) {
	if l.spectra.reduced[precision] == nil {
		if precision > l.Precision { // which the planner could not foresee
			const share = 0.4 // of the remaining progress
			l.Team.ExpectShare(share, l.SpectrumFlops*precision.Cost())
		}
		l.spectra.reduced[precision] = evidence.NewSpectrum(l.Team, l.dense.WhitenedGram(l.spectra.shape, precision), l.spectra.trace, l.spectra.rank)
	}
	spectrum := l.spectra.reduced[precision]
	if err := l.checkTrace(spectrum.Trace); err != nil {
		return nil, err
	}
	return spectrum, l.Team.Err()
}
