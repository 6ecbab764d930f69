package blr_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/oracle"
)

func ok(err error) { must(0, err) }

// shardedStats deals the rows to a few Stats in batches of random sizes, and merges those.
func shardedStats(rng *rand.Rand, x *mat.Dense, y, weights []float64) *blr.Stats {
	shards := make([]blr.Stats, 1+rng.IntN(4))
	n, d := x.Dims()
	for from, to := 0, 0; from < n; from = to {
		to = min(n, from+1+rng.IntN(1+rng.IntN(2)*n/2))
		switch shard := &shards[rng.IntN(len(shards))]; {
		case weights != nil:
			ok(shard.AddBatch(x.Slice(from, to, 0, d), y[from:to], weights[from:to]))
		case to == from+1:
			ok(shard.Add(x.RawRowView(from), y[from]))
		default:
			ok(shard.AddBatch(x.Slice(from, to, 0, d), y[from:to], nil))
		}
	}
	total := new(blr.Stats)
	for i := range shards {
		ok(total.Merge(&shards[i]))
	}
	return total
}

func TestStatsAgreeWithFitHoweverSplit(t *testing.T) {
	for _, shape := range [][2]int{{40, 5}, {8, 12}, {6000, 24}} {
		n, d := shape[0], shape[1]
		for row, base := range varianceRows {
			for name, o := range withPriors(n, d, base) {
				t.Run(fmt.Sprintf("%dx%d/%s/%s", n, d, row, name), func(t *testing.T) {
					rng := seeded(len(row) + len(name))
					x, y := randomData(rng, n, d)
					if o.Intercept && o.PriorShape == nil {
						x.Apply(func(i, j int, v float64) float64 { return v + float64(max(0, 1-j)*(1_700_000_000+60*i)) }, x)
						o.Standardize = true
					}
					want, at := must(blr.Fit(x, y, optionsOf(o)...)), rowsOf(x)[:3]
					stats := shardedStats(rng, x, y, o.Weights)
					o.Weights = nil
					got := must(stats.Fit(optionsOf(o)...))
					checkAnswer(t, answerOf(got, at), answerOf(want, at), 1e-10)
					if n := must(want.Summary()).N; stats.Count() != n || got.Form() != blr.Primal {
						t.Errorf("%v rows in the %v form, want %v in the primal", stats.Count(), got.Form(), n)
					}
				})
			}
		}
	}
}

func TestStatsTakeARDAndAFlatPrior(t *testing.T) {
	rng := seeded(70)
	x := normalMatrix(rng, 80, 9)
	y, at := observe(rng, x, sparseCoef(rng, 9, 3), 1), rowsOf(x)[:3]
	for _, opt := range []blr.Option{blr.ARD(), blr.Penalty(0)} {
		got := must(shardedStats(rng, x, y, nil).Fit(opt, blr.Intercept()))
		checkAnswer(t, answerOf(got, at), answerOf(must(blr.Fit(x, y, opt, blr.Intercept())), at), 1e-10)
	}
}

func TestAwkwardStreamsAreRightOrRefused(t *testing.T) {
	t.Parallel()
	answers := 0
	for seed := range 150 {
		rng := seeded(seed)
		p := awkwardProblem(rng)
		want, wantErr := oracle.Solve(p)
		stats := shardedStats(rng, denseOf(p.X), p.Y, p.Options.Weights)
		p.Options.Weights = nil
		if post, err := stats.Fit(optionsOf(p.Options)...); wantErr == nil && !errors.Is(err, blr.ErrSingular) {
			checkAnswer(t, answerOf(must(post, err), p.At), want, 1e-8)
			answers++
		}
	}
	if answers < 135 {
		t.Errorf("only %d answers", answers)
	}
}

func TestStatsKeepMoreDigitsForHardBatches(t *testing.T) {
	rng := seeded(71)
	x, y := randomData(rng, 5000, 20)
	for i := range y {
		x.Set(i, 0, float64(i%2))
		x.Set(i, 1, float64(1-i%2))
	}
	var stats blr.Stats
	ok(stats.AddBatch(x, y, nil))
	at := rowsOf(x)[:2]
	checkAnswer(t, answerOf(must(stats.Fit(blr.Intercept())), at), answerOf(must(blr.Fit(x, y, blr.Intercept())), at), 1e-10)
}

func TestAnOutlierAfterAnEasyBatchCostsNoDigits(t *testing.T) {
	x, y := randomData(seeded(76), 8000, 20)
	x.SetRow(4000, repeated(1e7, 20))
	at := rowsOf(x)[:2]
	eachStream(t, 20, unitVariances, func(t *testing.T, s stream, fit func() *blr.Posterior) {
		ok(s.AddBatch(x.Slice(0, 4000, 0, 20), y[:4000], nil))
		ok(s.AddBatch(x.Slice(4000, 8000, 0, 20), y[4000:], nil))
		checkAnswer(t, answerOf(fit(), at), answerOf(must(blr.Fit(x, y, unitVariances...)), at), 1e-10)
	})
}

