package tabular_test

import (
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

type panelRow struct {
	Y, X, Z, W float64
	User, Item int
}

func panelRows(seed, n, users int) []panelRow {
	rng, rows := testkit.Seeded(seed), make([]panelRow, n)
	for i := range rows {
		r := panelRow{X: 1000 + 3*rng.Float64(), Z: rng.NormFloat64(), W: 0.5 + rng.Float64(), User: rng.IntN(users), Item: rng.IntN(12)}
		r.Y = 50 + r.Z + math.Sin(float64(r.Item)) + math.Cos(float64(3*r.User)) + math.Sin(float64(r.User))*math.Sin(r.X) + 0.3*rng.NormFloat64()
		rows[i] = r
	}
	return rows
}

// The reference is the dense fit of the same columns, in the root package.
func TestBlocksEqualTheDenseFit(t *testing.T) {
	slow(t)
	user, item := tabular.Factor("User"), tabular.Factor("Item")
	for seed, parts := range [][]tabular.Part{
		{user, tabular.Linear("X", "Z").By("User")},
		{tabular.Fixed("Z"), user, tabular.Linear("X").By("User"), item, tabular.Weight("W")},
		{tabular.Smooth("X"), tabular.Fixed("Z"), user, tabular.Smooth("X").Size(4).By("User"), item, tabular.Linear("Z").By("Item")},
	} {
		rows := panelRows(seed, 1500, []int{110, 160, 55}[seed])
		m := testkit.Must(tabular.Fit(rows, "Y", append(parts, tabular.With(blr.MaxEvidence()))...))
		var x []float64
		y, w := make([]float64, len(rows)), make([]float64, len(rows))
		for i, r := range rows {
			x, y[i], w[i] = append(x, m.Features(r)...), r.Y, []float64{1, r.W, 1}[seed]
		}
		dense := testkit.Must(blr.Fit(mat.NewDense(len(rows), len(x)/len(rows), x), y, append(m.Options(), blr.Weights(w), blr.MaxEvidence())...))
		saved, loaded := testkit.Must(m.MarshalJSON()), new(tabular.Model[panelRow])
		if err := loaded.UnmarshalJSON(saved); err != nil || !strings.Contains(string(saved), `"nested"`) {
			t.Fatalf("model %d is not nested, or does not load: %v", seed, err)
		}
		resumed := testkit.Must(testkit.Must(m.Posterior().Online()).Posterior())
		for _, got := range []*blr.Posterior{m.Posterior(), loaded.Posterior(), resumed} {
			testkit.CheckClose(t, "the evidence", []float64{got.LogEvidence(), got.NoiseVar()}, []float64{dense.LogEvidence(), dense.NoiseVar()}, 1e-7)
			for j, want := range dense.Marginals() {
				if j%37 == 0 {
					d := got.Marginals()[j]
					testkit.CheckClose(t, "a coefficient", []float64{1 + (d.Mean-want.Mean)/want.Scale, d.Scale / want.Scale}, []float64{1, 1}, 1e-4)
				}
			}
		}
		for _, r := range append(panelRows(9, 5, 50), panelRow{X: 990, User: -1, Item: -1, W: 1}) {
			got := mustStudentT(loaded.Outcome(r))
			want := testkit.Must(dense.Predict(m.Features(r)))
			testkit.CheckClose(t, "a prediction", []float64{got.Mean, got.LatentScale / want.LatentScale}, []float64{want.Mean, 1}, 1e-5)
		}
		var draws []float64
		for rng := testkit.Seeded(1); len(draws) < 2000; {
			draws = append(draws, floats.Sum(testkit.Must(m.Sample(nil, rows[:3], rng))))
		}
		want := mustStudentT(m.Total(rows[:3]))
		if math.Abs(stat.StdDev(draws, nil)/want.LatentScale-1) > 0.06 {
			t.Errorf("model %d: the draws vary by %v, want %v", seed, stat.StdDev(draws, nil), want.LatentScale)
		}
	}
}

func TestThousandsOfCurvesFit(t *testing.T) {
	rows := panelRows(1, 20_000, 1500)
	m := testkit.Must(tabular.Fit(rows, "Y", tabular.Fixed("Z"), tabular.Factor("Item"), tabular.Factor("User"), tabular.Smooth("X").Size(10).By("User")))
	if s := testkit.Must(m.Summary()); math.Abs(s.NoiseScale/0.3-1) > 0.05 {
		t.Errorf("want a noise of 0.3 in\n%v", s)
	}
}
