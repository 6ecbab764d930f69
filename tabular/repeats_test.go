package tabular_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/blr/blr/internal/test/testkit"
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

func TestCopiesOfRowsAreNoNewEvidence(t *testing.T) {
	a, b := tabular.Smooth("A"), tabular.Smooth("B")
	once := copiedRows(1, 150, 1)
	for name, parts := range map[string]parts{
		"auto": {tabular.Auto("ID")}, "robust": {a, b, tabular.Robust()}, "factors": {tabular.Factor("Day"), a}, "label": {tabular.Fixed("Day")},
	} {
		want := testkit.Must(testkit.Must(tabular.Fit(once, "Y", parts...)).Outcome(once[0]))
		for _, rows := range [][]copiedRow{slices.Repeat(once, 2), slices.Repeat(once, 5)} {
			m := testkit.Must(tabular.Fit(rows, "Y", parts...))
			if got := testkit.Must(m.Outcome(once[0])); !sameOutcome(got, want) {
				t.Errorf("%s, %d rows: got %v, want %v", name, len(rows), got, want)
			}
			if summary := fmt.Sprint(m.Summary()); !strings.Contains(summary, fmt.Sprint(len(rows)-150, " rows are copies")) {
				t.Errorf("%s: no note in\n%s", name, summary)
			}
		}
	}
}

func TestRowsEqualByChanceAreKept(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	draw := func(n int) float64 { return float64(rng.IntN(n)) }
	for name, row := range map[string]func() (a, b, y float64){
		"ratings":     func() (a, b, y float64) { return draw(3), draw(4), draw(5) },
		"rule":        func() (a, b, y float64) { a, b = draw(5), draw(5); return a, b, a + b },
		"rare events": func() (a, b, y float64) { return draw(30), 0, math.Floor(draw(30) / 29) },
		"rounded":     func() (a, b, y float64) { a = draw(100); return a, 0, math.Round(a + rng.NormFloat64()/2) },
		"many zeros":  func() (a, b, y float64) { return draw(2), 0, math.Floor(draw(10)/9) * rng.ExpFloat64() },
		"orders":      func() (a, b, y float64) { a = draw(12); return a, 0, math.Sqrt(2+a) * (1 + draw(4)) },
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
		if summary := testkit.Must(m.Summary()); summary.N != float64(len(rows)) {
			t.Errorf("%s:\n%s", name, summary)
		}
	}
}

func TestUnevenCopiesKeepTheirShareOfATotal(t *testing.T) {
	var rows []copiedRow
	var total float64
	for _, r := range copiedRows(2, 40, 1) {
		times := 1 + int(20*math.Exp(-2*r.Y))
		rows = append(rows, slices.Repeat([]copiedRow{r}, times)...)
		total += float64(times) * r.Y
	}
	m := mustFit(rows, tabular.Fixed("A"))
	wantNear(t, "the rows that count", testkit.Must(m.Summary()).N, 40, 0)
	wantNear(t, "the total", testkit.Must(m.Total(rows)).Mean(), total, 1e-9)
}
