package predict

import (
	"math"

	"gonum.org/v1/gonum/mathext"

	"github.com/blr/blr"
	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/shape"
)

// HeldOut returns a training row with the textbook's forecast, given its linear predictor from the other rows.
// Its key is the mean at a linear predictor that is moved by blur.
func (m *Model) HeldOut(row []float64, y float64, eta blr.Dist, blur float64) shape.HeldOut {
	s := regression.Borrow()
	defer s.Return()
	r, shapeable := m.rowOf(s, row, m.Mean.NoiseVar()), m.Likelihood.(family.Shapeable)
	h := shape.HeldOut{Forecast: shapeable.Forecast(eta, r), Row: row, Y: y}
	eta.Mean += blur
	h.Key = shapeable.Forecast(eta, r).Mean
	return h
}

// NormalScore returns the normal quantile of a target under the textbook's distribution. A count is placed at some share of its step.
func (m *Model) NormalScore(row []float64, y float64, eta blr.Dist, share float64) float64 {
	const least = 1e-12
	s := regression.Borrow()
	defer s.Return()
	d := m.Likelihood.Outcome(eta, m.rowOf(s, row, m.Mean.NoiseVar()))
	if m.Family.Traits().Link == "" && d.Target.DoF == 0 {
		return (y - d.Target.Mean) / d.Target.Scale
	}
	below := d.CDF(y)
	if !m.Family.Traits().HasNoise {
		below -= share * math.Exp(d.LogProb(y))
	}
	if math.IsNaN(below) {
		return below
	}
	return mathext.NormalQuantile(min(1-least, max(least, below)))
}
