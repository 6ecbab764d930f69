package suite

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/demo/diabetes"
	"github.com/blr/blr/internal/test/oracle"
	"github.com/blr/blr/internal/test/testkit"
)

// dataA returns six points near a line, with x and y in the given units.
func dataA(xUnit, yUnit float64) (*mat.Dense, []float64) {
	x, y := []float64{1, 2, 3, 4, 5, 6}, []float64{1.1, 1.9, 3.2, 3.8, 5.1, 5.9}
	floats.Scale(xUnit, x)
	floats.Scale(yUnit, y)
	return mat.NewDense(6, 1, x), y
}

func TestEveryWayToGiveVariancesMatchesTheOracle(t *testing.T) {
	for _, shape := range [][2]int{{4, 1}, {23, 6}, {11, 11}, {9, 22}} {
		n, d := shape[0], shape[1]
		for row, base := range testkit.VarianceRows {
			priors := testkit.WithPriors(n, d, base)
			standardized := priors["weighted"]
			standardized.Standardize = true
			priors["standardized"] = standardized
			for name, o := range priors {
				if n == 4 && o.Weights != nil && row == "MaxEvidence" {
					continue // one row is left, and every λ is as good
				}
				t.Run(fmt.Sprintf("%dx%d/%s/%s", n, d, row, name), func(t *testing.T) {
					t.Parallel()
					testkit.CheckAgainstOracle(t, testkit.RandomProblem(n+d, n, d, o), 1e-9)
				})
			}
		}
	}
}

func TestLearningInFloat64MatchesTheOracle(t *testing.T) {
	for _, shape := range [][2]int{{1300, 30}, {75, 120}} {
		o := oracle.Options{Intercept: true, Standardize: true, Weights: testkit.RandomWeights(testkit.Seeded(1), shape[0])}
		testkit.CheckAgainstOracle(t, testkit.RandomProblem(2, shape[0], shape[1], o), 1e-9)
	}
}

// One column explains y at a large λ and another, in tiny units, at a small
// one. Which peak is higher depends on the second column's effect.
func TestTheSearchFindsTheHigherOfTwoPeaks(t *testing.T) {
	var penalties []float64
	for _, effect := range []float64{0.3, 3} {
		rng := testkit.Seeded(20)
		x := testkit.NormalMatrix(rng, 60, 2)
		y := testkit.Observe(rng, x, []float64{2, effect}, 1)
		for i := range 60 {
			x.Set(i, 1, 1e-6*x.At(i, 1))
		}
		p := oracle.Problem{X: testkit.RowsOf(x), Y: y, At: testkit.RowsOf(x)[:2]}
		testkit.CheckAgainstOracle(t, p, 1e-9)
		penalties = append(penalties, testkit.Must(blr.Fit(x, y)).Penalty())
	}
	if penalties[0] < 1e-2 || penalties[1] > 1e-10 {
		t.Errorf("penalties %v, want one at each peak", penalties)
	}
}

func TestFlatPriorIsOrdinaryLeastSquares(t *testing.T) {
	x, y := dataA(1, 1)
	post := testkit.Must(blr.Fit(x, y, blr.Penalty(0), blr.Intercept()))
	testkit.CheckClose(t, "mean", post.Mean(), []float64{0.08, 0.97714286}, 1e-8)
	testkit.CheckNear(t, "the slope's scale", post.Marginals()[1].Scale, 0.0397954, 2e-6)
	lo, hi := testkit.Must(post.Predict([]float64{3.5})).Interval(0.95)
	testkit.CheckClose(t, "interval", []float64{3.5 - lo, hi - 3.5}, []float64{0.4992, 0.4992}, 1e-4)
	if post.DoF() != 4 || !math.IsInf(post.PriorVars()[0], 1) {
		t.Errorf("ν = %v and prior variance %v, want 4 and +Inf", post.DoF(), post.PriorVars()[0])
	}
}

