package tabular

import (
	"math/rand/v2"
	"slices"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/tabular/internal/regression"
)

// Sample returns one joint draw of the expected targets of the rows, in dst if it has room.
// It counts what [Outcome.MeanInterval] does. Rows with the same unseen level share its
// effect, and of many levels only the rows' own are drawn. A nil src is the global source.
func (m *Model[T]) Sample(dst []float64, rows []T, src rand.Source) ([]float64, error) {
	if !m.isFitted() {
		return nil, check.ErrNotFitted
	}
	rng, s := newRand(src), regression.Borrow()
	defer s.Return()
	draw := m.core.mean.NewDraw(rng)
	return m.sample(s, dst, rows, rng, m.core.mean.NoiseVar(), draw.Another(), func(row []float64) float64 {
		mean, deviation := draw.At(s, row)
		if len(s.Unresolved) > 0 {
			drift, _ := m.core.driftAt(s, row)
			mean -= drift
		}
		return mean + deviation
	})
}

func newRand(src rand.Source) *rand.Rand {
	if check.IsNil(src) {
		src = rand.NewPCG(rand.Uint64(), rand.Uint64())
	}
	return rand.New(src)
}

// sample turns a draw of the linear predictor, and a standard one for the smearing, into expected targets.
func (m *Model[T]) sample(s *regression.Scratch, dst []float64, rows []T, rng *rand.Rand, noiseVar, smearing float64, linear func(row []float64) float64) ([]float64, error) {
	c := m.core
	var logVariance *regression.Draw
	if p := c.noiseInMean(); p != nil {
		logVariance = p.NewDraw(rng)
	}
	dst = slices.Grow(dst[:0], len(rows))[:len(rows)]
	err := m.eachRow(s, m.newRows(rows), func(i int, row []float64) error {
		if err := c.checkRowEstimable(s, row); err != nil {
			return err
		}
		r := c.rowUnder(s, row, noiseVar)
		eta := linear(row) + c.Family.SmearingStdDev*smearing
		if logVariance != nil {
			_, deviation := logVariance.At(s, row)
			eta += c.Family.NoiseShift(r) * deviation
		}
		if !check.IsFinite(eta) {
			return errOverflow
		}
		dst[i] = c.Family.Expected(eta, r)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return dst, nil
}
