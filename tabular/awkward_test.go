package tabular_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

func awkwardTables() map[string][]sale {
	rows := changed(sales(40, 4), func(i int, r *sale) { r.W = math.Cos(float64(i)) })
	tables := map[string][]sale{"fewer rows than columns": rows[:7]}
	for name, change := range map[string]func(int, *sale){
		"a constant field":      func(_ int, r *sale) { r.X = 0.1 },
		"all fields constant":   func(_ int, r *sale) { *r = sale{Y: r.Y, X: 0.1, W: 3, G: "a"} },
		"two values":            func(i int, r *sale) { r.X = float64(i / 20) },
		"heavy ties":            func(_ int, r *sale) { r.X = max(5, r.X) },
		"one level":             func(_ int, r *sale) { r.G = "a" },
		"a level for every row": func(i int, r *sale) { r.G = fmt.Sprint("g", i) },
		"a sum of others":       func(_ int, r *sale) { r.W = r.X + r.Z },
		"a copy of another":     func(_ int, r *sale) { r.W = r.X },
		"Unix times":            func(_ int, r *sale) { r.X = 1.7e9 + math.Round(100*r.X) },
		"Unix nanoseconds":      func(_ int, r *sale) { r.X = 1.7e18 + 1e9*r.X },
		"a long tail":           func(_ int, r *sale) { r.X = math.Exp(4 * r.X) },
		"a constant target":     func(_ int, r *sale) { r.Y = 0.1 },
		"an exact line":         func(_ int, r *sale) { r.Y = 3*r.X + 1 },
	} {
		tables[name] = changed(rows, change)
	}
	return tables
}

func TestAwkwardTablesFit(t *testing.T) {
	slow(t)
	formulas := map[string][]tabular.Part{
		"Auto":       nil,
		"three flat": {tabular.Fixed("X", "Z", "W"), tabular.Factor("G")},
		"two lines":  {tabular.Fixed("X"), tabular.Smooth("X"), tabular.Trend("W"), reml},
	}
	for name, term := range everyTerm {
		formulas[name] = []tabular.Part{term}
		if name != "Trend" && name != "Factor" {
			formulas[name+" by"] = []tabular.Part{term, term.By("G"), tabular.Factor("G")}
		}
	}
	for table, rows := range awkwardTables() {
		for name, parts := range formulas {
			t.Run(table+"/"+name, func(t *testing.T) {
				m := testkit.Must(tabular.Fit(rows, "Y", parts...))
				// With an intercept, the residuals have mean 0 and spread no more than the target.
				var y, residuals []float64
				for i, o := range testkit.Must(m.Outcomes(nil, rows)) {
					y = append(y, rows[i].Y)
					residuals = append(residuals, rows[i].Y-o.Mean())
					p := tabular.StudentT(o)
					if !(p.Scale >= p.LatentScale && p.Scale < 100 && p.DoF > 0) {
						t.Fatalf("row %d has %+v", i, p)
					}
				}
				if mean, spread := stat.MeanStdDev(residuals, nil); !(math.Abs(mean) < 1e-5 && spread <= stat.StdDev(y, nil)+1e-9) {
					t.Errorf("the residuals are %v ± %v", mean, spread)
				}
				_, err := m.Outcome(sale{X: rows[0].X + 1, Z: 5, W: 2, G: "new"})
				if table == "a sum of others" && name == "three flat" || table == "a copy of another" && (name == "three flat" || name == "two lines") {
					failsWith(t, err, blr.ErrSingular, `"X"`, `"W"`)
				} else if err != nil {
					t.Error(err)
				}
				for _, field := range m.Fields() {
					testkit.Must(m.Profile(field, 3))
				}
			})
		}
	}
}

