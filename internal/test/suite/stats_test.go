package suite

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/oracle"
	"github.com/blr/blr/internal/test/testkit"
)

// shardedStats deals the rows to a few Stats in batches of random sizes, and merges those.
func shardedStats(rng *rand.Rand, x *mat.Dense, y, weights []float64) *blr.Stats {
	shards := make([]blr.Stats, 1+rng.IntN(4))
	n, d := x.Dims()
	for from, to := 0, 0; from < n; from = to {
		to = min(n, from+1+rng.IntN(1+rng.IntN(2)*n/2))
		switch shard := &shards[rng.IntN(len(shards))]; {
		case weights != nil:
			testkit.OK(shard.AddBatch(x.Slice(from, to, 0, d), y[from:to], weights[from:to]))
		case to == from+1:
			testkit.OK(shard.Add(x.RawRowView(from), y[from]))
		default:
			testkit.OK(shard.AddBatch(x.Slice(from, to, 0, d), y[from:to], nil))
		}
	}
	total := new(blr.Stats)
	for i := range shards {
		testkit.OK(total.Merge(&shards[i]))
	}
	return total
}

func TestStatsAgreeWithFitHoweverSplit(t *testing.T) {
	for _, shape := range [][2]int{{40, 5}, {8, 12}, {6000, 24}} {
		n, d := shape[0], shape[1]
		for row, base := range testkit.VarianceRows {
			for name, o := range testkit.WithPriors(n, d, base) {
				t.Run(fmt.Sprintf("%dx%d/%s/%s", n, d, row, name), func(t *testing.T) {
					rng := testkit.Seeded(len(row) + len(name))
					x, y := testkit.RandomData(rng, n, d)
					if o.Intercept && o.PriorShape == nil {
						x.Apply(func(i, j int, v float64) float64 { return v + float64(max(0, 1-j)*(1_700_000_000+60*i)) }, x)
						o.Standardize = true
					}
					want, at := testkit.Must(blr.Fit(x, y, testkit.OptionsOf(o)...)), testkit.RowsOf(x)[:3]
					stats := shardedStats(rng, x, y, o.Weights)
					o.Weights = nil
					got := testkit.Must(stats.Fit(testkit.OptionsOf(o)...))
					testkit.CheckAnswer(t, testkit.AnswerOf(got, at), testkit.AnswerOf(want, at), 1e-10)
					if n := testkit.Must(want.Summary()).N; stats.Count() != n || got.Form() != blr.Primal {
						t.Errorf("%v rows in the %v form, want %v in the primal", stats.Count(), got.Form(), n)
					}
				})
			}
		}
	}
}

func TestStatsTakeARDAndAFlatPrior(t *testing.T) {
	rng := testkit.Seeded(70)
	x := testkit.NormalMatrix(rng, 80, 9)
	y, at := testkit.Observe(rng, x, sparseCoef(rng, 9, 3), 1), testkit.RowsOf(x)[:3]
	for _, opt := range []blr.Option{blr.ARD(), blr.Penalty(0)} {
		got := testkit.Must(shardedStats(rng, x, y, nil).Fit(opt, blr.Intercept()))
		testkit.CheckAnswer(t, testkit.AnswerOf(got, at), testkit.AnswerOf(testkit.Must(blr.Fit(x, y, opt, blr.Intercept())), at), 1e-10)
	}
}

func TestAwkwardStreamsAreRightOrRefused(t *testing.T) {
	t.Parallel()
	answers := 0
	for seed := range 150 {
		rng := testkit.Seeded(seed)
		p := awkwardProblem(rng)
		want, wantErr := oracle.Solve(p)
		stats := shardedStats(rng, testkit.DenseOf(p.X), p.Y, p.Options.Weights)
		p.Options.Weights = nil
		if post, err := stats.Fit(testkit.OptionsOf(p.Options)...); wantErr == nil && !errors.Is(err, blr.ErrSingular) {
			testkit.CheckAnswer(t, testkit.AnswerOf(testkit.Must(post, err), p.At), want, 1e-8)
			answers++
		}
	}
	if answers < 135 {
		t.Errorf("only %d answers", answers)
	}
}

