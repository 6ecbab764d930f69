package tabular_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

// These models have two large factors, so that they go online as a filter.

func levelEffect(kind, level int) float64 {
	return rand.New(rand.NewPCG(uint64(kind), uint64(level))).NormFloat64()
}

// ratings returns rows of random users and items. Plan has few levels, and W is 1 throughout.
func ratings(seed, n, users, items int) []arrival {
	rng, rows := testkit.Seeded(seed), make([]arrival, n)
	for i := range rows {
		user, item, plan := rng.IntN(users), rng.IntN(items), rng.IntN(4)
		r := arrival{X: 1000 + rng.NormFloat64(), Z: rng.NormFloat64(), W: 1, User: fmt.Sprint("u", user), Item: fmt.Sprint("i", item), Plan: fmt.Sprint("p", plan)}
		eta := 0.2*(r.X-1000) + 0.7*levelEffect(1, user) + 0.7*levelEffect(2, item) + 0.3*levelEffect(3, plan) + 0.3*levelEffect(4, user)*r.Z + 0.3*levelEffect(5+plan, user)
		r.Y, r.Clicked = 50+eta+0.7*rng.NormFloat64(), coin(rng, eta)
		r.Count, r.Price = distuv.Poisson{Lambda: math.Exp(eta), Src: rng}.Rand(), math.Exp(r.Y-48)
		rows[i] = r
	}
	return rows
}

var plan = tabular.Factor("Plan")

// wantLike holds the means of an online model to those of a refit, in the refit's standard deviations, and the widths of its intervals.
func wantLike(t *testing.T, got, refit forecaster, rows []arrival, mostDistance, mostWidth float64) {
	t.Helper()
	var squares, widths []float64
	for _, row := range rows {
		a, b := testkit.Must(got.Outcome(row)), testkit.Must(refit.Outcome(row))
		lo, hi := a.MeanInterval(0.6827)
		wantLo, wantHi := b.MeanInterval(0.6827)
		squares = append(squares, math.Pow(2*(a.Mean()-b.Mean())/(wantHi-wantLo), 2))
		widths = append(widths, (hi-lo)/(wantHi-wantLo))
	}
	distance, width := math.Sqrt(stat.Mean(squares, nil)), stat.Mean(widths, nil)
	t.Logf("distance: RMS %.3f, most %.2f; widths: mean %.3f, from %.2f to %.2f", distance, math.Sqrt(slices.Max(squares)), width, slices.Min(widths), slices.Max(widths))
	wantBetween(t, "the RMS distance from a refit", distance, 0, mostDistance)
	wantBetween(t, "the mean ratio of the widths", width, 1-mostWidth, 1+mostWidth)
}

func restarted(t *testing.T, o *tabular.Online[arrival]) *tabular.Online[arrival] {
	t.Helper()
	loaded := new(tabular.Online[arrival])
	succeed(t, loaded.UnmarshalBinary(testkit.Must(o.MarshalBinary())))
	return loaded
}

func TestAFilterFollowsARefit(t *testing.T) {
	slow(t)
	t.Parallel()
	warmUp, later, asked := ratings(1, 3000, 900, 800), ratings(2, 4000, 1300, 1100), ratings(3, 150, 1400, 1200)
	for name, c := range map[string]struct {
		target string
		parts  parts
	}{
		"number": {"Y", parts{tabular.Normal(), plan}},
		"slopes": {"Y", parts{tabular.Normal(), tabular.Linear("Z"), slopes}},
		"cells":  {"Y", parts{tabular.Normal(), plan, plan.By("User")}},
		"robust": {"Y", parts{tabular.Robust()}},
		"uneven": {"Y", parts{tabular.NoiseBy(plan)}},
		"price":  {"Price", parts{tabular.Positive()}},
		"clicks": {"Clicked", parts{tabular.Binary()}},
		"counts": {"Count", parts{tabular.Counts()}},
	} {
		t.Run(name, func(t *testing.T) {
			all := append(c.parts, tabular.Fixed("X"), user, item)
			first := testkit.Must(tabular.Fit(warmUp, c.target, all...))
			o := testkit.Must(first.Online())
			wantLike(t, o, first, asked, 0.02, 0.05)
			succeed(t, o.Add(later...))
			wantLike(t, o, testkit.Must(tabular.Fit(slices.Concat(warmUp, later), c.target, all...)), asked, 1.0/3, 0.1)
			wantBetween(t, "the gap to a snapshot", gap(o, testkit.Must(o.Model()), probes(later)), 0, 1e-7)
		})
	}
}

