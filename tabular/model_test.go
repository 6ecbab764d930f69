package tabular_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

type sale struct {
	Y, X, Z, W float64
	G          string
}

// sales has a curve in X, a line in Z, and a level and a slope for each G.
func sales(n, levels int) []sale {
	rng, rows := rand.New(rand.NewPCG(1, uint64(n))), make([]sale, n)
	for i := range rows {
		x, z, g := 6*rng.Float64(), rng.NormFloat64(), i%levels
		y := 2*math.Sin(x) + z + (2+0.5*x)*math.Sin(float64(2*g)) + 0.3*rng.NormFloat64()
		rows[i] = sale{Y: y, X: x, Z: z, W: 1, G: fmt.Sprint("g", g)}
	}
	return rows
}

func changed(rows []sale, change func(i int, r *sale)) []sale {
	rows = slices.Clone(rows)
	for i := range rows {
		change(i, &rows[i])
	}
	return rows
}

// mustStudentT returns the Student-t distribution behind the outcome of a model with no target part.
func mustStudentT(o tabular.Outcome, err error) blr.Prediction {
	return tabular.StudentT(testkit.Must(o, err))
}

// alike compares the means and scales of two distributions, in units of the scale.
func alike(t *testing.T, what string, got, want blr.Dist, tolerance float64) {
	t.Helper()
	if !(max(math.Abs(got.Mean-want.Mean), math.Abs(got.Scale-want.Scale)) <= tolerance*want.Scale) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func failsWith(t *testing.T, err, kind error, words ...string) {
	t.Helper()
	if !errors.Is(err, kind) || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(err.Error(), w) }) {
		t.Errorf("got %v, want %v with %q", err, kind, words)
	}
}

var everyTerm = map[string]tabular.Term{
	"Fixed":    tabular.Fixed("X"),
	"Linear":   tabular.Linear("X", "Z"),
	"Factor":   tabular.Factor("W"),
	"Smooth":   tabular.Smooth("X").Size(6),
	"Surface":  tabular.Surface("X", "Z").Size(10),
	"Seasonal": tabular.Seasonal("X", 2*math.Pi).Size(2),
	"Trend":    tabular.Trend("X").Size(5),
}

func additive(more ...tabular.Part) []tabular.Part {
	return append([]tabular.Part{tabular.Smooth("X").Size(8), tabular.Fixed("Z"), tabular.Factor("G")}, more...)
}

func TestUnitsAndOriginsDoNotMatter(t *testing.T) {
	rows := sales(60, 4)
	for name, term := range everyTerm {
		for _, u := range []struct{ scale, origin, target float64 }{{1e-9, 0, 1e12}, {1e9, 0, 1e-12}, {3600, 1.7e9, 1}, {1e-60, 0, 1e60}} {
			t.Run(fmt.Sprint(name, u), func(t *testing.T) {
				moved := changed(rows, func(_ int, r *sale) { r.X, r.Z, r.Y = r.X*u.scale+u.origin, r.Z*7-100, (r.Y+1000)*u.target })
				movedTerm := term
				if name == "Seasonal" {
					movedTerm = tabular.Seasonal("X", 2*math.Pi*u.scale).Size(2)
				}
				want := mustStudentT(testkit.Must(tabular.Fit(rows[5:], "Y", term, tabular.Factor("G"))).Outcome(rows[0]))
				got := mustStudentT(testkit.Must(tabular.Fit(moved[5:], "Y", movedTerm, tabular.Factor("G"))).Outcome(moved[0]))
				alike(t, "prediction", blr.Dist{Mean: got.Mean/u.target - 1000, Scale: got.Scale / u.target}, want.Dist, 1e-4)
			})
		}
	}
}

func TestByGivesEachLevelItsOwnDeparture(t *testing.T) {
	rows := changed(sales(90, 3), func(_ int, r *sale) { r.W = math.Floor(r.X / 2) })
	for name, term := range everyTerm {
		t.Run(name, func(t *testing.T) {
			common := testkit.Must(tabular.Fit(rows, "Y", term, tabular.Factor("G"), tabular.Fixed("Z")))
			m := testkit.Must(tabular.Fit(rows, "Y", term, tabular.Factor("G"), tabular.Fixed("Z"), term.By("G")))
			if with, without := m.Posterior().LogEvidence(), common.Posterior().LogEvidence(); !(with > without) {
				t.Errorf("the log evidence is %v with By, and %v without", with, without)
			}
			stranger := rows[0]
			stranger.G = "new"
			seen := mustStudentT(m.Outcome(rows[0]))
			unseen := mustStudentT(m.Outcome(stranger))
			if !(unseen.LatentScale > seen.LatentScale) {
				t.Errorf("an unseen level has %v, and a seen one %v", unseen, seen)
			}
		})
	}
}

