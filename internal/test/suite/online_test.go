package suite

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/oracle"
	"github.com/blr/blr/internal/test/testkit"
)

func TestOnlineEqualsTheBatchFitAfterEveryRow(t *testing.T) {
	const n, d = 30, 7
	for row, base := range map[string]oracle.Options{
		"given": {NoiseVar: testkit.Ptr(0.5), PriorVar: testkit.Ptr(2)}, "Student-t": {Penalty: testkit.Ptr(0.3), NoisePrior: []float64{1, 2}},
		"vague": {NoiseVar: testkit.Ptr(1e-6), PriorVar: testkit.Ptr(1e8)},
	} {
		for name, o := range testkit.WithPriors(n, d, base) {
			t.Run(row+"/"+name, func(t *testing.T) {
				p := testkit.RandomProblem(80, n, d, o)
				x, weights := testkit.DenseOf(p.X), o.Weights
				o.Weights = nil
				online := testkit.Must(blr.NewOnline(d, testkit.OptionsOf(o)...))
				for i := range n {
					if weights == nil {
						testkit.OK(online.Add(p.X[i], p.Y[i]))
					} else if testkit.OK(online.AddBatch(x.Slice(i, i+1, 0, d), p.Y[i:i+1], weights[i:i+1])); i == 0 {
						continue // its weight is 0
					} else {
						o.Weights = weights[:i+1]
					}
					want := testkit.Must(blr.Fit(x.Slice(0, i+1, 0, d), p.Y[:i+1], testkit.OptionsOf(o)...))
					for _, at := range [][]float64{p.X[i], p.At[1]} {
						testkit.CheckPrediction(t, i, testkit.Must(online.Predict(at)), testkit.Must(want.Predict(at)), 1e-10)
					}
					testkit.CheckAnswer(t, testkit.AnswerOf(testkit.Must(online.Posterior()), p.At), testkit.AnswerOf(want, p.At), 1e-10)
				}
			})
		}
	}
}

func TestAwkwardRowsOnlineAreRightOrRefused(t *testing.T) {
	t.Parallel()
	answers := 0
	for seed := range 600 {
		p := awkwardProblem(testkit.Seeded(seed))
		p.Options.Weights, p.Options.Standardize = nil, false
		online, err := blr.NewOnline(len(p.X[0]), testkit.OptionsOf(p.Options)...)
		if err != nil {
			continue // λ is not given
		}
		var got blr.Prediction
		for i := range p.X {
			testkit.OK(online.Add(p.X[i], p.Y[i]))
			got, err = online.Predict(p.At[0])
		}
		if !errors.Is(err, blr.ErrSingular) {
			want := testkit.Must(oracle.Solve(p))
			pred := blr.Prediction{Dist: blr.Dist{Mean: want.PredMean[0], Scale: want.PredScale[0], DoF: want.DoF}, LatentScale: want.LatentScale[0]}
			testkit.CheckPrediction(t, seed, testkit.Must(got, err), pred, 1e-8)
			answers++
		}
	}
	if answers < 190 {
		t.Errorf("only %d answers", answers)
	}
}

func TestOnlineCarriesOnFromABatchFit(t *testing.T) {
	for _, shape := range [][2]int{{25, 4}, {6, 11}, {90, 130}} {
		n, d := shape[0], shape[1]
		for name, opts := range map[string][]blr.Option{
			"learned": {blr.Intercept(), blr.Standardize()}, "no intercept": {blr.NoiseVar(2)}, "ARD": {blr.ARD(), blr.Intercept()},
		} {
			t.Run(fmt.Sprintf("%dx%d/%s", n, d, name), func(t *testing.T) {
				rng := testkit.Seeded(81)
				x := testkit.NormalMatrix(rng, n+30, d)
				y := testkit.Observe(rng, x, sparseCoef(rng, d, 2), 1)
				first := testkit.Must(blr.Fit(x.Slice(0, n, 0, d), y[:n], opts...))
				before, online := first.Mean(), testkit.Must(first.Online())
				testkit.OK(online.AddBatch(x.Slice(n, n+25, 0, d), y[n:n+25], nil))
				for i := n + 25; i < n+30; i++ {
					testkit.Must(online.Predict(x.RawRowView(i)))
					testkit.OK(online.Add(x.RawRowView(i), y[i]))
				}

				o := oracle.Options{Intercept: name != "no intercept", Penalty: testkit.Ptr(first.NoiseVar()), PriorShapeDiag: first.PriorVars()}
				if first.DoF() == 0 {
					o.NoiseVar = testkit.Ptr(first.NoiseVar())
				}
				p := oracle.Problem{X: testkit.RowsOf(x), Y: y, Options: o, At: testkit.RowsOf(x)[:1]}
				want := testkit.Must(oracle.Solve(p))
				want.Penalty = first.Penalty()
				testkit.CheckAnswer(t, testkit.AnswerOf(testkit.Must(online.Posterior()), p.At), want, 1e-11)
				testkit.CheckClose(t, "Predict", testkit.Fields(testkit.Must(online.Predict(p.At[0]))), []float64{want.PredMean[0], want.PredScale[0], want.LatentScale[0]}, 1e-11)
				checkIdentical(t, "the first fit", first.Mean(), before)
			})
		}
	}
}

