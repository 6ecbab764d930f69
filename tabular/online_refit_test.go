package tabular_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

// An online model is held to a refit on all its rows, or to the truth of a simulation.

// views returns so many rows of an arm, the first of which are its clicks.
func views(arm string, n, clicks int) []pull {
	rows := slices.Repeat([]pull{{Arm: arm}}, n)
	for i := range clicks {
		rows[i].Y = 1
	}
	return rows
}

func arms(rng *rand.Rand, count, each int, target func(arm int) float64) (rows []pull) {
	for i := range count * each {
		rows = append(rows, pull{fmt.Sprint("arm", i%count), rng.NormFloat64(), target(i % count)})
	}
	return rows
}

func addEach[T any](t *testing.T, o *tabular.Online[T], rows []T) {
	t.Helper()
	for _, r := range rows {
		succeed(t, o.Add(r))
	}
}

// distance returns how far an online mean is from a refit's, in standard deviations of the refit's.
func distance[T any](o *tabular.Online[T], refit *tabular.Model[T], row T) float64 {
	want := outcomeAt(refit, row)
	lo, hi := want.MeanInterval(0.6827)
	return math.Abs(testkit.Must(o.Outcome(row)).Mean()-want.Mean()) / ((hi - lo) / 2)
}

func TestANewArmIsLearnedInAnyOrder(t *testing.T) {
	rng := testkit.Seeded(1)
	warmUp := arms(rng, 10, 200, func(arm int) float64 { return coin(rng, -1+0.1*float64(arm)) })
	first := views("new", 1000, 50)
	last := slices.Clone(first)
	slices.Reverse(last)
	refit := mustFit(slices.Concat(warmUp, first), tabular.Binary(), tabular.Factor("Arm"))
	for _, rows := range [][]pull{first, last} {
		o := goOnline(warmUp, "Y", tabular.Binary(), tabular.Factor("Arm"))
		succeed(t, o.Add(rows...))
		wantBetween(t, "the distance from a refit", distance(o, refit, rows[0]), 0, 0.2)
	}
}

func TestAPoorArmAmongLikeOnesIsCovered(t *testing.T) {
	covered := 0.0
	for seed := range 10 {
		rng := testkit.Seeded(seed)
		rows := arms(rng, 10, 200, func(int) float64 { return coin(rng, -0.85) })
		o := goOnline(rows, "Y", tabular.Binary(), tabular.Factor("Arm"))
		for i := range 1000 {
			rows = append(rows, pull{Arm: "new", Y: coin(rng, math.Log(0.03/0.97))})
			succeed(t, o.Add(rows[len(rows)-1]))
			if i%200 == 199 {
				succeed(t, o.Relearn())
			}
		}
		wantBetween(t, "the distance from a refit", distance(o, mustFit(rows, tabular.Binary(), tabular.Factor("Arm")), pull{Arm: "new"}), 0, 0.1)
		if lo, hi := testkit.Must(o.Outcome(pull{Arm: "new"})).MeanInterval(0.95); lo < 0.03 && 0.03 < hi {
			covered++
		}
	}
	wantBetween(t, "the runs that cover", covered, 8, 10)
}

