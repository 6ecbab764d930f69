package tabular_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

// simulate returns rows whose targets a function sets.
func simulate(seed, n int, draw func(rng *rand.Rand, r *sample)) []sample {
	rng, rows := testkit.Seeded(seed), make([]sample, n)
	for i := range rows {
		rows[i] = normalSample(rng)
		draw(rng, &rows[i])
	}
	return rows
}

func poisson(rng *rand.Rand, mean float64) float64 {
	return distuv.Poisson{Lambda: mean, Src: rng}.Rand()
}

// covered returns the share of the chosen rows that lie within their 95% intervals.
func covered(m *tabular.Model[sample], rows []sample, isChosen func(r sample) bool) float64 {
	var within, count float64
	for _, r := range rows {
		if !isChosen(r) {
			continue
		}
		count++
		if lo, hi := outcomeAt(m, r).Interval(0.95); lo <= r.Y && r.Y <= hi {
			within++
		}
	}
	return within / count
}

var shapes = map[string]struct {
	draw  func(rng *rand.Rand, r *sample)
	parts parts
}{
	"growing noise": {func(rng *rand.Rand, r *sample) {
		r.A = 1 + 29*rng.Float64()
		r.Y = 2*r.A - 30 + 0.3*r.A*rng.NormFloat64()
	}, parts{tabular.Fixed("A")}},
	"counts":  {func(rng *rand.Rand, r *sample) { r.Y = poisson(rng, math.Exp(r.A)) }, parts{tabular.Smooth("A")}},
	"prices":  {func(rng *rand.Rand, r *sample) { r.Y = math.Exp(4 + 0.7*r.A + 0.6*rng.NormFloat64()) }, parts{tabular.Smooth("A")}},
	"amounts": {func(rng *rand.Rand, r *sample) { r.Y = coin(rng, r.A-1) * math.Exp(3+rng.NormFloat64()) }, parts{tabular.Smooth("A")}},
	"ratings": {func(rng *rand.Rand, r *sample) { r.Y = min(5, max(1, math.Round(3.5+r.A/2+rng.NormFloat64()))) }, parts{tabular.Linear("A")}},
	"delays":  {func(rng *rand.Rand, r *sample) { r.Y = r.A - 3 + math.Exp(1.2*rng.NormFloat64()) }, parts{tabular.Fixed("A")}},
	"stock":   {func(rng *rand.Rand, r *sample) { r.Y = coin(rng, math.Log(3)) * poisson(rng, 20) }, parts{tabular.Counts(), tabular.Linear("A")}},
	"steady":  {func(rng *rand.Rand, r *sample) { r.Y = math.Round(40 + 2*rng.NormFloat64()) }, parts{tabular.Counts(), tabular.Linear("A")}},
	"days": {func(rng *rand.Rand, r *sample) {
		r.N = float64(1 + rng.IntN(30))
		r.Y = poisson(rng, 10*distuv.Gamma{Alpha: 2 * r.N, Beta: 2, Src: rng}.Rand())
	}, parts{tabular.Counts(), tabular.Exposure("N"), tabular.Linear("A")}},
	"waits": {func(rng *rand.Rand, r *sample) {
		arm := rng.IntN(2)
		shape := float64(5 - 4*arm)
		r.G, r.Y = fmt.Sprint("arm", arm), distuv.Gamma{Alpha: shape, Beta: shape / 10, Src: rng}.Rand()
	}, parts{tabular.Positive(), tabular.Fixed("G")}},
}

func fitShape(name string, seed, n int) (m *tabular.Model[sample], fresh []sample) {
	rows := simulate(seed, n+6000, shapes[name].draw)
	return mustFit(rows[:n], shapes[name].parts...), rows[n:]
}

func TestQuantilesHoldWhateverTheShape(t *testing.T) {
	slow(t)
	for name := range shapes {
		m, rows := fitShape(name, 1, 2000)
		var y []float64
		for _, r := range rows {
			y = append(y, r.Y)
		}
		wantBetween(t, name+": the widest gap", widestGap(testkit.Must(m.Outcomes(nil, rows)), y), -1, 0.035)
	}
}