func TestUnseenLevelHasThePrior(t *testing.T) {
	for _, levels := range []int{20, 2000} {
		rows := sales(4*levels, levels)
		m := testkit.Must(tabular.Fit(rows, "Y", additive(reml)...))
		stranger := sale{X: 3, G: "new"}
		features := m.Features(stranger)
		alike(t, "prediction", mustStudentT(m.Outcome(stranger)).Dist, testkit.Must(m.Posterior().Predict(features)).Dist, 1e-9)
		// The levels' effects are 3.5·sin(2g) in the mean.
		alike(t, "effect", testkit.Must(m.Effect("G", stranger)), blr.Dist{Scale: 3.5 / math.Sqrt2}, 0.15)
	}
}

func TestMissingInputTakesTheTrainingMean(t *testing.T) {
	rows := changed(sales(120, 4), func(i int, r *sale) {
		if i%7 == 0 {
			r.X, r.Y = math.NaN(), r.Y+20
		}
	})
	for name, term := range everyTerm {
		if name == "Factor" {
			term = tabular.Factor("X")
		}
		t.Run(name, func(t *testing.T) {
			m := testkit.Must(tabular.Fit(rows, "Y", term, term.By("G"), tabular.AllowMissing()))
			if gap := testkit.Must(m.Difference(rows[0], rows[4])); math.Abs(gap.Mean-(rows[0].Y-rows[4].Y)) > 6 {
				t.Errorf("being missing adds %v, want about %v", gap, rows[0].Y-rows[4].Y)
			}
		})
	}
	m := testkit.Must(tabular.Fit(rows, "Y", additive(tabular.AllowMissing())...))
	var mean, count float64
	for _, r := range rows {
		if !math.IsNaN(r.X) {
			mean += testkit.Must(m.Effect("X", r)).Mean
			count++
		}
	}
	if effect := testkit.Must(m.Effect("X", rows[0])); math.Abs(effect.Mean-mean/count) > 1e-9 {
		t.Errorf("a missing input has the effect %v, and the others %v on average", effect, mean/count)
	}
}

func TestWeightsArePrecisions(t *testing.T) {
	rows := changed(sales(60, 3), func(i int, r *sale) { r.W = float64(i % 4) })
	x, y, weights := mat.NewDense(len(rows), 1, nil), make([]float64, len(rows)), make([]float64, len(rows))
	for i, r := range rows {
		x.Set(i, 0, r.Z)
		y[i], weights[i] = r.Y, r.W
	}
	direct := testkit.Must(blr.Fit(x, y, blr.Intercept(), blr.Flat(0), blr.Weights(weights)))
	m := testkit.Must(tabular.Fit(rows, "Y", tabular.Fixed("Z"), tabular.Weight("W")))
	alike(t, "against blr.Fit", mustStudentT(m.Outcome(sale{Z: 1, W: 3})).Dist, testkit.Must(direct.PredictWeighted([]float64{1}, 3)).Dist, 1e-9)

	parts := additive(tabular.Weight("W"))
	kept := changed(slices.DeleteFunc(slices.Clone(rows), func(r sale) bool { return r.W == 0 }), func(_ int, r *sale) { r.W *= 1e6 })
	got, want := testkit.Must(tabular.Fit(kept, "Y", parts...)), testkit.Must(tabular.Fit(rows, "Y", parts...))
	alike(t, "without the rows of weight 0, in other units", mustStudentT(got.Outcome(kept[0])).Dist, mustStudentT(want.Outcome(rows[1])).Dist, 1e-5)
}

func TestQuestionsAgreeWithEachOther(t *testing.T) {
	rows := sales(150, 5)
	m := testkit.Must(tabular.Fit(rows, "Y", additive(tabular.Normal())...))
	a, b := rows[0], rows[1]
	batch := testkit.Must(m.Outcomes(nil, rows))
	total := 0.0
	for i, row := range rows {
		if p := testkit.Must(m.Outcome(row)); p != batch[i] {
			t.Fatalf("row %d is %v alone, and %v in a batch", i, p, batch[i])
		}
		total += batch[i].Mean()
	}
	first, second := tabular.StudentT(batch[0]), tabular.StudentT(batch[1])
	sum := mustStudentT(m.Total([]sale{a, b}))
	gap := testkit.Must(m.Difference(a, b))
	alike(t, "a sum of one", mustStudentT(m.Total(rows[:1])).Dist, first.Dist, 1e-10)
	// Var(a+b) + Var(a−b) = 2 Var(a) + 2 Var(b).
	alike(t, "sum and difference", blr.Dist{Mean: sum.Mean + gap.Mean, Scale: math.Hypot(sum.LatentScale, gap.Scale)},
		blr.Dist{Mean: 2 * first.Mean, Scale: math.Sqrt2 * math.Hypot(first.LatentScale, second.LatentScale)}, 1e-9)
	if same := testkit.Must(m.Difference(a, a)); same.Mean != 0 || same.Scale != 0 {
		t.Errorf("a row differs from itself by %v", same)
	}

	rest := first.Mean - total/float64(len(rows))
	for _, field := range m.Fields() {
		rest -= testkit.Must(m.Effect(field, a)).Mean
		for _, point := range testkit.Must(m.Profile(field, 4)) {
			alike(t, "profile of "+field, point.Effect, testkit.Must(m.Effect(field, sale{X: point.X, Z: point.X, G: point.Level})), 1e-12)
		}
	}
	if math.Abs(rest) > 1e-9 {
		t.Errorf("the effects leave %v of a prediction", rest)
	}
}

