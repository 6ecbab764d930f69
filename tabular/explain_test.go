package tabular_test

import (
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

// A large house in a cheap town: what does each of the two do to its price?
func ExampleModel_Explain() {
	type House struct {
		Price, Area float64
		City        string
	}
	rng := rand.New(rand.NewPCG(1, 2))
	cities := []string{"Bodø", "Bergen", "Oslo"}
	houses := make([]House, 500)
	for i := range houses {
		area, city := 30+150*rng.Float64(), rng.IntN(len(cities))
		houses[i] = House{40*math.Sqrt(area) + 50*float64(city) + 15*rng.NormFloat64(), area, cities[city]}
	}
	model, err := tabular.Fit(houses, "Price", tabular.Smooth("Area"), tabular.Factor("City"))
	if err != nil {
		log.Fatal(err)
	}

	parts, err := model.Explain(House{Area: 160, City: "Bodø"})
	if err != nil {
		log.Fatal(err)
	}
	for _, part := range parts {
		lo, hi := part.Effect.Interval(0.95)
		fmt.Printf("%-12s %4.0f (%.0f to %.0f)\n", part.Term, part.Effect.Mean, lo, hi)
	}
	// Output:
	// (Average)     447 (446 to 448)
	// Smooth(Area)  111 (108 to 114)
	// Factor(City)  -54 (-56 to -52)
}

type parcel struct {
	Y, A, B float64
	Soil    string
}

func parcels(n, soils int) []parcel {
	rng, rows := testkit.Seeded(3), make([]parcel, n)
	for i := range rows {
		a, b, soil := rng.NormFloat64(), rng.NormFloat64(), i%soils
		rows[i] = parcel{5 + math.Sin(a) + a*b + b*float64(soil%3) + float64(soil%4) + 0.3*rng.NormFloat64(), a, b, fmt.Sprint("s", soil)}
	}
	return rows
}

func TestContributionsAddUpToThePrediction(t *testing.T) {
	rows := parcels(120, 5)
	for i := 0; i < len(rows); i += 9 {
		rows[i].A, rows[i+1].B = math.NaN(), math.NaN()
	}
	for name, parts := range map[string][]tabular.Part{
		"auto":    {tabular.Auto(), tabular.Normal()}, // Under a link the parts add up on another scale.
		"by":      {tabular.Factor("Soil"), tabular.Smooth("A").Size(4).By("Soil"), tabular.Linear("B").By("Soil")},
		"surface": {tabular.Fixed("A"), tabular.Surface("A", "B").Size(20)},
		"series":  {tabular.Trend("A").Size(5), tabular.Seasonal("B", 2).Size(2)},
		"noise":   {tabular.Linear("A", "B"), tabular.Robust(), tabular.NoiseBy(tabular.Linear("B"))},
	} {
		model := testkit.Must(tabular.Fit(rows, "Y", append(parts, tabular.AllowMissing())...))
		for _, row := range append(rows[:4:4], parcel{A: 7, B: -9, Soil: "unseen"}, parcel{A: math.NaN(), B: math.NaN()}) {
			var sum float64
			for _, part := range testkit.Must(model.Explain(row)) {
				sum += part.Effect.Mean
			}
			testkit.CheckNear(t, fmt.Sprint(name, row), sum, testkit.Must(model.Outcome(row)).Mean(), 1e-11)
		}
	}
}

func TestContributionsOfALineAreTheTextbooks(t *testing.T) {
	rows := parcels(40, 1)
	var x, y []float64
	for _, row := range rows {
		x, y = append(x, row.A), append(y, row.Y)
	}
	n, dx := float64(len(x)), 2-stat.Mean(x, nil)
	_, slope := stat.LinearRegression(x, y, nil, false)
	sxx, syy := (n-1)*stat.Variance(x, nil), (n-1)*stat.Variance(y, nil)
	noiseVar := (syy - slope*slope*sxx) / (n - 2)
	parts := testkit.Must(testkit.Must(tabular.Fit(rows, "Y", tabular.Fixed("A"))).Explain(parcel{A: 2}))
	if len(parts) != 2 || parts[0].Term != "(Average)" || parts[1].Term != "Fixed(A)" {
		t.Fatalf("got %v, want the average and Fixed(A)", parts)
	}
	alike(t, "the average", parts[0].Effect, blr.Dist{Mean: stat.Mean(y, nil), Scale: math.Sqrt(noiseVar / n), DoF: n - 2}, 1e-10)
	alike(t, "the line", parts[1].Effect, blr.Dist{Mean: slope * dx, Scale: dx * math.Sqrt(noiseVar/sxx), DoF: n - 2}, 1e-10)
}

func TestContributionsAreEffectsAboutTheTrainingMean(t *testing.T) {
	rows := parcels(150, 30)
	model := testkit.Must(tabular.Fit(rows, "Y", tabular.Factor("Soil"), tabular.Smooth("A"), tabular.Linear("B").By("Soil")))
	for _, row := range []parcel{rows[0], {A: 1, B: 1, Soil: "unseen"}} {
		parts := testkit.Must(model.Explain(row))
		alike(t, parts[1].Term, parts[1].Effect, testkit.Must(model.Effect("Soil", row)), 1e-12)
		alike(t, parts[2].Term, parts[2].Effect, testkit.Must(model.Effect("A", row)), 1e-12)
	}
	sums := map[string]float64{}
	for _, row := range rows {
		for _, part := range testkit.Must(model.Explain(row))[1:] {
			sums[part.Term] += part.Effect.Mean
		}
	}
	for term, sum := range sums {
		if math.Abs(sum) > 1e-9 {
			t.Errorf("%s sums to %g over the training rows, want 0", term, sum)
		}
	}
}

func TestConfoundedTermsHaveNoContributionOfTheirOwn(t *testing.T) {
	row := trial{Dose: 1, Twice: 2, Site: "3"}
	explain := func(parts ...tabular.Part) []tabular.Contribution {
		return testkit.Must(testkit.Must(tabular.Fit(trials(), "Y", append(parts, tabular.Fixed("Site"))...)).Explain(row))
	}
	alone, apart := explain(tabular.Fixed("Dose")), explain(tabular.Fixed("Dose"), tabular.Fixed("Twice"))
	alike(t, "both in one term", explain(tabular.Fixed("Dose", "Twice"))[1].Effect, alone[1].Effect, 1e-10)
	alike(t, "a third term", apart[3].Effect, alone[2].Effect, 1e-10)
	testkit.CheckNear(t, "the sum of two terms", apart[1].Effect.Mean+apart[2].Effect.Mean, alone[1].Effect.Mean, 1e-10)
	if !math.IsInf(apart[1].Effect.Scale, 1) || !math.IsInf(apart[2].Effect.Scale, 1) {
		t.Errorf("got %v, want both scales infinite", apart[1:3])
	}
}

func TestExplainRefusesWhatOutcomeRefuses(t *testing.T) {
	model := testkit.Must(tabular.Fit(trials(), "Y", tabular.Fixed("Dose", "Twice", "Site")))
	for _, row := range []trial{{Dose: 1, Site: "1"}, {Site: "unseen"}, {Dose: math.NaN(), Site: "1"}} {
		_, want := model.Outcome(row)
		if _, err := model.Explain(row); err == nil || err.Error() != fmt.Sprint(want) {
			t.Errorf("%v: got %v, want %v", row, err, want)
		}
	}
	_, err := new(tabular.Model[trial]).Explain(trial{})
	failsWith(t, err, blr.ErrNoData)
}

func BenchmarkExplainMillionLevels(b *testing.B) {
	rows := parcels(1_500_000, 1_000_000)
	model := testkit.Must(tabular.Fit(rows, "Y", tabular.Fixed("A"), tabular.Fixed("B"), tabular.Factor("Soil")))
	for b.Loop() {
		testkit.Must(model.Explain(rows[0]))
	}
}
