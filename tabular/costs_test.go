package tabular_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

type receipt struct {
	Y, X       float64
	Shop, Town string
}

// receipts has from one to five rows for each shop.
func receipts(shops int, noise float64) (rows []receipt) {
	rng := testkit.Seeded(4)
	for shop := range shops {
		effect := rng.NormFloat64()
		for range 1 + shop%5 {
			x, town := 100+rng.NormFloat64(), rng.IntN(6)
			rows = append(rows, receipt{effect + x + float64(town) + noise*rng.NormFloat64(), x, fmt.Sprint("shop", shop), fmt.Sprint("town", town)})
		}
	}
	return rows
}

func TestProfileOfManyLevelsIsTheirEffects(t *testing.T) {
	slow(t)
	shop, x, town := tabular.Factor("Shop"), tabular.Fixed("X"), tabular.Factor("Town")
	for name, c := range map[string]struct {
		noise float64
		parts []tabular.Part
	}{
		"crossed":   {1, []tabular.Part{shop, x, town}},
		"noiseless": {1e-6, []tabular.Part{shop, x, town}},
		"nested":    {1, []tabular.Part{shop, x, tabular.Linear("X").By("Shop")}},
		"fixed":     {1, []tabular.Part{tabular.Fixed("Shop"), x}},
		"uneven":    {1, []tabular.Part{shop, x, tabular.NoiseBy(tabular.Linear("X"))}},
	} {
		m := testkit.Must(tabular.Fit(receipts(270, c.noise), "Y", c.parts...))
		for _, p := range testkit.Must(m.Profile("Shop", 0)) {
			alike(t, name+" "+p.Level, p.Effect, testkit.Must(m.Effect("Shop", receipt{Shop: p.Level})), 1e-9)
		}
	}
}

func BenchmarkProfile(b *testing.B) {
	m := testkit.Must(tabular.Fit(receipts(10_000, 1), "Y", tabular.Factor("Shop"), tabular.Fixed("X"), tabular.Factor("Town")))
	for b.Loop() {
		testkit.Must(m.Profile("Shop", 0))
	}
}

func BenchmarkSampleOfTheFuture(b *testing.B) {
	const past, future = 100, 200_000
	m := testkit.Must(tabular.Fit(cells(past, func(i int) int { return i }), "Y", tabular.Trend("V").Damped()))
	shuffled := testkit.Seeded(1).Perm(future)
	for name, order := range map[string]func(i int) int{
		"oldest first": func(i int) int { return i },
		"newest first": func(i int) int { return future - i },
		"shuffled":     func(i int) int { return shuffled[i] },
	} {
		rows := make([]cell[int], future)
		for i := range rows {
			rows[i].V = past + order(i)
		}
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				testkit.Must(m.Sample(nil, rows, rand.NewPCG(1, 2)))
			}
		})
	}
}