// widestGap returns how far the level of one of five quantiles is from the shares of the targets under it and up to it.
func widestGap(outcomes []tabular.Outcome, y []float64) (gap float64) {
	for _, p := range []float64{0.05, 0.25, 0.5, 0.75, 0.95} {
		var under, upTo float64
		for i, o := range outcomes {
			if q := o.Quantile(p); y[i] < q {
				under++
			} else if y[i] == q {
				upTo++
			}
		}
		gap = max(gap, under/float64(len(y))-p, p-(under+upTo)/float64(len(y)))
	}
	return gap
}

func TestAShapedOutcomeIsOneDistribution(t *testing.T) {
	for name := range shapes {
		m, rows := fitShape(name, 2, 1000)
		loaded, online := reloaded[sample](m), testkit.Must(m.Online())
		for _, r := range rows[:12] {
			o := outcomeAt(m, r)
			if !sameOutcome(o, outcomeAt(loaded, r)) || !sameOutcome(o, testkit.Must(online.Outcome(r))) {
				t.Errorf("%s: a copy differs from %v", name, o)
			}
			quantiles := make([]float64, 4000)
			for k := range quantiles {
				quantiles[k] = o.Quantile((float64(k) + 0.5) / float64(len(quantiles)))
			}
			mean, stdDev := stat.MeanStdDev(quantiles, nil)
			wantBetween(t, name+": the mean of the quantiles", mean, o.Mean()-0.06*stdDev, o.Mean()+0.06*stdDev)
			wantBetween(t, name+": their deviation over StdDev", stdDev/o.StdDev(), 0.8, 1.15)
			for _, p := range []float64{0.01, 0.4, 0.9, 0.999} {
				q := o.Quantile(p)
				step := 1e-7 * stdDev
				below, upTo := o.CDF(q-step), o.CDF(q+step)
				wantBetween(t, name+": the level", p, below, upTo)
				want := (upTo - below) / (2 * step)
				if upTo-below > 1e-4 || q == math.Floor(q) {
					want = upTo - below
				}
				wantBetween(t, name+": LogProb", o.LogProb(q)-math.Log(want), -0.01, 0.01)
			}
			if far := math.Round(o.Quantile(0.999) + 50*stdDev); name != "ratings" {
				wantBetween(t, name+": LogProb far out", o.LogProb(far), -1e4, -5)
			}
		}
		if allocs := testing.AllocsPerRun(20, func() { outcomeAt(m, rows[0]).Interval(0.9) }); allocs > 0 && !testkit.RaceEnabled {
			t.Errorf("%s: %v allocations", name, allocs)
		}
	}
}

func TestTheSpreadFollowsTheRows(t *testing.T) {
	var quiet, noisy float64
	for seed := range 10 {
		m, rows := fitShape("growing noise", seed, 500)
		quiet += covered(m, rows, func(r sample) bool { return r.A < 5 }) / 10
		noisy += covered(m, rows, func(r sample) bool { return r.A > 26 }) / 10
	}
	wantBetween(t, "the share covered at the quiet end", quiet, 0.92, 0.97)
	wantBetween(t, "the share covered at the noisy end", noisy, 0.92, 0.97)

	m, rows := fitShape("days", 1, 1500)
	for _, days := range []float64{1, 30} {
		wantBetween(t, fmt.Sprint("the share covered at ", days), covered(m, rows, func(r sample) bool { return r.N == days }), 0.9, 0.99)
	}
}

