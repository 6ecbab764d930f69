package suite

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
)

// crossedProblem draws rows with two factors, a Unix time and a number that is
// mostly 0, with the columns in any order.
func crossedProblem(seed int) (x *testkit.CSR, y []float64, opts []blr.Option) {
	rng := testkit.Seeded(seed)
	n, users, items := 400+rng.IntN(200), 40+rng.IntN(40), 5+rng.IntN(10)
	d, chance := 2+users+items, func(p float64) bool { return rng.Float64() < p }
	column, group, effects := rng.Perm(d), make([]int, d), testkit.Normals(rng, d)
	if chance(0.5) {
		slices.Sort(column)
	}
	for j := range d {
		group[column[j]] = min(j, 2) + min(1, j/(2+users))
	}
	offset, weights := []float64{0, 1.7e9}[rng.IntN(2)], testkit.RandomWeights(rng, n)
	x, weights[0] = &testkit.CSR{Cols: d}, 0
	for range n {
		user, item, time, rare := 2+rng.IntN(users-1), 2+users+rng.IntN(items), rng.NormFloat64(), max(0, rng.NormFloat64()-1)
		x.Add(column[0], offset+1e3*time)
		x.Add(column[1], rare)
		x.Add(column[user], 1)
		x.Add(column[item], 1)
		x.EndRow()
		y = append(y, 50+time+rare+effects[user]+effects[item]+rng.NormFloat64())
	}
	for _, opt := range []blr.Option{blr.Intercept(), blr.Weights(weights), blr.Standardize(), blr.Flat(column[0]), blr.PriorMean(slices.Repeat([]float64{1e-3}, d))} {
		if chance(0.6) {
			opts = append(opts, opt)
		}
	}
	return x, y, append(opts, [][]blr.Option{
		{blr.Penalty(0.7)}, {blr.NoiseVar(2), blr.PriorVar(1)}, {}, {blr.NoiseVar(1)}, {blr.PriorVar(2)}, {blr.Groups(group)}, {blr.Groups(group), blr.MaxEvidence()},
	}[seed%7]...)
}

var sparseProblems = flag.Int("sparse", 42, "number of problems in TestSparseEqualsDense")

// AsIfLarge has the levels eliminated, however few.
func TestSparseEqualsDense(t *testing.T) {
	t.Parallel()
	for seed := range *sparseProblems {
		x, y, opts := crossedProblem(seed)
		dense := x.Dense()
		want, at := testkit.Must(blr.Fit(dense, y, opts...)), testkit.RowsOf(dense)[:8]
		for way, start := range []blr.Option{blr.Workers(2), testkit.AsIfLarge()} {
			t.Run(fmt.Sprint(seed, "/", way), func(t *testing.T) {
				opts := append(slices.Clip(opts), start)
				fitted, post := testkit.Must(blr.Fit(x, y, opts...)), new(blr.Posterior)
				testkit.OK(post.UnmarshalJSON(testkit.Must(fitted.MarshalJSON())))
				checkIdentical(t, "loaded", numbersIn(testkit.Must(post.PredictBatch(nil, x))), numbersIn(testkit.Must(fitted.PredictBatch(nil, x))))
				testkit.CheckAnswer(t, testkit.AnswerOf(post, at), testkit.AnswerOf(want, at), 1e-8)
				testkit.CheckAnswer(t, testkit.AnswerOf(testkit.Must(testkit.Must(post.Online()).Posterior()), at), testkit.AnswerOf(want, at), 1e-8)
				testkit.CheckMatrix(t, "joint", testkit.Must(post.PredictJoint(testkit.DenseOf(at))).Latent, testkit.Must(want.PredictJoint(testkit.DenseOf(at))).Latent, 1e-8)
				testkit.CheckClose(t, "sum", testkit.Fields(testkit.Must(post.PredictSum(x))), testkit.Fields(testkit.Must(want.PredictSum(dense))), 1e-8)
				got, wanted := testkit.Must(post.Summary()), testkit.Must(want.Summary())
				testkit.CheckClose(t, "summary", []float64{got.EffectiveParams, got.R2}, []float64{wanted.EffectiveParams, wanted.R2}, 1e-8)
				if seed < 7 {
					leftOut := testkit.Must(blr.LeaveOneOut(dense, y, opts...))
					for i, pred := range testkit.Must(blr.LeaveOneOut(x, y, opts...)) {
						testkit.CheckPrediction(t, i, pred, leftOut[i], 1e-8)
					}
				}
			})
		}
	}
}

