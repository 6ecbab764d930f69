package terms

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/blr/blr/internal/test/testkit"
)

func TestSortedSkipsWhatIsMissing(t *testing.T) {
	type draw func(*rand.Rand) float64
	lognormal := func(spread float64) draw {
		return func(rng *rand.Rand) float64 { return math.Exp(spread*rng.NormFloat64()) - 2 }
	}
	for name, draw := range map[string]draw{
		"even":       (*rand.Rand).Float64,
		"constant":   lognormal(0),
		"spread 0.5": lognormal(0.5),
		"spread 5":   lognormal(5),
		"spread 15":  lognormal(15),
		"spread 150": lognormal(150),
		"tied":       func(rng *rand.Rand) float64 { return float64(rng.IntN(7)) },
		"vast":       func(rng *rand.Rand) float64 { return (2*rng.Float64() - 1) * math.MaxFloat64 },
		"missing":    func(*rand.Rand) float64 { return math.NaN() },
	} {
		for _, n := range []int{1001, 140_001} { // The first value and the last are missing.
			rng, values := testkit.Seeded(1), make([]float64, n)
			for i := range values {
				if values[i] = draw(rng); i%100 == 0 {
					values[i] = math.NaN()
				}
			}
			if !slices.Equal(Sorted(values), slices.Sorted(slices.Values(withoutMissing(values)))) {
				t.Errorf("%s: %d values are out of order", name, n)
			}
		}
	}
}
