package tabular_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/demo/co2"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

type reading struct {
	Y, X, Z, T, W float64
	G             string
}

func (r reading) truth() float64 { return 1 + 3*r.X - r.Z }

// readings have Student-t noise whose scale is exp(growth·X).
func readings(seed uint64, n int, nu, growth float64) (rows []reading) {
	rng := rand.New(rand.NewPCG(seed, 15))
	for i := range n {
		r := reading{X: rng.Float64(), Z: rng.Float64(), T: float64(i), W: 1 + rng.Float64(), G: fmt.Sprint("g", i%6)}
		r.Y = r.truth() + math.Exp(growth*r.X)*distuv.StudentsT{Sigma: 1, Nu: nu, Src: rng}.Rand()
		rows = append(rows, r)
	}
	return rows
}

const normalTails = 1e6

func noiseSettings() map[string][]tabular.Part {
	by := tabular.NoiseBy(tabular.Smooth("X").Size(4), tabular.Linear("Z"))
	return map[string][]tabular.Part{"Robust": {tabular.Robust()}, "NoiseBy": {by}, "both": {tabular.Robust(), by}}
}

func fitPlane(rows []reading, parts ...tabular.Part) *tabular.Model[reading] {
	return testkit.Must(tabular.Fit(rows, "Y", append(parts, tabular.Fixed("X", "Z"))...))
}

func scoreReadings(outcomes []tabular.Outcome, rows []reading) tabular.Scores {
	var y []float64
	for _, r := range rows {
		y = append(y, r.Y)
	}
	return testkit.Must(tabular.Score(outcomes, y))
}

func scoreOn(m *tabular.Model[reading], rows []reading) tabular.Scores {
	return scoreReadings(testkit.Must(m.Outcomes(nil, rows)), rows)
}

func TestNoiseWithEveryTerm(t *testing.T) {
	slow(t)
	rows, fold := readings(1, 200, 5, 1), make([]int, 200)
	rows[3].Z, rows[5].W = math.NaN(), 0
	for i := range fold {
		fold[i] = i % 2
	}
	terms := []tabular.Part{
		tabular.Fixed("X"), tabular.Smooth("Z").Size(4), tabular.Surface("X", "Z").Size(4), tabular.Factor("G"), tabular.Linear("X").By("G"),
		tabular.Seasonal("T", 7).Size(1), tabular.Trend("T").Size(4), tabular.Weight("W"), tabular.AllowMissing(),
	}
	settings := noiseSettings()
	settings["Auto"] = []tabular.Part{tabular.Robust(), tabular.NoiseBy(tabular.Auto())}
	settings["every"] = []tabular.Part{tabular.NoiseBy(terms[:7]...)}
	for name, noise := range settings {
		t.Run(name, func(t *testing.T) {
			parts := slices.Concat(terms, noise)
			m := testkit.Must(tabular.Fit(rows, "Y", parts...))
			crossed := testkit.Must(tabular.CrossValidateOutcomes(rows, "Y", fold, parts...))
			back := testkit.Must(tabular.BacktestOutcomes(rows, "Y", []int{140}, parts...))
			for _, s := range []tabular.Scores{scoreReadings(crossed[6:], rows[6:]), scoreReadings(back, rows[140:])} {
				if !(s.Coverage95 > 0.87) {
					t.Errorf("%+v", s)
				}
			}
			a := mustStudentT(m.Outcome(rows[0]))
			b := mustStudentT(m.Outcome(rows[3]))
			alike(t, "a sum of one", mustStudentT(m.Total(rows[:1])).Dist, a.Dist, 1e-9)
			sum := mustStudentT(m.Total([]reading{rows[0], rows[3]}))
			if math.Abs(sum.Mean-a.Mean-b.Mean) > 1e-9 || !(sum.Scale > max(a.Scale, b.Scale)) {
				t.Errorf("%v and %v add up to %v", a, b, sum)
			}
			for _, field := range m.Fields() {
				if text := fmt.Sprint(testkit.Must(m.Profile(field, 3))); strings.Contains(text, "NaN") {
					t.Errorf("the profile of %s is %s", field, text)
				}
			}
			if allocs := testing.AllocsPerRun(100, func() { _, _ = m.Outcome(rows[0]) }); allocs > 0 && !testkit.RaceEnabled {
				t.Errorf("Outcome allocates %v times", allocs)
			}
		})
	}
}