func TestADecayedArmIsItsDecayedAverage(t *testing.T) {
	slow(t)
	for name, c := range map[string]struct {
		part          tabular.Part
		before, after float64
		draw          func(rng *rand.Rand, mean float64) float64
	}{
		"counts": {tabular.Counts(), 50, 5, func(rng *rand.Rand, mean float64) float64 { return distuv.Poisson{Lambda: mean, Src: rng}.Rand() }},
		"clicks": {tabular.Binary(), 0.3, 0.02, func(rng *rand.Rand, mean float64) float64 { return distuv.Bernoulli{P: mean, Src: rng}.Rand() }},
	} {
		for _, terms := range []parts{{tabular.Factor("Arm")}, {tabular.Fixed("Arm")}, {tabular.Factor("Arm"), tabular.Factor("X")}, {tabular.Fixed("Arm"), tabular.Factor("X")}} {
			rng := testkit.Seeded(2)
			var sum, weight float64
			night := func(each int, mean float64) []pull {
				rows := arms(rng, 5, each, func(arm int) float64 {
					return c.draw(rng, []float64{mean, c.before, c.before / 2, c.before / 3, c.before}[arm])
				})
				for i := range rows {
					rows[i].X = float64(rng.IntN(20)) // a user, who has no effect
				}
				for i := 0; i < len(rows); i += 5 {
					sum += rows[i].Y
					weight++
				}
				return rows
			}
			o := goOnline(night(2500, c.before), "Y", append(terms, c.part)...)
			for range 15 {
				succeed(t, o.Decay(0.8))
				sum, weight = 0.8*sum, 0.8*weight
				succeed(t, o.Add(night(500, c.after)...))
			}
			wantBetween(t, name+": the mean over the decayed average", testkit.Must(o.Outcome(pull{Arm: "arm0"})).Mean()/(sum/weight), 0.95, 1.08)
		}
	}
}

func TestABetterArmNeedsNoRelearn(t *testing.T) {
	for _, each := range []int{20, 1000} {
		rng := testkit.Seeded(3)
		o := goOnline(arms(rng, 20, each, func(int) float64 { return rng.NormFloat64() }), "Y", tabular.Factor("Arm"))
		for range 200 {
			succeed(t, o.Add(pull{Arm: "new", Y: 2 + rng.NormFloat64()}))
		}
		wantBetween(t, "the new arm's mean", testkit.Must(o.Outcome(pull{Arm: "new"})).Mean(), 1.75, 2.2)
	}
}

func TestAFieldThatStartsToVaryIsLearned(t *testing.T) {
	for name, term := range map[string]tabular.Part{"Fixed": tabular.Fixed("A", "B"), "Linear": tabular.Linear("A", "B"), "Auto": tabular.Auto()} {
		for _, unit := range []float64{1, 1e-4, 1e4} {
			rng := testkit.Seeded(4)
			rows := make([]gappyPair, 5500)
			for i := range rows {
				on := float64(min(1, i/500) * rng.IntN(2))
				rows[i] = gappyPair{A: rng.NormFloat64(), B: 7 + unit*on, Y: 5*on + rng.NormFloat64()}
			}
			o := goOnline(rows[:500], "Y", term)
			addEach(t, o, rows[500:3000])
			loaded := new(tabular.Online[gappyPair])
			succeed(t, loaded.UnmarshalBinary(testkit.Must(o.MarshalBinary())), loaded.Add(rows[3000:]...))
			on, off := gappyPair{B: 7 + unit}, gappyPair{B: 7}
			wantBetween(t, name+": the effect", testkit.Must(reloaded[gappyPair](testkit.Must(loaded.Model())).Difference(on, off)).Mean, 4.9, 5.1)
			got := testkit.Must(loaded.Outcome(on))
			if wantBetween(t, name+": the mean", got.Mean(), 4.9, 5.1); got.Unfamiliar() != "" {
				t.Errorf("%s: got %v", name, got)
			}
		}
	}
}

func TestACurveStaysUnfamiliarBeyondItsKnots(t *testing.T) {
	rng := testkit.Seeded(5)
	rows := make([]pull, 3300)
	for i := range rows {
		x := rng.Float64() * []float64{12, 32}[min(1, i/300)]
		rows[i] = pull{X: x, Y: math.Pow(x-18, 2)/10 + rng.NormFloat64()}
	}
	o := goOnline(rows[:300], "Y", tabular.Smooth("X"))
	succeed(t, o.Add(rows[300:]...))
	for x, want := range map[float64]string{6: "", 12.5: "", 16: "X", 30: "X"} {
		if got := testkit.Must(o.Outcome(pull{X: x})); got.Unfamiliar() != want || outcomeAt(testkit.Must(o.Model()), pull{X: x}).Unfamiliar() != want {
			t.Errorf("at %v: got %v", x, got)
		}
	}
}

