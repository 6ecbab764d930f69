package tabular_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/blr/blr/tabular"
)

type copiedRow struct {
	A, B, Y float64
	ID, Day string
}

func copiedRows(seed uint64, distinct, times int) (rows []copiedRow) {
	rng := rand.New(rand.NewPCG(seed, 2))
	for i := range distinct {
		r := copiedRow{A: rng.Float64(), B: rng.Float64(), ID: fmt.Sprint("id", i), Day: fmt.Sprint("day", i%7)}
		r.Y = math.Sin(3*r.A) + r.A*r.B + 0.3*rng.NormFloat64()
		rows = append(rows, r)
	}
	return slices.Repeat(rows, times)
}

func TestRepeatedRowsGiveAFitAndAWarning(t *testing.T) {
	a, b, surface := tabular.Smooth("A"), tabular.Smooth("B"), tabular.Surface("A", "B")
	for name, parts := range map[string][]tabular.Part{
		"smooths": {a, b}, "surface": {surface}, "both": {a, b, surface}, "factors": {tabular.Factor("ID"), tabular.Factor("Day"), a},
	} {
		for _, parts := range [][]tabular.Part{parts, append(parts, tabular.Robust())} {
			m, err := tabular.Fit(copiedRows(1, 15, 8), "Y", parts...)
			if err != nil {
				t.Errorf("%s, %d parts: %v", name, len(parts), err)
			} else if summary := fmt.Sprint(m.Summary()); !strings.Contains(strings.Join(strings.Fields(summary), " "), "rows are repeated: only 15 of the 120") {
				t.Errorf("%s, %d parts: no warning in\n%s", name, len(parts), summary)
			}
		}
	}
}

func TestRowsEqualByChanceGetNoWarning(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	draw := func(n int) float64 { return float64(rng.IntN(n)) }
	for name, row := range map[string]func() (a, b, y float64){
		"ratings":     func() (a, b, y float64) { return draw(3), draw(4), draw(5) },
		"rule":        func() (a, b, y float64) { a, b = draw(5), draw(5); return a, b, a + b },
		"rare events": func() (a, b, y float64) { return draw(30), 0, math.Floor(draw(30) / 29) },
		"rounded":     func() (a, b, y float64) { a = draw(100); return a, 0, math.Round(a + rng.NormFloat64()/2) },
		"yes or no":   func() (a, b, y float64) { return draw(400), 0, draw(2) },
	} {
		rows := make([]copiedRow, 300)
		for i := range rows {
			rows[i].A, rows[i].B, rows[i].Y = row()
		}
		m, err := tabular.Fit(rows, "Y", tabular.Linear("A"), tabular.Linear("B"))
		if err != nil {
			t.Fatal(name, err)
		}
		if summary := fmt.Sprint(m.Summary()); strings.Contains(summary, "rows are repeated") {
			t.Errorf("%s:\n%s", name, summary)
		}
	}
}