func TestNoiseWithManyLevels(t *testing.T) {
	slow(t)
	rows := readings(2, 4000, 5, 0)
	for i := range rows {
		rows[i].G = fmt.Sprint("g", i%1000)
		rows[i].Y += float64(i % 1000 % 7)
	}
	m := fitPlane(rows[:3000], tabular.Factor("G"), tabular.Robust(), tabular.NoiseBy(tabular.Factor("G")))
	if s := scoreOn(m, rows[3000:]); !(s.Coverage95 > 0.92 && s.Coverage95 < 0.98) {
		t.Errorf("%+v", s)
	}
}

func TestRobustIgnoresDroppedReadings(t *testing.T) {
	slow(t)
	if testing.Short() {
		t.Skip("13 robust fits of a trend take seconds")
	}
	var clean, spoiled []map[string]float64
	var dropped, found []int
	rng := rand.New(rand.NewPCG(3, 15))
	for i, month := range co2.Load() {
		clean = append(clean, map[string]float64{"year": month.Year, "co2": month.CO2})
		if rng.Float64() < 0.05 {
			month.CO2, dropped = 0, append(dropped, i)
		}
		spoiled = append(spoiled, map[string]float64{"year": month.Year, "co2": month.CO2})
	}
	if got, want := backtestCO2(t, spoiled, clean, tabular.Robust()).RMSE, backtestCO2(t, clean, clean).RMSE; !(got < 1.1*want) {
		t.Errorf("the RMSE is %v, and %v on clean rows", got, want)
	}
	all := testkit.Must(tabular.Fit(spoiled, "co2", tabular.Trend("year"), tabular.Seasonal("year", 1), tabular.Robust())).Discounted()
	for _, d := range all[:min(len(all), len(dropped))] {
		found = append(found, d.Row)
	}
	t.Logf("%d dropped, %d discounted", len(dropped), len(all))
	if slices.Sort(found); !slices.Equal(found, dropped) {
		t.Errorf("the most discounted rows are %v, want %v", found, dropped)
	}
}

func TestNoiseCostsLittleWhenEven(t *testing.T) {
	slow(t)
	const tables = 10
	test := readings(0, 2000, normalTails, 0)
	for name, parts := range noiseSettings() {
		var cost float64
		for seed := range uint64(tables) {
			rows := readings(10+seed, 200, normalTails, 0)
			cost += (scoreOn(fitPlane(rows), test).MeanLogProb - scoreOn(fitPlane(rows, parts...), test).MeanLogProb) / tables
		}
		if t.Log(name, cost); !(cost < 0.02) {
			t.Errorf("%s costs %v of log density", name, cost)
		}
	}
}

func TestRobustRecoversTheTails(t *testing.T) {
	m := fitPlane(readings(4, 4000, 3, 0), tabular.Robust())
	s := testkit.Must(m.Summary())
	if math.Abs(s.Nu-3) > 0.5 || math.Abs(s.NoiseScale-1) > 0.06 || s.Discounted != len(m.Discounted()) || !strings.Contains(s.String(), "Student-t") {
		t.Errorf("got\n%v\nwant ν = 3 and a scale of 1", s)
	}
	alike(t, "the slope", s.Fixed[1].Dist, testkit.Must(m.Difference(reading{X: 1}, reading{})), 1e-9)
}

func TestRobustLatentCovers(t *testing.T) {
	slow(t)
	const tables, each = 400, 5
	var share float64
	for seed := range uint64(tables) {
		rows := readings(100+seed, 100+each, 3, 0)
		m := fitPlane(rows[each:], tabular.Robust())
		for _, r := range rows[:each] {
			lo, hi := testkit.Must(m.Outcome(r)).MeanInterval(0.95)
			if lo < r.truth() && r.truth() < hi {
				share += 1.0 / (tables * each)
			}
		}
	}
	if t.Log(share); share < 0.93 || share > 0.97 {
		t.Errorf("the intervals cover %v", share)
	}
}

