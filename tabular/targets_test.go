package tabular_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/num/kernel"
	"github.com/blr/blr/internal/test/tables"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

type event struct {
	Level   int
	X, N, Y float64
}

func logistic(eta float64) float64 { return 1 / (1 + math.Exp(-eta)) }

func summaryOf[T any](rows []T, target string, parts ...tabular.Part) *tabular.Summary {
	return testkit.Must(testkit.Must(tabular.Fit(rows, target, parts...)).Summary())
}

// slow skips a long simulation under the race detector and the plain Go kernels, which take ten times as long.
func slow(t *testing.T) {
	if testkit.RaceEnabled || kernel.Name() == "go" {
		t.Skip("it is slow in this build")
	}
}

// realTables skips a test without the tables, or where it would be slow.
func realTables(t *testing.T, pattern string) (all []*tables.Table, peers map[string]float64) {
	slow(t)
	dir := os.Getenv("BLR_DATA")
	if dir == "" || testing.Short() {
		t.Skip("it needs BLR_DATA, and takes seconds")
	}
	testkit.OK(json.Unmarshal(testkit.Must(os.ReadFile(filepath.Join(dir, "tables", "peers.json"))), &peers))
	return testkit.Must(tables.ReadAll(dir, pattern)), peers
}

// heldOut returns the outcomes of a table's test rows under Auto, and their targets.
func heldOut(table *tables.Table, parts ...tabular.Part) (outcomes []tabular.Outcome, y []float64) {
	for _, s := range table.Splits() {
		m := testkit.Must(tabular.Fit(s.Train, table.Target(), append(slices.Clip(parts), tabular.AllowMissing())...))
		outcomes, y = append(outcomes, testkit.Must(m.Outcomes(nil, s.Test))...), append(y, s.Y...)
	}
	return outcomes, y
}

// The figures are those of lme4's glmer with 25 points of quadrature.
func TestBinaryMatchesGlmer(t *testing.T) {
	all, _ := realTables(t, "binary-contraception")
	s := summaryOf(all[0].Rows, all[0].Target(), tabular.Binary(), tabular.Fixed("age", "urban"), tabular.Factor("district"), tabular.With(blr.MaxEvidence()))
	for k, want := range [][2]float64{{-0.7035, 0.0856}, {0.00902, 0.00541}, {0.6527, 0.1157}} {
		if got := s.Fixed[k].Dist; math.Abs(got.Mean-want[0]) > 0.2*want[1] || math.Abs(got.Scale/want[1]-1) > 0.02 {
			t.Errorf("%s is %+v, want %v", s.Fixed[k].Name, got, want)
		}
	}
	if got := s.Terms[0].StdDev; math.Abs(got-0.44) > 0.03 {
		t.Errorf("the districts differ by %v, want 0.44", got)
	}
}

func TestLevelsOfTwoRowsKeepTheirVariance(t *testing.T) {
	rng, rows, effect := testkit.Seeded(1), make([]event, 10_000), 0.0
	for i := range rows {
		if i%2 == 0 {
			effect = 1.5 * rng.NormFloat64()
		}
		rows[i] = event{Level: i / 2, Y: distuv.Bernoulli{P: logistic(effect), Src: rng}.Rand()}
	}
	if s := summaryOf(rows, "Y", tabular.Binary(), tabular.Factor("Level")); math.Abs(s.Terms[0].StdDev/1.5-1) > 0.12 || s.Warnings != nil {
		t.Errorf("want a standard deviation of 1.5 in\n%v", s)
	}
}

func TestAnArmWithNoSuccess(t *testing.T) {
	type arm struct {
		Name string
		N, Y int
	}
	m := testkit.Must(tabular.Fit([]arm{{"A", 100, 0}, {"B", 100, 5}}, "Y", tabular.Binomial("N"), tabular.Fixed("Name")))
	a, b := arm{"A", 1, 0}, arm{"B", 1, 0}
	byCoefficient, byDifference := testkit.Must(m.Summary()).Fixed[1].Dist.Survival(0), testkit.Must(m.Difference(b, a)).Survival(0)
	if _, hi := testkit.Must(m.Outcome(a)).MeanInterval(0.95); math.Abs(byCoefficient-0.99) > 0.005 || byDifference < 0.95 || math.Abs(hi-0.025) > 0.005 {
		t.Errorf("P(B > A) is %v and %v, and A's rate is up to %v", byCoefficient, byDifference, hi)
	}
}

