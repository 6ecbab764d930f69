package suite

import (
	"fmt"
	"math"
	"sync/atomic"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/oracle"
	"github.com/blr/blr/internal/test/testkit"
)

// repeatRows returns each row of p the given number of times, in runs or by turns.
func repeatRows(p oracle.Problem, times int, inRuns bool) (*mat.Dense, []float64) {
	n := len(p.Y)
	x, y := mat.NewDense(n*times, len(p.X[0]), nil), make([]float64, n*times)
	for i := range y {
		k := i % n
		if inRuns {
			k = i / times
		}
		x.SetRow(i, p.X[k])
		y[i] = p.Y[k]
	}
	return x, y
}

// checkRepeatedRows gives the oracle the repeats as weights, and the rows that
// it then fails to count as degrees of freedom of the noise's prior.
func checkRepeatedRows(t *testing.T, p oracle.Problem, times int, inRuns bool) {
	t.Helper()
	x, y := repeatRows(p, times, inRuns)
	opts := testkit.OptionsOf(p.Options)
	p.At, p.Options.Weights = p.X[:1], repeated(float64(times), len(p.Y))
	p.Options.NoisePrior = []float64{float64(len(y)-len(p.Y)) / 2, 0}
	want := testkit.Must(oracle.Solve(p))
	var stats blr.Stats
	testkit.OK(stats.AddBatch(x, y, nil))
	fitted := testkit.Must(blr.Fit(x, y, opts...))
	for name, post := range map[string]*blr.Posterior{"Fit": fitted, "Stats": testkit.Must(stats.Fit(opts...))} {
		got := testkit.AnswerOf(post, p.At)
		testkit.CheckNear(t, name+": noise", got.NoiseVar, want.NoiseVar, 1e-8)
		testkit.CheckClose(t, name+": mean", got.Mean, want.Mean, 1e-8)
		testkit.CheckClose(t, name+": scale", got.Scale, want.Scale, 1e-8)
	}
}

func TestEqualRoundingErrorsAreAllowedFor(t *testing.T) {
	p := oracle.Problem{X: [][]float64{{0.3}, {1.1}, {2.3}}, Y: []float64{0.2986, 1.0986, 2.3006}}
	p.Options = oracle.Options{Intercept: true, Penalty: testkit.Ptr(0)}
	checkRepeatedRows(t, p, 40_000, true)
	checkRepeatedRows(t, p, 40_000, false)
}

// The noise and the gap between columns straddle the point where float64 stops sufficing.
func TestManyRepeatedRowsKeepEightDigits(t *testing.T) {
	t.Parallel()
	for seed := range 200 {
		rng := testkit.Seeded(seed)
		d := 1 + rng.IntN(3)
		n := d + 2 + rng.IntN(1<<rng.IntN(9))
		x, noise := testkit.NormalMatrix(rng, n, d), math.Pow(10, -2-2*rng.Float64())
		switch gap := noise; rng.IntN(3) {
		case 0:
			x.Apply(func(_, _ int, v float64) float64 { return math.Round(8 * v) }, x)
		case 1:
			for i := 0; i < n && d > 1; i++ {
				x.Set(i, 1, x.At(i, 0)+gap*x.At(i, 1))
				noise = 1
			}
		}
		p := oracle.Problem{X: testkit.RowsOf(x), Y: testkit.Observe(rng, x, testkit.Normals(rng, d), noise)}
		p.Options = oracle.Options{Intercept: rng.IntN(2) == 0, Penalty: testkit.Ptr(1e-6)}
		t.Run(fmt.Sprint(seed), func(t *testing.T) { checkRepeatedRows(t, p, (20_000+rng.IntN(100_000))/n, rng.IntN(2) == 0) })
	}
}

// readCounter counts how often the entries of a matrix are read.
type readCounter struct {
	mat.Matrix
	reads *atomic.Int64
}

func (m readCounter) At(i, j int) float64 {
	m.reads.Add(1)
	return m.Matrix.At(i, j)
}

func TestOrdinaryRowsAreReadOnce(t *testing.T) {
	t.Parallel()
	check := func(name string, x *mat.Dense, y []float64, opts ...blr.Option) {
		counter := readCounter{x, new(atomic.Int64)}
		testkit.Must(blr.Fit(counter, y, opts...))
		if passes := float64(counter.reads.Load()) / float64(len(x.RawMatrix().Data)); passes > 1.1 {
			t.Errorf("%s: %.2f passes", name, passes)
		}
	}
	rng := testkit.Seeded(90)
	for _, shape := range [][2]int{{100_000, 16}, {10_000, 128}} {
		x := testkit.NormalMatrix(rng, shape[0], shape[1])
		y := testkit.Observe(rng, x, testkit.Normals(rng, shape[1]), 0.02)
		check("given", x, y, testkit.UnitVariances...)
		check("learned", x, y, blr.Intercept())
	}
	const n, sets, levels = 200_000, 4, 3
	dummies := mat.NewDense(n, sets*levels, nil)
	for i := range n * sets {
		dummies.Set(i/sets, i%sets*levels+rng.IntN(levels), 1)
	}
	check("dummies", dummies, testkit.Observe(rng, dummies, testkit.Normals(rng, sets*levels), 1), blr.Intercept(), blr.Penalty(0.1))
}

func TestBatchesRegainPrecisionWhenColumnsBecomeEqual(t *testing.T) {
	t.Parallel()
	const n, d, early, steps, gamma = 6000, 12, 4, 160, 0.8
	x, y := testkit.RandomData(testkit.Seeded(91), 2*n, d)
	for i := n; i < 2*n; i++ {
		x.Set(i, 1, x.At(i, 0))
	}
	opts := []blr.Option{blr.Intercept(), blr.NoiseVar(1), blr.Penalty(1e-6)}
	eachStream(t, d, opts, func(t *testing.T, s stream, fit func() *blr.Posterior) {
		weights := make([]float64, 2*n)
		for step := range steps {
			from := n * min(1, step/early)
			testkit.OK(s.Decay(gamma))
			testkit.OK(s.AddBatch(x.Slice(from, from+n, 0, d), y[from:from+n], nil))
			floats.Scale(gamma, weights)
			floats.AddConst(1, weights[from:from+n])
			if got := fit(); step%20 == 19 {
				want := testkit.Must(blr.Fit(x, y, append(opts, blr.Weights(weights))...))
				testkit.CheckPrediction(t, step, testkit.Must(got.Predict(x.RawRowView(0))), testkit.Must(want.Predict(x.RawRowView(0))), 1e-8)
			}
		}
	})
}
