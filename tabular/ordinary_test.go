package tabular_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/tables"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

// These are ordinary calls whose answers are held to the truth of a simulation.

type sample struct {
	A, B, C, W, N, Y float64
	G, H             string
}

func normalSample(rng *rand.Rand) sample {
	return sample{A: rng.NormFloat64(), B: rng.NormFloat64(), C: rng.NormFloat64(), W: 1, N: 1}
}

func coin(rng *rand.Rand, logOdds float64) float64 {
	return distuv.Bernoulli{P: logistic(logOdds), Src: rng}.Rand()
}

func mustFit[T any](rows []T, parts ...tabular.Part) *tabular.Model[T] {
	return testkit.Must(tabular.Fit(rows, "Y", parts...))
}

func outcomeAt[T any](m *tabular.Model[T], row T) tabular.Outcome {
	return testkit.Must(m.Outcome(row))
}

func wantBetween(t *testing.T, what string, got, low, high float64) {
	t.Helper()
	if !(low <= got && got <= high) {
		t.Errorf("%s is %.4g, want %.4g to %.4g", what, got, low, high)
	}
}

func TestSampledFailuresGiveTheRateOfAllTheRows(t *testing.T) {
	slow(t)
	rng := testkit.Seeded(1)
	effects := testkit.Normals(rng, 60)
	var kept, all []sample
	for len(kept) < 3000 {
		r, level := normalSample(rng), rng.IntN(len(effects))
		r.G = fmt.Sprint("g", level)
		r.Y = coin(rng, -3+0.7*r.A+0.3*effects[level])
		all = append(all, r)
		if r.Y == 0 {
			r.W = 10
		}
		if r.Y == 1 || rng.IntN(10) == 0 {
			kept = append(kept, r)
		}
	}
	m := mustFit(kept, tabular.Binary(), tabular.Weight("W"), tabular.Auto("N", "H"))
	o := testkit.Must(m.Online())
	succeed(t, o.Add(kept...))
	var rate, online, truth float64
	for _, r := range all {
		rate += outcomeAt(m, r).Mean()
		online += testkit.Must(o.Outcome(r)).Mean()
		truth += r.Y
	}
	wantBetween(t, "the rate over the truth", rate/truth, 0.93, 1.07)
	wantBetween(t, "the online rate over the truth", online/truth, 0.93, 1.07)
	terms := testkit.Must(m.Summary()).Terms
	wantBetween(t, "the levels' SD", terms[slices.IndexFunc(terms, func(s tabular.TermSummary) bool { return s.Name == "Factor(G)" })].StdDev, 0.2, 0.4)
}

func TestATableOfFrequenciesIsItsRows(t *testing.T) {
	rng := testkit.Seeded(2)
	var rows, table []sample
	for x := range 30 {
		r := sample{A: float64(x)}
		for y, count := range []int{40 + rng.IntN(20), 1 + x} {
			r.Y, r.W = float64(y), float64(count)
			table = append(table, r)
			rows = append(rows, slices.Repeat([]sample{r}, count)...)
		}
	}
	for range 200 { // These have a point each.
		r := sample{A: 30 * rng.Float64(), W: 1}
		r.Y = coin(rng, r.A/10-2)
		table, rows = append(table, r), append(rows, r)
	}
	got := summaryOf(table, "Y", tabular.Binary(), tabular.Fixed("A"), tabular.Weight("W")).Fixed[1].Dist
	alike(t, "the slope", got, summaryOf(rows, "Y", tabular.Binary(), tabular.Fixed("A")).Fixed[1].Dist, 1e-5)
}

