package suite

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
)

// numbersIn lists the numbers of some results, in order.
func numbersIn(results ...any) (all []float64) {
	for _, result := range results {
		switch r := result.(type) {
		case float64:
			all = append(all, r)
		case []float64:
			all = append(all, r...)
		case []blr.Dist:
			for _, d := range r {
				all = append(all, d.Mean, d.Scale, d.DoF)
			}
		case blr.Prediction:
			all = append(all, r.Mean, r.Scale, r.DoF, r.LatentScale)
		case []blr.Prediction:
			for _, p := range r {
				all = append(all, numbersIn(p)...)
			}
		case *mat.SymDense:
			all = append(all, mat.DenseCopyOf(r).RawMatrix().Data...)
		case *blr.Joint:
			all = append(all, numbersIn(r.Mean, r.Latent, r.NoiseVar, r.DoF)...)
		case *blr.Summary:
			all = append(all, numbersIn(r.Params, r.N, r.EffectiveParams, r.R2)...)
		case *blr.Estimate:
			all = append(all, numbersIn(r.Coef(), r.NoiseVar())...)
		case *blr.Posterior:
			all = append(all, numbersIn(r.MAP(), r.Penalty(), r.LogEvidence(), r.PriorVars())...)
		case []*blr.Posterior:
			for _, post := range r {
				all = append(all, numbersIn(post)...)
			}
		default:
			panic(fmt.Sprintf("numbersIn does not know %T", r))
		}
	}
	return all
}

func batchesAt(post *blr.Posterior, at mat.Matrix) []float64 {
	return numbersIn(testkit.Must(post.PredictBatch(nil, at)), testkit.Must(post.PredictJoint(at)), testkit.Must(post.MAP().PredictBatch(nil, at)))
}

// everyReading lists what each method of post returns.
func everyReading(post *blr.Posterior, at mat.Matrix) []float64 {
	row := mat.Row(nil, 0, at)
	all := numbersIn(post, post.Mean(), post.Marginals(), testkit.Must(post.Summary()), testkit.Must(post.Sample(nil, rand.NewPCG(1, 2))),
		batchesAt(post, at), testkit.Fields(testkit.Must(post.Predict(row))), testkit.Must(post.MAP().Predict(row)))
	if len(row) <= 400 {
		all = append(all, numbersIn(testkit.Must(post.Covariance()))...)
	}
	return all
}

func checkIdentical(t *testing.T, name string, got, want []float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Errorf("%s has %d numbers, want %d", name, len(got), len(want))
		return
	}
	for i := range want {
		if math.Float64bits(got[i]) != math.Float64bits(want[i]) || math.IsNaN(got[i]) {
			t.Errorf("%s: number %d is %v, want %v", name, i, got[i], want[i])
			return
		}
	}
}

// amidNaN returns a view equal to m, in a matrix that is otherwise NaN.
func amidNaN(m mat.Matrix) *mat.Dense {
	n, d := m.Dims()
	view := mat.NewDense(n+2, d+3, repeated(math.NaN(), (n+2)*(d+3))).Slice(1, n+1, 2, d+2).(*mat.Dense)
	view.Copy(m)
	return view
}

// atBufferEnd returns a strided view equal to m, whose last entry is the last of its memory.
func atBufferEnd(m mat.Matrix) *mat.Dense {
	n, d := m.Dims()
	size := (n + 1) * (d + 3)
	view := mat.NewDense(n+1, d+3, repeated(math.NaN(), size)[:size:size]).Slice(1, n+1, 3, d+3).(*mat.Dense)
	view.Copy(m)
	return view
}

// negatedDense embeds a Dense whose raw values are not its own.
type negatedDense struct{ *mat.Dense }

func (m negatedDense) At(i, j int) float64 { return -m.Dense.At(i, j) }

