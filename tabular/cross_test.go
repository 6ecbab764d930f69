package tabular_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

// A trade has a field for each kind of term, and a target of each kind. All follow one linear predictor.
type trade struct {
	X, Z, Day, W, Tries float64
	Shop, Arm           string
	Number, Price       float64
	Sold                bool
	Hits, Orders        float64
	eta                 float64
}

func trades(seed int, n int) []trade {
	rng := testkit.Seeded(seed)
	rows := make([]trade, n)
	for i := range rows {
		v := trade{X: 4*rng.Float64() - 2, Z: rng.NormFloat64(), Day: float64(i % 40), W: 0.5 + rng.Float64(), Tries: float64(1 + rng.IntN(9))}
		shop := rng.IntN(6)
		v.Shop, v.Arm = fmt.Sprint("s", shop), fmt.Sprint("a", rng.IntN(2))
		v.eta = v.X + 0.1*float64(shop)
		v.Number = v.eta + 0.5*rng.NormFloat64()
		v.Price = math.Exp(v.Number)
		rate := 1 / (1 + math.Exp(-v.eta))
		v.Sold = rng.Float64() < rate
		v.Hits = distuv.Binomial{N: v.Tries, P: rate, Src: rng}.Rand()
		v.Orders = distuv.Poisson{Lambda: v.Tries * math.Exp(v.eta), Src: rng}.Rand()
		rows[i] = v
	}
	return rows
}

type parts = []tabular.Part

var crossedTargets = []struct {
	field    string
	parts    parts
	hasNoise bool
	// link returns what the terms must add up to for an expected target.
	link func(mean float64, v trade) float64
}{
	{"Number", nil, true, func(mean float64, _ trade) float64 { return mean }},
	{"Price", parts{tabular.Positive()}, true, func(mean float64, _ trade) float64 { return math.Log(mean) - 0.125 }},
	{"Sold", parts{tabular.Binary()}, false, func(p float64, _ trade) float64 { return math.Log(p / (1 - p)) }},
	{"Hits", parts{tabular.Binomial("Tries")}, false, func(mean float64, v trade) float64 { return math.Log(mean / (v.Tries - mean)) }},
	{"Orders", parts{tabular.Counts(), tabular.Exposure("Tries")}, false, func(mean float64, v trade) float64 { return math.Log(mean / v.Tries) }},
}

var crossedModels = []struct {
	name                 string
	parts                parts
	needsNoise, hasTrend bool
}{
	{name: "Fixed", parts: parts{tabular.Fixed("X", "Arm")}},
	{name: "Linear", parts: parts{tabular.Linear("X", "Z")}},
	{name: "Factor", parts: parts{tabular.Fixed("X"), tabular.Factor("Shop")}},
	{name: "Correlated", parts: parts{tabular.Fixed("X"), tabular.Correlated("Shop", "X")}},
	{name: "Smooth", parts: parts{tabular.Smooth("X")}},
	{name: "Surface", parts: parts{tabular.Surface("X", "Z").Size(20)}},
	{name: "Seasonal", parts: parts{tabular.Fixed("X"), tabular.Seasonal("Day", 7).Size(2)}},
	{name: "Trend", parts: parts{tabular.Fixed("X"), tabular.Trend("Day")}, hasTrend: true},
	{name: "Damped", parts: parts{tabular.Fixed("X"), tabular.Trend("Day").Damped()}, hasTrend: true},
	{name: "DampedBy", parts: parts{tabular.Fixed("X"), tabular.Trend("Day").Damped().By("Shop")}, hasTrend: true},
	{name: "SmoothBy", parts: parts{tabular.Smooth("X"), tabular.Smooth("X").Size(4).By("Shop")}},
	{name: "FactorBy", parts: parts{tabular.Fixed("X"), tabular.Factor("Arm").By("Shop")}},
	{name: "Auto", parts: parts{tabular.Auto("Number", "Price", "Sold", "Hits", "Orders", "Day", "W", "Tries")}},
	{name: "AllowMissing", parts: parts{tabular.Smooth("X"), tabular.Linear("Z"), tabular.AllowMissing()}},
	{name: "Weight", parts: parts{tabular.Smooth("X"), tabular.Weight("W")}},
	{name: "Context", parts: parts{tabular.Smooth("X"), tabular.Context(context.Background())}},
	{name: "MaxEvidence", parts: parts{tabular.Smooth("X"), tabular.With(blr.MaxEvidence(), blr.Workers(1))}},
	{name: "Robust", parts: parts{tabular.Smooth("X"), tabular.Robust()}, needsNoise: true},
	{name: "NoiseBy", parts: parts{tabular.Smooth("X"), tabular.NoiseBy(tabular.Factor("Shop"))}, needsNoise: true},
	{name: "NoiseVar", parts: parts{tabular.Smooth("X"), tabular.With(blr.NoiseVar(0.25))}, needsNoise: true},
	{name: "NoisePrior", parts: parts{tabular.Smooth("X"), tabular.With(blr.NoisePrior(2, 0.5))}, needsNoise: true},
}

