package blr_test

import (
	"fmt"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/oracle"
)

func TestReferenceCases(t *testing.T) {
	for _, c := range must(oracle.ReadCases("testdata/cases.json")) {
		for _, form := range []blr.Form{blr.Auto, blr.Primal, blr.Dual} {
			if form == blr.Dual && c.Want.Penalty == 0 {
				continue
			}
			t.Run(c.Name+"/"+form.String(), func(t *testing.T) {
				post, err := blr.Fit(denseOf(c.X), c.Y, optionsOf(c.Options, blr.Force(form))...)
				if err != nil {
					t.Fatal(err)
				}
				// The cases ask for c.Tol, but problems this small can have every digit.
				checkAnswer(t, answerOf(post, c.At), c.Want, min(c.Tol, 1e-12))
				if form == blr.Auto && (post.Form() == blr.Dual) != c.Want.Dual || form != blr.Auto && post.Form() != form {
					t.Errorf("took the %v form", post.Form())
				}
			})
		}
	}
}

// randomProblem has rows to predict that are enough for the batched path, the
// first of them a training row.
func randomProblem(seed, n, d int, o oracle.Options) oracle.Problem {
	rng := seeded(seed)
	x, y := randomData(rng, n, d)
	at := append(rowsOf(x)[:1], rowsOf(normalMatrix(rng, 8, d))...)
	return oracle.Problem{X: rowsOf(x), Y: y, Options: o, At: at}
}

// withPriors returns the options o in each of the ways to weight rows and shape the prior.
func withPriors(n, d int, o oracle.Options) map[string]oracle.Options {
	rng := seeded(n + d)
	weighted, diagonal, dense := o, o, o
	weighted.Intercept, weighted.Weights = true, randomWeights(rng, n)
	if n > 3 {
		weighted.Weights[0], weighted.Weights[n/2] = 0, 0
	}
	diagonal.PriorMean, diagonal.PriorShapeDiag = normals(rng, d), randomWeights(rng, d)
	dense.Intercept, dense.PriorMean, dense.PriorShape = true, normals(rng, d), rowsOf(randomShape(rng, d))
	return map[string]oracle.Options{"plain": o, "weighted": weighted, "diagonal": diagonal, "dense": dense}
}

// checkAgainstOracle compares everything that a posterior says, in both forms.
func checkAgainstOracle(t *testing.T, p oracle.Problem, tol float64) {
	want := must(oracle.Solve(p))
	for _, form := range bothForms {
		if form == blr.Dual && len(p.X) > 500 {
			continue
		}
		post, err := blr.Fit(denseOf(p.X), p.Y, optionsOf(p.Options, blr.Force(form))...)
		if err != nil {
			t.Fatalf("%v: %v", form, err)
		}
		checkAnswer(t, answerOf(post, p.At), want, tol)
		checkClose(t, "PriorVars", post.PriorVars(), want.PriorVars, tol)
		checkMatrix(t, "joint", must(post.PredictJoint(denseOf(p.At))).Latent, denseOf(want.JointLatent), tol)
		for i, x := range p.At {
			checkClose(t, "Predict", fields(must(post.Predict(x))), []float64{want.PredMean[i], want.PredScale[i], want.LatentScale[i]}, tol)
		}
		if cov := denseOf(want.ScaleMatrix); want.DoF == 0 || want.DoF > 2 {
			if want.DoF > 0 {
				cov.Scale(want.DoF/(want.DoF-2), cov)
			}
			checkMatrix(t, "Covariance", must(post.Covariance()), cov, tol)
		}
	}
}

// The sizes leave ragged tiles, and the larger ones are solved in float64.
var raggedShapes = [][2]int{{1, 1}, {1, 3}, {2, 1}, {5, 7}, {13, 13}, {37, 5}, {9, 41}, {1201, 29}, {83, 75}, {70, 101}}

func TestGivenVariancesMatchTheOracle(t *testing.T) {
	for _, shape := range raggedShapes {
		n, d := shape[0], shape[1]
		for name, o := range withPriors(n, d, oracle.Options{NoiseVar: ptr(0.7), PriorVar: ptr(1.9)}) {
			t.Run(fmt.Sprintf("%dx%d/%s", n, d, name), func(t *testing.T) {
				t.Parallel()
				checkAgainstOracle(t, randomProblem(n*d, n, d, o), 1e-11)
			})
		}
	}
}