func TestBinomialOnSumsEqualsBinaryOnRows(t *testing.T) {
	rng := testkit.Seeded(2)
	var rows, sums []event
	for level := range 12 {
		sum := event{Level: level, X: rng.NormFloat64(), N: float64(1 + 7*level)}
		for p := logistic(sum.X + rng.NormFloat64() - 1); len(rows) < (level+1)*(2+7*level)/2; {
			rows = append(rows, event{level, sum.X, 1, distuv.Bernoulli{P: p, Src: rng}.Rand()})
			sum.Y += rows[len(rows)-1].Y
		}
		sums = append(sums, sum)
	}
	// Each model has a term for what the rows of a sum share, without which the sums would show a dispersion.
	for _, terms := range [][]tabular.Part{{tabular.Fixed("X"), tabular.Factor("Level")}, {tabular.Smooth("X"), tabular.Factor("Level")}, {tabular.Linear("X"), tabular.Factor("Level")}} {
		binary, binomial := testkit.Must(tabular.Fit(rows, "Y", append(terms, tabular.Binary())...)), testkit.Must(tabular.Fit(sums, "Y", append(terms, tabular.Binomial("N"))...))
		for _, row := range []event{rows[0], rows[200], {Level: 99, X: 1, N: 1}} {
			lo, hi := testkit.Must(binary.Outcome(row)).MeanInterval(0.95)
			if low, high := testkit.Must(binomial.Outcome(row)).MeanInterval(0.95); !floats.EqualApprox([]float64{lo, hi}, []float64{low, high}, 1e-4) {
				t.Errorf("%v at %v: %v to %v by rows, and %v to %v by sums", terms, row, lo, hi, low, high)
			}
		}
	}
}

func TestHardDiscreteTargetsSettle(t *testing.T) {
	slow(t)
	rng := testkit.Seeded(3)
	simulate := func(n int, target func(r *event) float64) []event {
		rows := make([]event, n)
		for i := range rows {
			rows[i] = event{Level: i % 7, X: rng.NormFloat64(), N: 1}
			rows[i].Y = target(&rows[i])
		}
		return rows
	}
	poisson := func(mean float64) float64 { return distuv.Poisson{Lambda: mean, Src: rng}.Rand() }
	for name, c := range map[string]struct {
		rows  []event
		parts []tabular.Part
		slope float64
	}{
		"rare":     {simulate(60_000, func(r *event) float64 { return min(1, poisson(1e-4*math.Exp(r.X))) }), []tabular.Part{tabular.Binary()}, 1},
		"millions": {simulate(200, func(r *event) float64 { return poisson(3e6 * math.Exp(r.X+0.1*rng.NormFloat64())) }), []tabular.Part{tabular.Counts()}, 1},
		"exposures": {simulate(300, func(r *event) float64 {
			r.N = math.Pow(10, float64(rng.IntN(9)-3))
			return poisson(r.N * math.Exp(r.X))
		}), []tabular.Part{tabular.Counts(), tabular.Exposure("N")}, 1},
		"a level with none": {simulate(700, func(r *event) float64 { return poisson(float64(min(1, r.Level)) * math.Exp(r.X)) }), []tabular.Part{tabular.Counts()}, 1},
		"separated":         {simulate(200, func(r *event) float64 { return max(0, math.Copysign(1, r.X)) }), []tabular.Part{tabular.Binary()}, 8},
	} {
		s := summaryOf(c.rows, "Y", append(c.parts, tabular.Fixed("X"), tabular.Factor("Level"))...)
		if slope := s.Fixed[1].Dist; s.Warnings != nil || !(math.Abs(slope.Mean-c.slope) < 3*slope.Scale) {
			t.Errorf("%s: want a slope of %v in\n%v", name, c.slope, s)
		}
		if name == "millions" && math.Abs(s.Dispersion/0.01-1) > 0.3 {
			t.Errorf("the dispersion is %v, want 0.01", s.Dispersion)
		}
		if name == "separated" { // which a learned variance can follow without end
			m := mustFit(c.rows, tabular.Binary(), tabular.Smooth("X"))
			wantBetween(t, "the rate at −0.3", outcomeAt(m, event{X: -0.3}).Mean(), 0, 0.02)
			wantBetween(t, "the rate at 0.3", outcomeAt(m, event{X: 0.3}).Mean(), 0.98, 1)
		}
	}
}