func TestCurvesLevelOffWithinABandThatHoldsTheLine(t *testing.T) {
	rng := testkit.Seeded(3)
	var lines, prices []sample
	for range 300 {
		x := 30 + 100*rng.Float64()
		lines = append(lines, sample{A: x, Y: 2*x + 5*rng.NormFloat64()})
		prices = append(prices, sample{A: x, Y: 6 * x * math.Exp(0.1*rng.NormFloat64())})
	}
	alone := tabular.Auto("B", "C", "W", "N", "G", "H")
	m := reloaded[sample](mustFit(lines, alone))
	for _, x := range []float64{-500, 0, 140, 200, 900, 1e6} {
		o := outcomeAt(m, sample{A: x})
		lo, hi := o.MeanInterval(0.95)
		wantBetween(t, fmt.Sprint("the line at ", x), 2*x, lo, hi)
		wantBetween(t, fmt.Sprint("the mean at ", x), o.Mean(), 0, 320)
	}
	wantBetween(t, "a named Smooth at 900", outcomeAt(mustFit(lines, tabular.Smooth("A")), sample{A: 900}).Mean(), 1600, 2000)
	for _, term := range []tabular.Part{alone, tabular.Smooth("A")} {
		o := outcomeAt(mustFit(prices, term, tabular.Positive()), sample{A: 900})
		lo, hi := o.MeanInterval(0.95)
		wantBetween(t, "the price at 900", o.Mean(), 780, 2*5400)
		wantBetween(t, "the true price", 5400, lo, hi)
	}
}

func TestAFamiliarMeanIsOfTheOrderOfTheTargets(t *testing.T) {
	slow(t)
	kinds := map[string]struct {
		part tabular.Part
		draw func(rng *rand.Rand) float64
	}{
		"rare counts": {tabular.Counts(), func(rng *rand.Rand) float64 { return distuv.Poisson{Lambda: 0.15, Src: rng}.Rand() }},
		"wild counts": {tabular.Counts(), func(rng *rand.Rand) float64 { return math.Floor(math.Exp(1.5 * rng.NormFloat64())) }},
		"prices":      {tabular.Positive(), func(rng *rand.Rand) float64 { return math.Exp(rng.NormFloat64()) }},
		"events":      {tabular.Binary(), func(rng *rand.Rand) float64 { return coin(rng, -2) }},
		"numbers":     {tabular.With(), func(rng *rand.Rand) float64 { return rng.ExpFloat64() }},
	}
	lists := []parts{
		{tabular.Auto("W", "N", "H")},
		{tabular.Smooth("A"), tabular.Smooth("C"), tabular.Smooth("A").By("G").Size(4)},
		{tabular.Linear("A", "B", "C"), tabular.Factor("G")},
		{tabular.Fixed("A"), tabular.Correlated("G", "A")},
	}
	for name, kind := range kinds {
		for seed := range 16 {
			rng := testkit.Seeded(seed)
			rows := make([]sample, []int{10, 30, 60, 300}[seed%4]+100)
			for i := range rows {
				rows[i] = normalSample(rng)
				rows[i].C, rows[i].G, rows[i].Y = math.Exp(rows[i].C), fmt.Sprint("g", rng.IntN(5)), kind.draw(rng)
			}
			train, most := rows[100:], 0.0
			for _, r := range train {
				most = max(most, r.Y)
			}
			if most == 0 {
				continue
			}
			m := mustFit(train, append(lists[seed/4], kind.part)...)
			for _, r := range rows[:100] {
				o := outcomeAt(m, r)
				if lo, hi := o.MeanInterval(0.95); o.Unfamiliar() == "" && !(math.Abs(o.Mean()) < 10*most && lo <= o.Mean() && o.Mean() <= hi) {
					t.Errorf("%s, seed %d: a mean of %.3g (%.3g to %.3g), for targets up to %.3g", name, seed, o.Mean(), lo, hi, most)
					break
				}
			}
		}
	}
}

