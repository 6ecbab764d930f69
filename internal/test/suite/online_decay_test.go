package suite

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/oracle"
	"github.com/blr/blr/internal/test/testkit"
)

// With a known noise, decay is a weight on each row. Under the vague prior the two
// last columns come to agree, so float64 has the digits at first and then loses them.
func TestOnlineThatDecaysAtEveryStepEqualsTheWeightedFit(t *testing.T) {
	const n, d, gamma = 150, 9, 0.7
	for _, priorVar := range []float64{2, 1e14} {
		for name, o := range testkit.WithPriors(n, d, oracle.Options{NoiseVar: testkit.Ptr(0.5), PriorVar: &priorVar}) {
			t.Run(fmt.Sprint(priorVar, "/", name), func(t *testing.T) {
				o.Weights = nil
				p := testkit.RandomProblem(86, n, d, o)
				online := testkit.Must(blr.NewOnline(d, testkit.OptionsOf(o)...))
				for i, row := range p.X {
					if i > 3*d {
						row[d-1] = row[d-2] + 1e-7*row[d-1]
					}
					floats.Scale(gamma, o.Weights)
					o.Weights = append(o.Weights, 1)
					testkit.OK(online.Decay(gamma))
					testkit.OK(online.Add(row, p.Y[i]))
					want := testkit.Must(blr.Fit(testkit.DenseOf(p.X[:i+1]), p.Y[:i+1], testkit.OptionsOf(o)...))
					testkit.CheckPrediction(t, i, testkit.Must(online.Predict(p.At[1])), testkit.Must(want.Predict(p.At[1])), 1e-9)
				}
			})
		}
	}
}

func TestOnlineDrawsAsItsSnapshotDoesAfterDecay(t *testing.T) {
	rng := testkit.Seeded(87)
	x := testkit.NormalMatrix(rng, 30, 11)
	first := testkit.Must(blr.Fit(x, testkit.Observe(rng, x, sparseCoef(rng, 11, 4), 1), blr.ARD(), blr.Intercept()))
	if !slices.Contains(first.PriorVars(), 0) {
		t.Fatal("no coefficient is pinned")
	}
	online := testkit.Must(first.Online())
	testkit.OK(online.Decay(0.9))
	got := testkit.Must(online.Sample(nil, rand.NewPCG(1, 2)))
	testkit.CheckClose(t, "the draw", got, testkit.Must(testkit.Must(online.Posterior()).Sample(nil, rand.NewPCG(1, 2))), 1e-12)
}

func TestOnlineSavedAtAnyStageKeepsItsBits(t *testing.T) {
	const d = 6
	rng := testkit.Seeded(88)
	original, loaded := testkit.Must(blr.NewOnline(d, testkit.UnitVariances...)), testkit.Must(blr.NewOnline(d, testkit.UnitVariances...))
	at, lastRead := testkit.Normals(rng, d), blr.Prediction{LatentScale: math.NaN()}
	for step := range 2000 {
		switch x, y := testkit.Normals(rng, d), rng.NormFloat64(); rng.IntN(5) {
		case 0:
			testkit.OK(original.Decay(0.9))
			testkit.OK(loaded.Decay(0.9))
			lastRead.LatentScale = math.NaN()
		case 1, 2:
			testkit.OK(original.Add(x, y))
			testkit.OK(loaded.Add(x, y))
			lastRead.LatentScale = math.NaN()
		case 3:
			testkit.OK(loaded.UnmarshalBinary(testkit.Must(original.MarshalBinary())))
		default:
			want, got := testkit.Must(original.Predict(at)), testkit.Must(loaded.Predict(at))
			if got != want || !math.IsNaN(lastRead.LatentScale) && got != lastRead {
				t.Fatalf("at step %d the loaded copy gives %v, the original %v, and before it was saved %v", step, got, want, lastRead)
			}
			lastRead = want
		}
	}
}

func TestSavingLeavesAStreamWithoutDecayAsItWas(t *testing.T) {
	x, y := testkit.RandomData(testkit.Seeded(89), 40, 6)
	saved, unsaved := testkit.Must(blr.NewOnline(6, testkit.UnitVariances...)), testkit.Must(blr.NewOnline(6, testkit.UnitVariances...))
	for i, row := range testkit.RowsOf(x) {
		if got, want := testkit.Must(saved.Predict(row)), testkit.Must(unsaved.Predict(row)); got != want {
			t.Fatalf("row %d: got %v, want %v", i, got, want)
		}
		testkit.OK(saved.Add(row, y[i]))
		testkit.OK(unsaved.Add(row, y[i]))
		testkit.Must(saved.MarshalBinary())
	}
}

func TestRowsThatAreForgottenVouchForNoDigits(t *testing.T) {
	opts, row, at := []blr.Option{blr.NoiseVar(1), blr.PriorVar(1e12)}, []float64{1, 1.1}, []float64{1, 0}
	online := testkit.Must(blr.NewOnline(2, opts...))
	testkit.OK(online.AddBatch(testkit.DenseOf([][]float64{{1e60, 0}, {0, 1e60}}), []float64{0, 0}, nil))
	testkit.OK(online.Decay(1e-100))
	testkit.Must(online.Predict(at))
	testkit.OK(online.Decay(0.25))
	testkit.OK(online.Add(row, 1))
	testkit.OK(online.Decay(0.5))
	testkit.CheckNear(t, "the mean", testkit.Must(online.Predict(at)).Mean, 1/(floats.Dot(row, row)+2e-12), 1e-9)
}
