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
	if check.IsNil(src) {
		src = rand.NewPCG(rand.Uint64(), rand.Uint64())
	}
	c, rng, s := m.core, rand.New(src), regression.Borrow()
	defer s.Return()
	mean := c.mean.NewDraw(rng)
	smearing := c.Family.SmearingStdDev * mean.Another()
	var logVariance *regression.Draw
	if p := c.noiseInMean(); p != nil {
		logVariance = p.NewDraw(rng)
	}
	dst = slices.Grow(dst[:0], len(rows))[:len(rows)]
	err := m.eachRow(s, m.newRows(rows), func(i int, row []float64) error {
		if err := c.checkRowEstimable(s, row); err != nil {
			return err
		}
		r := c.rowAt(s, row)
		eta, deviation := mean.At(s, row)
		if len(s.Unresolved) > 0 {
			drift, _ := c.driftAt(s, row)
			eta -= drift
		}
		if eta += deviation + smearing; logVariance != nil {
			_, deviation = logVariance.At(s, row)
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