func TestAnUncertainRowDoesNotLowerATotal(t *testing.T) {
	slow(t)
	for name, kind := range map[string]tabular.Part{"counts": tabular.Counts(), "prices": tabular.Positive()} {
		rng := testkit.Seeded(4)
		var rows []sample
		for range 200 {
			r := normalSample(rng)
			r.Y = 1 + distuv.Poisson{Lambda: 3, Src: rng}.Rand()
			rows = append(rows, r)
		}
		m := mustFit(rows, kind, tabular.Linear("A"))
		bulk := testkit.Must(m.Total(rows))
		for _, x := range []float64{20, 60, 200, 1000} {
			far := sample{A: x}
			own, total := outcomeAt(m, far), testkit.Must(m.Total(append(rows[:200:200], far)))
			wantNear(t, name+": the mean", total.Mean(), bulk.Mean()+own.Mean(), 1e-9)
			// The rows are all but independent, so their quantiles are paired by an even lattice.
			sums := make([]float64, 1000)
			for k := range sums {
				sums[k] = bulk.Quantile(math.Mod((float64(k)+0.5)*math.Phi, 1)) + own.Quantile((float64(k)+0.5)/1000)
			}
			slices.Sort(sums)
			for _, p := range []float64{0.025, 0.5, 0.9} {
				q := total.Quantile(p)
				wantBetween(t, fmt.Sprint(name, ": the share under a quantile at ", x), stat.CDF(q, stat.Empirical, sums, nil), p-0.02, p+0.02)
				wantBetween(t, name+": the quantile", q, bulk.Quantile(p), math.Inf(1))
				wantBetween(t, name+": its CDF", total.CDF(q), p-1e-9, p+0.01)
			}
		}
	}
}

func TestDailyVariationFindsNoWinnerOfAnAATest(t *testing.T) {
	winners, covered := 0, 0
	const runs = 200
	for seed := range runs {
		rng := testkit.Seeded(seed)
		rows := make([]sample, 29)
		for day := range rows {
			rows[day] = sample{G: fmt.Sprint("arm", day%2), N: 20000}
			rows[day].Y = distuv.Binomial{N: 20000, P: logistic(-3 + 0.15*rng.NormFloat64()), Src: rng}.Rand()
		}
		m := reloaded[sample](mustFit(rows[:28], tabular.Binomial("N"), tabular.Fixed("G")))
		if lo, hi := testkit.Must(m.Difference(rows[0], rows[1])).Interval(0.95); lo > 0 || hi < 0 {
			winners++
		}
		if lo, hi := outcomeAt(m, rows[28]).Interval(0.95); lo <= rows[28].Y && rows[28].Y <= hi {
			covered++
		}
	}
	wantBetween(t, "the share of winners", float64(winners)/runs, 0.02, 0.09)
	wantBetween(t, "the share of next days covered", float64(covered)/runs, 0.91, 0.99)
}

func TestALongTailDoesNotHoldASlopeBack(t *testing.T) {
	slow(t)
	covered := 0
	for seed := range 20 {
		rng := testkit.Seeded(seed)
		rows := make([]sample, 1000)
		for i := range rows {
			rows[i].A = math.Exp(2 * rng.NormFloat64())
			rows[i].Y = coin(rng, rows[i].A-2)
		}
		if lo, hi := summaryOf(rows, "Y", tabular.Binary(), tabular.Fixed("A")).Fixed[1].Dist.Interval(0.95); lo < 1 && 1 < hi {
			covered++
		}
	}
	wantBetween(t, "the runs that cover the slope", float64(covered), 17, 20)
}

func TestLoneLevelsDoNotRunAway(t *testing.T) {
	slow(t)
	for seed := range 3 {
		rng := testkit.Seeded(seed)
		rows := make([]sample, 30)
		for i := range rows {
			rows[i] = normalSample(rng)
			rows[i].G, rows[i].H, rows[i].Y = fmt.Sprint("g", rng.IntN(200)), fmt.Sprint("h", rng.IntN(3)), coin(rng, 0)
		}
		s := summaryOf(rows, "Y", tabular.Binary(), tabular.Correlated("G", "A", "B"), tabular.Factor("H").By("G"))
		wantBetween(t, "the intercept", s.Fixed[0].Dist.Mean, -3, 3)
	}
}