// The margins are those of docs/accuracy.md.
func TestDiscreteTargetsAgainstBoostedTrees(t *testing.T) {
	binary, peers := realTables(t, "binary-*")
	counts, _ := realTables(t, "counts-*")
	var gain float64
	for _, table := range binary {
		s := testkit.Must(tabular.Score(heldOut(table, tabular.Binary())))
		gain += s.MeanLogProb - peers[table.Name]
		t.Logf("%s: %.4f against %.4f", table.Name, s.MeanLogProb, peers[table.Name])
	}
	if gain < 0 {
		t.Errorf("the binary tables lose %v in all", -gain)
	}
	for _, table := range counts {
		s := testkit.Must(tabular.Score(heldOut(table, tabular.Counts())))
		t.Logf("%s: %.4f against %.4f", table.Name, s.MeanLogProb, peers[table.Name])
		if margin := map[string]float64{"counts-nmes": 0.01, "counts-bikeshare": 0.3}[table.Name]; s.MeanLogProb < peers[table.Name]-margin {
			t.Errorf("%s is behind by more than %v", table.Name, margin)
		}
	}
}

func TestPositiveTotalsOfRealTables(t *testing.T) {
	all, _ := realTables(t, "number-*")
	for _, table := range all {
		for k, parts := range [][]tabular.Part{{tabular.Positive()}, {tabular.Positive(), tabular.Robust(), tabular.NoiseBy()}} {
			if k > 0 && len(table.Rows) > 1000 && table.Name != "number-cps1988" { // which would take a minute
				continue
			}
			if !slices.Contains([]string{"number-diamonds", "number-deliveries", "number-sacramento", "number-cps1988", "number-college"}, table.Name) {
				continue
			}
			outcomes, y := heldOut(table, parts...)
			share := 0.0
			for _, o := range outcomes {
				share += o.Mean() / floats.Sum(y)
			}
			coverage := testkit.Must(tabular.Score(outcomes, y)).Coverage95
			t.Logf("%s, model %d: %.3f of the total, coverage %.3f", table.Name, k, share, coverage)
			if table.Name == "number-college" && !(share < 2) || table.Name != "number-college" && (math.Abs(share-1) > 0.05 || coverage < 0.92 || coverage > 0.97) {
				t.Errorf("%s, model %d is off", table.Name, k)
			}
		}
	}
}

func TestBinomialRowsThatDifferInRate(t *testing.T) {
	type item struct {
		Name string
		N, Y float64
	}
	rng, rows := testkit.Seeded(4), make([]item, 60)
	for i := range rows {
		rows[i] = item{fmt.Sprint("item ", i), 5000, distuv.Binomial{N: 5000, P: 0.02 + 0.14*rng.Float64(), Src: rng}.Rand()}
	}
	var logOdds []float64
	for _, r := range rows {
		logOdds = append(logOdds, math.Log(r.Y/(r.N-r.Y)))
	}
	wantNear(t, "the dispersion about one rate", summaryOf(rows, "Y", tabular.Binomial("N"), tabular.Auto("Name")).Dispersion, stat.Variance(logOdds, nil), 0.03)
	if s := summaryOf(rows, "Y", tabular.Binomial("N")); s.Warnings != nil || len(s.Terms) != 1 {
		t.Errorf("want a quiet Factor in\n%v", s)
	}
}
