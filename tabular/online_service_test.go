package tabular_test

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

// These tests run an online model as a service would.

var (
	soakSteps   = flag.Int("steps", 100_000, "steps of TestOnlineRunsForMonths")
	banditSeeds = flag.Int("bandits", 4, "seeds of TestOnlineBanditKeepsUpWithRefits")
)

type pull struct {
	Arm  string
	X, Y float64
}

type sampler interface {
	Sample(dst []float64, rows []pull, src rand.Source) ([]float64, error)
}

// play returns the mean regret of Thompson sampling over 8 arms, one of which is replaced every 400 steps.
// learn gets all the pulls so far, and the arm that was just retired, if any.
func play(seed int, learn func(pulls []pull, retired string) sampler) (regret float64) {
	const arms, warmUp, steps, life = 8, 100, 3200, 400
	world, own := testkit.Seeded(seed), rand.NewPCG(uint64(seed), 1)
	offers, levels, slopes, expected := make([]pull, arms), make([]float64, arms), make([]float64, arms), make([]float64, arms)
	replace := func(k, step int) {
		offers[k].Arm, levels[k], slopes[k] = fmt.Sprint(k, "/", step), world.NormFloat64(), world.NormFloat64()
	}
	for k := range arms {
		replace(k, 0)
	}
	var pulls []pull
	var model sampler
	for step := range warmUp + steps {
		x, chosen, retired := world.NormFloat64(), step%arms, ""
		if k := step / life % arms; step > 0 && step%life == 0 {
			retired = offers[k].Arm
			replace(k, step)
		}
		for k := range offers {
			offers[k].X, expected[k] = x, levels[k]+slopes[k]*x
		}
		if model != nil {
			chosen = floats.MaxIdx(testkit.Must(model.Sample(nil, offers, own)))
			regret += (floats.Max(expected) - expected[chosen]) / steps
		}
		if pulls = append(pulls, pull{offers[chosen].Arm, x, expected[chosen] + world.NormFloat64()}); len(pulls) >= warmUp {
			model = learn(pulls, retired)
		}
	}
	return regret
}

func TestOnlineBanditKeepsUpWithRefits(t *testing.T) {
	slow(t)
	if testing.Short() {
		t.Skip("it is slow")
	}
	parts := []tabular.Part{tabular.Fixed("X"), tabular.Factor("Arm"), tabular.Linear("X").By("Arm")}
	var online, refitted float64
	for seed := range *banditSeeds {
		var o *tabular.Online[pull]
		online += play(seed, func(pulls []pull, retired string) sampler {
			if o == nil {
				o = goOnline(pulls, "Y", parts...)
			} else if succeed(t, o.Add(pulls[len(pulls)-1])); retired != "" {
				succeed(t, o.Relearn(), o.Drop("Arm", retired))
			}
			return o
		})
		var m *tabular.Model[pull]
		refitted += play(seed, func(pulls []pull, _ string) sampler {
			if len(pulls)%50 == 0 {
				m = testkit.Must(tabular.Fit(pulls, "Y", parts...))
			}
			return m
		})
	}
	seeds := float64(*banditSeeds)
	if t.Logf("regret a step: %.4f online, %.4f refitted", online/seeds, refitted/seeds); online > 1.2*refitted {
		t.Error("want at most 1.2 times as much")
	}
}

