package tabular_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

type visit struct {
	Y, X, Twice, Same, Step, Wavy, Stepped, Drifting, Exact float64
	Pair                                                    [2]float64
	Shop, Arm                                               string
}

// visits has 20 rows in each of 30 shops.
func visits() []visit {
	rng := rand.New(rand.NewPCG(1, 2))
	rows, shop, drift := make([]visit, 600), 0.0, 0.0
	for i := range rows {
		if i%20 == 0 {
			shop = 2 * rng.NormFloat64()
		}
		x, step, noise := rng.Float64(), float64(rng.IntN(6)), rng.NormFloat64()
		drift = 0.7*drift + noise
		rows[i] = visit{
			Y: shop + math.Sin(5*x) + noise, X: x, Twice: 2 * x, Same: 7, Step: step,
			Wavy: math.Sin(50*x) + noise/20, Stepped: math.Sin(2*step) + noise/20, Drifting: drift, Exact: 1 + 3*x,
			Pair: [2]float64{rng.Float64(), rng.Float64()}, Shop: strconv.Itoa(i / 20), Arm: []string{"a", "b\n"}[rng.IntN(2)],
		}
	}
	return rows
}

func summarize(t *testing.T, target string, parts ...tabular.Part) (*tabular.Model[visit], *tabular.Summary) {
	t.Helper()
	m, err := tabular.Fit(visits(), target, parts...)
	if err != nil {
		t.Fatal(err)
	}
	s, err := m.Summary()
	if err != nil {
		t.Fatal(err)
	}
	return m, s
}

// In a balanced layout, REML gives the estimates of the analysis of variance.
func TestSummaryOfAFactorMatchesANOVA(t *testing.T) {
	means, within := make([]float64, 30), 0.0
	for i, row := range visits() {
		means[i/20] += row.Y / 20
	}
	for i, row := range visits() {
		within += math.Pow(row.Y-means[i/20], 2) / (600 - 30)
	}
	between := 20 * stat.Variance(means, nil)
	m, fitted := summarize(t, "Y", tabular.Factor("Shop"), tabular.With(blr.MaxEvidence()))
	again := testkit.Must(reloaded[map[string]any](m).Summary())
	for _, s := range []*tabular.Summary{fitted, again} {
		got := []float64{float64(s.Terms[0].Size), s.Terms[0].StdDev, s.Terms[0].EffectiveParams, s.NoiseScale, s.Fixed[0].Dist.Mean, s.Fixed[0].Dist.Scale}
		want := []float64{30, math.Sqrt((between - within) / 20), 29 * (1 - within/between), math.Sqrt(within), stat.Mean(means, nil), math.Sqrt(between / 600)}
		if !floats.EqualApprox(got, want, 1e-5) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestSummaryNamesFixedEffectsThatMatchDifferences(t *testing.T) {
	m, s := summarize(t, "Y", tabular.Fixed("Arm", "Pair"), tabular.Trend("X"), tabular.Factor("Shop"))
	var names []string
	for _, c := range s.Fixed {
		names = append(names, c.Name)
	}
	if want := []string{"(Intercept)", "Arm=b\n", "Pair[0]", "Pair[1]", "X"}; !slices.Equal(names, want) || !strings.Contains(s.String(), `"Arm=b\n"`) {
		t.Fatalf("got %q, want %q, in\n%v", names, want, s)
	}
	want, _ := m.Difference(visit{Arm: "b\n"}, visit{Arm: "a"})
	if got := s.Fixed[1].Dist; !floats.EqualApprox([]float64{got.Mean, got.Scale, got.DoF}, []float64{want.Mean, want.Scale, want.DoF}, 1e-8) {
		t.Errorf("got %v, want %v", got, want)
	}
	if _, err := new(tabular.Model[visit]).Summary(); !errors.Is(err, blr.ErrNoData) {
		t.Errorf("a model that was never fitted gave %v", err)
	}
}

func TestSummaryWarnings(t *testing.T) {
	type parts = []tabular.Part
	shop := tabular.Factor("Shop")
	for i, c := range []struct {
		target string
		parts  parts
		want   string // in the only warning, or "" for none
	}{
		{"Y", parts{tabular.Smooth("X"), shop, tabular.Fixed("Arm")}, ""},
		{"Y", parts{tabular.Surface("X", "Step"), shop, tabular.AllowMissing()}, ""},
		{"Stepped", parts{tabular.Smooth("Step")}, ""},
		{"Stepped", parts{tabular.Smooth("Step"), tabular.AllowMissing()}, ""},
		{"Stepped", parts{tabular.Seasonal("Step", 7).Size(3)}, ""},
		{"Stepped", parts{tabular.Smooth("Step").Size(5)}, "used up in Smooth(Step)"},
		{"Wavy", parts{tabular.Smooth("X").Size(100)}, ""},
		{"Wavy", parts{tabular.Smooth("X")}, "used up in Smooth(X)"},
		{"Wavy", parts{tabular.Seasonal("X", 1).Size(8)}, "used up in Seasonal(X, 1)"},
		{"Drifting", parts{tabular.Fixed("X")}, "correlated"},
		{"Y", parts{tabular.Fixed("X", "Twice"), shop}, "span them: Twice;"},
		{"Y", parts{tabular.Smooth("Same"), shop}, "learned: Same"},
		{"Y", parts{tabular.Factor("Arm"), shop}, "Factor(Arm) rests on a handful"},
		{"Stepped", parts{tabular.Smooth("Step"), tabular.Smooth("X"), tabular.Smooth("Drifting"), tabular.With(blr.MaxEvidence())}, "next to 0, in Smooth("},
		{"Exact", parts{tabular.Fixed("X")}, "no noise"},
	} {
		_, s := summarize(t, c.target, c.parts...)
		if len(s.Warnings) != min(1, len(c.want)) || !strings.Contains(strings.Join(s.Warnings, ""), c.want) {
			t.Errorf("case %d: want %q in\n%v", i, c.want, s)
		}
	}
}
