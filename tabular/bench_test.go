package tabular_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

func BenchmarkFit(b *testing.B) {
	type row struct{ A, B, C, D, E, F, G, H, Y float64 }
	var smooths []tabular.Part
	for _, name := range "ABCDEFGH" {
		smooths = append(smooths, tabular.Smooth(string(name)))
	}
	for _, c := range []struct {
		name  string
		rows  int
		parts []tabular.Part
	}{{"smooths", 1000, smooths}, {"smooths", 100_000, smooths}, {"auto", 1000, nil}, {"full", 1000, []tabular.Part{tabular.Robust(), tabular.NoiseBy()}}} {
		b.Run(fmt.Sprint(c.name, c.rows), func(b *testing.B) {
			u, rows := testkit.Seeded(1), make([]row, c.rows)
			for i := range rows {
				r := row{u.Float64(), u.Float64(), u.Float64(), u.Float64(), u.Float64(), u.Float64(), u.Float64(), u.Float64(), u.NormFloat64()}
				r.Y += math.Sin(6*r.A) + r.B*r.B + math.Exp(2*r.C) + r.D + math.Cos(12*r.E) + 3*r.F*r.G
				rows[i] = r
			}
			for b.Loop() {
				testkit.Must(tabular.Fit(rows, "Y", c.parts...))
			}
		})
	}
}