// The factor that the updates keep must agree with one made afresh from the sums, and the sums with the truth.
// Without MaxEvidence a snapshot differs a little in the doubt of its variances, which would hide lost digits.
func TestOnlineRunsForMonths(t *testing.T) {
	const arms, life, regimes, noise = 20, 1000, 10, 0.1
	rng, levels := testkit.Seeded(1), map[string]float64{}
	names, origin, base, slope := make([]string, arms), 0.0, 0.0, 1.0
	next := func() pull {
		arm, x := names[rng.IntN(arms)], rng.NormFloat64()
		return pull{arm, origin + x, base + levels[arm] + slope*x + noise*rng.NormFloat64()}
	}
	draw := func(n int) (rows []pull) {
		for range n {
			rows = append(rows, next())
		}
		return rows
	}
	for k := range names {
		names[k] = fmt.Sprint("first", k)
		levels[names[k]] = rng.NormFloat64()
	}
	o, firstSize := goOnline(draw(400), "Y", tabular.Fixed("X"), tabular.Factor("Arm"), tabular.With(blr.MaxEvidence())), 0
	for step := 1; step <= *soakSteps; step++ {
		if succeed(t, o.Add(next())); step%20 == 0 {
			succeed(t, o.Decay(0.9))
		}
		if k := step / life % arms; step%life == life/2 {
			succeed(t, o.Drop("Arm", names[k]))
			delete(levels, names[k])
			names[k] = fmt.Sprint(step)
			levels[names[k]] = rng.NormFloat64()
		}
		if step%(*soakSteps/regimes) > 0 {
			continue
		}
		snapshot, covered := testkit.Must(o.Model()), 0.0
		for _, row := range draw(400) {
			a, b := testkit.Must(o.Outcome(row)), testkit.Must(snapshot.Outcome(row))
			if lo, hi := a.Interval(0.95); lo < row.Y && row.Y < hi && hi-lo < 8*noise {
				covered++
			}
			if math.Abs(a.Quantile(0.9)-b.Quantile(0.9)) > 1e-8 {
				t.Fatalf("step %d: got %v, and %v from the sums", step, a.Quantile(0.9), b.Quantile(0.9))
			}
		}
		size := len(testkit.Must(o.MarshalBinary()))
		if firstSize == 0 {
			firstSize = size
		}
		if covered < 0.88*400 || size > 2*firstSize {
			t.Fatalf("step %d: %v of 400 rows are within narrow intervals, and the state went from %d to %d bytes", step, covered, firstSize, size)
		}
		succeed(t, o.Relearn())
		origin, base, slope = origin+1000*rng.NormFloat64(), base+1000*rng.NormFloat64(), 3*rng.NormFloat64()
	}
}

func TestOnlineStreamsRealTables(t *testing.T) {
	all, _ := realTables(t, "binary-[cv][re]*") // credit and verbagg
	for _, table := range all {
		s, parts := table.Splits()[0], []tabular.Part{tabular.Binary(), tabular.AllowMissing()}
		if table.Name == "binary-verbagg" { // A stream keeps the terms of its warm-up, whose rows are too few to show Auto this pair.
			parts = append(parts, tabular.Auto(), tabular.Factor("btype").By("id"))
		}
		fifth := len(s.Train)/5 + 1
		o, batch := goOnline(s.Train[:fifth], table.Target(), parts...), testkit.Must(tabular.Fit(s.Train, table.Target(), parts...))
		for part := range slices.Chunk(s.Train[fifth:], fifth) {
			succeed(t, o.Add(part...), o.Relearn())
		}
		var loss float64
		for i, row := range s.Test {
			loss += (testkit.Must(batch.Outcome(row)).LogProb(s.Y[i]) - testkit.Must(o.Outcome(row)).LogProb(s.Y[i])) / float64(len(s.Y))
		}
		if t.Logf("%s: %.4f", table.Name, loss); loss > 0.01 {
			t.Errorf("%s: the stream loses %g nats", table.Name, loss)
		}
	}
}

// pulls has an effect of the given standard deviation for each arm, and noise of the given size.
func pulls(rng *rand.Rand, n, arms int, effect, noise float64) (rows []pull) {
	levels := testkit.Normals(testkit.Seeded(arms), arms)
	for range n {
		k, x := rng.IntN(arms), rng.NormFloat64()
		rows = append(rows, pull{fmt.Sprint(k), x, effect*levels[k] + x + noise*rng.NormFloat64()})
	}
	return rows
}

var byArm = []tabular.Part{tabular.Fixed("X"), tabular.Factor("Arm")}

func noiseOf(o *tabular.Online[pull]) float64 {
	return math.Sqrt(testkit.Must(o.Model()).Posterior().NoiseVar())
}

func TestOnlineRelearnsAfterDecay(t *testing.T) {
	rng := testkit.Seeded(1)
	t.Run("many levels", func(t *testing.T) {
		o := goOnline(pulls(rng, 2000, 500, 1, 0.5), "Y", byArm...)
		for range 20 {
			succeed(t, o.Decay(0.5), o.Add(pulls(rng, 500, 500, 1, 0.5)...), o.Relearn())
		}
		lo, hi := testkit.Must(o.Outcome(pull{Arm: "unseen"})).MeanInterval(0.68)
		testkit.CheckClose(t, "the noise, and the spread of the levels", []float64{noiseOf(o), (hi - lo) / 2}, []float64{0.5, 1}, 0.15)
	})
	t.Run("quieter rows", func(t *testing.T) {
		o := goOnline(pulls(rng, 500, 6, 1, 0.5), "Y", byArm...)
		for _, row := range pulls(rng, 3000, 6, 1, 0.005) {
			succeed(t, o.Add(row), o.Decay(0.99))
		}
		succeed(t, o.Relearn())
		testkit.CheckNear(t, "the noise over the truth", noiseOf(o)/0.005, 1, 0.2)
	})
}

