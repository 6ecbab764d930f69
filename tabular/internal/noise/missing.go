package noise

import (
	"math"
	"slices"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/internal/save/record"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// Missing is how the noise of a row depends on the inputs that it lacks.
type Missing struct {
	// Share is the part of the fit's noise variance that a complete row has.
	Share float64 `json:"share"`
	// Scales has, for each place, the deviation that a missing or far value adds, in the target's units.
	Scales []float64 `json:"scales"`
	// Nu is the degrees of freedom of Student-t noise once those are counted, or 0 for the fit's own.
	Nu float64 `json:"nu"`
	// Fences tell, for each place, which values are far. It is empty if none is.
	Fences []terms.Fences `json:"fences,omitempty"`
	// Slopes are those of [terms.Design.Slopes], by which the doubt of a filled gap adds to the noise.
	Slopes []float64 `json:"slopes,omitzero" since:"5"`
}

// adjust returns the noise of a row, from that which it would have if it lacked nothing, and the doubt of its filled gaps.
func (m *Missing) adjust(n Noise, row []float64, doubt, noiseVar float64) Noise {
	extra := doubt / noiseVar
	for at, v := range row {
		if math.IsNaN(v) || len(m.Fences) > 0 && m.Fences[at].Excludes(v) {
			extra += m.Scales[at] * m.Scales[at] / noiseVar
		}
	}
	if m.Nu > 0 {
		n.nu = max(leastNu, m.Nu)
	}
	n.variance = m.Share*n.variance + extra
	n.uncertainty *= m.Share
	return n
}

// Require checks a saved record against the length of a row.
func (m *Missing) Require(l *record.Loader, length int) {
	if m == nil {
		return
	}
	l.Require(m.Share > 0, "share")
	l.Require(m.Nu >= 0, "nu")
	l.Require(len(m.Scales) == length, "scales")
	l.Require(len(m.Fences) == 0 || len(m.Fences) == length, "fences")
}

// LearnMissing learns from the residuals of the last fit, whose rows have the given noise
// if they are complete. It returns nil if no input can be missing or far.
func LearnMissing(team *parallel.Team, last *regression.Fit, complete *Model) (*Missing, error) {
	m := &Missing{Fences: last.Design.Fences()}
	noiseVar := last.NoiseVar()
	if !last.AllowMissing && m.Fences == nil || last.Values.Cols == 0 || !(noiseVar > 0) {
		return nil, nil
	}
	if last.Design.Imputer != nil {
		m.Slopes = last.Design.Slopes(last.Slope.Hi)
		for j, v := range last.Design.Imputer.Variables {
			if complete.LogVariance != nil && last.Design.WasMissing(v.Place) {
				m.Slopes[j] = 0 // The model of the noise has an indicator of that gap.
			}
		}
	}
	rows, err := m.heldOutRows(team, last, complete)
	if err != nil {
		return nil, err
	}
	m.Share, m.Scales, m.Nu = split(rows, gapVariances(last), !last.Noise.IsIntegrated())
	for at, extra := range m.Scales {
		m.Scales[at] = math.Sqrt(extra) * math.Sqrt(noiseVar)
		if !check.IsFinite(m.Scales[at]) {
			return nil, regression.ErrOverflow
		}
	}
	return m, nil
}

// heldOutRows returns the errors of the rows with no far value, or nil if none of them could show a missing one's.
func (m *Missing) heldOutRows(team *parallel.Team, last *regression.Fit, complete *Model) ([]heldOut, error) {
	const leastSlack = 1e-4 // A row that decides its own fit shows no noise.
	rows, isFar := make([]heldOut, last.Values.Rows), make([]bool, last.Values.Rows)
	first := last.Inputs.FirstReadings()
	for i := range rows {
		for at, v := range last.Values.HighRow(i) {
			if m.Fences != nil && m.Fences[at].Excludes(v) {
				isFar[i] = true
			}
			if math.IsNaN(v) && first[at] == at {
				rows[i].Missing = append(rows[i].Missing, at)
			}
		}
	}
	if last.Exact || !slices.ContainsFunc(rows, func(r heldOut) bool { return r.Missing != nil }) {
		return nil, nil
	}
	scale := math.Sqrt(last.NoiseVar())
	err := last.EachResidual(team, func(i int, residual, variance float64) {
		slack := 1 - variance*last.WeightOf(i)
		if !(slack > leastSlack) || isFar[i] {
			rows[i].Square = math.NaN()
			return
		}
		s := regression.Borrow()
		defer s.Return()
		e := residual / scale / slack
		rows[i].Square = e * e
		rows[i].Latent = variance/slack + last.Design.Imputer.Doubt(&s.Worker, m.Slopes, last.Values.HighRow(i))/last.NoiseVar()
		rows[i].Noise = complete.Own(s, last.Values.HighRow(i))
	})
	return slices.DeleteFunc(rows, func(r heldOut) bool { return !check.IsFinite(r.Square) }), err
}