func TestSamplesOfEliminatedLevelsHaveThePosteriorsMoments(t *testing.T) {
	const draws = 3000
	x, y, _ := crossedProblem(2)
	rng, post := testkit.Seeded(1), testkit.Must(blr.Fit(x, y, blr.Intercept(), blr.NoiseVar(1), blr.PriorVar(1), testkit.AsIfLarge()))
	row := append([]float64{1}, x.Dense().RawRowView(3)...)
	for _, c := range [][]float64{row, append([]float64{0}, testkit.Normals(rng, x.Cols)...)} {
		want, z := testkit.Must(post.Contrast(c)), make([]float64, draws)
		for i := range z {
			z[i] = (floats.Dot(testkit.Must(post.Sample(nil, rng)), c) - want.Mean) / want.Scale
		}
		if mean, sd := stat.MeanStdDev(z, nil); math.Abs(mean) > 5/math.Sqrt(draws) || math.Abs(sd-1) > 5/math.Sqrt(2*draws) {
			t.Errorf("standardised samples have mean %v and deviation %v", mean, sd)
		}
	}
}

func TestManyLevelsFitAndWhatIsTooLargeSaysSo(t *testing.T) {
	const levels = 100_000
	one, two, y := &testkit.CSR{Cols: levels}, &testkit.CSR{Cols: 2 * levels}, testkit.Normals(testkit.Seeded(1), 2*levels)
	for i := range y {
		one.Add(i/2, 1)
		one.EndRow()
		two.Add(i/2, 1)
		two.Add(levels+i%levels, 1)
		two.EndRow()
	}
	post := testkit.Must(blr.Fit(one, y, blr.Penalty(3)))
	testkit.CheckNear(t, "the last level", post.Mean()[levels-1], (y[2*levels-2]+y[2*levels-1])/(2+3), 1e-15)
	_, covariance := post.Covariance()
	_, online := post.Online()
	_, crossed := blr.Fit(two, y, blr.Penalty(3))
	for _, err := range []error{covariance, online, crossed} {
		if !errors.Is(err, blr.ErrTooLarge) {
			t.Errorf("got %v", err)
		}
	}
}

// Many users of few items fall into classes by their counts.
func TestManyLevelsEqualDenseBesideAUnixTime(t *testing.T) {
	const n, users, items = 2500, 500, 4
	rng, x := testkit.Seeded(1), &testkit.CSR{Cols: 1 + users + items}
	y, effects := testkit.Normals(rng, n), testkit.Normals(rng, x.Cols)
	for i := range y {
		user, item := 1+rng.IntN(users), 1+users+rng.IntN(items)
		x.Add(0, 1.7e9+3600*float64(i))
		x.Add(user, 1)
		x.Add(item, 1)
		x.EndRow()
		y[i] += effects[user] + effects[item]
	}
	dense, group := x.Dense(), blr.Groups(slices.Concat([]int{0}, slices.Repeat([]int{1}, users), slices.Repeat([]int{2}, items)))
	for _, opt := range []blr.Option{blr.Workers(1), group} {
		at := testkit.RowsOf(dense)[:3]
		got, want := testkit.Must(blr.Fit(x, y, blr.Intercept(), opt)), testkit.Must(blr.Fit(dense, y, blr.Intercept(), opt))
		testkit.CheckAnswer(t, testkit.AnswerOf(got, at), testkit.AnswerOf(want, at), 1e-8)
	}
	_, err := blr.Fit(x, y, blr.Intercept(), blr.Flat(users+1, users+2, users+3, users+4))
	if !errors.Is(err, blr.ErrSingular) || !strings.Contains(err.Error(), "drop one level") {
		t.Errorf("a dummy trap gives %v", err)
	}
}

// The dense form scans every λ. In the first five designs a climb from a few starts ends on a lower peak.
func TestEliminatedLevelsFindTheHighestPeak(t *testing.T) {
	t.Parallel()
	for _, seed := range []int{13, 61, 92, 124, 149, 0, 1, 2} {
		x, y := unlikeColumns(seed)
		want := testkit.Must(blr.Fit(x.Dense(), y, blr.Intercept()))
		for _, opt := range []blr.Option{blr.Workers(1), testkit.AsIfLarge()} {
			got := testkit.Must(blr.Fit(x, y, blr.Intercept(), opt))
			testkit.CheckNear(t, fmt.Sprint("the penalty of seed ", seed), got.Penalty()/want.Penalty(), 1, 1e-7)
		}
	}
}

// unlikeColumns draws 300 levels beside a few columns whose sizes, and whose
// effects, are far apart. The evidence of such data often has several peaks.
func unlikeColumns(seed int) (*testkit.CSR, []float64) {
	const n, levels = 600, 300
	rng := testkit.Seeded(seed)
	sizes := make([]float64, 1+rng.IntN(5))
	x := &testkit.CSR{Cols: levels + len(sizes)}
	effects := testkit.Normals(rng, x.Cols)
	floats.Scale(rng.Float64(), effects[:levels])
	for j := range sizes {
		sizes[j] = math.Pow(10, 12*rng.Float64()-3)
		effects[levels+j] *= math.Pow(10, 2*rng.Float64()-1) / sizes[j]
	}
	y := testkit.Normals(rng, n)
	for i := range y {
		x.Add(i%levels, 1)
		y[i] += effects[i%levels]
		for j, size := range sizes {
			value := size * rng.NormFloat64()
			x.Add(levels+j, value)
			y[i] += effects[levels+j] * value
		}
		x.EndRow()
	}
	return x, y
}