// This problem's misfit is 1e-19 of its squares, and its peak is so flat that log λ has a spread of 49.
func TestStatsRefuseAPenaltyThatOnlyTheRowsCanPlace(t *testing.T) {
	rng := testkit.Seeded(96)
	p := awkwardProblem(rng)
	refusal(t, "a flat peak", blr.ErrSingular, "use Fit")(shardedStats(rng, testkit.DenseOf(p.X), p.Y, nil).Fit(testkit.OptionsOf(p.Options)...))
}

func TestStatsKeepMoreDigitsForHardBatches(t *testing.T) {
	rng := testkit.Seeded(71)
	x, y := testkit.RandomData(rng, 5000, 20)
	for i := range y {
		x.Set(i, 0, float64(i%2))
		x.Set(i, 1, float64(1-i%2))
	}
	var stats blr.Stats
	testkit.OK(stats.AddBatch(x, y, nil))
	at := testkit.RowsOf(x)[:2]
	testkit.CheckAnswer(t, testkit.AnswerOf(testkit.Must(stats.Fit(blr.Intercept())), at), testkit.AnswerOf(testkit.Must(blr.Fit(x, y, blr.Intercept())), at), 1e-10)
}

func TestAnOutlierAfterAnEasyBatchCostsNoDigits(t *testing.T) {
	x, y := testkit.RandomData(testkit.Seeded(76), 8000, 20)
	x.SetRow(4000, repeated(1e7, 20))
	at := testkit.RowsOf(x)[:2]
	eachStream(t, 20, testkit.UnitVariances, func(t *testing.T, s stream, fit func() *blr.Posterior) {
		testkit.OK(s.AddBatch(x.Slice(0, 4000, 0, 20), y[:4000], nil))
		testkit.OK(s.AddBatch(x.Slice(4000, 8000, 0, 20), y[4000:], nil))
		testkit.CheckAnswer(t, testkit.AnswerOf(fit(), at), testkit.AnswerOf(testkit.Must(blr.Fit(x, y, testkit.UnitVariances...)), at), 1e-10)
	})
}

func TestFaintNoiseIsNotMistakenForAPerfectFit(t *testing.T) {
	rng := testkit.Seeded(77)
	var noisy, perfect blr.Stats
	for i := range 1000 {
		time := 1.7e9 + float64(i)
		testkit.OK(noisy.Add([]float64{time}, time+1e-5*rng.NormFloat64()))
		testkit.OK(perfect.Add([]float64{time}, time/3))
	}
	refusal(t, "faint noise", blr.ErrSingular, "use Fit")(noisy.Fit(blr.Penalty(0)))
	testkit.CheckNear(t, "the noise about the mean", testkit.Must(noisy.Fit(blr.Penalty(0), blr.Intercept())).NoiseVar(), 1e-10, 0.1)
	testkit.CheckNear(t, "the perfect slope", testkit.Must(perfect.Fit(blr.Penalty(0))).Mean()[0], 1.0/3, 1e-15)
}

// The data turn into a perfect fit so gradually that no one batch is suspect.
func TestStatsKeepTheirDigitsAsTheNoiseFades(t *testing.T) {
	rng := testkit.Seeded(72)
	x, coef := testkit.NormalMatrix(rng, 3000, 20), testkit.Normals(rng, 20)
	noisy, clean := testkit.Observe(rng, x, coef, 1), testkit.Observe(rng, x, coef, 0)
	var stats blr.Stats
	testkit.OK(stats.AddBatch(x, noisy, nil))
	total := 1.0
	for ; total < 1e12; total *= 1.8 {
		testkit.OK(stats.AddBatch(x, clean, repeated(0.8*total, 3000)))
	}
	var both mat.Dense
	both.Stack(x, x)
	weights := append(repeated(1, 3000), repeated(total-1, 3000)...)
	want := testkit.Must(blr.Fit(&both, append(noisy, clean...), blr.Penalty(0), blr.Weights(weights)))
	testkit.CheckNear(t, "the misfit", testkit.Must(stats.Fit(blr.Penalty(0))).NoiseVar()*(stats.Count()-20), want.NoiseVar()*(6000-20), 1e-8)
}

