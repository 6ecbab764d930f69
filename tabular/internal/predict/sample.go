package predict

import (
	"math/rand/v2"
	"slices"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/regression"
)

// A Draw is one sample of the linear predictor at all rows.
type Draw struct {
	// At returns the mean at a row, and how far the sample is from it.
	At func(s *regression.Scratch, row []float64) (mean, deviation float64)
	// Mixing is the factor that makes it a Student-t, whose tails any other draw must share.
	Mixing   float64
	NoiseVar float64
}

// Draw starts a sample of the fitted linear predictor.
func (m *Model) Draw(rng *rand.Rand) Draw {
	draw := m.Mean.NewDraw(rng)
	at := func(s *regression.Scratch, row []float64) (mean, deviation float64) {
		mean, deviation = draw.At(s, row)
		if len(s.Effects) > 0 {
			drift, _ := m.driftAt(s, row)
			mean -= drift
		}
		return mean, deviation
	}
	return Draw{At: at, Mixing: draw.Mixing, NoiseVar: m.Mean.NoiseVar()}
}

// Sample turns a draw of the linear predictor into the expected targets of some rows, in dst if it has room.
func (m *Model) Sample(dst []float64, rows Rows, draw Draw, rng *rand.Rand) ([]float64, error) {
	s := regression.Borrow()
	defer s.Return()
	lift := m.drawLift(draw.Mixing*rng.NormFloat64(), rng)
	dst = slices.Grow(dst[:0], rows.Count)[:rows.Count]
	err := m.each(s, rows, func(i int, row []float64) error {
		if err := m.CheckEstimable(s, row); err != nil {
			return err
		}
		r := m.rowOf(s, row, draw.NoiseVar)
		mean, deviation := draw.At(s, row)
		if m.Shape != nil {
			deviation *= m.Shape.DoubtAt(row, m.Likelihood.Expected(mean, r))
		}
		eta := mean + deviation + lift(s, row, r)
		if !check.IsFinite(eta) {
			return regression.ErrOverflow
		}
		dst[i] = m.Shape.Bounded(m.Likelihood.Expected(eta, r))
		return nil
	})
	if err != nil {
		return nil, err
	}
	return dst, nil
}

// drawLift returns a sample of the error in how far the noise lifts the link of a mean, given a standard draw for its smearing.
func (m *Model) drawLift(standard float64, rng *rand.Rand) func(s *regression.Scratch, row []float64, r family.Row) float64 {
	smeared, ok := m.Likelihood.(family.Smeared)
	if !ok {
		return func(*regression.Scratch, []float64, family.Row) float64 { return 0 }
	}
	var logVariance *regression.Draw
	if p := m.Noise.LogVariance; p != nil {
		logVariance = p.NewDraw(rng)
	}
	return func(s *regression.Scratch, row []float64, r family.Row) float64 {
		lift := smeared.SmearingStdDev() * standard
		if logVariance == nil {
			return lift
		}
		_, deviation := logVariance.At(s, row)
		return lift + smeared.NoiseShift(r)*deviation
	}
}