func TestAGapLendsNoEffectToOtherFields(t *testing.T) {
	rng := testkit.Seeded(5)
	var rows, treated []gappyPair
	for range 2000 {
		r := gappyPair{A: rng.NormFloat64()}
		r.B = 0.7*r.A + math.Sqrt(0.51)*rng.NormFloat64()
		r.Y = 2*r.A + 0.5*rng.NormFloat64()
		if rng.Float64() < 0.6*logistic(r.B) {
			r.A = math.NaN()
		}
		rows = append(rows, r)
		r.B++
		treated = append(treated, r)
	}
	for name, parts := range map[string]parts{"Fixed": {tabular.Fixed("B", "A")}, "Auto": {tabular.Fixed("B"), tabular.Auto()}} {
		m := reloaded[gappyPair](mustFit(rows, append(parts, tabular.AllowMissing())...))
		for _, effect := range []blr.Dist{testkit.Must(m.Summary()).Fixed[1].Dist, testkit.Must(m.MeanDifference(treated, rows))} {
			lo, hi := effect.Interval(0.95)
			wantBetween(t, name+": no effect", 0, lo, hi)
			wantBetween(t, name+": the width", hi-lo, 0, 0.25)
		}
		wantBetween(t, name+": the mean given B", outcomeAt(m, gappyPair{A: math.NaN(), B: 1}).Mean(), 1.25, 1.55)
	}
}

type gappyPair struct{ A, B, Y float64 }

func TestAStrayValueDoesNotDecideASlope(t *testing.T) {
	rng := testkit.Seeded(6)
	rows := make([]gappyPair, 200)
	for i := range rows {
		x := 10 * rng.Float64()
		rows[i] = gappyPair{A: x, B: rng.Float64(), Y: 2*x + rng.NormFloat64()}
	}
	rows[7].A = 9999
	for name, term := range map[string]tabular.Part{"Linear": tabular.Linear("A"), "Fixed": tabular.Fixed("A"), "Auto": tabular.Auto("B")} {
		m := reloaded[gappyPair](mustFit(rows, term))
		wantBetween(t, name+": the slope", testkit.Must(m.Difference(gappyPair{A: 8}, gappyPair{A: 2})).Mean/6, 1.9, 2.1)
		for x, want := range map[float64]string{5: "", 70: "A", 9000: "A", 9999: ""} {
			if got := outcomeAt(m, gappyPair{A: x}).Unfamiliar(); got != want {
				t.Errorf("%s: Unfamiliar at %v is %q, want %q", name, x, got, want)
			}
		}
	}
	// A far value that lies on its line is kept, whatever becomes of another field's.
	rows[9].B = 500
	for i := range rows {
		rows[i].Y += 3 * rows[i].B
	}
	fixed := summaryOf(rows, "Y", tabular.Fixed("A", "B")).Fixed
	wantBetween(t, "the slope of A", fixed[1].Dist.Mean, 1.9, 2.1)
	wantBetween(t, "the slope of B", fixed[2].Dist.Mean, 2.99, 3.01)
}

func TestADifferenceNeedsAFieldThatVaried(t *testing.T) {
	rng := testkit.Seeded(7)
	rows := make([]sample, 50)
	for i := range rows {
		rows[i] = sample{A: rng.NormFloat64(), B: 3, G: "g", Y: float64(rng.IntN(5))}
	}
	for _, parts := range []parts{{tabular.Auto()}, {tabular.Linear("A", "B"), tabular.Factor("G")}, {tabular.Counts()}} {
		m := mustFit(rows, parts...)
		_, err := m.Difference(sample{A: 1, B: 4, G: "g"}, sample{B: 3, G: "g"})
		failsWith(t, err, blr.ErrSingular, `"B"`)
		_, err = m.Difference(sample{B: 3, G: "new"}, sample{B: 3, G: "g"})
		failsWith(t, err, blr.ErrSingular, `"G"`)
		_, err = m.Difference(sample{A: 1, B: 4}, sample{B: 4})
		succeed(t, err)
	}
}