func TestHeldOutPredictionsEqualRefits(t *testing.T) {
	rows := sales(60, 4)
	refit := func(training, at []sale) []tabular.Outcome {
		return testkit.Must(testkit.Must(tabular.Fit(training, "Y", additive()...)).Outcomes(nil, at))
	}
	fold := slices.Concat(slices.Repeat([]int{7}, 25), slices.Repeat([]int{2}, 35))
	crossed := testkit.Must(tabular.CrossValidateOutcomes(rows, "Y", fold, additive()...))
	if !slices.Equal(crossed, slices.Concat(refit(rows[25:], rows[:25]), refit(rows[:25], rows[25:]))) {
		t.Error("CrossValidateOutcomes differs from refits")
	}
	back := testkit.Must(tabular.BacktestOutcomes(rows, "Y", []int{30, 50}, additive()...))
	if !slices.Equal(back, slices.Concat(refit(rows[:30], rows[30:50]), refit(rows[:50], rows[50:]))) {
		t.Error("BacktestOutcomes differs from refits")
	}
}

func TestSmoothIsAWideningLineBeyondTheRange(t *testing.T) {
	m := testkit.Must(tabular.Fit(sales(100, 1), "Y", additive()...))
	for _, step := range []float64{-4, 4} {
		at := func(k float64) blr.Prediction { return mustStudentT(m.Outcome(sale{X: 3 + k*step, G: "g0"})) }
		a, b, c := at(1), at(2), at(3)
		if math.Abs(a.Mean-2*b.Mean+c.Mean) > 1e-9 || !(b.Scale > a.Scale && c.Scale-b.Scale > b.Scale-a.Scale) {
			t.Errorf("at steps of %v: %v, %v, %v", step, a, b, c)
		}
	}
}

func TestOutcomeOfAStructAllocatesNothing(t *testing.T) {
	if testkit.RaceEnabled {
		t.Skip("the race detector empties pools")
	}
	rows := sales(40, 3)
	for name, term := range everyTerm {
		m := testkit.Must(tabular.Fit(rows, "Y", term, term.By("G"), tabular.AllowMissing()))
		for _, row := range []sale{rows[0], {X: math.NaN(), G: "new"}} {
			if n := testing.AllocsPerRun(20, func() { _, _ = m.Outcome(row) }); n != 0 {
				t.Errorf("%s allocates %v times at %v", name, n, row)
			}
		}
	}
}

func TestWorkersChangeNoBit(t *testing.T) {
	rows := sales(3000, 150)
	with := func(workers int) []tabular.Outcome {
		m := testkit.Must(tabular.Fit(rows, "Y", additive(everyTerm["Surface"], tabular.With(blr.Workers(workers)))...))
		return testkit.Must(m.Outcomes(nil, rows))
	}
	if !reflect.DeepEqual(with(1), with(5)) {
		t.Error("1 and 5 workers differ")
	}
}

func TestProgressRisesToOneAndCanStop(t *testing.T) {
	rows := sales(60, 3)
	for name, run := range map[string]func(...tabular.Part) error{
		"Fit": func(parts ...tabular.Part) error { _, err := tabular.Fit(rows, "Y", parts...); return err },
		"BacktestOutcomes": func(parts ...tabular.Part) error {
			_, err := tabular.BacktestOutcomes(rows, "Y", []int{30, 40}, parts...)
			return err
		},
	} {
		var seen []float64
		stopAt := -1
		parts := additive(everyTerm["Surface"], tabular.Fixed("W"), tabular.With(blr.Progress(func(f float64) error {
			if seen = append(seen, f); len(seen) == stopAt {
				return context.Canceled
			}
			return nil
		})))
		if err := run(parts...); err != nil || !slices.IsSorted(seen) || seen[0] < 0 || seen[len(seen)-1] != 1 {
			t.Fatalf("%s reports %v and returns %v", name, seen, err)
		}
		for _, stopAt = range []int{1, 2, len(seen) / 2, len(seen)} {
			seen = nil
			if failsWith(t, run(parts...), context.Canceled); len(seen) != stopAt {
				t.Errorf("%s reports %d times after a stop at %d", name, len(seen), stopAt)
			}
		}
	}
}
