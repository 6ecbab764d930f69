package blr_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
)

var givenVariances = []blr.Option{blr.NoiseVar(1), blr.PriorVar(1), blr.Intercept()}

func fitting(x mat.Matrix, y []float64, opts ...blr.Option) func() {
	return func() { testkit.Must(blr.Fit(x, y, opts...)) }
}

// byTurns times f and peer alternately, and reports the best time of f and the
// ratio of the peer's best to it.
func byTurns(b *testing.B, f, peer func(), unit string) {
	best := [2]time.Duration{time.Hour, time.Hour}
	for b.Loop() {
		for i, run := range []func(){f, peer, f, peer, f} {
			start := time.Now()
			run()
			best[i%2] = min(best[i%2], time.Since(start))
		}
	}
	b.ReportMetric(float64(best[0]), "ns/op")
	b.ReportMetric(float64(best[1])/float64(best[0]), unit)
}

// BenchmarkAgainstGonum sets the whole of Fit against gonum's Gram product and
// Cholesky alone, on the smaller side.
func BenchmarkAgainstGonum(b *testing.B) {
	for _, shape := range [][2]int{{100_000, 128}, {4000, 500}, {300, 10_000}} {
		b.Run(fmt.Sprintf("%dx%d", shape[0], shape[1]), func(b *testing.B) {
			x, y := testkit.RandomData(testkit.Seeded(1), shape[0], shape[1])
			side := x.T()
			if shape[0] < shape[1] {
				side = x
			}
			byTurns(b, fitting(x, y, givenVariances...), func() {
				var gram mat.SymDense
				gram.SymOuterK(1, side)
				if !new(mat.Cholesky).Factorize(&gram) {
					b.Fatal("not positive definite")
				}
			}, "gonum/blr")
		})
	}
}

// BenchmarkCrossover shows the cheaper form changing as D passes N.
func BenchmarkCrossover(b *testing.B) {
	const n = 400
	for _, d := range []int{100, 200, 300, 400, 533, 800, 1600} {
		b.Run(fmt.Sprintf("%dx%d", n, d), func(b *testing.B) {
			x, y := testkit.RandomData(testkit.Seeded(1), n, d)
			byTurns(b, fitting(x, y, append(givenVariances, blr.Force(blr.Primal))...),
				fitting(x, y, append(givenVariances, blr.Force(blr.Dual))...), "dual/primal")
		})
	}
}

func BenchmarkFit(b *testing.B) {
	for _, shape := range [][2]int{{20, 3}, {442, 10}, {1_000_000, 16}, {100_000, 128}, {20_000, 1000}, {500, 20_000}} {
		b.Run(fmt.Sprintf("%dx%d", shape[0], shape[1]), func(b *testing.B) {
			x, y := testkit.RandomData(testkit.Seeded(1), shape[0], shape[1])
			b.ReportAllocs()
			for b.Loop() {
				testkit.Must(blr.Fit(x, y, givenVariances...))
			}
		})
	}
}

func BenchmarkPredict(b *testing.B) {
	x, y := testkit.RandomData(testkit.Seeded(1), 1000, 32)
	post := testkit.Must(blr.Fit(x, y, givenVariances...))
	b.ReportAllocs()
	for b.Loop() {
		testkit.Must(post.Predict(x.RawRowView(0)))
	}
}

func BenchmarkPredictBatch(b *testing.B) {
	for _, shape := range [][2]int{{100_000, 128}, {300, 5000}} {
		b.Run(fmt.Sprintf("%dx%d", shape[0], shape[1]), func(b *testing.B) {
			x, y := testkit.RandomData(testkit.Seeded(1), shape[0], shape[1])
			post := testkit.Must(blr.Fit(x, y, givenVariances...))
			for b.Loop() {
				testkit.Must(post.PredictBatch(nil, x))
			}
		})
	}
}

// BenchmarkAddBatch sets the sums of a batch against the whole of Fit.
func BenchmarkAddBatch(b *testing.B) {
	for _, shape := range [][2]int{{1_000_000, 16}, {100_000, 128}, {5000, 1000}} {
		b.Run(fmt.Sprintf("%dx%d", shape[0], shape[1]), func(b *testing.B) {
			x, y := testkit.RandomData(testkit.Seeded(1), shape[0], shape[1])
			byTurns(b, fitting(x, y, givenVariances...), func() { testkit.OK(new(blr.Stats).AddBatch(x, y, nil)) }, "AddBatch/Fit")
		})
	}
}

// BenchmarkOnline times a prediction and an update, without and with the
// factorisation that Decay brings.
func BenchmarkOnline(b *testing.B) {
	for _, d := range []int{24, 32, 100, 400} {
		for _, gamma := range []float64{1, 0.99} {
			b.Run(fmt.Sprintf("D=%d/gamma=%v", d, gamma), func(b *testing.B) {
				x, y := testkit.RandomData(testkit.Seeded(1), 1024, d)
				online := testkit.Must(blr.NewOnline(d, testkit.UnitVariances...))
				b.ReportAllocs()
				for i := 0; b.Loop(); i = (i + 1) % len(y) {
					testkit.OK(online.Decay(gamma))
					testkit.Must(online.Predict(x.RawRowView(i)))
					testkit.OK(online.Add(x.RawRowView(i), y[i]))
				}
			})
		}
	}
}