func TestOnlineOutgrowsAWarmUpWithoutNoise(t *testing.T) {
	rng := testkit.Seeded(2)
	for _, noise := range []float64{0.5, 1e-4} {
		first, later := pulls(rng, 20, 6, 0, 0), pulls(rng, 2000, 6, 1, noise)
		for i := range first {
			first[i].Y = 0
		}
		o, unseen := goOnline(first, "Y", byArm...), pull{Arm: "unseen"}
		succeed(t, o.Add(later...), o.Relearn())
		want := testkit.Must(testkit.Must(tabular.Fit(slices.Concat(first, later), "Y", append(byArm, tabular.Normal())...)).Outcome(unseen))
		testkit.CheckNear(t, "a quantile", testkit.Must(testkit.Must(o.Model()).Outcome(unseen)).Quantile(0.9), want.Quantile(0.9), 1e-6)
	}
	precise := pulls(rng, 1000, 6, 1, 1e-4)
	o := goOnline(precise[:100], "Y", byArm...)
	succeed(t, o.Add(precise[100:]...), o.Relearn())
	testkit.CheckNear(t, "the noise over the truth", noiseOf(o)/1e-4, 1, 0.1)
}

func TestOnlineRobustRecoversFromEqualTargets(t *testing.T) {
	slow(t)
	rng := testkit.Seeded(3)
	first := pulls(rng, 300, 6, 1, 0.5)
	first[0].Y = 30
	o := goOnline(first, "Y", append(byArm[:2:2], tabular.Robust())...)
	for i, row := range pulls(rng, 11_000, 6, 1, 0.5) {
		if i < 10_000 {
			row.Y = 0
		}
		succeed(t, o.Add(row), o.Decay(0.99))
	}
	testkit.CheckNear(t, "the mean", testkit.Must(o.Outcome(pull{"0", 1, 0})).Mean()-testkit.Must(o.Outcome(pull{"0", 0, 0})).Mean(), 1, 0.2)
}

// events turns each target into 1 with the given probability, and otherwise 0.
func events(rng *rand.Rand, rows []pull, rate float64) []pull {
	for i := range rows {
		rows[i].Y = math.Floor(rng.Float64() + rate)
	}
	return rows
}

func TestOnlineRatesOutlastDecay(t *testing.T) {
	rng := testkit.Seeded(4)
	o := goOnline(events(rng, pulls(rng, 3000, 30, 0, 0), 0.4), "Y", tabular.Binary(), tabular.Fixed("Arm"))
	rare := goOnline(events(rng, pulls(rng, 5000, 6, 0, 0), 0.005), "Y", tabular.Binary(), tabular.Factor("Arm"), tabular.Linear("X"))
	for range 20 {
		succeed(t, o.Decay(0.3), rare.Decay(0.3), rare.Relearn())
	}
	// Two successes in five trials leave the rate within about 0.08 and 0.81.
	if lo, hi := testkit.Must(o.Outcome(pull{Arm: "7"})).MeanInterval(0.9); lo < 0.05 || hi > 0.92 {
		t.Errorf("an idle level's rate is from %v to %v", lo, hi)
	}
	if rate := testkit.Must(rare.Outcome(pull{Arm: "1"})).Mean(); rate > 0.03 {
		t.Errorf("a rate of 0.005 became %v", rate)
	}
	if err := rare.Add(pull{"1", 1.7e9, 1}); !errors.Is(err, blr.ErrOption) {
		t.Errorf("a time in place of X: got %v, want ErrOption", err)
	}
}

func TestOneEventMakesASmallRate(t *testing.T) {
	for _, target := range []tabular.Part{tabular.Binary(), tabular.Counts()} {
		rows := events(testkit.Seeded(5), pulls(testkit.Seeded(5), 200, 6, 0, 0), 0)
		rows[0].Y = 1
		m := testkit.Must(tabular.Fit(rows, "Y", target, tabular.Factor("Arm"), tabular.Linear("X")))
		if total := testkit.Must(m.Total(rows)).Mean(); total < 0.3 || total > 3 {
			t.Errorf("the rows that had one event expect %v", total)
		}
	}
}
