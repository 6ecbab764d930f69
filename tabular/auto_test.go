package tabular_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

type record = map[string]float64

// draw returns rows of the named fields from next, and a target "Y" with normal noise.
func draw(seed, n int, names []string, next func(*rand.Rand) float64, noise float64, mean func(record) float64) (rows []record, y []float64) {
	rng := testkit.Seeded(seed)
	for range n {
		r := record{}
		for _, name := range names {
			r[name] = next(rng)
		}
		r["Y"] = mean(r) + noise*rng.NormFloat64()
		rows, y = append(rows, r), append(y, r["Y"])
	}
	return rows, y
}

func heldOutScores[T any](m *tabular.Model[T], rows []T, y []float64) tabular.Scores {
	return testkit.Must(tabular.Score(testkit.Must(m.Outcomes(nil, rows)), y))
}

func surfaces(s *tabular.Summary) (names []string) {
	for _, term := range s.Terms {
		if strings.HasPrefix(term.Name, "Surface") {
			names = append(names, term.Name)
		}
	}
	return names
}

func TestAutoKeepsMainEffectsInTheirOwnTerms(t *testing.T) {
	slow(t)
	for seed := range 3 {
		for _, together := range []float64{0, 4, 8} {
			rows, _ := draw(seed, 280, []string{"A", "B"}, (*rand.Rand).Float64, 0.1, func(r record) float64 {
				return 3*r["A"] - r["B"] + together*(r["A"]-0.5)*(r["B"]-0.5)
			})
			m := testkit.Must(tabular.Fit(rows, "Y"))
			for field, want := range map[string]float64{"A": 3, "B": -1} {
				p := testkit.Must(m.Profile(field, 2))
				if slope := (p[1].Effect.Mean - p[0].Effect.Mean) / (p[1].X - p[0].X); math.Abs(slope-want) > 0.1+together/20 {
					t.Errorf("seed %d, interaction %v: the slope of %s is %v, want %v", seed, together, field, slope, want)
				}
			}
			if lo, hi := testkit.Must(m.Outcome(record{"A": 2, "B": 0.5})).Interval(0.95); lo > 5.5 || hi < 5.5 {
				t.Errorf("seed %d, interaction %v: %v to %v far out, want 5.5", seed, together, lo, hi)
			}
			s, additive := testkit.Must(m.Summary()), testkit.Must(testkit.Must(tabular.Fit(rows, "Y", tabular.Smooth("A"), tabular.Smooth("B"))).Summary())
			if s.LogEvidence < additive.LogEvidence-1e-6 || (surfaces(s) != nil) != (together > 0) {
				t.Errorf("seed %d, interaction %v: got\n%v", seed, together, s)
			}
		}
	}
}

func TestAutoCoversOnWideTables(t *testing.T) {
	slow(t)
	for _, shape := range [][2]int{{50, 10}, {50, 50}, {200, 20}} {
		var names []string
		for j := range shape[1] {
			names = append(names, fmt.Sprint(j))
		}
		mean := func(r record) float64 { return r["0"] + math.Sin(2*r["1"]) + r["2"]*r["3"] - r["4"] }
		const seeds = 4
		var coverage float64
		for seed := range seeds {
			rows, y := draw(seed, shape[0]+200, names, (*rand.Rand).NormFloat64, 0.5, mean)
			coverage += heldOutScores(testkit.Must(tabular.Fit(rows[:shape[0]], "Y")), rows[shape[0]:], y[shape[0]:]).Coverage95 / seeds
		}
		if coverage < 0.9 {
			t.Errorf("%d rows of %d fields: coverage %v", shape[0], shape[1], coverage)
		}
	}
}

func TestAutoIsNotMovedByAFarValue(t *testing.T) {
	rows, y := draw(1, 700, []string{"X", "Z"}, func(rng *rand.Rand) float64 { return 18 + 62*rng.Float64() }, 2, func(r record) float64 { return r["Z"] * math.Cos(r["X"]/9) })
	clean := heldOutScores(testkit.Must(tabular.Fit(rows[1:300], "Y")), rows[300:], y[300:])
	rows[0]["X"] = 9999
	if far := heldOutScores(testkit.Must(tabular.Fit(rows[:300], "Y")), rows[300:], y[300:]); far.RMSE > 1.05*clean.RMSE || clean.RMSE > 2.5 || far.Coverage95 < 0.92 {
		t.Errorf("got %+v, and %+v without that row", far, clean)
	}
}

func TestAutoFindsAFactorsInteraction(t *testing.T) {
	rows := sales(900, 6)
	m, y := testkit.Must(tabular.Fit(rows[:600], "Y", tabular.Auto("W"))), []float64{}
	for _, r := range rows[600:] {
		y = append(y, r.Y)
	}
	if s := heldOutScores(m, rows[600:], y); s.RMSE > 0.33 || s.Coverage95 < 0.92 {
		t.Errorf("got %+v, for a noise of 0.3", s)
	}
	if s := testkit.Must(m.Summary()); !strings.Contains(m.String(), "Linear(X).By(G)") || surfaces(s) != nil {
		t.Errorf("want a slope on X for each G, which leaves nothing to a surface; got\n%v", s)
	}
	one := mustStudentT(m.Outcome(rows[700]))
	sum := mustStudentT(m.Total(rows[700:701]))
	if math.Abs(one.Scale/sum.Scale-1) > 1e-9 {
		t.Errorf("Outcome gives %v and Total %v", one, sum)
	}
	allocs := testing.AllocsPerRun(10, func() { _, _ = m.Outcome(rows[700]) })
	if allocs > 0 && !testkit.RaceEnabled {
		t.Errorf("Outcome allocates %v times", allocs)
	}
}

// The ratio and the limits are those of docs/accuracy.md.
func TestAutoAgainstBoostedTrees(t *testing.T) {
	all, peers := realTables(t, "number-*")
	var ratios []float64
	for _, table := range all {
		s, most := testkit.Must(tabular.Score(heldOut(table))), 1.15
		if table.Name == "number-bikeshare" {
			most = 1.2
		}
		if ratios = append(ratios, max(0.8, s.RMSE/peers[table.Name])); s.RMSE > most*peers[table.Name] || s.Coverage95 < 0.91 {
			t.Errorf("%s: got %+v, against an RMSE of %v", table.Name, s, peers[table.Name])
		}
	}
	if ratio := stat.GeometricMean(ratios, nil); ratio > 0.97 {
		t.Errorf("the ratio to CatBoost is %v", ratio)
	}
}