func TestAnUnsetWeightIsATypicalOne(t *testing.T) {
	rng := testkit.Seeded(8)
	rows := make([]sample, 51)
	for i := range rows {
		rows[i] = normalSample(rng)
		rows[i].W, rows[i].Y = float64(10+i), rng.NormFloat64()
	}
	m := reloaded[sample](mustFit(rows, tabular.Fixed("A"), tabular.Weight("W")))
	want := outcomeAt(m, sample{W: 35})
	for _, unset := range []float64{0, math.NaN()} {
		got := outcomeAt(m, sample{W: unset})
		if got.Quantile(0.9) != want.Quantile(0.9) || got.Unfamiliar() != "W" {
			t.Errorf("a weight of %v gives %v, want %v and unfamiliar", unset, got, want)
		}
	}
}

func TestATimeInAnotherZoneIsUnfamiliar(t *testing.T) {
	type hourly struct {
		At time.Time
		Y  float64
	}
	winter, summer := time.FixedZone("CET", 3600), time.FixedZone("CEST", 7200)
	var rows []hourly
	for hour := range 400 {
		at := time.Date(2025, 3, 22, hour, 0, 0, 0, time.UTC).In([]*time.Location{winter, summer}[hour/200])
		rows = append(rows, hourly{at, 100 + 30*math.Sin(float64(at.Hour())*math.Pi/12) + math.Sin(float64(hour*hour))})
	}
	for _, train := range [][]hourly{rows, rows[:200]} {
		m := mustFit(train, tabular.Seasonal("At", 86400))
		if same, other := outcomeAt(m, rows[300]), outcomeAt(m, hourly{At: rows[300].At.UTC()}); same.Unfamiliar() != "" || other.Unfamiliar() != "At" {
			t.Errorf("from %d rows: %v in summer time, and %v in UTC", len(train), same, other)
		}
	}
}

func TestGiftsFarBeyondALongTail(t *testing.T) {
	slow(t)
	split := serviceTables(t, "amount-gifts")[0].LastFifth()
	m := testkit.Must(tabular.Fit(split.Train, "gift"))
	wantBetween(t, "the RMSE", testkit.Must(tabular.Score(testkit.Must(m.Outcomes(nil, split.Test)), split.Y)).RMSE, 0, 11)
}

// serviceTables skips a test that has no data, or is short.
func serviceTables(t *testing.T, pattern string) []*tables.Table {
	t.Helper()
	dir := os.Getenv("BLR_DATA")
	if dir == "" || testing.Short() {
		t.Skip("BLR_DATA names no folder of data, or the test is short")
	}
	return testkit.Must(tables.ReadService(dir, pattern))
}

func TestWeightsOfASampleAreNoEvidence(t *testing.T) {
	slow(t)
	for name, c := range map[string]struct {
		part tabular.Part
		draw func(rng *rand.Rand) (y, weight float64)
	}{
		"a survey": {tabular.Binary(), func(rng *rand.Rand) (y, weight float64) { return coin(rng, -1), float64(500 + rng.IntN(1000)) }},
		"one zero in ten": {tabular.Counts(), func(rng *rand.Rand) (y, weight float64) {
			for {
				if y := (distuv.Poisson{Lambda: 0.5, Src: rng}).Rand(); y > 0 {
					return y, 1
				}
				if rng.IntN(10) == 0 {
					return 0, 10
				}
			}
		}},
	} {
		winners := 0.0
		for seed := range 40 {
			rng, rows := testkit.Seeded(seed), make([]sample, 400)
			for i := range rows {
				rows[i].G = fmt.Sprint("arm", rng.IntN(2))
				rows[i].Y, rows[i].W = c.draw(rng)
			}
			if lo, hi := summaryOf(rows, "Y", c.part, tabular.Fixed("G"), tabular.Weight("W")).Fixed[1].Dist.Interval(0.95); lo > 0 || hi < 0 {
				winners++
			}
		}
		wantBetween(t, name+": the winners of 40 A/A tests", winners, 0, 5)
	}
}
