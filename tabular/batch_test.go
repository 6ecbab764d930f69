package tabular

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
)

func TestABatchAgreesWithALoop(t *testing.T) {
	models, crossed := map[string]*Model[savedRow]{}, savedRows(900)
	wide := Seasonal("T", 50).Size(40) // with fewer columns, a batch is a loop
	counted, gappy := savedRows(150), savedRows(500)
	for i := range crossed {
		crossed[i].H, crossed[i].Z = fmt.Sprint(i%300), 1e9+crossed[i].Z
	}
	for i := range counted {
		counted[i].T, counted[i].Y = float64(i/6), math.Floor(math.Exp(counted[i].Y))
	}
	gappy[3].X = math.NaN()
	add := func(name string, rows []savedRow, parts ...Part) {
		models[name] = testkit.Must(Fit(rows, "Y", append(parts, wide)...))
	}
	add("eliminated", crossed, Smooth("X"), Surface("X", "W").Size(30), Fixed("Z"), Factor("H"), Factor("G"))
	add("damped", counted, Counts(), Trend("T").Damped(), Trend("T").Damped().By("G"))
	add("dual", savedRows(30), Smooth("X"), Factor("G"), Fixed("H"), NoiseBy(Linear("Z")))
	for i := range gappy {
		gappy[i].Y += 4 * gappy[i].Z * gappy[i].V[0]
	}
	add("surface", gappy, Auto("T", "W", "H"), AllowMissing())
	for name, m := range models {
		var rows []savedRow
		var want []Outcome
		for i, row := range savedRows(200) {
			row.X, row.W = []float64{row.X, 3 * row.X, math.NaN()}[i%7%3], math.Ceil(row.W)
			if name == "eliminated" {
				row.H, row.Z = fmt.Sprint(2*i), 1e9+row.Z
			}
			if i%5 == 0 {
				row.G = "new"
			}
			if o, err := m.Outcome(row); err == nil {
				rows, want = append(rows, row), append(want, o)
			}
		}
		got, err := m.Outcomes(nil, rows)
		if err != nil || len(rows) < 50 {
			t.Fatal(name, len(rows), err)
		}
		for i, row := range rows {
			a, b := outcomeCaseOf(row, got[i]), outcomeCaseOf(row, want[i])
			if a.Unfamiliar != b.Unfamiliar || !floats.EqualApprox([]float64{a.Mean, a.Low, a.High}, []float64{b.Mean, b.Low, b.High}, 1e-10) {
				t.Fatalf("%s: got %+v, want %+v", name, a, b)
			}
		}
	}
}

func TestABatchNamesItsFirstBadRow(t *testing.T) {
	m, rows := testkit.Must(Fit(savedRows(150), "Y", Smooth("X"), Seasonal("T", 50).Size(40), Fixed("H"))), savedRows(400)
	rows[390].H, rows[200].H = "new", "new"
	for _, first := range []int{200, 190} {
		if _, err := m.Outcomes(nil, rows); err == nil || !strings.HasSuffix(err.Error(), fmt.Sprintf("(row %d)", first)) || first == 190 && !errors.Is(err, blr.ErrNotFinite) {
			t.Errorf("got %v, want an error at row %d", err, first)
		}
		rows[190].X = 1e300
	}
}