func TestAnExactModelGivesWayToAFilter(t *testing.T) {
	slow(t)
	t.Parallel()
	warmUp, later, asked := ratings(1, 600, 150, 40), ratings(2, 4000, 1500, 2500), ratings(3, 150, 1500, 2500)
	all := parts{tabular.Normal(), tabular.Fixed("X"), user, slopes, item, plan}
	o := goOnline(warmUp, "Y", all...)
	copy(later, ratings(4, 1100, 150, 2500))
	for i := range 1100 { // The exact state is slow at this size, so it is given little else.
		later[i].Item = fmt.Sprint("i", i)
	}
	succeed(t, o.Add(later[:990]...))
	before := restarted(t, o)
	// A row of a new user and a new item teaches the other levels next to nothing.
	for i := range 15 {
		later[990+i].User, later[990+i].Item = fmt.Sprint("lone", i), fmt.Sprint("lone", i)
	}
	succeed(t, o.Add(later[990:1005]...))
	if !bytes.Contains(testkit.Must(o.MarshalJSON()), []byte(`"filter":`)) {
		t.Fatal("the filter did not take over at a thousand columns")
	}
	wantLike(t, o, before, asked, 0.05, 0.05)
	wantLike(t, o, before, later[:50], 0.05, 0.05) // Each of these items lies within its user.
	o = restarted(t, o)
	succeed(t, o.Add(later[1005:]...))
	wantLike(t, o, mustFit(slices.Concat(warmUp, later), all...), asked, 1.0/3, 0.1)
}

func TestAFilterLearnsANewItemInAnyOrder(t *testing.T) {
	t.Parallel()
	warmUp, first := ratings(1, 3000, 900, 800), ratings(2, 1000, 900, 1)
	for i := range first {
		first[i].Item, first[i].Clicked = "new", 0
		if i < 50 {
			first[i].Clicked = 1
		}
	}
	last := slices.Clone(first)
	slices.Reverse(last)
	asked := []arrival{{User: "never", Item: "new"}}
	model := testkit.Must(tabular.Fit(warmUp, "Clicked", tabular.Binary(), user, item))
	refit := testkit.Must(tabular.Fit(slices.Concat(warmUp, first), "Clicked", tabular.Binary(), user, item))
	for _, rows := range [][]arrival{first, last} {
		o := testkit.Must(model.Online())
		succeed(t, o.Add(rows...))
		wantLike(t, o, refit, append(asked, first[40:80]...), 1.0/3, 0.2)
	}
}

func TestAFilterLearnsWhatTheWarmUpCouldNotShow(t *testing.T) {
	t.Parallel()
	warmUp, later, asked := ratings(1, 3000, 900, 800), ratings(2, 6000, 900, 800), ratings(3, 150, 900, 800)
	for i := range warmUp {
		warmUp[i].Z = 0
	}
	for _, rows := range [][]arrival{later, asked} {
		for i := range rows {
			rows[i].Z = float64(i % 2) // a promotion
			rows[i].Y += 5 * rows[i].Z
			if i%3 == 0 { // New items differ far more than the old.
				rows[i].Item = fmt.Sprint("new", i%150)
				rows[i].Y += float64(i%150-75) / 10
			}
		}
	}
	all := parts{tabular.Normal(), tabular.Fixed("Z"), user, item}
	o, refit := goOnline(warmUp, "Y", all...), mustFit(slices.Concat(warmUp, later), all...)
	succeed(t, o.Add(later...))
	wantLike(t, o, refit, asked, 1.0/3, 0.1)
	succeed(t, o.Relearn())
	wantLike(t, o, refit, asked, 1.0/3, 0.1)
}