// layoutsOf returns matrices that equal m, each stored in another way.
func layoutsOf(m *mat.Dense) map[string]mat.Matrix {
	var negated mat.Dense
	negated.Scale(-1, m)
	layouts := map[string]mat.Matrix{
		"view":                       amidNaN(m),
		"transposed view":            amidNaN(m.T()).T(),
		"view to the end":            atBufferEnd(m),
		"transposed view to the end": atBufferEnd(m.T()).T(),
		"two transposes":             mat.Transpose{Matrix: m.T()},
		"three transposes":           mat.Transpose{Matrix: mat.Transpose{Matrix: mat.DenseCopyOf(m.T()).T()}},
		"bare":                       struct{ mat.Matrix }{m},
		"transposed bare":            mat.Transpose{Matrix: struct{ mat.Matrix }{m.T()}},
		"embedded":                   negatedDense{&negated},
	}
	switch n, d := m.Dims(); {
	case d == 1:
		layouts["vector"], layouts["ColView"] = mat.NewVecDense(n, mat.Col(nil, 0, m)), amidNaN(m).ColView(0)
	case n == 1:
		layouts["RowView"], layouts["ColView"] = m.RowView(0).T(), amidNaN(m.T()).ColView(0).(*mat.VecDense).TVec()
	}
	return layouts
}

// checkLikeDense fits and predicts with x, and with its dense copy.
func checkLikeDense(t *testing.T, layouts map[string]mat.Matrix, dense *mat.Dense, opts ...blr.Option) {
	t.Helper()
	n, d := dense.Dims()
	y, post := testkit.Normals(testkit.Seeded(n), n), testkit.Must(blr.Fit(dense, testkit.Normals(testkit.Seeded(d), n), opts...))
	results := func(x mat.Matrix) []float64 {
		all := numbersIn(testkit.Must(blr.Fit(x, y, opts...)), testkit.Must(post.PredictBatch(nil, x)), testkit.Must(post.MAP().PredictBatch(nil, x)))
		if n > 100 || d > 100 {
			return all
		}
		all = append(all, numbersIn(testkit.Must(post.PredictJoint(x)), testkit.Must(blr.FitMulti(dense, x, opts...)))...)
		for _, name := range []string{"Predict", "LeaveOneOut", "CrossValidate"} {
			if n > 3 {
				all = append(all, numbersIn(testkit.Must(fitters[name](fitInput{x, y, opts})))...)
			}
		}
		return all
	}
	want := results(dense)
	for name, x := range layouts {
		checkIdentical(t, fmt.Sprintf("%d×%d %s", n, d, name), results(x), want)
	}
}

func TestEveryLayoutGivesTheDenseBits(t *testing.T) {
	onEachPath(t, func(t *testing.T, x *mat.Dense, y []float64, form blr.Form) {
		weights := withValue(testkit.RandomWeights(testkit.Seeded(1), len(y)), 2, 0)
		checkLikeDense(t, layoutsOf(x), x, blr.Force(form), blr.Penalty(0.5))
		checkLikeDense(t, layoutsOf(x), x, blr.Force(form), blr.Intercept(), blr.Standardize(), blr.Weights(weights))
	})
}

func TestVectorsAndStructuredMatricesGiveTheDenseBits(t *testing.T) {
	const n = 7
	rng := testkit.Seeded(2)
	// The half of the storage that a matrix does not use holds other values.
	upper, lower := mat.NewTriDense(n, mat.Upper, testkit.Normals(rng, n*n)), mat.NewTriDense(n, mat.Lower, testkit.Normals(rng, n*n))
	structured := []mat.Matrix{
		mat.NewSymDense(n, testkit.Normals(rng, n*n)), upper, lower, upper.T(), lower.TTri(), mat.NewDiagDense(n, testkit.Normals(rng, n)),
		testkit.NormalMatrix(rng, n, n).DiagView(), mat.NewBandDense(n, n, 1, 2, testkit.Normals(rng, 4*n)),
	}
	for _, form := range testkit.BothForms {
		for _, x := range []*mat.Dense{testkit.NormalMatrix(rng, 11, 1), testkit.NormalMatrix(rng, 1, 11)} {
			checkLikeDense(t, layoutsOf(x), x, blr.Force(form), blr.NoiseVar(1))
		}
		for _, m := range structured {
			checkLikeDense(t, map[string]mat.Matrix{fmt.Sprintf("%T", m): m}, mat.DenseCopyOf(m), blr.Force(form), blr.Intercept())
		}
	}
}