func TestAmountsStayWithinTheirValues(t *testing.T) {
	for _, name := range []string{"counts", "prices"} {
		m, rows := fitShape(name, 3, 500)
		wantBetween(t, name+": the large ones covered", covered(m, rows, func(r sample) bool { return r.A > 1.3 }), 0.9, 1)
		rows[0].A = -30
		for _, r := range rows[:300] {
			o := outcomeAt(m, r)
			lo, hi := o.Interval(0.99)
			if least, _ := o.MeanInterval(0.99); lo < 0 || least < 0 || o.Mean() <= 0 || name == "counts" && (lo != math.Floor(lo) || hi != math.Floor(hi)) {
				t.Fatalf("%s: got %v at %v", name, o, r.A)
			}
		}
		if draws := testkit.Must(m.Sample(nil, rows[:300], rand.NewPCG(1, 1))); slices.Min(draws) < 0 {
			t.Errorf("%s: a draw is %v", name, slices.Min(draws))
		}
		near, far := outcomeAt(m, sample{A: 2}), outcomeAt(m, sample{A: 10})
		wantBetween(t, name+": the spread far out", far.StdDev()/near.StdDev(), 2, math.Inf(1))
	}
}

func TestCountsNeedNotBeNegativeBinomial(t *testing.T) {
	m, _ := fitShape("stock", 4, 2000)
	o := outcomeAt(m, sample{})
	wantBetween(t, "the chance of none", o.CDF(0), 0.22, 0.28)
	wantBetween(t, "the stock", o.Quantile(0.95), 26, 28)
	m, _ = fitShape("steady", 4, 500)
	lo, hi := outcomeAt(m, sample{}).Interval(0.95)
	wantBetween(t, "the width", hi-lo, 7, 10)
}

func TestPositiveMeansDoNotDependOnTheShape(t *testing.T) {
	var means [2]float64
	holds := 0.0
	for seed := range 20 {
		m, _ := fitShape("waits", seed, 1000)
		a, b := sample{G: "arm0"}, sample{G: "arm1"}
		means[0] += outcomeAt(m, a).Mean() / 20
		means[1] += outcomeAt(m, b).Mean() / 20
		if lo, hi := testkit.Must(m.Difference(a, b)).Interval(0.95); lo < 0 && 0 < hi {
			holds++
		}
	}
	testkit.CheckClose(t, "the means", means[:], []float64{10, 10}, 0.025)
	wantBetween(t, "the differences that hold 0", holds, 18, 20)
}

func TestUnevenArmsGetWelchsInterval(t *testing.T) {
	for seed := range 5 {
		var y [2][]float64
		i := 0
		rows := simulate(seed, 460, func(rng *rand.Rand, r *sample) {
			arm := min(1, i/400)
			r.G, r.Y = fmt.Sprint("arm", arm), float64(1+3*arm)*rng.NormFloat64()
			y[arm] = append(y[arm], r.Y)
			i++
		})
		quiet, noisy := stat.Variance(y[0], nil)/400, stat.Variance(y[1], nil)/60
		welch := blr.Dist{Scale: math.Sqrt(quiet + noisy), DoF: (quiet + noisy) * (quiet + noisy) / (quiet*quiet/399 + noisy*noisy/59)}
		m := reloaded[sample](mustFit(rows, tabular.Fixed("G")))
		snapshot := testkit.Must(testkit.Must(m.Online()).Model())
		for _, got := range []blr.Dist{testkit.Must(m.Difference(rows[459], rows[0])), testkit.Must(snapshot.Summary()).Fixed[1].Dist} {
			wantNear(t, "the radius", got.Quantile(0.975)-got.Mean, welch.Quantile(0.975), 0.05) // That is about one point of coverage.
		}
		lo, hi := outcomeAt(m, rows[459]).MeanInterval(0.95)
		wantBetween(t, "the noisy arm's radius over its own", (hi-lo)/4/math.Sqrt(noisy), 0.85, 1.25)
	}
}

