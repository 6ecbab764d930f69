package crossed

import (
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func TestSlabsGiveTheFitOfAllTheRows(t *testing.T) {
	const rows, levels = 10_000, 30
	c := newCase(1, rows, []Factor{{levels, []Part{{Width: 1}}}}, func(rng *rand.Rand, _ int, _ []int) int { return rng.IntN(levels) })
	for i := range c.y {
		c.y[i] += float64(i) / rows // The slabs then differ in their means.
	}
	want := c.fit(1)
	c.x.Leading.IsCostly = true
	got := c.fit(2)
	gap := floats.Distance(append(got.Slope, got.Offset, got.LogDet), append(want.Slope, want.Offset, want.LogDet), 2)
	if !(gap < 1e-9) || got.Count.N != rows {
		t.Errorf("the fits differ by %g, and the slabs have %v rows", gap, got.Count.N)
	}
}
