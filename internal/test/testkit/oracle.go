package testkit

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/oracle"
)

// VarianceRows names each way to leave a variance open, after the rows of the
// table of variances in docs/choosing.md.
var VarianceRows = map[string]oracle.Options{
	"nothing given": {},
	"NoiseVar":      {NoiseVar: Ptr(0.8)},
	"PriorVar":      {PriorVar: Ptr(1.3)},
	"Penalty":       {Penalty: Ptr(0.6)},
	"NoisePrior":    {NoisePrior: []float64{2.5, 1.5}},
	"firm noise":    {NoisePrior: []float64{1e12, 2e12}, Penalty: Ptr(0.6)},
	"MaxEvidence":   {MaxEvidence: true, NoiseVar: Ptr(0.8)},
}

// RandomProblem draws n rows of d features, and enough rows to predict to reach
// the batched path. The first of those is a training row.
func RandomProblem(seed, n, d int, o oracle.Options) oracle.Problem {
	rng := Seeded(seed)
	x, y := RandomData(rng, n, d)
	at := append(RowsOf(x)[:1], RowsOf(NormalMatrix(rng, 8, d))...)
	return oracle.Problem{X: RowsOf(x), Y: y, Options: o, At: at}
}

// WithPriors returns the options o in each of the ways to weight rows and shape the prior.
func WithPriors(n, d int, o oracle.Options) map[string]oracle.Options {
	rng := Seeded(n + d)
	weighted, diagonal, dense := o, o, o
	weighted.Intercept, weighted.Weights = true, RandomWeights(rng, n)
	if n > 3 {
		weighted.Weights[0], weighted.Weights[n/2] = 0, 0
	}
	diagonal.PriorMean, diagonal.PriorShapeDiag = Normals(rng, d), RandomWeights(rng, d)
	dense.Intercept, dense.PriorMean, dense.PriorShape = true, Normals(rng, d), RowsOf(RandomShape(rng, d))
	return map[string]oracle.Options{"plain": o, "weighted": weighted, "diagonal": diagonal, "dense": dense}
}

// OptionsOf translates the oracle's options.
func OptionsOf(o oracle.Options, more ...blr.Option) []blr.Option {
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
	add(o.Flat != nil, func() blr.Option { return blr.Flat(o.Flat...) })
	add(o.Intercept, blr.Intercept)
	add(o.Standardize, blr.Standardize)
	add(o.MaxEvidence, blr.MaxEvidence)
	return more
}

// AnswerOf reads a posterior the way the oracle reports one.
func AnswerOf(post *blr.Posterior, at [][]float64) oracle.Answer {
	a := oracle.Answer{Penalty: post.Penalty(), NoiseVar: post.NoiseVar(), DoF: post.DoF(), LogEvidence: post.LogEvidence()}
	for _, m := range post.Marginals() {
		a.Mean, a.Scale = append(a.Mean, m.Mean), append(a.Scale, m.Scale)
	}
	for _, p := range Must(post.PredictBatch(nil, DenseOf(at))) {
		a.PredMean, a.PredScale, a.LatentScale = append(a.PredMean, p.Mean), append(a.PredScale, p.Scale), append(a.LatentScale, p.LatentScale)
	}
	return a
}

// WorstError returns the largest error in got, and where it is. Errors are
// relative: for a mean, to its size plus its scale.
func WorstError(got, want oracle.Answer) (worst float64, where string) {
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

// CheckAnswer fails the test if WorstError is over tol.
func CheckAnswer(t testing.TB, got, want oracle.Answer, tol float64) {
	t.Helper()
	if worst, where := WorstError(got, want); !(worst <= tol) {
		t.Errorf("%s: error %.2g, over %g", where, worst, tol)
	}
}

// CheckAgainstOracle compares everything that a posterior says, in both forms.
func CheckAgainstOracle(t *testing.T, p oracle.Problem, tol float64) {
	want := Must(oracle.Solve(p))
	for _, form := range BothForms {
		if form == blr.Dual && len(p.X) > 500 {
			continue
		}
		post, err := blr.Fit(DenseOf(p.X), p.Y, OptionsOf(p.Options, blr.Force(form))...)
		if err != nil {
			t.Fatalf("%v: %v", form, err)
		}
		CheckAnswer(t, AnswerOf(post, p.At), want, tol)
		CheckClose(t, "PriorVars", post.PriorVars(), want.PriorVars, tol)
		CheckMatrix(t, "joint", Must(post.PredictJoint(DenseOf(p.At))).Latent, DenseOf(want.JointLatent), tol)
		for i, x := range p.At {
			CheckClose(t, "Predict", Fields(Must(post.Predict(x))), []float64{want.PredMean[i], want.PredScale[i], want.LatentScale[i]}, tol)
		}
		if cov := DenseOf(want.ScaleMatrix); want.DoF == 0 || want.DoF > 2 {
			if want.DoF > 0 {
				cov.Scale(want.DoF/(want.DoF-2), cov)
			}
			CheckMatrix(t, "Covariance", Must(post.Covariance()), cov, tol)
		}
	}
}