func TestFormsAgreeAcrossManyBlocks(t *testing.T) {
	rng := seeded(1)
	x, y := randomData(rng, 371, 389)
	at := rowsOf(normalMatrix(rng, 175, 389))
	fit := func(form blr.Form) oracle.Answer {
		return answerOf(must(blr.Fit(x, y, blr.NoiseVar(1), blr.PriorVar(0.5), blr.Intercept(), blr.Force(form))), at)
	}
	checkAnswer(t, fit(blr.Dual), fit(blr.Primal), 1e-11)
}

func TestFitMLIsLeastSquares(t *testing.T) {
	p := randomProblem(2, 30, 4, oracle.Options{Intercept: true, Weights: randomWeights(seeded(3), 30)})
	ml := must(blr.FitML(denseOf(p.X), p.Y, optionsOf(p.Options)...))
	p.Options.Penalty = ptr(0)
	want := must(oracle.Solve(p))
	checkClose(t, "Coef", ml.Coef(), want.Mean, 1e-15)
	checkNear(t, "NoiseVar", ml.NoiseVar(), want.NoiseVar*25/30, 1e-15)
	checkClose(t, "PredictBatch", must(ml.PredictBatch(nil, denseOf(p.At))), want.PredMean, 1e-15)
	checkNear(t, "Predict", must(ml.Predict(p.At[1])), want.PredMean[1], 1e-15)

	square := must(blr.FitML(mat.NewDense(2, 1, []float64{1, 3}), []float64{2, 8}, blr.Intercept(), blr.NoiseVar(4)))
	if !slices.Equal(square.Coef(), []float64{-1, 3}) || square.NoiseVar() != 4 {
		t.Errorf("the line through two points is %v, with noise %v", square.Coef(), square.NoiseVar())
	}
}

func TestPredictIsFitThenPredictBatch(t *testing.T) {
	x, y := randomData(seeded(4), 6, 9)
	shape := randomShape(seeded(5), 9)
	want := must(must(blr.Fit(x, y, blr.NoiseVar(1), blr.PriorVar(1), blr.PriorShape(shape))).PredictBatch(nil, x))
	if got := must(blr.Predict(x, y, x, blr.NoiseVar(1), blr.PriorCov(shape))); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// allocated returns the bytes that f allocates, starting with empty pools.
func allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestVeryWideDataStaysWithinFourTimesItsMemory(t *testing.T) {
	if raceEnabled {
		t.Skip("the race detector makes pools drop their memory")
	}
	const n, d = 20, 200_000
	x, y := randomData(seeded(6), n, d)
	for _, unit := range []float64{1, 1e9} { // the second needs double-double
		for i := range n {
			x.Set(i, 0, unit*x.At(i, 0))
		}
		bytes := allocated(func() {
			post := must(blr.Fit(x, y, blr.NoiseVar(1), blr.PriorVar(1), blr.Intercept(), blr.Workers(16)))
			must(post.PredictBatch(nil, x))
			must(post.Predict(x.RawRowView(0)))
			must(post.Sample(nil, nil))
		})
		ratio := float64(bytes) / (8 * n * d)
		if t.Logf("allocated %.2f times the size of x", ratio); ratio > 4 {
			t.Error("want at most 4")
		}
	}
}

func TestPredictDoesNotAllocate(t *testing.T) {
	if raceEnabled {
		t.Skip("the race detector makes pools drop their memory")
	}
	x, y := randomData(seeded(7), 8, 3)
	for _, form := range bothForms {
		post := must(blr.Fit(x, y, blr.NoiseVar(1), blr.PriorVar(1), blr.Intercept(), blr.Force(form)))
		if allocs := testing.AllocsPerRun(100, func() { must(post.Predict([]float64{1, 2, 3})) }); allocs != 0 {
			t.Errorf("%v: %v allocations", form, allocs)
		}
	}
}