func TestNoiseByCoversEveryFifth(t *testing.T) {
	const growth = 3
	rows, fifths := readings(5, 6000, normalTails, growth), make([][]reading, 5)
	for _, r := range rows[1000:] {
		fifths[int(5*r.X)] = append(fifths[int(5*r.X)], r)
	}
	for _, name := range []string{"NoiseBy", "both"} {
		m := fitPlane(rows[:1000], noiseSettings()[name]...)
		for k, fifth := range fifths {
			got := scoreOn(m, fifth).Coverage95
			if got < 0.92 || got > 0.98 {
				t.Errorf("%s covers %v of fifth %d", name, got, k)
			}
		}
	}
	s := testkit.Must(fitPlane(rows, tabular.NoiseBy(tabular.Fixed("X"), tabular.Factor("G"))).Summary())
	if math.Abs(math.Log(s.NoiseLow)) > 0.1 || math.Abs(math.Log(s.NoiseHigh)-growth) > 0.1 ||
		math.Abs(s.NoiseFixed[0].Dist.Mean-2*growth) > 0.2 || !strings.Contains(s.String(), s.NoiseTerms[0].Name) {
		t.Errorf("got\n%v\nwant a scale of exp(%v·X)", s, growth)
	}
}

func TestNoiseOnAwkwardTables(t *testing.T) {
	with := func(y func(r reading) float64) []reading {
		rows := readings(6, 60, normalTails, 0)
		for i, r := range rows {
			rows[i].Y = y(r)
		}
		return rows
	}
	onesBut := func(count, other float64) []reading {
		return with(func(r reading) float64 {
			if r.T < count {
				return other * r.Y
			}
			return 1
		})
	}
	for table, rows := range map[string][]reading{
		"constant": onesBut(0, 0), "mostly equal": onesBut(10, 1), "one huge": onesBut(1, 1e12),
		"noise-free": with(reading.truth), "three rows": readings(6, 3, normalTails, 0),
	} {
		for name, parts := range noiseSettings() {
			m, err := tabular.Fit(rows, "Y", append(parts, tabular.Linear("X", "Z"))...)
			if err != nil {
				t.Errorf("%s, %s: %v", table, name, err)
				continue
			}
			p := mustStudentT(m.Outcome(rows[2]))
			s := testkit.Must(m.Summary())
			if o := testkit.Must(m.Outcome(rows[2])); o.StdDev() < 1e-9 && len(s.Warnings) == 0 {
				t.Errorf("%s, %s: a scale of %v has no warning", table, name, p.Scale)
			}
			if math.IsNaN(0*(p.Mean+p.Scale+p.DoF)) || strings.Contains(s.String(), "NaN") {
				t.Errorf("%s, %s: got %v and\n%v", table, name, p, s)
			}
		}
	}
}

func TestBadPartsOfNoiseBy(t *testing.T) {
	for name, part := range map[string]tabular.Part{
		"Robust": tabular.Robust(), "Weight": tabular.Weight("W"), "With": tabular.With(blr.Workers(1)), "NoiseBy": tabular.NoiseBy(tabular.Linear("X")),
		"nil": nil, "no field": tabular.Linear("Q"), "target": tabular.Linear("Y"), "label": tabular.Smooth("G"),
	} {
		t.Run(name, func(t *testing.T) {
			_, err := tabular.Fit(readings(7, 30, 5, 0), "Y", tabular.Fixed("X"), tabular.NoiseBy(part))
			failsWith(t, err, blr.ErrOption)
		})
	}
}

func TestProgressOfTheRounds(t *testing.T) {
	rows := readings(8, 100, 3, 1)
	for name, parts := range noiseSettings() {
		run := func(stopAt int) (seen []float64, err error) {
			_, err = tabular.Fit(rows, "Y", append(parts, tabular.Smooth("X").Size(4), tabular.With(blr.Progress(func(f float64) error {
				if seen = append(seen, f); len(seen) == stopAt {
					return context.Canceled
				}
				return nil
			})))...)
			return seen, err
		}
		all, err := run(0)
		if err != nil || !slices.IsSorted(all) || all[0] < 0 || slices.Index(all, 1) != len(all)-1 {
			t.Fatalf("%s reports %v and returns %v", name, all, err)
		}
		for stopAt := len(all); stopAt > 0; stopAt -= 1 + len(all)/10 {
			if seen, err := run(stopAt); !errors.Is(err, context.Canceled) || len(seen) != stopAt {
				t.Errorf("%s reports %d times after a stop at %d, and returns %v", name, len(seen), stopAt, err)
			}
		}
	}
}
