package regression

import (
	"math"
	"testing"

	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular/internal/terms"
)

type brownian struct{ terms.Process }

func (brownian) Step(distance float64) terms.Transition {
	return terms.Transition{Keep: 1, Decay: 1, ValueVar: distance, SlopeVar: distance}
}

// The squared steps of a standard walk have the mean 1, in whatever order its points are drawn.
func TestDrawnPathIsAWalkInAnyOrder(t *testing.T) {
	const n = 5000
	var walk brownian
	shuffled := testkit.Seeded(1).Perm(n)
	for name, order := range map[string]func(i int) int{
		"rising":   func(i int) int { return i },
		"falling":  func(i int) int { return n - 1 - i },
		"shuffled": func(i int) int { return shuffled[i] },
	} {
		rng, drawn := testkit.Seeded(2), newDrawnPath(math.Inf(1))
		values := make([]float64, n+1)
		for i := range n {
			k := 1 + order(i)
			values[k] = drawn.at(walk, float64(k), rng).value
		}
		var squares float64
		for k := 1; k <= n; k++ {
			if again := drawn.at(walk, float64(k), rng).value; again != values[k] {
				t.Fatalf("%s: point %d was %v, and is now %v", name, k, values[k], again)
			}
			step := values[k] - values[k-1]
			squares += step * step
		}
		if mean := squares / n; math.Abs(mean-1) > 4*math.Sqrt(2.0/n) {
			t.Errorf("%s: the mean squared step is %v, want 1", name, mean)
		}
	}
}