func TestResultsScaleWithY(t *testing.T) {
	for _, opts := range [][]blr.Option{{blr.Intercept()}, {blr.Intercept(), blr.Standardize()}, {blr.ARD()}} {
		x, y := dataA(1, 1)
		at := [][]float64{{3.5}, {20}}
		for _, unit := range []float64{1e6, 1e-3, 1e100, 1e-100} {
			want := testkit.AnswerOf(testkit.Must(blr.Fit(x, y, opts...)), at)
			for _, values := range [][]float64{want.Mean, want.Scale, want.PredMean, want.PredScale, want.LatentScale} {
				floats.Scale(unit, values)
			}
			want.NoiseVar, want.LogEvidence = want.NoiseVar*unit*unit, want.LogEvidence-want.DoF*math.Log(unit)
			_, scaled := dataA(1, unit)
			testkit.CheckAnswer(t, testkit.AnswerOf(testkit.Must(blr.Fit(x, scaled, opts...)), at), want, 1e-11)
		}
	}
}

func TestRowsOfWeightZeroAreAbsent(t *testing.T) {
	x, y := dataA(1, 1)
	longX, longY := mat.NewDense(8, 1, []float64{1, 2, 3, 4, 5, 6, 7, 8}), append(y[:6:6], 0, 0)
	weights, at := blr.Weights([]float64{1, 1, 1, 1, 1, 1, 0, 0}), [][]float64{{7}}
	for _, opt := range []blr.Option{blr.Penalty(0), blr.Standardize(), blr.ARD(), blr.Force(blr.Dual)} {
		want := testkit.AnswerOf(testkit.Must(blr.Fit(x, y, opt, blr.Intercept())), at)
		testkit.CheckAnswer(t, testkit.AnswerOf(testkit.Must(blr.Fit(longX, longY, opt, blr.Intercept(), weights)), at), want, 1e-12)
	}
}

func TestPerfectFitsGiveTheirMeansAndNoNaN(t *testing.T) {
	rng := testkit.Seeded(21)
	tall, _ := dataA(1, 1)
	repeated := testkit.NormalMatrix(rng, 30, 3)
	repeated.SetCol(2, mat.Col(nil, 0, repeated))
	for name, x := range map[string]*mat.Dense{"tall": tall, "wide": testkit.NormalMatrix(rng, 6, 15), "repeated": repeated, "large": testkit.NormalMatrix(rng, 3000, 25)} {
		n, d := x.Dims()
		targets := [][]float64{slices.Repeat([]float64{5}, n), slices.Repeat([]float64{5e-6}, n), make([]float64, n)}
		if n > d {
			targets = append(targets, mat.Col(nil, 0, x))
		}
		for _, y := range targets {
			for _, opt := range []blr.Option{blr.Workers(1), blr.Standardize(), blr.MaxEvidence(), blr.ARD()} {
				post, err := blr.Fit(x, y, opt, blr.Intercept())
				if err != nil {
					t.Fatalf("%s: %v", name, err)
				}
				pred, size := testkit.Must(post.Predict(x.RawRowView(1))), floats.Norm(y, math.Inf(1))
				if !(math.Abs(pred.Mean-y[1]) <= 1e-14*size && pred.Scale <= 1e-10*size) {
					t.Errorf("%s: predicted %+v for %v", name, pred, y[1])
				}
				if s := testkit.Must(post.Summary()); math.IsNaN(s.LogEvidence+s.R2+s.EffectiveParams+s.Params[1].Scale) || math.IsInf(s.LogEvidence, 0) {
					t.Errorf("%s: %v", name, s)
				}
			}
		}
	}
}

func TestWideDataKeepsItsNoise(t *testing.T) {
	for seed := range 20 {
		x, y := testkit.RandomData(testkit.Seeded(seed), 40, 200)
		if noiseVar := testkit.Must(blr.Fit(x, y, blr.Intercept())).NoiseVar(); noiseVar < 0.5 {
			t.Errorf("seed %d: the noise variance collapsed to %g", seed, noiseVar)
		}
	}
}

