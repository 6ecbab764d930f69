package blr_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/oracle"
)

var bothForms = []blr.Form{blr.Primal, blr.Dual}

// must unwraps a result that the test takes for granted.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func ptr(v float64) *float64 { return &v }

func seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 0x626c72)) }

func denseOf(rows [][]float64) *mat.Dense {
	return mat.NewDense(len(rows), len(rows[0]), slices.Concat(rows...))
}

func rowsOf(m mat.Matrix) [][]float64 {
	n, _ := m.Dims()
	rows := make([][]float64, n)
	for i := range rows {
		rows[i] = mat.Row(nil, i, m)
	}
	return rows
}

func normals(rng *rand.Rand, n int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = rng.NormFloat64()
	}
	return values
}

func normalMatrix(rng *rand.Rand, n, d int) *mat.Dense { return mat.NewDense(n, d, normals(rng, n*d)) }

// observe returns x·coef plus noise of the given size.
func observe(rng *rand.Rand, x mat.Matrix, coef []float64, noise float64) []float64 {
	var y mat.VecDense
	y.MulVec(x, mat.NewVecDense(len(coef), coef))
	y.AddScaledVec(&y, noise, mat.NewVecDense(y.Len(), normals(rng, y.Len())))
	return y.RawVector().Data
}

// randomData has standard normal inputs, coefficients and noise.
func randomData(rng *rand.Rand, n, d int) (*mat.Dense, []float64) {
	x := normalMatrix(rng, n, d)
	return x, observe(rng, x, normals(rng, d), 1)
}

func randomWeights(rng *rand.Rand, n int) []float64 {
	weights := normals(rng, n)
	for i, v := range weights {
		weights[i] = math.Exp(v)
	}
	return weights
}

func randomShape(rng *rand.Rand, d int) *mat.SymDense {
	var s mat.SymDense
	s.SymOuterK(1/float64(d), normalMatrix(rng, d, 2*d))
	return &s
}

// optionsOf translates the oracle's options.
func optionsOf(o oracle.Options, more ...blr.Option) []blr.Option {
	add := func(given bool, opt func() blr.Option) {
		if given {
			more = append(more, opt())
		}
	}
	add(o.NoiseVar != nil, func() blr.Option { return blr.NoiseVar(*o.NoiseVar) })
	add(o.PriorVar != nil, func() blr.Option { return blr.PriorVar(*o.PriorVar) })
	add(o.Penalty != nil, func() blr.Option { return blr.Penalty(*o.Penalty) })
	add(o.NoisePrior != nil, func() blr.Option { return blr.NoisePrior(o.NoisePrior[0], o.NoisePrior[1]) })
	add(o.PriorMean != nil, func() blr.Option { return blr.PriorMean(o.PriorMean) })
	add(o.Weights != nil, func() blr.Option { return blr.Weights(o.Weights) })
	add(o.PriorShapeDiag != nil, func() blr.Option { return blr.PriorShape(mat.NewDiagDense(len(o.PriorShapeDiag), o.PriorShapeDiag)) })
	add(o.PriorShape != nil, func() blr.Option {
		return blr.PriorShape(mat.NewSymDense(len(o.PriorShape), slices.Concat(o.PriorShape...)))
	})
	add(o.Intercept, blr.Intercept)
	add(o.Standardize, blr.Standardize)
	add(o.MaxEvidence, blr.MaxEvidence)
	return more
}

// answerOf reads a posterior the way the oracle reports one.
func answerOf(post *blr.Posterior, at [][]float64) oracle.Answer {
	a := oracle.Answer{Penalty: post.Penalty(), NoiseVar: post.NoiseVar(), DoF: post.DoF(), LogEvidence: post.LogEvidence()}
	for _, m := range post.Marginals() {
		a.Mean, a.Scale = append(a.Mean, m.Mean), append(a.Scale, m.Scale)
	}
	for _, p := range must(post.PredictBatch(nil, denseOf(at))) {
		a.PredMean, a.PredScale, a.LatentScale = append(a.PredMean, p.Mean), append(a.PredScale, p.Scale), append(a.LatentScale, p.LatentScale)
	}
	return a
}

// worstError returns the largest error in got, and where it is. Errors are
// relative: for a mean, to its size plus its scale.
func worstError(got, want oracle.Answer) (worst float64, where string) {
	note := func(name string, i int, got, want, scale float64) {
		if err := math.Abs(got-want) / (math.Abs(want) + scale); got != want && !(err <= worst) && !math.IsNaN(worst) {
			worst, where = err, fmt.Sprintf("%s[%d] is %v, want %v", name, i, got, want)
		}
	}
	note("Penalty", 0, got.Penalty, want.Penalty, 0)
	note("NoiseVar", 0, got.NoiseVar, want.NoiseVar, 0)
	note("DoF", 0, got.DoF, want.DoF, 0)
	note("LogEvidence", 0, got.LogEvidence, want.LogEvidence, 1+want.DoF)
	for i := range want.Mean {
		note("Mean", i, got.Mean[i], want.Mean[i], want.Scale[i])
		note("Scale", i, got.Scale[i], want.Scale[i], 0)
	}
	for i := range want.PredMean {
		note("PredMean", i, got.PredMean[i], want.PredMean[i], want.PredScale[i])
		note("PredScale", i, got.PredScale[i], want.PredScale[i], 0)
		note("LatentScale", i, got.LatentScale[i], want.LatentScale[i], 0)
	}
	return worst, where
}

func checkAnswer(t testing.TB, got, want oracle.Answer, tol float64) {
	t.Helper()
	if worst, where := worstError(got, want); !(worst <= tol) {
		t.Errorf("%s: error %.2g, over %g", where, worst, tol)
	}
}

// checkClose compares with a tolerance relative to the largest wanted value.
func checkClose(t testing.TB, name string, got, want []float64, tol float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s has %d entries, want %d", name, len(got), len(want))
	}
	size := max(slices.Max(want), -slices.Min(want))
	for i := range want {
		if !(math.Abs(got[i]-want[i]) <= tol*size) {
			t.Errorf("%s[%d] is %v, want %v", name, i, got[i], want[i])
			return
		}
	}
}

func checkNear(t testing.TB, name string, got, want, tol float64) {
	t.Helper()
	checkClose(t, name, []float64{got}, []float64{want}, tol)
}

func checkMatrix(t testing.TB, name string, got, want mat.Matrix, tol float64) {
	t.Helper()
	checkClose(t, name, mat.DenseCopyOf(got).RawMatrix().Data, mat.DenseCopyOf(want).RawMatrix().Data, tol)
}

func fields(p blr.Prediction) []float64 { return []float64{p.Mean, p.Scale, p.LatentScale} }