// BenchmarkCliffs sets awkward input against its plain neighbour. Odd widths
// are set against the next multiple of 4, with as many rows.
func BenchmarkCliffs(b *testing.B) {
	against := func(name string, plain, awkward func()) {
		b.Run(name, func(b *testing.B) { byTurns(b, plain, awkward, "awkward/plain") })
	}
	for _, d := range []int{1, 5, 37, 333} {
		n := 8_000_000 / (d + 7)
		x, y := testkit.RandomData(testkit.Seeded(1), n, d)
		evenX, evenY := testkit.RandomData(testkit.Seeded(1), n, (d+3)&^3)
		against(fmt.Sprintf("%dx%d/odd", n, d), fitting(evenX, evenY, givenVariances...), fitting(x, y, givenVariances...))
	}
	for _, shape := range [][2]int{{1_000_000, 16}, {100_000, 128}, {5000, 1000}, {500, 20_000}} {
		rng, name := testkit.Seeded(1), fmt.Sprintf("%dx%d/", shape[0], shape[1])
		x, y := testkit.RandomData(rng, shape[0], shape[1])
		plain := fitting(x, y, givenVariances...)
		against(name+"transposed", plain, fitting(mat.DenseCopyOf(x.T()).T(), y, givenVariances...))
		against(name+"weights", plain, fitting(x, y, append(givenVariances, blr.Weights(testkit.RandomWeights(rng, len(y))))...))

		var correlated mat.Dense
		shared := testkit.Normals(rng, len(y))
		correlated.Apply(func(i, _ int, v float64) float64 { return math.Sqrt(0.999)*shared[i] + math.Sqrt(0.001)*v }, x)
		itsY := testkit.Observe(rng, &correlated, testkit.Normals(rng, shape[1]), 1)
		against(name+"correlated", plain, fitting(&correlated, itsY, givenVariances...))
		against(name+"correlated,learned", fitting(x, y, blr.Intercept()), fitting(&correlated, itsY, blr.Intercept()))
	}
}

// BenchmarkExtended sets a fit that must climb to double-double against one that need not.
func BenchmarkExtended(b *testing.B) {
	for _, shape := range [][2]int{{200_000, 12}, {20_000, 128}} {
		b.Run(fmt.Sprintf("%dx%d", shape[0], shape[1]), func(b *testing.B) {
			x, y := testkit.RandomData(testkit.Seeded(1), shape[0], shape[1])
			hard := mat.DenseCopyOf(x)
			for i := range y {
				hard.Set(i, 1, x.At(i, 0)+1e-6*x.At(i, 1))
			}
			byTurns(b, fitting(x, y, blr.Penalty(0)), fitting(hard, y, blr.Penalty(0)), "hard/easy")
		})
	}
}

func BenchmarkLearn(b *testing.B) {
	for _, shape := range [][2]int{{442, 10}, {5000, 1000}, {300, 5000}} {
		b.Run(fmt.Sprintf("%dx%d", shape[0], shape[1]), func(b *testing.B) {
			x, y := testkit.RandomData(testkit.Seeded(1), shape[0], shape[1])
			b.ReportAllocs()
			for b.Loop() {
				testkit.Must(blr.Fit(x, y, blr.Intercept()))
			}
		})
	}
}

// BenchmarkCrossed learns the variances of users crossed with items.
func BenchmarkCrossed(b *testing.B) {
	for _, shape := range [][3]int{{60_000, 2500, 700}, {73_000, 3000, 1100}, {1_000_000, 100_000, 200}} {
		n, users, items := shape[0], shape[1], shape[2]
		b.Run(fmt.Sprintf("%dx%dx%d", n, users, items), func(b *testing.B) {
			rng, x := testkit.Seeded(1), &testkit.CSR{Cols: 1 + users + items}
			y, effects := testkit.Normals(rng, n), testkit.Normals(rng, x.Cols)
			for i := range y {
				user, item := 1+rng.IntN(users), 1+users+rng.IntN(items)
				x.Add(0, rng.NormFloat64())
				x.Add(user, 1)
				x.Add(item, 1)
				x.EndRow()
				y[i] += effects[user] + effects[item]/2
			}
			group := blr.Groups(slices.Concat([]int{0}, slices.Repeat([]int{1}, users), slices.Repeat([]int{2}, items)))
			for b.Loop() {
				testkit.Must(blr.Fit(x, y, blr.Intercept(), blr.Flat(0), group, blr.MaxEvidence()))
			}
		})
	}
}