// The figures are scikit-learn's; internal/compare/accuracy.py prints them.
func TestMaxEvidenceAgreesWithBayesianRidge(t *testing.T) {
	x, y, _ := diabetes.Load()
	post := testkit.Must(blr.Fit(x, y, blr.Intercept(), blr.MaxEvidence()))
	testkit.CheckNear(t, "alpha_", 1/post.NoiseVar(), 0.000323262952972, 1e-9)
	testkit.CheckNear(t, "lambda_", 1/post.PriorVars()[0], 0.0827925199034, 1e-9)
	testkit.CheckClose(t, "coef_", post.Mean()[1:], []float64{
		-0.0436669110273, -5.8224611221, 6.07225715929, 1.05642726546, 1.16510297069,
		-1.2974849444, -2.03456558434, 0.81746751833, 3.22115884091, 0.350032032778,
	}, 1e-9)
}

func TestFitMultiIsFitForEachColumn(t *testing.T) {
	for _, shape := range [][3]int{{30, 4, 131}, {8, 13, 3}, {2000, 30, 3}, {90, 140, 3}} {
		rng := testkit.Seeded(22)
		n, d, targets := shape[0], shape[1], shape[2]
		x, y := testkit.NormalMatrix(rng, n, d), mat.NewDense(n, targets, nil)
		for k := range targets {
			y.SetCol(k, testkit.Observe(rng, x, testkit.Normals(rng, d), []float64{1, 1e-6, 5}[k%3])) // the second must climb
		}
		at := testkit.RowsOf(x)[:2]
		for _, opt := range []blr.Option{blr.Standardize(), blr.Penalty(2), blr.PriorMean(testkit.Normals(rng, d))} {
			opts := []blr.Option{opt, blr.Intercept(), blr.Weights(testkit.RandomWeights(rng, n))}
			for k, post := range testkit.Must(blr.FitMulti(x, y, opts...)) {
				testkit.CheckAnswer(t, testkit.AnswerOf(post, at), testkit.AnswerOf(testkit.Must(blr.Fit(x, mat.Col(nil, k, y), opts...)), at), 1e-9)
			}
		}
	}
}

// covered returns the share of y within the 95% intervals at the rows of x.
func covered(post *blr.Posterior, x mat.Matrix, y []float64) float64 {
	return testkit.Must(blr.Score(testkit.Must(post.PredictBatch(nil, x)), y)).Coverage95
}

// Run with -v for the figures in docs/accuracy.md.
func TestIntervalsCover(t *testing.T) {
	const trials = 1000
	for _, shape := range [][2]int{{8, 2}, {15, 8}, {30, 25}, {20, 100}} {
		t.Run(fmt.Sprintf("%dx%d", shape[0], shape[1]), func(t *testing.T) {
			t.Parallel()
			rng := testkit.Seeded(23)
			var atNew, atTraining float64
			for range trials {
				x, at, coef := testkit.NormalMatrix(rng, shape[0], shape[1]), testkit.NormalMatrix(rng, 10, shape[1]), testkit.Normals(rng, shape[1])
				post := testkit.Must(blr.Fit(x, testkit.Observe(rng, x, coef, 1), blr.Intercept(), blr.Standardize()))
				atNew += covered(post, at, testkit.Observe(rng, at, coef, 1)) / trials
				atTraining += covered(post, x, testkit.Observe(rng, x, coef, 1)) / trials
			}
			if t.Logf("coverage %.3f at new rows, %.3f at training rows", atNew, atTraining); min(atNew, atTraining) < 0.91 {
				t.Error("want at least 0.91")
			}
		})
	}
}

