package suite

import (
	"math"
	"slices"
	"sync/atomic"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/oracle"
	"github.com/blr/blr/internal/test/testkit"
)

// Centring takes a row's worth of freedom, exactly as an intercept does.
func TestWideDataCentredByTheCallerKeepsItsNoise(t *testing.T) {
	for seed := range 10 {
		x, y := testkit.RandomData(testkit.Seeded(seed), 20, 100)
		floats.AddConst(300, y)
		for _, opt := range []blr.Option{blr.Force(blr.Auto), blr.Force(blr.Primal), blr.Standardize(), testkit.AsIfLarge()} {
			want, centred := testkit.Must(blr.Fit(x, y, opt, blr.Intercept())), mat.DenseCopyOf(x)
			centre := func(v []float64) []float64 {
				v = slices.Clone(v)
				floats.AddConst(-stat.Mean(v, nil), v)
				return v
			}
			for j := range 100 {
				centred.SetCol(j, centre(mat.Col(nil, j, x)))
			}
			got := testkit.Must(blr.Fit(centred, centre(y), opt))
			testkit.CheckClose(t, "slopes", got.Mean(), want.Mean()[1:], 1e-8)
			testkit.CheckNear(t, "noise", got.NoiseVar(), want.NoiseVar(), 1e-8)
			testkit.CheckNear(t, "degrees of freedom", got.DoF(), 19, 0)
		}
	}
}

// Rounding leaves centred rows nearly dependent, which is no more proof against noise than exactly so.
func TestWideDataCentredAndRoundedKeepsItsNoise(t *testing.T) {
	exact := func(v float64) float64 { return v }
	single := func(v float64) float64 { return float64(float32(v)) }
	decimals := func(scale float64) func(float64) float64 {
		return func(v float64) float64 { return math.Round(v*scale) / scale }
	}
	centre := func(v []float64, round func(float64) float64) []float64 {
		mean := stat.Mean(v, nil)
		centred := make([]float64, len(v))
		for i := range v {
			centred[i] = round(v[i] - mean)
		}
		return centred
	}
	options := []blr.Option{blr.Workers(1), blr.Standardize(), testkit.AsIfLarge(), blr.Groups(slices.Repeat([]int{0, 1}, 100))}
	for _, c := range []struct {
		name      string
		x, y      func(float64) float64
		tolerance float64
	}{
		{"float32", single, single, 1e-5},
		{"float32 in y alone", exact, single, 1e-5},
		{"float32 in x alone", single, exact, 1e-5},
		{"float32 in x and four decimals in y", single, decimals(1e4), 1e-3},
		{"six decimals", decimals(1e6), decimals(1e6), 1e-4},
		{"two decimals", decimals(100), decimals(100), 0.05},
	} {
		for seed := range 8 {
			rng := testkit.Seeded(seed)
			x := testkit.NormalMatrix(rng, 40, 200)
			coef := testkit.Normals(rng, 200)
			floats.Scale(0.1, coef)
			y := testkit.Observe(rng, x, coef, 1)
			opt := options[seed%len(options)]
			want := testkit.Must(blr.Fit(x, y, opt, blr.Intercept()))
			for j := range coef {
				x.SetCol(j, centre(mat.Col(nil, j, x), c.x))
			}
			got := testkit.Must(blr.Fit(x, centre(y, c.y), opt))
			testkit.CheckNear(t, c.name+": noise", got.NoiseVar(), want.NoiseVar(), c.tolerance)
			testkit.CheckNear(t, c.name+": degrees of freedom", got.DoF(), 39, 0)
		}
	}
}

// Replicates whose y differ, however little, are what shows the noise.
func TestPreciseReplicatesInWideDataAreNotRedundant(t *testing.T) {
	for _, noise := range []float64{1e-2, 1e-4, 1e-7} {
		rng := testkit.Seeded(1)
		x := testkit.NormalMatrix(rng, 40, 200)
		for i := range 15 {
			x.SetRow(i, x.RawRowView(20+i))
		}
		y := testkit.Observe(rng, x, testkit.Normals(rng, 200), noise)
		post := testkit.Must(blr.Fit(x, y))
		if found := math.Sqrt(post.NoiseVar()); found < noise/2 || found > 2*noise {
			t.Errorf("found noise of %v, want about %v", found, noise)
		}
	}
}

func TestRepeatedWideRowsAreAsRowsMergedByWeight(t *testing.T) {
	for seed := range 6 {
		rng := testkit.Seeded(seed)
		merged := testkit.RandomProblem(seed, 12, 40, oracle.Options{Intercept: seed%2 == 0, Standardize: seed%3 == 0})
		var x [][]float64
		var y []float64
		for i, row := range merged.X {
			copies := 1 + rng.IntN(3)
			x, y = append(x, slices.Repeat([][]float64{row}, copies)...), append(y, slices.Repeat(merged.Y[i:i+1], copies)...)
			merged.Options.Weights = append(merged.Options.Weights, float64(copies))
		}
		want := testkit.Must(oracle.Solve(merged))
		merged.Options.Weights = nil
		for _, form := range testkit.BothForms {
			fitted, loaded := testkit.Must(blr.Fit(testkit.DenseOf(x), y, testkit.OptionsOf(merged.Options, blr.Force(form))...)), new(blr.Posterior)
			testkit.OK(loaded.UnmarshalBinary(testkit.Must(fitted.MarshalBinary())))
			online := new(blr.Online)
			testkit.OK(online.UnmarshalJSON(testkit.Must(testkit.Must(fitted.Online()).MarshalJSON())))
			for _, post := range []*blr.Posterior{fitted, loaded, testkit.Must(online.Posterior())} {
				got := testkit.AnswerOf(post, merged.At)
				got.LogEvidence = want.LogEvidence // which holds the weights
				testkit.CheckAnswer(t, got, want, 1e-8)
			}
		}
	}
}