func TestADecayedFilterFollowsItsRecentRows(t *testing.T) {
	t.Parallel()
	rows := ratings(1, 4000, 900, 800)
	all := parts{tabular.Normal(), tabular.Fixed("X"), user, item, tabular.Weight("W"), tabular.With(blr.NoiseVar(0.6))}
	o := goOnline(rows, "Y", all...)
	for night := range 4 {
		succeed(t, o.Decay(0.7))
		for i := range rows {
			rows[i].W *= 0.7
		}
		day := ratings(2+night, 1500, 900, 800)
		succeed(t, o.Add(day...))
		rows = append(rows, day...)
	}
	wantLike(t, o, mustFit(rows, all...), ratings(9, 150, 900, 800), 1.0/3, 0.1)
	for range 100 {
		succeed(t, o.Decay(0.5))
	}
	known, unseen := rows[0], rows[0]
	unseen.User, unseen.Item = "never", "never"
	wantBetween(t, "what an idle model keeps of a level", testkit.Must(o.Outcome(known)).Mean()-testkit.Must(o.Outcome(unseen)).Mean(), -0.05, 0.05)
	wantBetween(t, "the gap to a snapshot", gap(o, testkit.Must(o.Model()), probes(rows)), 0, 1e-7)
}

func TestAFilterDropsSavesAndSamples(t *testing.T) {
	slow(t)
	t.Parallel()
	rows, later := ratings(1, 3000, 900, 800), ratings(2, 1500, 1000, 900)
	o := goOnline(rows, "Clicked", tabular.Binary(), tabular.Fixed("X"), user, item, plan, plan.By("User"))
	succeed(t, o.Add(later[:1000]...), o.Decay(0.9))
	before, gone := restarted(t, o), later[0]
	succeed(t, o.Drop("User", gone.User), o.Drop("Item", gone.Item), o.Drop("Plan", gone.Plan))
	others := slices.DeleteFunc(slices.Clone(later[:200]), func(r arrival) bool { return r.User == gone.User || r.Item == gone.Item || r.Plan == gone.Plan })
	wantLike(t, o, before, others, 0.01, 0.01)
	never := arrival{X: gone.X, User: "never", Item: "never", Plan: "never"}
	wantBetween(t, "a dropped level beside an unseen one", testkit.Must(o.Outcome(gone)).Mean()-testkit.Must(o.Outcome(never)).Mean(), 0, 0)

	var snapshot tabular.Model[arrival]
	succeed(t, snapshot.UnmarshalBinary(testkit.Must(testkit.Must(o.Model()).MarshalBinary())))
	wantBetween(t, "the gap to a saved snapshot", gap(o, &snapshot, probes(later)), 0, 1e-7)

	loaded := restarted(t, o)
	for _, each := range []*tabular.Online[arrival]{o, loaded} {
		succeed(t, each.Add(later[1000:]...), each.Drop("User", later[1000].User), each.Decay(0.9), each.Relearn())
	}
	if !bytes.Equal(testkit.Must(o.MarshalBinary()), testkit.Must(loaded.MarshalBinary())) {
		t.Error("a loaded filter went another way")
	}
	wantDrawsCovered(t, o, []arrival{later[1], never})
}