func TestATotalHasTheShapeOfItsRows(t *testing.T) {
	slow(t)
	for _, name := range []string{"amounts", "stock", "growing noise", "ratings"} {
		m, rows := fitShape(name, 5, 3000)
		for _, size := range []int{3, 20} {
			var totals []tabular.Outcome
			var y []float64
			for some := range slices.Chunk(rows[:150*size], size) {
				var sum, mean float64
				for _, r := range some {
					sum += r.Y
					mean += outcomeAt(m, r).Mean()
				}
				totals, y = append(totals, testkit.Must(m.Total(some))), append(y, sum)
				wantNear(t, name+": the mean", totals[len(totals)-1].Mean(), mean, 1e-9)
			}
			wantBetween(t, fmt.Sprint(name, ": the widest gap of totals of ", size), widestGap(totals, y), -1, 0.11)
		}
	}
}

func TestNormalRowsKeepTheTextbooksAnswer(t *testing.T) {
	differs := 0.0
	for seed := range 100 {
		rows := simulate(seed, []int{20, 60, 300, 2000}[seed%4], func(rng *rand.Rand, r *sample) {
			r.G, r.Y = fmt.Sprint("g", rng.IntN(8)), 100+r.A+rng.NormFloat64()
		})
		parts := parts{tabular.Fixed("A", "B"), tabular.Factor("G")}
		if outcomeAt(mustFit(rows, parts...), rows[0]) != outcomeAt(mustFit(rows, append(parts, tabular.Normal())...), rows[0]) {
			differs++
		}
	}
	wantBetween(t, "the fits that differ", differs, 0, 1)
}

func TestATargetOfZerosAndOnesIsBinary(t *testing.T) {
	rows := simulate(6, 400, func(rng *rand.Rand, r *sample) { r.Y = coin(rng, 2*r.A) })
	m := mustFit(rows, tabular.Fixed("A"))
	if outcomeAt(m, rows[0]) != outcomeAt(mustFit(rows, tabular.Fixed("A"), tabular.Binary()), rows[0]) || !strings.Contains(fmt.Sprint(m.Summary()), "so it is Binary") {
		t.Error("it is not Binary:", m)
	}
	if s := summaryOf(rows, "Y", tabular.Fixed("A"), tabular.Normal()); s.Link != "" || s.Inferred != nil {
		t.Error("under Normal:", s)
	}
}

func TestQuantilesOfRealAmounts(t *testing.T) {
	slow(t)
	for _, table := range serviceTables(t, "amount-*") {
		split := table.LastFifth()
		outcomes := testkit.Must(testkit.Must(tabular.Fit(split.Train, table.Target())).Outcomes(nil, split.Test))
		wantBetween(t, table.Name+": the widest gap", widestGap(outcomes, split.Y), -1, 0.05)
		if slices.ContainsFunc(outcomes, func(o tabular.Outcome) bool { return o.Quantile(0.001) < 0 }) {
			t.Errorf("%s: an amount is negative", table.Name)
		}
	}
}

func TestPointMassesHoldAtTheirExtremes(t *testing.T) {
	capped := mustFit(simulate(7, 3000, func(rng *rand.Rand, r *sample) { r.Y = min(100, 95+10*r.A+5*rng.NormFloat64()) }), tabular.Smooth("A"))
	wantBetween(t, "the chance of the cap", 1-outcomeAt(capped, sample{A: 1.2}).CDF(99.999), 0.86, 0.97) // Φ(1.4)
	rare := outcomeAt(mustFit(simulate(7, 400, func(rng *rand.Rand, r *sample) { r.Y = coin(rng, -3.6) * 50 * rng.ExpFloat64() }), tabular.Linear("A")), sample{})
	if lo, _ := rare.Interval(0.95); lo != 0 || rare.Quantile(0.9) != 0 {
		t.Error("with few buyers:", rare)
	}
	for seed := range 50 {
		m := mustFit(simulate(seed, 100, func(rng *rand.Rand, r *sample) { r.Y = poisson(rng, 0.5) }), tabular.Linear("A"))
		wantBetween(t, "the log probability of a count that was not seen", outcomeAt(m, sample{}).LogProb(6), -30, -4)
	}
}