func TestAMillionUpdatesStayWithTheBatchFit(t *testing.T) {
	t.Parallel()
	n := 1_000_000
	if testing.Short() || testkit.RaceEnabled {
		n = 50_000
	}
	x, y := testkit.RandomData(testkit.Seeded(82), n, 4)
	for i := range n {
		x.Set(i, 0, 1.7e9+float64(i))
	}
	opts := []blr.Option{blr.Intercept(), blr.Penalty(1), blr.NoisePrior(1, 1)}
	online := testkit.Must(blr.NewOnline(4, opts...))
	var got blr.Prediction
	for i := range n {
		testkit.OK(online.Add(x.RawRowView(i), y[i]))
		got = testkit.Must(online.Predict(x.RawRowView(0)))
	}
	want := testkit.Must(blr.Fit(x, y, opts...))
	testkit.CheckPrediction(t, 0, got, testkit.Must(want.Predict(x.RawRowView(0))), 1e-9)
	at := [][]float64{x.RawRowView(0)}
	testkit.CheckAnswer(t, testkit.AnswerOf(testkit.Must(online.Posterior()), at), testkit.AnswerOf(want, at), 1e-9)
	testkit.CheckClose(t, "a sample", testkit.Must(online.Sample(nil, testkit.Seeded(1))), testkit.Must(want.Sample(nil, testkit.Seeded(1))), 1e-9)
}

func TestOnlineStartsAtThePriorAndDecaysBackToIt(t *testing.T) {
	online := testkit.Must(blr.NewOnline(2, blr.NoiseVar(1), blr.PriorVar(9), blr.PriorMean([]float64{1, 2})))
	checkPrior := func() {
		t.Helper()
		testkit.CheckClose(t, "Predict", testkit.Fields(testkit.Must(online.Predict([]float64{0, 1}))), []float64{2, 3.1622776601683795, 3}, 1e-15)
		post := testkit.Must(online.Posterior())
		testkit.CheckMatrix(t, "Covariance", testkit.Must(post.Covariance()), scaledIdentity(2, 9), 1e-15)
		testkit.CheckClose(t, "Mean and evidence", append(post.Mean(), post.LogEvidence()), []float64{1, 2, 0}, 1e-15)
	}
	testkit.OK(online.Decay(0.5))
	checkPrior()
	testkit.OK(online.Add([]float64{3, 4}, 50))
	for range 3000 {
		testkit.OK(online.Decay(0.5))
		testkit.Must(online.Sample(nil, nil))
	}
	checkPrior()
}

func TestOnlineIsSafeFromManyGoroutines(t *testing.T) {
	const goroutines, each = 8, 100
	x, y := testkit.RandomData(testkit.Seeded(83), goroutines*each, 5)
	online := testkit.Must(blr.NewOnline(5, testkit.UnitVariances...))
	var group sync.WaitGroup
	for g := range goroutines {
		group.Add(1)
		go func() {
			defer group.Done()
			for i := g * each; i < (g+1)*each; i += 5 {
				testkit.OK(online.Add(x.RawRowView(i), y[i]))
				testkit.Must(online.Predict(x.RawRowView(i)))
				testkit.OK(online.AddBatch(x.Slice(i+1, i+5, 0, 5), y[i+1:i+5], nil))
				testkit.Must(online.Sample(nil, nil))
				testkit.Must(online.Posterior())
				testkit.Must(online.MarshalBinary())
			}
		}()
	}
	group.Wait()
	testkit.CheckPrediction(t, 0, testkit.Must(online.Predict(x.RawRowView(0))), testkit.Must(testkit.Must(blr.Fit(x, y, testkit.UnitVariances...)).Predict(x.RawRowView(0))), 1e-12)
}