func TestAVastColumnMakesNoRowRedundant(t *testing.T) {
	x, y := testkit.RandomData(testkit.Seeded(1), 8, 20)
	for i := range y {
		x.Set(i, 0, 1e12*x.At(i, 0))
		y[i] += x.At(i, 0)
	}
	if dof := testkit.Must(blr.Fit(x, y)).DoF(); dof != 8 {
		t.Errorf("%v degrees of freedom, want 8", dof)
	}
}

func TestCurvesWithoutNoiseAreFitted(t *testing.T) {
	curves := []func(float64) float64{math.Sin, math.Sqrt, func(x float64) float64 { return math.Exp(-x / 3) }, func(x float64) float64 { return x * x }}
	for seed := range 40 {
		rng := testkit.Seeded(seed)
		n, bumps, width, curve := 100, 30, 1.0, curves[seed%len(curves)]
		if seed > 0 {
			n, bumps, width = 15+rng.IntN(150), 10+rng.IntN(30), 0.5+2*rng.Float64()
		}
		at, y := floats.Span(make([]float64, n), 0, 9.9), make([]float64, n)
		for i := range y {
			y[i] = curve(at[i])
		}
		x := testkit.Must(blr.Design(mat.NewVecDense(n, at), blr.RBF(mat.NewVecDense(bumps, floats.Span(make([]float64, bumps), 0, 10)), width)))
		p := oracle.Problem{X: testkit.RowsOf(x), Y: y, At: testkit.RowsOf(x)[:5], Options: oracle.Options{Intercept: true, Standardize: seed%8 < 4}}
		post, err := blr.Fit(x, y, testkit.OptionsOf(p.Options)...)
		if err != nil {
			t.Errorf("seed %d: %v", seed, err)
			continue
		}
		p.Options.Penalty = testkit.Ptr(post.Penalty())
		got, want := testkit.AnswerOf(post, p.At), testkit.Must(oracle.Solve(p))
		testkit.CheckClose(t, "predictions", got.PredMean, want.PredMean, 1e-9)
		if got.DoF == want.DoF { // all rows count
			testkit.CheckClose(t, "scales", got.PredScale, want.PredScale, 1e-3) // a perfect fit's promise
		}
		if noise := math.Sqrt(post.NoiseVar()); noise > 0.1*stat.StdDev(y, nil) {
			t.Errorf("seed %d: found noise of %v", seed, noise)
		}
	}
}

// singletons has a category for each of its first rows, beside a number.
func singletons(n, categories int) (*mat.Dense, []float64) {
	x, y := testkit.RandomData(testkit.Seeded(n), n, categories+1)
	x.Apply(func(i, j int, v float64) float64 {
		return map[bool]float64{true: 1}[i == j] + map[bool]float64{true: v}[j == categories]
	}, x)
	return x, y
}

func TestLeaveOneOutDoesNotRefitCategoriesSeenOnce(t *testing.T) {
	const n, categories = 400, 60
	x, y := singletons(n, categories)
	weights := testkit.RandomWeights(testkit.Seeded(1), n)
	counted, opts := countedMatrix{x, new(atomic.Int64)}, []blr.Option{blr.Intercept(), blr.Penalty(1e-6)}
	preds := testkit.Must(blr.LeaveOneOut(counted, y, append(opts, blr.Weights(weights))...))
	if passes := counted.reads.Load() / (n * (categories + 1)); passes > 4 {
		t.Errorf("read the rows %d times", passes)
	}
	for _, i := range []int{0, 31, 59, 60} {
		without := slices.Clone(weights)
		without[i] = 0
		want := testkit.Must(testkit.Must(blr.Fit(x, y, append(opts, blr.Weights(without))...)).Predict(x.RawRowView(i)))
		testkit.CheckClose(t, "mean", []float64{preds[i].Mean, 1}, []float64{want.Mean, 1}, 1e-8)
		testkit.CheckNear(t, "scale", preds[i].LatentScale, want.LatentScale, 1e-8)
	}
}

func TestFitMultiReportsWhileItSolves(t *testing.T) {
	const targets = 200
	rng, late := testkit.Seeded(1), 0
	testkit.Must(blr.FitMulti(testkit.NormalMatrix(rng, 30, 8000), testkit.NormalMatrix(rng, 30, targets), blr.Penalty(1), blr.Progress(func(fraction float64) error {
		if fraction > 0.2 {
			late++
		}
		return nil
	})))
	if late < targets/2 {
		t.Errorf("%d reports for %d targets", late, targets)
	}
}

// Reports come at even steps of work, so their number measures it.
func TestAFitThatClimbsIsNearItsEndAtNinetyPercent(t *testing.T) {
	x, y := testkit.RandomData(testkit.Seeded(1), 20_000, 40)
	for i := range y {
		x.Set(i, 1, x.At(i, 0)+1e-7*x.At(i, 1))
	}
	_, fractions := watchProgress(t, "Fit", fitInput{x: x, y: y}.with(blr.Penalty(0), blr.Workers(1)))
	if early, _ := slices.BinarySearch(fractions, 0.9); early < len(fractions)*6/10 {
		t.Errorf("90%% at report %d of %d", early, len(fractions))
	}
}