func TestDecayIsAPowerOfTheLikelihood(t *testing.T) {
	x, y := testkit.RandomData(testkit.Seeded(73), 10, 3)
	var once, twice blr.Stats
	testkit.OK(once.AddBatch(x, y, testkit.RandomWeights(testkit.Seeded(1), 10)))
	testkit.OK(twice.Merge(&once))
	testkit.OK(twice.Merge(&twice))
	testkit.OK(twice.Decay(0.5))
	at := testkit.RowsOf(x)[:2]
	testkit.CheckAnswer(t, testkit.AnswerOf(testkit.Must(twice.Fit(blr.Intercept())), at), testkit.AnswerOf(testkit.Must(once.Fit(blr.Intercept())), at), 1e-12)

	want := testkit.Must(once.Fit(blr.NoiseVar(4), blr.PriorVar(1)))
	testkit.OK(once.Decay(0.25))
	testkit.CheckClose(t, "mean", testkit.Must(once.Fit(blr.NoiseVar(1), blr.PriorVar(1))).Mean(), want.Mean(), 1e-15)
	if once.Count() != 2.5 {
		t.Errorf("Count is %v, want 2.5", once.Count())
	}
}

// stream is what Stats and Online have in common.
type stream interface {
	Add(x []float64, y float64) error
	AddBatch(x mat.Matrix, y, weights []float64) error
	Decay(gamma float64) error
	MarshalBinary() ([]byte, error)
}

// eachStream runs test on a Stats and on an Online of the same model.
func eachStream(t *testing.T, features int, opts []blr.Option, test func(t *testing.T, s stream, fit func() *blr.Posterior)) {
	stats, online := new(blr.Stats), testkit.Must(blr.NewOnline(features, opts...))
	t.Run("Stats", func(t *testing.T) { test(t, stats, func() *blr.Posterior { return testkit.Must(stats.Fit(opts...)) }) })
	t.Run("Online", func(t *testing.T) { test(t, online, func() *blr.Posterior { return testkit.Must(online.Posterior()) }) })
}

func TestTwoBatchesEqualOne(t *testing.T) {
	x, y := dataA(1, 1)
	x = testkit.Must(blr.Design(x, blr.Constant(), blr.Polynomial(1)))
	eachStream(t, 2, testkit.UnitVariances, func(t *testing.T, s stream, fit func() *blr.Posterior) {
		testkit.OK(s.AddBatch(x.Slice(0, 4, 0, 2), y[:4], nil))
		testkit.OK(s.AddBatch(x.Slice(4, 6, 0, 2), y[4:], nil))
		testkit.CheckClose(t, "mean", fit().Mean(), []float64{0.14482759, 0.95172414}, 1e-8)
	})
}

func TestDecayNeverWearsThePriorAway(t *testing.T) {
	eachStream(t, 2, testkit.UnitVariances, func(t *testing.T, s stream, fit func() *blr.Posterior) {
		for range 100_000 {
			testkit.OK(s.Decay(0.9))
			testkit.OK(s.Add([]float64{1, 1}, 1))
		}
		testkit.CheckNear(t, "variance along (1, −1)", testkit.Must(fit().Predict([]float64{1, -1})).Latent().Variance(), 2, 1e-14)
		testkit.CheckNear(t, "mean along (1, 1)", testkit.Must(fit().Predict([]float64{1, 1})).Mean, 20.0/21, 1e-14) // ten rows' worth
	})
}

func TestAnOffsetInYLeavesTheNoise(t *testing.T) {
	x, y := testkit.RandomData(testkit.Seeded(74), 500, 3)
	floats.AddConst(1e8, y)
	small := append([]float64(nil), y...)
	floats.AddConst(-1e8, small) // exactly
	opts := []blr.Option{blr.Intercept(), blr.Penalty(1)}
	eachStream(t, 3, opts, func(t *testing.T, s stream, fit func() *blr.Posterior) {
		for i := range y {
			testkit.OK(s.Add(x.RawRowView(i), y[i]))
		}
		testkit.CheckNear(t, "noise", fit().NoiseVar(), testkit.Must(blr.Fit(x, small, opts...)).NoiseVar(), 1e-15)
	})
}