func TestEveryLayoutOfThePriorGivesTheSameBits(t *testing.T) {
	const d = 6
	rng := testkit.Seeded(3)
	x, y := testkit.RandomData(rng, 9, d)
	view, diagonal := testkit.RandomShape(rng, d+3).SliceSym(1, d+1), testkit.RandomWeights(rng, d)
	packed, strided := mat.NewSymDense(d, nil), amidNaN(mat.NewDiagDense(d, diagonal)).DiagView()
	packed.CopySym(view)
	for _, form := range testkit.BothForms {
		fit := func(s mat.Symmetric) []float64 {
			return everyReading(testkit.Must(blr.Fit(x, y, blr.PriorShape(s), blr.Force(form))), x)
		}
		checkIdentical(t, "view", fit(view), fit(packed))
		checkIdentical(t, "bare", fit(struct{ mat.Symmetric }{view}), fit(packed))
		checkIdentical(t, "DiagView", fit(strided.(mat.Symmetric)), fit(mat.NewDiagDense(d, diagonal)))
	}
}

// nearlyRepeatColumn makes x too ill-conditioned for float64.
func nearlyRepeatColumn(x *mat.Dense) {
	for i := range x.RawMatrix().Rows {
		x.Set(i, 1, x.At(i, 0)+1e-7*x.At(i, 1))
	}
}

// Targets are summed in groups. The last one here, in the third group, is fitted
// almost exactly, so that its rows must be read again.
func TestManyTargetsEqualTheirOwnFits(t *testing.T) {
	const n, d, targets = 201, 7, 259
	rng := testkit.Seeded(8)
	x, y := testkit.NormalMatrix(rng, n, d), testkit.NormalMatrix(rng, n, targets)
	y.SetCol(targets-1, testkit.Observe(rng, x, testkit.Normals(rng, d), 1e-9))
	opts := []blr.Option{blr.Intercept(), blr.Penalty(0), testkit.AsIfLarge()}
	for _, layout := range []mat.Matrix{atBufferEnd(y), atBufferEnd(y.T()).T(), struct{ mat.Matrix }{y}} {
		posts := testkit.Must(blr.FitMulti(x, layout, opts...))
		for _, target := range []int{0, 127, 128, 256, targets - 1} {
			name, alone := fmt.Sprintf("%T, target %d", layout, target), testkit.Must(blr.Fit(x, mat.Col(nil, target, y), opts...))
			testkit.CheckClose(t, name+": mean", posts[target].Mean(), alone.Mean(), 1e-8)
			testkit.CheckNear(t, name+": noise", posts[target].NoiseVar(), alone.NoiseVar(), 1e-8)
		}
	}
}

