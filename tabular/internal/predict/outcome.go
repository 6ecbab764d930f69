package predict

import (
	"math"

	"github.com/blr/blr"
	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/outcome"
	"github.com/blr/blr/tabular/internal/regression"
)

// An Outcome is the distribution of a new target, and what is known of its row.
type Outcome struct {
	outcome.Dist
	Unfamiliar string
	// Absent says that the row has a weight or a size of 0, and so is not scored.
	Absent bool
}

// Outcome returns the distribution of the target at a row.
func (m *Model) Outcome(s *regression.Scratch, row []float64) (Outcome, error) {
	if err := m.Check(row); err != nil {
		return Outcome{}, err
	}
	eta, err := m.linearAt(s, row)
	if err != nil {
		return Outcome{}, err
	}
	return m.OutcomeGiven(s, row, eta, m.Mean.NoiseVar())
}

// OutcomeGiven is Outcome for a checked row, given its linear predictor and the variance of the noise.
func (m *Model) OutcomeGiven(s *regression.Scratch, row []float64, eta blr.Dist, noiseVar float64) (Outcome, error) {
	r := m.rowOf(s, row, noiseVar)
	d := m.distOf(eta, r, row)
	if d.Law == nil || math.IsNaN(d.Expected) {
		return Outcome{}, regression.ErrOverflow
	}
	return Outcome{Dist: d, Unfamiliar: m.unfamiliar(row), Absent: math.IsInf(r.Noise.Variance(), 1) && m.Family.Traits().HasNoise}, nil
}

// distOf returns the distribution of the target, in the learned shape if there is one.
func (m *Model) distOf(eta blr.Dist, r family.Row, row []float64) outcome.Dist {
	if m.Shape == nil {
		return m.Likelihood.Outcome(eta, r)
	}
	f := m.Likelihood.(family.Shapeable).Forecast(eta, r)
	eta.Scale *= m.Shape.DoubtAt(row, f.Mean)
	if m.Shape.IsTextbook() {
		r.Noise = r.Noise.Scaled(m.Shape.SpreadAt(row, f.Mean))
		return m.Likelihood.Outcome(eta, r)
	}
	textbook := m.Likelihood.Outcome(eta, r)
	if textbook.Law == nil {
		return textbook
	}
	return m.Shape.Outcome(textbook, f, row)
}

// rowOf returns what the target of a row depends on, besides its linear predictor.
func (m *Model) rowOf(s *regression.Scratch, row []float64, noiseVar float64) family.Row {
	return family.Row{Size: m.SizeOf(row), Noise: m.Noise.At(s, row, noiseVar), NoiseVar: noiseVar, Lift: m.Shape.LiftAt(row)}
}

// linearAt returns the distribution of the linear predictor at a row, and leaves its expansion in s.
func (m *Model) linearAt(s *regression.Scratch, row []float64) (blr.Dist, error) {
	if err := m.CheckEstimable(s, row); err != nil {
		return blr.Dist{}, err
	}
	return m.drifted(s, m.Mean.At(s, row))
}

// drifted takes the drift off the linear predictor of the row whose expansion s holds, and refuses an overflow.
func (m *Model) drifted(s *regression.Scratch, eta blr.Dist) (blr.Dist, error) {
	drift, _ := m.drift(s, eta.Scale)
	eta.Mean -= drift
	return regression.Finite(eta)
}

// drift returns what is taken off the linear predictor of the row whose expansion s holds, and for which term.
func (m *Model) drift(s *regression.Scratch, scale float64) (drift float64, term int) {
	if len(s.Effects) == 0 {
		return 0, 0
	}
	link, ok := m.Likelihood.(regression.Link)
	if !ok {
		return 0, 0
	}
	return m.Mean.Drift(s, link, scale)
}

// driftAt is drift for a row whose prediction is not at hand.
func (m *Model) driftAt(s *regression.Scratch, row []float64) (drift float64, term int) {
	if _, ok := m.Likelihood.(regression.Link); !ok {
		return 0, 0
	}
	return m.drift(s, m.Mean.At(s, row).Scale)
}