func TestOnlineDoesNotAllocate(t *testing.T) {
	if testkit.RaceEnabled {
		t.Skip("the race detector makes pools drop their memory")
	}
	for _, priorVar := range []float64{1, 1e14} { // the second needs double-double
		online := testkit.Must(blr.NewOnline(50, blr.NoiseVar(1), blr.PriorVar(priorVar), blr.PriorMean(make([]float64, 50))))
		x := testkit.Normals(testkit.Seeded(84), 50)
		if allocs := testing.AllocsPerRun(20, func() {
			testkit.OK(online.Decay(0.99))
			for range 2 {
				testkit.Must(online.Predict(x))
				testkit.OK(online.Add(x, 1))
			}
		}); allocs != 0 {
			t.Errorf("%v allocations", allocs)
		}
	}
}

func TestOnlineRefusesWhatItCannotDo(t *testing.T) {
	for place, opts := range map[string][]blr.Option{
		"λ > 0": {}, "give Penalty": {blr.Penalty(0)}, "learn λ": {blr.NoiseVar(1)}, "ARD": {blr.ARD()}, "MaxEvidence": {blr.MaxEvidence()},
		"Standardize": {blr.Penalty(1), blr.Standardize()}, "Weights": {blr.Penalty(1), blr.Weights(nil)}, "Force": {blr.Penalty(1), blr.Force(blr.Dual)},
	} {
		refusal(t, "NewOnline", blr.ErrOption, place)(blr.NewOnline(2, opts...))
	}
	refusal(t, "NewOnline", blr.ErrShape, "0 features")(blr.NewOnline(0, blr.Penalty(1)))
	refusal(t, "NewOnline", blr.ErrShape, "PriorMean")(blr.NewOnline(2, blr.Penalty(1), blr.PriorMean([]float64{1})))
	refusal(t, "NewOnline", blr.ErrTooLarge, "sums")(blr.NewOnline(100_000, blr.Penalty(1)))
	refusal(t, "Online", blr.ErrOption, "Penalty(0)")(testkit.Must(blr.Fit(settings, readings, blr.Penalty(0))).Online())
	refusal(t, "Online", blr.ErrNoData, "fitted")(new(blr.Posterior).Online())

	for place, online := range map[string]*blr.Online{
		"NewOnline": nil, "not made": {}, "noise": testkit.Must(blr.NewOnline(1, blr.Penalty(1))),
		"intercept": testkit.Must(blr.NewOnline(1, blr.Penalty(1), blr.NoiseVar(1), blr.Intercept())),
	} {
		refusal(t, "Predict", blr.ErrNoData, place)(online.Predict([]float64{1}))
		refusal(t, "Sample", blr.ErrNoData, place)(online.Sample(nil, nil))
		refusal(t, "Posterior", blr.ErrNoData, place)(online.Posterior())
	}
	var zero blr.Online
	for _, err := range []error{zero.Add([]float64{1}, 1), zero.AddBatch(mat.NewDense(1, 1, nil), []float64{1}, nil), zero.Decay(1)} {
		refusal(t, "a zero Online", blr.ErrNoData, "NewOnline")(nil, err)
	}
}

// reloaded returns what saving and loading makes of m.
func reloaded[M model](m M) M {
	loaded := zeroOf(m)
	testkit.OK(loaded.UnmarshalBinary(testkit.Must(m.MarshalBinary())))
	return loaded.(M)
}

func TestOnlineCarriesOnFromACloseFit(t *testing.T) {
	const n, more, d = 20_000, 3000, 10
	for name, opts := range map[string][]blr.Option{
		"intercept": {blr.Penalty(1e-6), blr.Intercept()}, "prior mean": {blr.Penalty(1e-6), blr.PriorMean(repeated(3, d))},
	} {
		for _, drift := range []float64{0, 1e-3, 10} {
			t.Run(fmt.Sprint(name, "/", drift), func(t *testing.T) {
				rng := testkit.Seeded(85)
				x := testkit.NormalMatrix(rng, n+more, d)
				y := testkit.Observe(rng, x, testkit.Normals(rng, d), 1e-4)
				for i := n; i < n+more; i++ {
					y[i] += drift * x.At(i, 0)
				}
				online := testkit.Must(reloaded(testkit.Must(blr.Fit(x.Slice(0, n, 0, d), y[:n], opts...))).Online())
				check := func(rows int) {
					t.Helper()
					var exact blr.Stats // one row at a time is double-double throughout
					for i := range rows {
						testkit.OK(exact.Add(x.RawRowView(i), y[i]))
					}
					at, undecayed := x.RawRowView(0), reloaded(online)
					for range 2 {
						want := testkit.Must(testkit.Must(exact.Fit(opts...)).Predict(at))
						testkit.CheckPrediction(t, rows, testkit.Must(online.Predict(at)), want, 1e-9)
						testkit.CheckPrediction(t, rows, testkit.Must(reloaded(online).Predict(at)), want, 1e-9)
						testkit.CheckPrediction(t, rows, testkit.Must(testkit.Must(online.Posterior()).Predict(at)), want, 1e-9)
						testkit.OK(exact.Decay(0.01))
						testkit.OK(online.Decay(0.01))
					}
					online = undecayed
				}
				check(n)
				testkit.OK(online.Add(x.RawRowView(n), y[n]))
				check(n + 1)
				testkit.OK(online.AddBatch(x.Slice(n+1, n+more, 0, d), y[n+1:], nil))
				check(n + more)
			})
		}
	}
}

