package tabular_test

import (
	"math/rand/v2"
	"testing"

	"github.com/blr/blr/tabular"
)

func TestSurfaceLeavesAPlaneToTheSmooths(t *testing.T) {
	type row struct{ A, B, Y float64 }
	rng, rows := rand.New(rand.NewPCG(0, 1)), make([]row, 280)
	for i := range rows {
		a, b := rng.Float64(), rng.Float64()
		rows[i] = row{a, b, 3*a - b + 0.1*rng.NormFloat64()}
	}
	evidence := func(parts ...tabular.Part) float64 {
		m, err := tabular.Fit(rows, "Y", append(parts, tabular.Smooth("A"), tabular.Smooth("B"))...)
		if err != nil {
			t.Fatal(err)
		}
		return m.Posterior().LogEvidence()
	}
	// The prior on its variance keeps an idle term from vanishing, at a small cost in evidence.
	const idleCost = 2
	if additive, richer := evidence(), evidence(tabular.Surface("A", "B")); richer < additive-idleCost {
		t.Errorf("the log evidence is %v with a surface, and %v without", richer, additive)
	}
}