// With as many parameters as rows, the bare evidence is often flat towards λ = 0.
func TestRoundingMakesNoPeaksOnAPlateau(t *testing.T) {
	for seed := range 100 {
		x, y := testkit.RandomData(testkit.Seeded(seed), 6, 5+seed%2)
		s := testkit.Must(testkit.Must(blr.Fit(x, y, blr.Intercept(), blr.MaxEvidence())).Summary())
		if s.Penalty < 1e-10 && (s.Penalty > 1e-22 || len(s.Warnings) == 0) {
			t.Errorf("seed %d: λ = %g, with warnings %q", seed, s.Penalty, s.Warnings)
		}
		testkit.Must(blr.LeaveOneOut(x, y, blr.Intercept(), blr.MaxEvidence()))
	}
}

// Beyond 2,000 columns there is no other form to give way to.
func TestSpectraWithAReplicateAndTooSmallANoiseVarStayDual(t *testing.T) {
	t.Parallel()
	for seed := range 12 {
		rng := testkit.Seeded(seed)
		p := oracle.Problem{Options: oracle.Options{NoiseVar: testkit.Ptr(1e-6), Intercept: seed%2 == 0}}
		for range 20 {
			a, b, c, row := rng.Float64(), rng.Float64(), rng.Float64(), make([]float64, 40)
			for j := range row {
				at := float64(j) / float64(len(row))
				row[j] = float64(float32(a + b*at + c*math.Sin(7*at)))
			}
			p.X, p.Y = append(p.X, row), append(p.Y, a+0.1*rng.NormFloat64())
		}
		p.X[1], p.Y[1], p.At = p.X[0], p.Y[0]+0.1, p.X[2:4]
		post := testkit.Must(blr.Fit(testkit.DenseOf(p.X), p.Y, testkit.OptionsOf(p.Options, blr.Force(blr.Dual))...))
		testkit.CheckAnswer(t, testkit.AnswerOf(post, p.At), testkit.Must(oracle.Solve(p)), 1e-8)
	}
}

// Two rows with the same x and another y leave a misfit that no λ explains.
func TestLearningOnWideDataWhoseMisfitDwarfsTheNoise(t *testing.T) {
	t.Parallel()
	for seed := range 48 {
		rng := testkit.Seeded(seed)
		rows := testkit.RowsOf(testkit.NormalMatrix(rng, 11, 14))
		p := oracle.Problem{X: rows[:9], Y: testkit.Normals(rng, 9), At: rows[9:]}
		twin, excess := 1+rng.IntN(2), math.Pow(10, 10+8*rng.Float64())
		p.X[twin], p.Options.NoiseVar, p.Options.Intercept = p.X[0], testkit.Ptr(1/excess), seed%2 == 0
		if seed%3 == 0 { // and all else is noise
			p.Y[0], p.Y[twin], p.Options.NoiseVar = math.Sqrt(excess), -math.Sqrt(excess), testkit.Ptr(1)
		}
		group := partition(rng, &p, 2)
		if _, refused := checkProblem(t, seed, p); refused > 0 {
			t.Errorf("seed %d is refused, though the primal form has the digits", seed)
		}

		x, name := testkit.DenseOf(p.X), fmt.Sprint("seed ", seed)
		post, err := blr.Fit(x, p.Y, testkit.OptionsOf(p.Options, blr.Force(blr.Dual))...)
		if err == nil {
			if size, where := testkit.WorstError(testkit.AnswerOf(post, p.At), testkit.Must(oracle.Solve(p))); !(size <= 1e-8) {
				t.Errorf("%s, forced: %s: error %.2g", name, where, size)
			}
		} else if !errors.Is(err, blr.ErrSingular) || !strings.Contains(err.Error(), "NoiseVar") {
			t.Errorf("%s, forced: got %v, want an ErrSingular that names NoiseVar", name, err)
		}
		for _, group := range [][]int{group, make([]int, len(group))} {
			checkPeak(t, name, p, group, testkit.Must(blr.Fit(x, p.Y, testkit.OptionsOf(p.Options, blr.Groups(group))...)))
		}
	}
}