func TestEveryTermAndSettingWithEveryTarget(t *testing.T) {
	slow(t)
	for _, target := range crossedTargets {
		for _, model := range crossedModels {
			t.Run(target.field+"/"+model.name, func(t *testing.T) {
				t.Parallel()
				rows, fresh := trades(1, 800), trades(2, 30)
				fresh[0].Shop, fresh[1].Shop, fresh[2].Day = "new", "newer", 45
				if model.name == "AllowMissing" {
					rows[0].Z, fresh[3].Z = math.NaN(), math.NaN()
				}
				var reports []float64
				progress := tabular.With(blr.Progress(func(done float64) error {
					reports = append(reports, done)
					return nil
				}))
				m, err := tabular.Fit(rows, target.field, slices.Concat(target.parts, model.parts, parts{progress})...)
				if model.needsNoise && !target.hasNoise {
					if !errors.Is(err, blr.ErrOption) {
						t.Fatalf("got %v, want ErrOption", err)
					}
					return
				}
				if err != nil {
					t.Fatal(err)
				}
				if !slices.IsSorted(reports) || reports[0] != 0 || reports[len(reports)-1] != 1 {
					t.Errorf("the progress does not rise from 0 to 1: %v", reports)
				}

				outcomes := testkit.Must(m.Outcomes(nil, fresh))
				var squares float64
				for i, o := range outcomes {
					squares += math.Pow(target.link(o.Mean(), fresh[i])-fresh[i].eta, 2)
				}
				// The true linear predictor has a standard deviation of 1.2.
				if rmse := math.Sqrt(squares / float64(len(fresh))); !(rmse < 0.5) {
					t.Errorf("the linear predictor is off by %.2f", rmse)
				}
				checkCallsAgree(t, m, fresh, outcomes)
				checkCopiesAgree(t, m, fresh, outcomes, model.hasTrend)
			})
		}
	}
}

func sameOutcome(a, b tabular.Outcome) bool {
	figures := func(o tabular.Outcome) []float64 {
		lo, hi := o.MeanInterval(0.9)
		return []float64{o.Mean(), o.StdDev(), lo, hi}
	}
	return floats.EqualApprox(figures(a), figures(b), 1e-7) && a.Unfamiliar() == b.Unfamiliar()
}

// checkCallsAgree holds single outcomes, totals, differences and draws to a batch.
func checkCallsAgree(t *testing.T, m *tabular.Model[trade], rows []trade, outcomes []tabular.Outcome) {
	t.Helper()
	var sum float64
	for i, o := range outcomes {
		sum += o.Mean()
		if one := testkit.Must(m.Outcome(rows[i])); !sameOutcome(one, o) {
			t.Errorf("row %d: got %v alone, and %v in a batch", i, one, o)
		}
	}
	if total := testkit.Must(m.Total(rows)); !scalar.EqualWithinRel(total.Mean(), sum, 1e-6) {
		t.Errorf("the total is %v, want %v", total, sum)
	}
	want := outcomes[0].Mean() - outcomes[2].Mean()
	if d := testkit.Must(m.Difference(rows[0], rows[2])); !scalar.EqualWithinRel(d.Mean, want, 1e-6) {
		t.Errorf("the difference is %v, want %v", d.Mean, want)
	}

	const draws = 400
	rng, within := testkit.Seeded(3), make([]float64, 4)
	for range draws {
		for i, v := range testkit.Must(m.Sample(nil, rows[:len(within)], rng)) {
			if lo, hi := outcomes[i].MeanInterval(0.5); lo <= v && v <= hi {
				within[i] += 1.0 / draws
			}
		}
	}
	if floats.Min(within) < 0.4 || floats.Max(within) > 0.6 {
		t.Errorf("the 50%% intervals hold %.2f of the draws", within)
	}
}