type visitor struct {
	User *string
	Ad   string
	Y    float64
}

func visitors(rng *rand.Rand, n, users, ads int) (rows []visitor) {
	for range n {
		user, ad := min(rng.IntN(users), rng.IntN(users)), rng.IntN(ads)
		rows = append(rows, visitor{pointerTo(fmt.Sprint("u", user)), fmt.Sprint("ad", ad), 3*math.Sin(float64(user)) + math.Cos(float64(ad)) + rng.NormFloat64()})
	}
	return rows
}

func checkSameOutcome[T any](t *testing.T, o *tabular.Online[T], m *tabular.Model[T], rows ...T) {
	t.Helper()
	for _, r := range rows {
		got, want := testkit.Must(o.Outcome(r)), outcomeAt(m, r)
		gotLow, _ := got.MeanInterval(0.95)
		wantLow, _ := want.MeanInterval(0.95)
		testkit.CheckClose(t, "the outcome", []float64{got.Mean(), got.Quantile(0.9), gotLow}, []float64{want.Mean(), want.Quantile(0.9), wantLow}, 1e-7)
	}
}

func TestAMissingLabelIsTheSameOnline(t *testing.T) {
	rows := visitors(testkit.Seeded(6), 300, 4, 1)
	m := mustFit(rows, tabular.Factor("User"), tabular.AllowMissing())
	o := testkit.Must(m.Online())
	checkSameOutcome(t, o, m, visitor{})
	for _, step := range []func() error{
		func() error { return o.Add(rows[:9]...) }, func() error { return errors.Join(o.Drop("User", "u1"), o.Decay(0.99)) }, func() error { return o.Add(visitor{Y: 1}) },
	} {
		succeed(t, step(), o.UnmarshalJSON(testkit.Must(o.MarshalJSON())))
		checkSameOutcome(t, o, testkit.Must(o.Model()), visitor{}, rows[0])
	}
}

// A level takes about 80 bytes, whether or not there was a gap. A matrix of levels × levels would take a hundred times that.
func TestAMissingLabelInTheWarmUpCostsLittle(t *testing.T) {
	const levels = 1000
	for gaps := range 2 {
		rows := visitors(testkit.Seeded(7), 100, 5, 1)
		o := goOnline(append(rows, make([]visitor, gaps)...), "Y", tabular.Factor("User"), tabular.AllowMissing())
		for k := range levels {
			succeed(t, o.Add(visitor{User: pointerTo(fmt.Sprint(k))}))
		}
		wantBetween(t, "the bytes for each level", float64(len(testkit.Must(o.MarshalBinary())))/levels, 0, 85)
	}
}

func TestDroppingLevelsAddsNothing(t *testing.T) {
	rows := visitors(testkit.Seeded(8), 4000, 800, 60)
	o := goOnline(rows, "Y", tabular.Factor("User"), tabular.Factor("Ad"))
	size := len(testkit.Must(o.MarshalBinary()))
	kept := visitor{User: rows[0].User, Ad: "ad59"}
	before := testkit.Must(o.Outcome(kept))
	for ad := range 10 {
		succeed(t, o.Drop("Ad", fmt.Sprint("ad", ad)))
	}
	after := testkit.Must(o.Outcome(kept))
	wantBetween(t, "the size", float64(len(testkit.Must(o.MarshalBinary()))), 0, float64(size))
	wantNear(t, "another ad's mean", after.Mean(), before.Mean(), 1e-9)
	wantNear(t, "its standard deviation", after.StdDev(), before.StdDev(), 1e-3)

	succeed(t, o.Drop("User", "u3"))
	for range 60 {
		succeed(t, o.Decay(0.9))
	}
	checkSameOutcome(t, o, testkit.Must(o.Model()), kept, visitor{User: pointerTo("u3"), Ad: "ad0"})
}

