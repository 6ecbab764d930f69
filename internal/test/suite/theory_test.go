package suite

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distmv"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
)

const noiseVar, priorVar = 0.4, 2.5

func fitGiven(x mat.Matrix, y []float64, opts ...blr.Option) *blr.Posterior {
	return testkit.Must(blr.Fit(x, y, append(opts, blr.NoiseVar(noiseVar), blr.PriorVar(priorVar))...))
}

func scaledIdentity(n int, scale float64) *mat.DiagDense {
	return mat.NewDiagDense(n, slices.Repeat([]float64{scale}, n))
}

func TestPosteriorMeanIsTheMAP(t *testing.T) {
	x, y := testkit.RandomData(testkit.Seeded(10), 12, 5)
	coef := testkit.Must(blr.FitMAP(x, y, blr.NoiseVar(noiseVar), blr.PriorVar(priorVar))).Coef()
	if mean := fitGiven(x, y).Mean(); !slices.Equal(coef, mean) {
		t.Errorf("MAP %v, mean %v", coef, mean)
	}
	// At the mode, the pulls of the data and of the prior cancel.
	var residual, pull mat.VecDense
	residual.MulVec(x, mat.NewVecDense(5, coef))
	residual.SubVec(mat.NewVecDense(12, y), &residual)
	pull.MulVec(x.T(), &residual)
	floats.Scale(noiseVar/priorVar, coef)
	testkit.CheckClose(t, "Xᵀr", pull.RawVector().Data, coef, 1e-12)
}

func TestMAPTendsToMLAsThePriorWidens(t *testing.T) {
	x, y := testkit.RandomData(testkit.Seeded(11), 20, 4)
	ml, last := testkit.Must(blr.FitML(x, y)).Coef(), math.Inf(1)
	for v := 1e-2; v < 1e13; v *= 100 {
		distance := floats.Distance(testkit.Must(blr.FitMAP(x, y, blr.NoiseVar(1), blr.PriorVar(v))).Coef(), ml, 2)
		if !(distance < last) {
			t.Errorf("at PriorVar %g the distance grew from %g to %g", v, last, distance)
		}
		last = distance
	}
	if last > 1e-12 {
		t.Errorf("the widest prior is still %g from ML", last)
	}
}

func TestPosteriorIsNarrowerThanThePrior(t *testing.T) {
	for _, n := range []int{3, 30} {
		x, y := testkit.RandomData(testkit.Seeded(12), n, 6)
		var eigen mat.EigenSym
		eigen.Factorize(testkit.Must(fitGiven(x, y).Covariance()), false)
		// In every direction, and strictly in those that the data span.
		if v := eigen.Values(nil); v[0] <= 0 || v[5] > priorVar*(1+1e-14) || v[min(n, 6)-1] > priorVar/2 {
			t.Errorf("%d rows: variances %v against the prior's %v", n, v, priorVar)
		}
	}
}

func TestPredictiveVarianceGrowsAwayFromTheData(t *testing.T) {
	post := fitGiven(mat.NewDense(5, 1, []float64{8, 9, 10, 11, 12}), []float64{1, 3, 2, 5, 4}, blr.Intercept())
	for _, sign := range []float64{-1, 1} {
		last := noiseVar
		for _, distance := range []float64{0, 1, 3, 10, 100} {
			variance := testkit.Must(post.Predict([]float64{10 + sign*distance})).Variance()
			if !(variance > last) {
				t.Errorf("at %v from the centre, the variance fell from %v to %v", sign*distance, last, variance)
			}
			last = variance
		}
	}
}