// wantDrawsCovered holds the joint draws at some rows to their intervals. The first row is drawn twice, and must come out the same.
func wantDrawsCovered(t *testing.T, o *tabular.Online[arrival], rows []arrival) {
	t.Helper()
	asked, src := slices.Concat(rows[:1], rows), rand.NewPCG(1, 2)
	covered := make([]float64, len(asked))
	var intervals [][2]float64
	for _, row := range asked {
		lo, hi := testkit.Must(o.Outcome(row)).MeanInterval(0.8)
		intervals = append(intervals, [2]float64{lo, hi})
	}
	const draws = 2000
	for range draws {
		sample := testkit.Must(o.Sample(nil, asked, src))
		for k, in := range intervals {
			if sample[0] == sample[1] && in[0] < sample[k] && sample[k] < in[1] {
				covered[k]++
			}
		}
	}
	wantBetween(t, "the least share of draws in an 80% interval", floats.Min(covered)/draws, 0.77, 0.83)
	wantBetween(t, "the greatest", floats.Max(covered)/draws, 0.77, 0.83)
}

func TestADamagedFilterIsRefused(t *testing.T) {
	slow(t)
	t.Parallel()
	rows := pairing(5, 160, 400, 0.5).rows(1, 1100, false)
	o := goOnline(rows, "Y", tabular.Normal(), user, item, itemByUser)
	succeed(t, o.Add(rows[:3]...))
	saved := testkit.Must(o.MarshalJSON())
	at := bytes.Index(saved, []byte(`"filter":`))
	for _, damage := range [][2]string{
		{`"moments":[`, `"moments":[{"sum":0,"squares":1},`}, {`"label":`, `"label":99`}, {`"level":0,`, `"level":1,`}, {`"level":0,`, `"level":99999,`},
		{`"apart":false`, `"apart":true`}, {`"block":`, `"block":9`}, {`"column":0`, `"column":1`},
		{`"own":`, `"own":-9`}, {`"cross":[`, `"cross":[1,`}, {`"above":[`, `"above":[99999`}, {`"above":[`, `"above":[0,`},
		{`"tips":[`, `"tips":[99999`}, {`"tips":[`, `"tips":[-1,`}, {`"node":`, `"node":99999`}, {`"own":[1,`, `"own":[0,`}, {`"observation":[`, `"observation":[1,`},
	} {
		damaged := slices.Concat(saved[:at], bytes.Replace(saved[at:], []byte(damage[0]), []byte(damage[1]), 1))
		if err := new(tabular.Online[arrival]).UnmarshalJSON(damaged); !json.Valid(damaged) || !errors.Is(err, blr.ErrFormat) {
			t.Errorf("%s gave %v", damage[1], err)
		}
	}
}

func TestAFilterDoesNotAllocateForKnownLevels(t *testing.T) {
	if testkit.RaceEnabled {
		t.Skip("the race detector allocates")
	}
	rows := ratings(1, 3000, 900, 800)
	o, i := goOnline(rows, "Clicked", tabular.Binary(), tabular.Fixed("X"), user, item), 0
	allocations := testing.AllocsPerRun(1000, func() {
		i++
		testkit.Must(o.Outcome(rows[i]))
		if err := o.Add(rows[i]); err != nil {
			t.Fatal(err)
		}
	})
	wantBetween(t, "the allocations of a row", allocations, 0, 0)
}

// BenchmarkFilter adds rows to models of two sizes, whose costs should be alike.
func BenchmarkFilter(b *testing.B) {
	for _, users := range []int{2000, 20_000} {
		crossed := func(rng *rand.Rand, _ bool) (user, item, plan int) { return rng.IntN(users), rng.IntN(users / 2), 0 }
		nested := func(rng *rand.Rand, _ bool) (user, item, plan int) {
			user = rng.IntN(users)
			return user, user / 2, 0
		}
		for name, levels := range map[string]func(*rand.Rand, bool) (int, int, int){"crossed": crossed, "nested": nested} {
			g := grouping{levels: levels}
			o, later := goOnline(g.rows(1, 5*users, false), "Y", tabular.Normal(), tabular.Fixed("X"), user, item), g.rows(2, 50_000, false)
			b.Run(fmt.Sprint(name, users), func(b *testing.B) {
				for i := range b.N {
					if err := o.Add(later[i%len(later)]); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
