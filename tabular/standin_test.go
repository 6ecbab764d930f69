package tabular_test

import (
	"math"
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

func TestFactorLeavesAQuickWaveToTheCurve(t *testing.T) {
	type row struct {
		Level int
		X, Y  float64
	}
	const levels, rowsPerLevel = 600, 4
	wave := func(x float64) float64 { return 3 * math.Cos(14*math.Pi*x) }
	// At the second noise, the fit is far worse without the factor, and yet the factor stands in.
	for _, c := range []struct{ spread, noise float64 }{{0.05, 0.3}, {0.5, 0.03}} {
		rng := rand.New(rand.NewPCG(0, 1))
		var rows []row
		for level := range levels {
			x, effect := rng.Float64(), c.spread*rng.NormFloat64()
			for range rowsPerLevel {
				rows = append(rows, row{level, x, wave(x) + effect + c.noise*rng.NormFloat64()})
			}
		}
		m, err := tabular.Fit(rows, "Y", tabular.Seasonal("X", 1), tabular.Factor("Level"))
		if err != nil {
			t.Fatal(err)
		}
		for _, x := range []float64{0.14, 0.5, 0.72} {
			got, err := m.Outcome(row{Level: levels, X: x})
			if err != nil || math.Abs(got.Mean()-wave(x)) > 0.3 {
				t.Errorf("noise %v: a new level at %v has the mean %v, want %v; error %v", c.noise, x, got.Mean(), wave(x), err)
			}
		}
	}
}
