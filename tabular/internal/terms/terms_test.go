package terms

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestDecayIsAPowerOfTwo(t *testing.T) {
	for x := 0.0; x < 300*expSteps; x = 1.01*x + 0.37 {
		if got, want := decay(x), math.Exp2(-x/expSteps); math.Abs(got/want-1) > 1e-15 {
			t.Errorf("decay(%v) is %v, want %v", x, got, want)
		}
	}
}

func TestSortedSkipsWhatIsMissing(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, spread := range []float64{0, 1, 30, 300} {
		values := make([]float64, 1000)
		for i := range values {
			values[i] = math.Exp(spread*rng.NormFloat64()/2) - 2
		}
		if !slices.Equal(Sorted(append(values, math.NaN())), slices.Sorted(slices.Values(values))) {
			t.Errorf("spread %v: not in order", spread)
		}
	}
}
