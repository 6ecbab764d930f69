package suite

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/oracle"
	"github.com/blr/blr/internal/test/testkit"
)

// sparseCoef has effects of 1 to 3, of either sign, in its first few entries.
func sparseCoef(rng *rand.Rand, d, relevant int) []float64 {
	coef := make([]float64, d)
	for j := range relevant {
		coef[j] = math.Copysign(1+2*rng.Float64(), rng.NormFloat64())
	}
	return coef
}

func countKept(vars []float64) (kept int) {
	for _, v := range vars {
		if v > 0 {
			kept++
		}
	}
	return kept
}

func TestARDIsALocalMaximumOfThePricedEvidence(t *testing.T) {
	for _, shape := range [][2]int{{25, 6}, {12, 15}} {
		n, d := shape[0], shape[1]
		for name, o := range map[string]oracle.Options{
			"integrated": {Intercept: true, Weights: testkit.RandomWeights(testkit.Seeded(1), n)},
			"NoiseVar":   {NoiseVar: testkit.Ptr(0.9), PriorMean: slices.Repeat([]float64{0.1}, d)},
			"NoisePrior": {NoisePrior: []float64{2, 3}},
		} {
			t.Run(fmt.Sprintf("%dx%d/%s", n, d, name), func(t *testing.T) {
				t.Parallel()
				rng := testkit.Seeded(30)
				x := testkit.NormalMatrix(rng, n, d)
				x.Apply(func(i, j int, v float64) float64 { return v + 0.5*x.At(i, d-1) }, x)
				p := oracle.Problem{X: testkit.RowsOf(x), Y: testkit.Observe(rng, x, sparseCoef(rng, d, 3), 1), Options: o, At: testkit.RowsOf(x)[:2]}
				post := testkit.Must(blr.Fit(x, p.Y, testkit.OptionsOf(o, blr.ARD())...))
				shape := post.PriorVars()
				for j := range shape {
					shape[j] /= post.NoiseVar()
				}
				solve := func(s []float64) (oracle.Answer, float64) {
					p.Options.Penalty, p.Options.PriorShapeDiag = testkit.Ptr(1), s
					a := testkit.Must(oracle.Solve(p))
					return a, a.LogEvidence - float64(countKept(s))*math.Log(float64(d))
				}
				want, peak := solve(shape)
				testkit.CheckAnswer(t, testkit.AnswerOf(post, p.At), want, 1e-12)
				testkit.CheckNear(t, "EffectiveParams", testkit.Must(post.Summary()).EffectiveParams, want.EffectiveParams, 1e-12)
				for j, s := range shape {
					for _, other := range []float64{0, 0.99 * s, 1.01 * s, 0.05, 0.5, 5} {
						moved := slices.Clone(shape)
						moved[j] = other
						if _, value := solve(moved); value > peak+1e-10 {
							t.Errorf("moving S[%d] from %g to %g gains %g", j, s, other, value-peak)
						}
					}
				}
			})
		}
	}
}

func TestARDDoesNotDependOnUnitsOrForm(t *testing.T) {
	x, y := dataA(100, 1)
	if post := testkit.Must(blr.Fit(x, y, blr.ARD(), blr.Intercept())); math.Abs(post.Mean()[1]/0.0097714286-1) > 0.01 {
		t.Errorf("the slope in hundreds is %v", post.Mean()[1])
	}
	for _, shape := range [][2]int{{40, 10}, {30, 60}, {130, 100}} {
		rng := testkit.Seeded(31)
		n, d := shape[0], shape[1]
		x := testkit.NormalMatrix(rng, n, d)
		y := testkit.Observe(rng, x, sparseCoef(rng, d, 4), 1)
		want := testkit.Must(blr.Fit(x, y, blr.ARD(), blr.Intercept()))
		var scaled mat.Dense
		scaled.Apply(func(_, j int, v float64) float64 { return v * math.Pow(10, float64(j%7*10-30)) }, x)
		for _, form := range testkit.BothForms {
			got := testkit.Must(blr.Fit(&scaled, y, blr.ARD(), blr.Intercept(), blr.Force(form)))
			testkit.CheckNear(t, "evidence", got.LogEvidence(), want.LogEvidence(), 1e-10)
			testkit.CheckClose(t, "prediction", testkit.Fields(testkit.Must(got.Predict(scaled.RawRowView(0)))), testkit.Fields(testkit.Must(want.Predict(x.RawRowView(0)))), 1e-6)
		}
	}
}

func TestARDLearnsTheNoiseOfANearPerfectFit(t *testing.T) {
	rng := testkit.Seeded(32)
	x := testkit.NormalMatrix(rng, 2000, 40)
	post := testkit.Must(blr.Fit(x, testkit.Observe(rng, x, sparseCoef(rng, 40, 5), 1e-9), blr.ARD()))
	testkit.CheckNear(t, "noise", math.Sqrt(post.NoiseVar()), 1e-9, 0.05)
	if vars := post.PriorVars(); countKept(vars[:5]) != 5 || countKept(vars[5:]) > 1 {
		t.Errorf("prior variances %v, want the first five", vars)
	}
}

// Run with -v for the figures in docs/accuracy.md.
func TestARDCoversAndPrunes(t *testing.T) {
	const trials = 150
	for _, c := range [][3]int{{30, 100, 2}, {100, 20, 2}, {60, 200, 10}} {
		rng := testkit.Seeded(33)
		n, d, relevant := c[0], c[1], c[2]
		var coverage, falseKept, trueKept float64
		for range trials {
			x, at, coef := testkit.NormalMatrix(rng, n, d), testkit.NormalMatrix(rng, 20, d), sparseCoef(rng, d, relevant)
			post := testkit.Must(blr.Fit(x, testkit.Observe(rng, x, coef, 1), blr.ARD(), blr.Intercept()))
			coverage += covered(post, at, testkit.Observe(rng, at, coef, 1)) / trials
			trueKept += float64(countKept(post.PriorVars()[:relevant])) / trials
			falseKept += float64(countKept(post.PriorVars()[relevant:])) / trials
		}
		t.Logf("%d×%d: coverage %.3f, %.2f true and %.2f false features", n, d, coverage, trueKept, falseKept)
		if coverage < 0.9 || falseKept >= 1 || trueKept < 0.95*float64(relevant) {
			t.Error("want coverage of 0.9, nearly all true features, and under 1 false one")
		}
	}
}

func TestARDFindsFeaturesThatMatterOnlyTogether(t *testing.T) {
	for _, n := range []int{100, 1000} {
		rng := testkit.Seeded(34)
		x := testkit.NormalMatrix(rng, n, 6)
		y := testkit.Observe(rng, x, []float64{0, 1, 0, 0, 0, 0}, 0.1)
		for i := range n {
			x.Set(i, 1, x.At(i, 0)+0.03*x.At(i, 1))
		}
		post := testkit.Must(blr.Fit(x, y, blr.ARD(), blr.Intercept()))
		testkit.CheckClose(t, "the pair", post.Mean()[1:3], []float64{-1 / 0.03, 1 / 0.03}, 0.05)
	}
}