func TestFitErrorsNameTheCauseAndPlace(t *testing.T) {
	rows := sales(20, 3)
	spoilt := func(spoil func(*sale)) []sale {
		bad := slices.Clone(rows)
		spoil(&bad[13])
		return bad
	}
	type parts = []tabular.Part
	for _, c := range []struct {
		rows  []sale
		parts parts
		kind  error
		words []string
	}{
		{nil, nil, blr.ErrNoData, nil},
		{rows, parts{tabular.Smooth("x")}, blr.ErrOption, []string{`"x"`, "X", "Z", "G"}},
		{rows, parts{tabular.Linear("X").By("H")}, blr.ErrOption, []string{`"H"`, "Z"}},
		{rows, parts{tabular.Auto("H")}, blr.ErrOption, []string{`"H"`, "Z"}},
		{rows, parts{tabular.Weight("H")}, blr.ErrOption, []string{`"H"`, "Z"}},
		{rows, parts{tabular.Weight("G")}, blr.ErrOption, []string{`"G"`}},
		{rows, parts{tabular.Smooth("G")}, blr.ErrOption, []string{`"G"`}},
		{rows, parts{tabular.Smooth("Y")}, blr.ErrOption, []string{"Smooth(Y)", "target"}},
		{rows, parts{tabular.Smooth("X").Size(2)}, blr.ErrOption, []string{"Smooth(X)", "Size"}},
		{rows, parts{tabular.Seasonal("X", 0)}, blr.ErrOption, []string{"Seasonal(X", "period"}},
		{rows, parts{tabular.Factor("G"), tabular.Factor("G")}, blr.ErrOption, []string{"Factor(G)", "twice"}},
		{rows, parts{nil}, blr.ErrOption, []string{"nil"}},
		{rows, parts{tabular.With(blr.ARD())}, blr.ErrOption, []string{"ARD"}},
		{changed(rows, func(i int, r *sale) { r.G = fmt.Sprint(i) }), nil, blr.ErrOption, []string{`"G"`}},
		{spoilt(func(r *sale) { r.X = math.NaN() }), parts{tabular.Smooth("X")}, blr.ErrNotFinite, []string{`"X"`, "row 13"}},
		{spoilt(func(r *sale) { r.X = math.Inf(1) }), parts{tabular.AllowMissing()}, blr.ErrNotFinite, []string{`"X"`, "row 13"}},
		{spoilt(func(r *sale) { r.Y = math.NaN() }), parts{tabular.AllowMissing()}, blr.ErrNotFinite, []string{`"Y"`, "row 13"}},
		{spoilt(func(r *sale) { r.Y = math.Inf(1) }), nil, blr.ErrNotFinite, []string{`"Y"`, "row 13"}},
		{spoilt(func(r *sale) { r.W = -1 }), parts{tabular.Weight("W")}, blr.ErrOption, []string{`"W"`, "row 13"}},
	} {
		_, err := tabular.Fit(c.rows, "Y", c.parts...)
		failsWith(t, err, c.kind, c.words...)
	}

	bad := spoilt(func(r *sale) { r.G = "new" })
	m := testkit.Must(tabular.Fit(rows, "Y", tabular.Fixed("G")))
	_, err := m.Outcomes(nil, bad)
	failsWith(t, err, blr.ErrNoData, `"G"`, "row 13")
	_, err = m.Total(bad)
	failsWith(t, err, blr.ErrNoData, `"G"`, "row 13")
	_, err = tabular.BacktestOutcomes(bad, "Y", []int{10}, tabular.Fixed("G"))
	failsWith(t, err, blr.ErrNoData, `"G"`, "row 13")
	_, err = m.Effect("X", rows[0])
	failsWith(t, err, blr.ErrOption, `"X"`, `"G"`)
	_, err = new(tabular.Model[sale]).Outcome(rows[0])
	failsWith(t, err, blr.ErrNoData)
	_, err = tabular.CrossValidateOutcomes(rows, "Y", []int{0})
	failsWith(t, err, blr.ErrShape, "fold")
	_, err = tabular.BacktestOutcomes(rows, "Y", []int{10, 10})
	failsWith(t, err, blr.ErrOption, "cuts[0]")
}

func TestTooLargeIsRefusedByName(t *testing.T) {
	rows := sales(15_000, 15_000)
	for name, term := range map[string]tabular.Term{
		"Smooth(X).By(G)": tabular.Smooth("X").Size(200).By("G"),
		"Fixed(G)":        tabular.Fixed("G"),
		"Surface(X, Z)":   tabular.Surface("X", "Z").Size(4001),
		"Seasonal(X, 1)":  tabular.Seasonal("X", 1).Size(math.MaxInt),
	} {
		t.Run(name, func(t *testing.T) {
			_, err := tabular.Fit(rows, "Y", tabular.Linear("Z"), term)
			failsWith(t, err, blr.ErrTooLarge, name)
		})
	}
}