func TestWorkersDoNotChangeABit(t *testing.T) {
	rng := testkit.Seeded(4)
	for _, c := range []struct {
		name, fitter string
		n, d         int
		opts         []blr.Option
	}{
		{"tall", "Fit", 30_000, 24, []blr.Option{blr.Intercept(), blr.Standardize(), blr.Weights(testkit.RandomWeights(rng, 30_000))}},
		{"square", "Fit", 700, 680, nil}, // large enough to share the reduction that learns λ
		{"wide", "Fit", 70, 4000, []blr.Option{blr.Intercept(), blr.Standardize()}},
		{"dense prior", "Fit", 60, 200, []blr.Option{blr.PriorShape(testkit.RandomShape(rng, 200))}},
		{"ARD", "Fit", 8000, 40, []blr.Option{blr.ARD()}},
		{"double-double", "FitML", 6000, 40, nil},
		{"tall", "LeaveOneOut", 8000, 40, nil},
		{"wide", "CrossValidate", 90, 3000, nil},
	} {
		x, y := testkit.RandomData(rng, c.n, c.d)
		if c.name == "double-double" {
			nearlyRepeatColumn(x)
		}
		at := testkit.NormalMatrix(rng, 180, c.d)
		results := func(workers int) []float64 {
			result := testkit.Must(fitters[c.fitter](fitInput{x, y, c.opts}.with(blr.Workers(workers))))
			if post, ok := result.(*blr.Posterior); ok {
				return everyReading(post, at)
			}
			return numbersIn(result)
		}
		want := results(1)
		for _, workers := range []int{2, 7} {
			checkIdentical(t, fmt.Sprintf("%s, %s, %d workers", c.fitter, c.name, workers), results(workers), want)
		}
	}
}

func TestModelsShareNoMemoryWithTheCaller(t *testing.T) {
	onEachPath(t, func(t *testing.T, x *mat.Dense, y []float64, form blr.Form) {
		n, d := x.Dims()
		rng := testkit.Seeded(5)
		at, weights, mean, diagonal := testkit.NormalMatrix(rng, 7, d), testkit.RandomWeights(rng, n), testkit.Normals(rng, d), testkit.RandomWeights(rng, d)
		inputs := [][]float64{x.RawMatrix().Data, y, weights, mean, diagonal}
		priors := [][]blr.Option{nil, {blr.Intercept(), blr.Weights(weights), blr.PriorMean(mean), blr.PriorShape(mat.NewDiagDense(d, diagonal))}}
		if d < 100 {
			s := testkit.RandomShape(rng, d)
			inputs, priors = append(inputs, s.RawSymmetric().Data), append(priors, []blr.Option{blr.PriorCov(s)})
		}
		original, atOriginal := slices.Concat(inputs...), mat.DenseCopyOf(at)
		before := make(map[*blr.Posterior][]float64)
		for _, opts := range priors {
			in := fitInput{x, y, opts}.with(blr.Force(form))
			testkit.Must(fitters["LeaveOneOut"](in))
			testkit.Must(fitters["CrossValidate"](in))
			for _, post := range append(testkit.Must(blr.FitMulti(x, mat.NewVecDense(n, y), in.opts...)), testkit.Must(blr.Fit(x, y, in.opts...))) {
				before[post] = everyReading(post, at)
			}
		}
		if !identicalBits(slices.Concat(inputs...), original) || !mat.Equal(at, atOriginal) {
			t.Error("an input was written to")
		}

		for _, input := range inputs {
			clear(input)
		}
		for post, want := range before {
			joint := testkit.Must(post.PredictJoint(at))
			for _, returned := range [][]float64{post.Mean(), post.MAP().Coef(), post.PriorVars(), testkit.Must(post.Sample(nil, nil)), joint.Mean, joint.Latent.RawSymmetric().Data} {
				clear(returned)
			}
			clear(post.Marginals())
			clear(testkit.Must(post.Summary()).Params)
			*post.MAP() = blr.Estimate{}
			if d < 100 {
				testkit.Must(post.Covariance()).Zero()
			}
			checkIdentical(t, "the model", everyReading(post, at), want)
		}
	})
}

// checkDst gives fill slices of stale values, with and without enough room.
func checkDst[T comparable](t *testing.T, name string, stale T, fill func(dst []T) ([]T, error)) {
	t.Helper()
	want := testkit.Must(fill(nil))
	n := len(want)
	for _, size := range [][2]int{{0, n}, {n, n}, {1, n + 2}, {n + 2, n + 2}, {n - 1, n - 1}} {
		room := slices.Repeat([]T{stale}, size[1])
		got := testkit.Must(fill(room[:size[0]:size[1]]))
		if reused := &got[0] == &room[0]; !slices.Equal(got, want) || reused != (size[1] >= n) {
			t.Errorf("%s with len and cap %v: reused is %v, got %v, want %v", name, size, reused, got, want)
		}
		if size[1] > n && room[n] != stale {
			t.Errorf("%s wrote beyond its result", name)
		}
	}
}