func TestFaintNoiseIsNotMistakenForAPerfectFit(t *testing.T) {
	rng := seeded(77)
	var noisy, perfect blr.Stats
	for i := range 1000 {
		time := 1.7e9 + float64(i)
		ok(noisy.Add([]float64{time}, time+1e-5*rng.NormFloat64()))
		ok(perfect.Add([]float64{time}, time/3))
	}
	refusal(t, "faint noise", blr.ErrSingular, "use Fit")(noisy.Fit(blr.Penalty(0)))
	checkNear(t, "the noise about the mean", must(noisy.Fit(blr.Penalty(0), blr.Intercept())).NoiseVar(), 1e-10, 0.1)
	checkNear(t, "the perfect slope", must(perfect.Fit(blr.Penalty(0))).Mean()[0], 1.0/3, 1e-15)
}

// The data turn into a perfect fit so gradually that no one batch is suspect.
func TestStatsRefuseWhenTheirDigitsRunOut(t *testing.T) {
	rng := seeded(72)
	x, coef := normalMatrix(rng, 3000, 20), normals(rng, 20)
	var stats blr.Stats
	ok(stats.AddBatch(x, observe(rng, x, coef, 1), nil))
	for total := 1.0; total < 1e12; total *= 1.8 {
		ok(stats.AddBatch(x, observe(rng, x, coef, 0), repeated(0.8*total, 3000)))
	}
	for _, opt := range []blr.Option{blr.Penalty(0), blr.Standardize(), blr.ARD()} {
		if _, err := stats.Fit(opt); !errors.Is(err, blr.ErrSingular) || !strings.Contains(err.Error(), "use Fit") {
			t.Errorf("got %v", err)
		}
	}
}

func TestDecayIsAPowerOfTheLikelihood(t *testing.T) {
	x, y := randomData(seeded(73), 10, 3)
	var once, twice blr.Stats
	ok(once.AddBatch(x, y, randomWeights(seeded(1), 10)))
	ok(twice.Merge(&once))
	ok(twice.Merge(&twice))
	ok(twice.Decay(0.5))
	at := rowsOf(x)[:2]
	checkAnswer(t, answerOf(must(twice.Fit(blr.Intercept())), at), answerOf(must(once.Fit(blr.Intercept())), at), 1e-12)

	want := must(once.Fit(blr.NoiseVar(4), blr.PriorVar(1)))
	ok(once.Decay(0.25))
	checkClose(t, "mean", must(once.Fit(blr.NoiseVar(1), blr.PriorVar(1))).Mean(), want.Mean(), 1e-15)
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
	stats, online := new(blr.Stats), must(blr.NewOnline(features, opts...))
	t.Run("Stats", func(t *testing.T) { test(t, stats, func() *blr.Posterior { return must(stats.Fit(opts...)) }) })
	t.Run("Online", func(t *testing.T) { test(t, online, func() *blr.Posterior { return must(online.Posterior()) }) })
}

var unitVariances = []blr.Option{blr.NoiseVar(1), blr.PriorVar(1)}

func TestTwoBatchesEqualOne(t *testing.T) {
	x, y := dataA(1, 1)
	x = must(blr.Design(x, blr.Constant(), blr.Polynomial(1)))
	eachStream(t, 2, unitVariances, func(t *testing.T, s stream, fit func() *blr.Posterior) {
		ok(s.AddBatch(x.Slice(0, 4, 0, 2), y[:4], nil))
		ok(s.AddBatch(x.Slice(4, 6, 0, 2), y[4:], nil))
		checkClose(t, "mean", fit().Mean(), []float64{0.14482759, 0.95172414}, 1e-8)
	})
}

func TestDecayNeverWearsThePriorAway(t *testing.T) {
	eachStream(t, 2, unitVariances, func(t *testing.T, s stream, fit func() *blr.Posterior) {
		for range 100_000 {
			ok(s.Decay(0.9))
			ok(s.Add([]float64{1, 1}, 1))
		}
		checkNear(t, "variance along (1, −1)", must(fit().Predict([]float64{1, -1})).Latent().Variance(), 2, 1e-14)
		checkNear(t, "mean along (1, 1)", must(fit().Predict([]float64{1, 1})).Mean, 20.0/21, 1e-14) // ten rows' worth
	})
}

func TestAnOffsetInYLeavesTheNoise(t *testing.T) {
	x, y := randomData(seeded(74), 500, 3)
	floats.AddConst(1e8, y)
	small := append([]float64(nil), y...)
	floats.AddConst(-1e8, small) // exactly
	opts := []blr.Option{blr.Intercept(), blr.Penalty(1)}
	eachStream(t, 3, opts, func(t *testing.T, s stream, fit func() *blr.Posterior) {
		for i := range y {
			ok(s.Add(x.RawRowView(i), y[i]))
		}
		checkNear(t, "noise", fit().NoiseVar(), must(blr.Fit(x, small, opts...)).NoiseVar(), 1e-15)
	})
}

func TestBadRowsChangeNoStream(t *testing.T) {
	const d = 24
	eachStream(t, d, unitVariances, func(t *testing.T, s stream, _ func() *blr.Posterior) {
		ok(s.Add(repeated(1, d), 1))
		before := must(s.MarshalBinary())
		check := func(err, want error, place string) {
			t.Helper()
			if refusal(t, place, want, place)(nil, err); !bytes.Equal(must(s.MarshalBinary()), before) {
				t.Fatalf("%v, but the state changed", err)
			}
		}
		for _, n := range []int{3, 4000} {
			x, y := randomData(seeded(75), n, d)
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
	ok(narrow.Add([]float64{1}, 1e-200))
	ok(narrow.Add([]float64{2}, 3e-200))
	ok(wide.Add([]float64{1, 2}, 1))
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