func TestOnlineNeverAdvisesFit(t *testing.T) {
	rng := testkit.Seeded(86)
	faint, equal := testkit.Must(blr.NewOnline(1, blr.Penalty(1e-30))), testkit.Must(blr.NewOnline(2, blr.Penalty(1e-30)))
	for i := range 1000 {
		time := 1.7e9 + float64(i)
		testkit.OK(faint.Add([]float64{time}, time+1e-5*rng.NormFloat64()))
		testkit.OK(equal.Add([]float64{time, time}, rng.NormFloat64()))
	}
	for _, online := range []*blr.Online{faint, equal} {
		_, sampling := online.Sample(nil, nil)
		_, snapshot := online.Posterior()
		for _, err := range []error{sampling, snapshot} {
			if !errors.Is(err, blr.ErrSingular) || strings.Contains(err.Error(), "Fit") {
				t.Errorf("got %v", err)
			}
		}
	}
}

func TestOnlineWaitsForASignOfNoise(t *testing.T) {
	for name, c := range map[string]struct {
		opt blr.Option
		y   []float64
	}{
		"a reward of 0":  {blr.Workers(1), []float64{0}},
		"no scale":       {blr.NoisePrior(2, 0), []float64{0, 0}},
		"constant":       {blr.Intercept(), []float64{0.1, 0.1, 0.1}},
		"the prior mean": {blr.PriorMean([]float64{0.5, 3}), []float64{0.5, 3.5, 6.5}},
	} {
		t.Run(name, func(t *testing.T) {
			online, stats, at := testkit.Must(blr.NewOnline(2, blr.Penalty(1), c.opt)), new(blr.Stats), []float64{1, 1}
			for i, y := range c.y {
				testkit.OK(online.Add([]float64{1, float64(i)}, y))
				testkit.OK(stats.Add([]float64{1, float64(i)}, y))
			}
			for _, o := range []*blr.Online{online, reloaded(online)} {
				refusal(t, "Predict", blr.ErrNoData, "NoisePrior")(o.Predict(at))
				refusal(t, "Sample", blr.ErrNoData, "NoisePrior")(o.Sample(nil, nil))
				refusal(t, "Posterior", blr.ErrNoData, "NoisePrior")(o.Posterior())
			}
			if noise := testkit.Must(stats.Fit(blr.Penalty(1), c.opt)).NoiseVar(); noise > 1e-28 {
				t.Errorf("Stats.Fit has a noise of %v", noise)
			}
			testkit.OK(online.Add(at, 1))
			testkit.OK(stats.Add(at, 1))
			testkit.CheckPrediction(t, 0, testkit.Must(online.Predict(at)), testkit.Must(testkit.Must(stats.Fit(blr.Penalty(1), c.opt)).Predict(at)), 1e-12)
		})
	}
}

// The file holds NewOnline(2, Penalty(1)), saved with its factor after one reward of 0.
func TestAnImproperOnlineLoadsWithItsFactor(t *testing.T) {
	var online blr.Online
	testkit.OK(online.UnmarshalJSON(testkit.Must(os.ReadFile("testdata/improper-online.json"))))
	refusal(t, "Predict", blr.ErrNoData, "NoisePrior")(online.Predict([]float64{1, 0}))
	testkit.OK(online.Add([]float64{1, 0}, 3))
	testkit.CheckNear(t, "the mean", testkit.Must(online.Predict([]float64{1, 0})).Mean, 1, 1e-15)
}
