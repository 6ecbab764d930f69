package tabular_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

type seriesRow struct {
	Y, Day float64
	Series int
}

// seriesRows gives each series a level that wanders, a slope and a weekly cycle, beside common ones.
func seriesRows(series, days int) []seriesRow {
	rng, rows := testkit.Seeded(1), make([]seriesRow, 0, series*days)
	for s := range series {
		level, slope, swing := 3*rng.NormFloat64(), 0.002*rng.NormFloat64(), 0.5*rng.NormFloat64()
		for d := range days {
			day := float64(d)
			level += slope + 0.05*rng.NormFloat64()
			common := 20 + math.Sin(day/100) + math.Sin(2*math.Pi*day/7)
			rows = append(rows, seriesRow{common + level + swing*math.Cos(2*math.Pi*day/7) + rng.NormFloat64(), day, s})
		}
	}
	return rows
}

func BenchmarkManySeries(b *testing.B) {
	trend, week := tabular.Trend("Day").Damped(), tabular.Seasonal("Day", 7)
	for _, series := range []int{100, 1000} {
		b.Run(fmt.Sprint(series), func(b *testing.B) {
			rows := seriesRows(series, 730)
			for b.Loop() {
				if _, err := tabular.Fit(rows, "Y", trend, week, trend.By("Series"), week.By("Series")); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
