package tabular

import (
	"math/rand/v2"

	"github.com/blr/blr/internal/check"
)

// Sample returns one joint draw of the expected targets of the rows, in dst if it has room.
// It counts what [Outcome.MeanInterval] does. Rows with the same unseen level share its
// effect, and of many levels only the rows' own are drawn. A nil src is the global source.
func (m *Model[T]) Sample(dst []float64, rows []T, src rand.Source) ([]float64, error) {
	if !m.isFitted() {
		return nil, check.ErrNotFitted
	}
	rng := newRand(src)
	dst, err := m.core.Sample(dst, m.together(rows), m.core.Draw(rng), rng)
	return dst, exported(err)
}

func newRand(src rand.Source) *rand.Rand {
	if check.IsNil(src) {
		src = rand.NewPCG(rand.Uint64(), rand.Uint64())
	}
	return rand.New(src)
}
