package terms

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// The columns and the rest of each process add up to its variance, which is known in closed form.
func TestAProcessHasItsVariance(t *testing.T) {
	times := []float64{0, 0.05, 0.1, 0.2, 0.3, 0.35, 0.5, 0.6, 0.7, 0.8, 0.9, 1}
	for name, c := range map[string]struct {
		Process
		want      func(u float64) float64
		neglected float64
	}{
		"level": {levelOn(newGrid(times, 20), true), math.Abs, 0},
		"shock": {&Shock{newGrid(times, 20), true, slices.Repeat([]float64{1}, len(times))}, func(float64) float64 { return 1 }, 0},
		// A gap h between knots leaves out h³/6 at most.
		"slope": {NewSlope(times, 20), func(u float64) float64 { return 2 * (math.Abs(u) + math.Expm1(-math.Abs(u))) }, 0.0125 / 6},
	} {
		for _, u := range []float64{-3, -0.001, 0, 0.3, 0.42, 1, 1.001, 1.5, 1000} {
			columns := make([]float64, c.Traits().Width)
			c.Fill(columns, []float64{u})
			got := floats.Dot(columns, columns)
			if l := c.Locate(u); l.Distance > 0 {
				got += l.variance(c.Process)
			}
			neglected := c.neglected * min(1, max(0, math.Ceil(u)))
			if miss := c.want(u) - got; !(miss >= -1e-10 && miss <= neglected+1e-10) {
				t.Errorf("the %s has a variance of %v at %v, want %v", name, got, u, c.want(u))
			}
		}
	}
}
