package tabular_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/blr/blr"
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

// BenchmarkOutcomes times a batch and a loop by turns, on one core.
func BenchmarkOutcomes(b *testing.B) {
	type row struct {
		A, B, C, D, E, F, Y float64
		Shop                string
	}
	for _, c := range [][2]int{{1000, 5}, {5000, 5}, {5000, 400}} {
		b.Run(fmt.Sprint(c[0], "rows", c[1], "levels"), func(b *testing.B) {
			u, rows := testkit.Seeded(1), make([]row, c[0])
			for i := range rows {
				shop := u.IntN(c[1])
				r := row{A: u.Float64(), B: u.Float64(), C: u.Float64(), D: u.Float64(), E: u.Float64(), F: u.Float64(), Shop: fmt.Sprint("s", shop)}
				r.Y = math.Sin(6*r.A) + r.B*r.B + 3*math.Abs(r.C-r.D) + 3*r.E*r.F + math.Sin(float64(shop)) + 0.3*u.NormFloat64()
				rows[i] = r
			}
			m := testkit.Must(tabular.Fit(rows, "Y", tabular.With(blr.Workers(1))))
			dst := make([]tabular.Outcome, 1000)
			var batch, loop time.Duration
			for b.Loop() {
				start := time.Now()
				testkit.Must(m.Outcomes(dst, rows[:len(dst)]))
				middle := time.Now()
				for i := range dst {
					dst[i] = testkit.Must(m.Outcome(rows[i]))
				}
				batch, loop = batch+middle.Sub(start), loop+time.Since(middle)
			}
			b.ReportMetric(float64(batch.Microseconds())/float64(b.N*len(dst)), "µs/row")
			b.ReportMetric(float64(loop)/float64(batch), "loop/batch")
		})
	}
}