// checkCopiesAgree holds a loaded model and an online one to the outcomes of the fitted one.
func checkCopiesAgree(t *testing.T, m *tabular.Model[trade], rows []trade, outcomes []tabular.Outcome, hasTrend bool) {
	t.Helper()
	loaded := new(tabular.Model[trade])
	if err := loaded.UnmarshalBinary(testkit.Must(m.MarshalBinary())); err != nil {
		t.Fatal(err)
	}
	if got, want := testkit.Must(loaded.Summary()).String(), testkit.Must(m.Summary()).String(); got != want {
		t.Errorf("loaded, the summary is\n%s\nwant\n%s", got, want)
	}
	online := testkit.Must(m.Online())
	for i, row := range rows {
		want := outcomes[i]
		if got := testkit.Must(loaded.Outcome(row)); !sameOutcome(got, want) {
			t.Errorf("loaded, row %d: got %v, want %v", i, got, want)
		}
		// Online, a trend is a filter that starts near the fit's present, and keeps no past.
		const present = 39
		got := testkit.Must(online.Outcome(row))
		isNear := math.Abs(got.Mean()-want.Mean()) < 0.02*want.StdDev() && scalar.EqualWithinRel(got.StdDev(), want.StdDev(), 0.02)
		if !hasTrend && !sameOutcome(got, want) || hasTrend && row.Day > present && !isNear {
			t.Errorf("online, row %d: got %v, want %v", i, got, want)
		}
	}
}

func TestFarValuesAreComparedUnderEveryTarget(t *testing.T) {
	for _, target := range crossedTargets {
		for _, isSentinel := range []bool{false, true} {
			rng, rows := testkit.Seeded(4), trades(1, 2000)
			curve := func(x float64) float64 { return -2 + 0.12*x }
			for i := range rows {
				v := &rows[i]
				v.X, v.Tries = rng.Float64(), 200
				if i%5 == 0 {
					v.X = 30 + 10*rng.Float64()
				}
				v.eta = curve(v.X)
				if isSentinel {
					v.eta = math.Sin(6 * v.X)
				}
				if isSentinel && i%5 == 0 {
					v.X, v.eta = 9999, 0
				}
				rate := 1 / (1 + math.Exp(-v.eta))
				v.Number = v.eta + 0.5*rng.NormFloat64()
				v.Price = math.Exp(v.Number)
				v.Hits = distuv.Binomial{N: v.Tries, P: rate, Src: rng}.Rand()
				v.Orders = distuv.Poisson{Lambda: v.Tries * math.Exp(v.eta), Src: rng}.Rand()
				v.Sold = rng.Float64() < rate
			}
			if !isSentinel { // Only a few values can be far.
				rows = slices.DeleteFunc(rows, func(v trade) bool { return v.X > 1 && v.Z > -0.3 })
			}
			if target.field == "Sold" && !isSentinel {
				continue // Thirty single trials cannot show a slope.
			}
			m := testkit.Must(tabular.Fit(rows, target.field, append(parts{tabular.Smooth("X")}, target.parts...)...))
			at := func(x float64) float64 {
				v := trade{X: x, Tries: 200}
				return target.link(testkit.Must(m.Outcome(v)).Mean(), v)
			}
			got, want := at(39)-at(31), curve(39)-curve(31)
			if isSentinel {
				got, want = at(0.25)-at(0.8), math.Sin(1.5)-math.Sin(4.8)
			}
			if math.Abs(got-want) > want/4 {
				t.Errorf("%s, sentinel %v: the curve moves by %.2f, want %.2f", target.field, isSentinel, got, want)
			}
		}
	}
}