func TestBadRowsChangeNoStream(t *testing.T) {
	const d = 24
	eachStream(t, d, testkit.UnitVariances, func(t *testing.T, s stream, _ func() *blr.Posterior) {
		testkit.OK(s.Add(repeated(1, d), 1))
		before := testkit.Must(s.MarshalBinary())
		check := func(err, want error, place string) {
			t.Helper()
			if refusal(t, place, want, place)(nil, err); !bytes.Equal(testkit.Must(s.MarshalBinary()), before) {
				t.Fatalf("%v, but the state changed", err)
			}
		}
		for _, n := range []int{3, 4000} {
			x, y := testkit.RandomData(testkit.Seeded(75), n, d)
			last := fmt.Sprintf("[%d]", n-1)
			check(s.AddBatch(withEntry(x, n-1, 2, math.NaN()), y, nil), blr.ErrNotFinite, "x"+last+"[2]")
			check(s.AddBatch(withEntry(x, n-1, 2, math.Inf(1)), y, repeated(0, n)), blr.ErrNotFinite, "x"+last+"[2]")
			check(s.AddBatch(withEntry(x, n-1, 2, 1e200), y, nil), blr.ErrNotFinite, "column 2")
			check(s.AddBatch(x, withValue(y, n-1, math.NaN()), nil), blr.ErrNotFinite, "y"+last)
			check(s.AddBatch(x, y, withValue(repeated(1, n), n-1, -1)), blr.ErrOption, "weights"+last)
			check(s.AddBatch(x, y, y[1:]), blr.ErrShape, "weights")
			check(s.AddBatch(x, y[1:], nil), blr.ErrShape, "y")
			check(s.AddBatch(x.Slice(0, n, 1, d), y, nil), blr.ErrShape, "columns")
		}
		check(s.AddBatch((*mat.Dense)(nil), nil, nil), blr.ErrShape, "nil")
		check(s.AddBatch(new(mat.Dense), nil, nil), blr.ErrNoData, "no rows")
		check(s.Add(nil, 1), blr.ErrShape, "x has")
		check(s.Add(withValue(repeated(1, d), 5, math.NaN()), 1), blr.ErrNotFinite, "x[5]")
		check(s.Add(repeated(1, d), math.Inf(-1)), blr.ErrNotFinite, "y is")
		check(s.Add(repeated(1, d), 1e200), blr.ErrNotFinite, "overflow")
		for _, gamma := range []float64{0, -1, 1.1, math.NaN()} {
			check(s.Decay(gamma), blr.ErrOption, "gamma")
		}
	})
}

func TestStatsRefuseWhatTheyCannotDo(t *testing.T) {
	var empty, narrow, wide blr.Stats
	var none *blr.Stats
	refusal(t, "a bad first row", blr.ErrNotFinite, "x[0]")(nil, narrow.Add([]float64{math.NaN(), 1, 1}, 1))
	testkit.OK(narrow.Add([]float64{1}, 1e-200))
	testkit.OK(narrow.Add([]float64{2}, 3e-200))
	testkit.OK(wide.Add([]float64{1, 2}, 1))
	refusal(t, "Fit", blr.ErrNoData, "no rows")(empty.Fit())
	refusal(t, "Fit", blr.ErrNoData, "no rows")(none.Fit())
	refusal(t, "Fit", blr.ErrOption, "Weights")(wide.Fit(blr.Weights([]float64{1})))
	refusal(t, "Fit", blr.ErrOption, "Force")(wide.Fit(blr.Force(blr.Dual)))
	refusal(t, "Fit", blr.ErrNotFinite, "underflow")(narrow.Fit(blr.Penalty(1)))
	refusal(t, "Merge", blr.ErrShape, "2 columns")(nil, narrow.Merge(&wide))
	refusal(t, "Merge", blr.ErrShape, "nil")(nil, narrow.Merge(nil))
	refusal(t, "Add", blr.ErrTooLarge, "100000×100000")(nil, empty.Add(make([]float64, 100_000), 1))
	for _, err := range []error{none.Add([]float64{1}, 1), none.AddBatch(settings, readings, nil), none.Merge(&wide), none.Decay(1)} {
		refusal(t, "a nil Stats", blr.ErrNoData, "nil")(nil, err)
	}
}

// Six rows that any fitter accepts.
var (
	settings = mat.NewDense(6, 1, []float64{1, 2, 3, 4, 5, 6})
	readings = []float64{1.1, 1.9, 3.2, 3.8, 5.1, 5.9}
)
