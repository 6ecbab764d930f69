package blr_test

import (
	"fmt"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/oracle"
	"github.com/blr/blr/internal/test/testkit"
)

func TestReferenceCases(t *testing.T) {
	for _, c := range testkit.Must(oracle.ReadCases("testdata/cases.json")) {
		for _, form := range []blr.Form{blr.Auto, blr.Primal, blr.Dual} {
			if form == blr.Dual && c.Want.Penalty == 0 {
				continue
			}
			t.Run(c.Name+"/"+form.String(), func(t *testing.T) {
				post, err := blr.Fit(testkit.DenseOf(c.X), c.Y, testkit.OptionsOf(c.Options, blr.Force(form))...)
				if err != nil {
					t.Fatal(err)
				}
				// The cases ask for c.Tol, but problems this small can have every digit.
				testkit.CheckAnswer(t, testkit.AnswerOf(post, c.At), c.Want, min(c.Tol, 1e-12))
				if form == blr.Auto && (post.Form() == blr.Dual) != c.Want.Dual || form != blr.Auto && post.Form() != form {
					t.Errorf("took the %v form", post.Form())
				}
			})
		}
	}
}

// The sizes leave ragged tiles, and the larger ones are solved in float64.
var raggedShapes = [][2]int{{1, 1}, {1, 3}, {2, 1}, {5, 7}, {13, 13}, {37, 5}, {9, 41}, {1201, 29}, {83, 75}, {70, 101}}

func TestGivenVariancesMatchTheOracle(t *testing.T) {
	for _, shape := range raggedShapes {
		n, d := shape[0], shape[1]
		for name, o := range testkit.WithPriors(n, d, oracle.Options{NoiseVar: testkit.Ptr(0.7), PriorVar: testkit.Ptr(1.9)}) {
			t.Run(fmt.Sprintf("%dx%d/%s", n, d, name), func(t *testing.T) {
				t.Parallel()
				testkit.CheckAgainstOracle(t, testkit.RandomProblem(n*d, n, d, o), 1e-11)
			})
		}
	}
}

func TestFormsAgreeAcrossManyBlocks(t *testing.T) {
	rng := testkit.Seeded(1)
	x, y := testkit.RandomData(rng, 371, 389)
	at := testkit.RowsOf(testkit.NormalMatrix(rng, 175, 389))
	fit := func(form blr.Form) oracle.Answer {
		return testkit.AnswerOf(testkit.Must(blr.Fit(x, y, blr.NoiseVar(1), blr.PriorVar(0.5), blr.Intercept(), blr.Force(form))), at)
	}
	testkit.CheckAnswer(t, fit(blr.Dual), fit(blr.Primal), 1e-11)
}

func TestFitMLIsLeastSquares(t *testing.T) {
	p := testkit.RandomProblem(2, 30, 4, oracle.Options{Intercept: true, Weights: testkit.RandomWeights(testkit.Seeded(3), 30)})
	ml := testkit.Must(blr.FitML(testkit.DenseOf(p.X), p.Y, testkit.OptionsOf(p.Options)...))
	p.Options.Penalty = testkit.Ptr(0)
	want := testkit.Must(oracle.Solve(p))
	testkit.CheckClose(t, "Coef", ml.Coef(), want.Mean, 1e-15)
	testkit.CheckNear(t, "NoiseVar", ml.NoiseVar(), want.NoiseVar*25/30, 1e-15)
	testkit.CheckClose(t, "PredictBatch", testkit.Must(ml.PredictBatch(nil, testkit.DenseOf(p.At))), want.PredMean, 1e-15)
	testkit.CheckNear(t, "Predict", testkit.Must(ml.Predict(p.At[1])), want.PredMean[1], 1e-15)

	square := testkit.Must(blr.FitML(mat.NewDense(2, 1, []float64{1, 3}), []float64{2, 8}, blr.Intercept(), blr.NoiseVar(4)))
	if !slices.Equal(square.Coef(), []float64{-1, 3}) || square.NoiseVar() != 4 {
		t.Errorf("the line through two points is %v, with noise %v", square.Coef(), square.NoiseVar())
	}
}

func TestPredictIsFitThenPredictBatch(t *testing.T) {
	x, y := testkit.RandomData(testkit.Seeded(4), 6, 9)
	shape := testkit.RandomShape(testkit.Seeded(5), 9)
	want := testkit.Must(testkit.Must(blr.Fit(x, y, blr.NoiseVar(1), blr.PriorVar(1), blr.PriorShape(shape))).PredictBatch(nil, x))
	if got := testkit.Must(blr.Predict(x, y, x, blr.NoiseVar(1), blr.PriorCov(shape))); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestVeryWideDataStaysWithinFourTimesItsMemory(t *testing.T) {
	if testkit.RaceEnabled {
		t.Skip("the race detector makes pools drop their memory")
	}
	const n, d = 20, 200_000
	x, y := testkit.RandomData(testkit.Seeded(6), n, d)
	for _, unit := range []float64{1, 1e9} { // the second needs double-double
		for i := range n {
			x.Set(i, 0, unit*x.At(i, 0))
		}
		bytes := testkit.Allocated(func() {
			post := testkit.Must(blr.Fit(x, y, blr.NoiseVar(1), blr.PriorVar(1), blr.Intercept(), blr.Workers(16)))
			testkit.Must(post.PredictBatch(nil, x))
			testkit.Must(post.Predict(x.RawRowView(0)))
			testkit.Must(post.Sample(nil, nil))
		})
		ratio := float64(bytes) / (8 * n * d)
		if t.Logf("allocated %.2f times the size of x", ratio); ratio > 4 {
			t.Error("want at most 4")
		}
	}
}

func TestPredictDoesNotAllocate(t *testing.T) {
	if testkit.RaceEnabled {
		t.Skip("the race detector makes pools drop their memory")
	}
	x, y := testkit.RandomData(testkit.Seeded(7), 8, 3)
	for _, form := range testkit.BothForms {
		post := testkit.Must(blr.Fit(x, y, blr.NoiseVar(1), blr.PriorVar(1), blr.Intercept(), blr.Force(form)))
		if allocs := testing.AllocsPerRun(100, func() { testkit.Must(post.Predict([]float64{1, 2, 3})) }); allocs != 0 {
			t.Errorf("%v: %v allocations", form, allocs)
		}
	}
}