func TestStreamsInHostileOrdersAgreeWithARefit(t *testing.T) {
	slow(t)
	kinds := []struct {
		part tabular.Part
		draw func(rng *rand.Rand, eta float64) float64
	}{
		{tabular.Binary(), func(rng *rand.Rand, eta float64) float64 { return coin(rng, eta-1) }},
		{tabular.Binomial("N"), func(rng *rand.Rand, eta float64) float64 {
			return distuv.Binomial{N: 8, P: logistic(eta - 1), Src: rng}.Rand()
		}},
		{tabular.Counts(), func(rng *rand.Rand, eta float64) float64 {
			return distuv.Poisson{Lambda: math.Exp(eta), Src: rng}.Rand()
		}},
		{tabular.Positive(), func(rng *rand.Rand, eta float64) float64 { return math.Exp(eta + rng.NormFloat64()/2) }},
		{tabular.With(), func(rng *rand.Rand, eta float64) float64 { return eta + rng.NormFloat64() }},
	}
	orders := []func(a, b sample) int{
		func(a, b sample) int { return cmp.Compare(b.Y, a.Y) },
		func(a, b sample) int { return cmp.Compare(a.Y, b.Y) },
		func(a, b sample) int { return cmp.Or(cmp.Compare(a.G, b.G), cmp.Compare(b.Y, a.Y)) },
		func(a, b sample) int { return cmp.Compare(a.A, b.A) },
	}
	for seed := range 15 {
		kind, rng := kinds[seed%len(kinds)], testkit.Seeded(seed)
		const warm = 400
		rows, effects := make([]sample, warm+[]int{600, 1500, 5000}[seed/len(kinds)]), testkit.Normals(rng, 12)
		for i := range rows {
			level, other := rng.IntN(8+4*min(1, i/warm)), rng.IntN(3)
			rows[i] = sample{A: rng.NormFloat64(), G: fmt.Sprint("g", level), H: fmt.Sprint("h", other), N: 8}
			rows[i].Y = kind.draw(rng, 0.7*effects[level]+0.4*rows[i].A+0.3*float64(other))
		}
		slices.SortStableFunc(rows[warm:], orders[seed%len(orders)])
		parts := parts{kind.part, tabular.Fixed("A"), tabular.Factor("G"), tabular.Factor("H")}
		o, refit := goOnline(rows[:warm], "Y", parts...), mustFit(rows, parts...)
		addEach(t, o, rows[warm:])
		worst := 0.0
		for level := range effects {
			worst = max(worst, distance(o, refit, sample{G: fmt.Sprint("g", level), H: "h1", N: 8}))
		}
		wantBetween(t, fmt.Sprint("seed ", seed, ": the greatest distance"), worst, 0, 1.0/3)
	}
}

func pointerTo(name string) *string { return &name }

func TestARobustArmIsLearnedInAnyOrder(t *testing.T) {
	rng := testkit.Seeded(9)
	noise := distuv.StudentsT{Sigma: 1, Nu: 3, Src: rng}
	warmUp := arms(rng, 10, 100, func(arm int) float64 { return float64(arm)/5 + noise.Rand() })
	var rows []pull
	for range 500 {
		rows = append(rows, pull{Arm: "new", Y: 1 + noise.Rand()})
	}
	refit := mustFit(slices.Concat(warmUp, rows), tabular.Robust(), tabular.Factor("Arm"))
	for _, order := range []int{1, -1} {
		slices.SortFunc(rows, func(a, b pull) int { return order * cmp.Compare(a.Y, b.Y) })
		o := goOnline(warmUp, "Y", tabular.Robust(), tabular.Factor("Arm"))
		addEach(t, o, rows)
		wantBetween(t, "the distance from a refit", distance(o, refit, rows[0]), 0, 1.0/3)
	}
}

// savedValues counts what is saved, since the bytes of each value depend on its digits.
func savedValues(v json.Marshaler) int {
	return bytes.Count(testkit.Must(v.MarshalJSON()), []byte(","))
}
