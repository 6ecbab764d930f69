package terms

import (
	"math"
	"slices"
	"testing"

	"github.com/blr/blr/internal/test/testkit"
)

func TestSortedOfLongColumns(t *testing.T) {
	rng := testkit.Seeded(1)
	for name, draw := range map[string]func() float64{
		"even":     rng.Float64,
		"skewed":   func() float64 { return math.Exp(5 * rng.NormFloat64()) },
		"tied":     func() float64 { return float64(rng.IntN(7)) },
		"constant": func() float64 { return 3 },
		"vast":     func() float64 { return (2*rng.Float64() - 1) * math.MaxFloat64 },
		"missing":  math.NaN,
	} {
		for _, n := range []int{1000, 140_000} {
			values := make([]float64, n)
			for i := range values {
				if values[i] = draw(); i%100 == 0 {
					values[i] = math.NaN()
				}
			}
			if !slices.Equal(Sorted(values), slices.Sorted(slices.Values(withoutMissing(values)))) {
				t.Errorf("%d %s values are out of order", n, name)
			}
		}
	}
}