// Each form is held to the other form's formulas, evaluated by gonum.
func TestInversionIdentities(t *testing.T) {
	const n, d, penalty = 5, 7, noiseVar / priorVar
	x, y := testkit.RandomData(testkit.Seeded(13), n, d)
	var a, b, primalGain, dualGain, primalCov, dualCov mat.Dense
	a.Mul(x.T(), x)
	a.Add(&a, scaledIdentity(d, penalty))
	b.Mul(x, x.T())
	b.Add(&b, scaledIdentity(n, penalty))
	if a.Inverse(&a) != nil || b.Inverse(&b) != nil {
		t.Fatal("singular")
	}
	primalGain.Mul(&a, x.T())
	dualGain.Mul(x.T(), &b)
	primalCov.Scale(noiseVar, &a)
	dualCov.Mul(&dualGain, x)
	dualCov.Sub(scaledIdentity(d, 1), &dualCov)
	dualCov.Scale(priorVar, &dualCov)

	for form, other := range map[blr.Form][2]*mat.Dense{blr.Primal: {&dualGain, &dualCov}, blr.Dual: {&primalGain, &primalCov}} {
		post := fitGiven(x, y, blr.Force(form))
		var mean mat.VecDense
		mean.MulVec(other[0], mat.NewVecDense(n, y))
		testkit.CheckClose(t, form.String()+" mean", post.Mean(), mean.RawVector().Data, 1e-12)
		testkit.CheckMatrix(t, form.String()+" covariance", testkit.Must(post.Covariance()), other[1], 1e-12)
	}
}

func TestPosteriorIsPriorTimesLikelihood(t *testing.T) {
	rng := testkit.Seeded(14)
	x, y := testkit.RandomData(rng, 9, 3)
	mean, cov := testkit.Normals(rng, 3), testkit.RandomShape(rng, 3)
	prior, _ := distmv.NewNormal(mean, cov, nil)
	likelihood, logKappa1, err := blr.ChangeOfVariables(y, x, nil, scaledIdentity(9, noiseVar), nil)
	if err != nil {
		t.Fatal(err)
	}
	product, logKappa2, err := blr.NormalProduct(prior, likelihood, nil)
	if err != nil {
		t.Fatal(err)
	}
	var want mat.SymDense
	product.CovarianceMatrix(&want)

	post := testkit.Must(blr.Fit(x, y, blr.NoiseVar(noiseVar), blr.PriorMean(mean), blr.PriorCov(cov)))
	testkit.CheckClose(t, "mean", post.Mean(), product.Mean(nil), 1e-13)
	testkit.CheckMatrix(t, "covariance", testkit.Must(post.Covariance()), &want, 1e-13)
	testkit.CheckNear(t, "evidence", post.LogEvidence(), logKappa1+logKappa2, 1e-13)
}

func TestSamplesHaveThePosteriorsMoments(t *testing.T) {
	const draws = 30_000
	rng := testkit.Seeded(15)
	x, y := testkit.RandomData(rng, 4, 5)
	x.Apply(func(_, _ int, v float64) float64 { return v + 2 }, x)
	for _, noise := range []blr.Option{blr.NoiseVar(noiseVar), blr.NoisePrior(4, 3)} {
		for _, form := range testkit.BothForms {
			post := testkit.Must(blr.Fit(x, y, noise, blr.Penalty(0.3), blr.Intercept(), blr.Force(form),
				blr.PriorMean(testkit.Normals(rng, 5)), blr.PriorShape(testkit.RandomShape(rng, 5)), blr.Weights(testkit.RandomWeights(rng, 4))))
			samples := mat.NewDense(draws, 6, nil)
			for i := range draws {
				testkit.Must(post.Sample(samples.RawRowView(i), rng))
			}
			var got mat.SymDense
			stat.CovarianceMatrix(&got, samples, nil)
			want, limit := testkit.Must(post.Covariance()), 5/math.Sqrt(draws) // five standard errors
			for i, mean := range post.Mean() {
				if z := (stat.Mean(mat.Col(nil, i, samples), nil) - mean) / math.Sqrt(want.At(i, i)); math.Abs(z) > limit {
					t.Errorf("%v, ν = %v: mean %d is off by %.3f standard deviations", form, post.DoF(), i, z)
				}
				for j := range i + 1 {
					// A product of two such variables has a standard deviation under 1.7.
					if z := (got.At(i, j) - want.At(i, j)) / math.Sqrt(want.At(i, i)*want.At(j, j)); math.Abs(z) > 1.7*limit {
						t.Errorf("%v, ν = %v: covariance (%d, %d) is off by %.3f", form, post.DoF(), i, j, z)
					}
				}
			}
		}
	}
}