func TestDstIsOverwrittenWhenItHasRoom(t *testing.T) {
	x, y := testkit.RandomData(testkit.Seeded(6), 8, 5)
	for _, form := range testkit.BothForms {
		post := testkit.Must(blr.Fit(x, y, blr.Intercept(), blr.Force(form)))
		stale := blr.Prediction{Dist: blr.Dist{Mean: 9, Scale: 9, DoF: 9}, LatentScale: 9}
		checkDst(t, "PredictBatch", stale, func(dst []blr.Prediction) ([]blr.Prediction, error) { return post.PredictBatch(dst, x) })
		checkDst(t, "Estimate.PredictBatch", 9, func(dst []float64) ([]float64, error) { return post.MAP().PredictBatch(dst, x) })
		checkDst(t, "Sample", 9, func(dst []float64) ([]float64, error) { return post.Sample(dst, rand.NewPCG(1, 2)) })
	}
}

func TestAPosteriorIsSafeForConcurrentUse(t *testing.T) {
	onEachPath(t, func(t *testing.T, x *mat.Dense, y []float64, form blr.Form) {
		_, d := x.Dims()
		fit := func() *blr.Posterior { return testkit.Must(blr.Fit(x, y, blr.Intercept(), blr.Force(form))) }
		// The shared model is unread, in case a first reading fills a cache.
		at, shared := x.Slice(0, 8, 0, d), fit()
		want := everyReading(fit(), at)
		var group sync.WaitGroup
		for range 6 {
			group.Add(1)
			go func() {
				defer group.Done()
				testkit.Must(shared.Sample(nil, nil))
				checkIdentical(t, "a concurrent reading", everyReading(shared, at), want)
			}()
		}
		group.Wait()
	})
}

func TestPrimalMemoryDoesNotGrowWithTheRows(t *testing.T) {
	if testkit.RaceEnabled {
		t.Skip("the race detector makes pools drop their memory")
	}
	const n, d = 10_000, 12
	x, y := testkit.RandomData(testkit.Seeded(7), 10*n, d)
	hard, columns, weights := mat.DenseCopyOf(x), mat.DenseCopyOf(x.T()), withValue(testkit.RandomWeights(testkit.Seeded(7), 10*n), 3, 0)
	nearlyRepeatColumn(hard)
	for name, input := range map[string]func(n int) fitInput{
		"dense":         func(n int) fitInput { return fitInput{x: x.Slice(0, n, 0, d), y: y[:n]} },
		"transposed":    func(n int) fitInput { return fitInput{x: columns.Slice(0, d, 0, n).T(), y: y[:n]} },
		"bare":          func(n int) fitInput { return fitInput{x: struct{ mat.Matrix }{x.Slice(0, n, 0, d)}, y: y[:n]} },
		"double-double": func(n int) fitInput { return fitInput{x: hard.Slice(0, n, 0, d), y: y[:n]}.with(blr.Penalty(0)) },
		"weighted": func(n int) fitInput {
			return fitInput{x: x.Slice(0, n, 0, d), y: y[:n]}.with(blr.Weights(weights[:n]), blr.Intercept(), blr.Standardize())
		},
	} {
		bytes := func(n int) uint64 {
			in := input(n).with(blr.Workers(1))
			return testkit.Allocated(func() { testkit.Must(fitters["Fit"](in)) })
		}
		// Even one byte for each further row would exceed the slack.
		if few, many := min(bytes(n), bytes(n)), min(bytes(10*n), bytes(10*n)); many > few+n {
			t.Errorf("%s: %d rows take %d bytes, and ten times as many take %d", name, n, few, many)
		}
	}
}
