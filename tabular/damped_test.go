package tabular_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

func fitPeriods(t *testing.T, rows []period, parts ...tabular.Part) *tabular.Model[period] {
	t.Helper()
	model, err := tabular.Fit(rows, "Y", parts...)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

// wandering returns series whose levels and slopes wander, with a gap from time 10 to 20.
func wandering(parts int) (rows []period) {
	rng := rand.New(rand.NewPCG(1, 2))
	for part := range parts {
		level, slope := 10*rng.NormFloat64(), rng.NormFloat64()
		for time := range 60 {
			level, slope = level+slope+rng.NormFloat64(), slope+0.2*rng.NormFloat64()
			if time <= 10 || time >= 20 {
				rows = append(rows, period{part, float64(time), level + 0.3*rng.NormFloat64()})
			}
		}
	}
	return rows
}

// A sum goes back along a path, and a sample fills it in, in any order. Both must give one covariance.
func TestDampedSumsAgreeWithSamples(t *testing.T) {
	slow(t)
	trend := tabular.Trend("T").Damped()
	for name, model := range map[string]*tabular.Model[period]{
		"one":  fitPeriods(t, wandering(1), trend, tabular.With(blr.NoiseVar(0.09))),
		"own":  fitPeriods(t, wandering(3), trend.By("Part"), tabular.With(blr.NoiseVar(0.09))),
		"many": fitPeriods(t, wandering(3), trend, tabular.Trend("T").By("Part").Damped(), tabular.With(blr.NoiseVar(0.09))),
	} {
		rows := []period{{T: 200}, {T: 100}, {T: 150}, {T: 101}, {T: 16}, {T: 13}, {T: -40}, {T: -20}, {Part: 1, T: 100}, {Part: 8, T: 100}, {Part: 9, T: 100}}
		if name == "one" { // which does not tell the parts apart
			rows = rows[:8]
		}
		data, err := model.MarshalBinary()
		var loaded tabular.Model[period]
		if err := errors.Join(err, loaded.UnmarshalBinary(data)); err != nil {
			t.Fatal(err)
		}
		const draws = 2000
		columns, src := make([][]float64, len(rows)), rand.NewPCG(3, 4)
		for range draws {
			sample, err := loaded.Sample(nil, rows, src)
			if err != nil {
				t.Fatal(err)
			}
			for i, v := range sample {
				columns[i] = append(columns[i], v)
			}
		}
		for i := range rows {
			for j := range i {
				sum := mustStudentT(model.Total([]period{rows[i], rows[j]}))
				difference := testkit.Must(model.Difference(rows[i], rows[j]))
				a := mustStudentT(model.Outcome(rows[i]))
				b := mustStudentT(model.Outcome(rows[j]))
				// The scales of a common trend beside the parts' own come from draws, and so obey no exact law.
				if ratio := math.Hypot(sum.LatentScale, difference.Scale) / math.Hypot(a.LatentScale, b.LatentScale); name != "many" && !(math.Abs(ratio-math.Sqrt2) < 1e-6) {
					t.Errorf("%s: %v and %v break the parallelogram law: %v", name, rows[i], rows[j], ratio)
				}
				ofSum := stat.StdDev(floats.AddTo(make([]float64, draws), columns[i], columns[j]), nil) / sum.LatentScale
				ofDifference := stat.StdDev(floats.SubTo(make([]float64, draws), columns[i], columns[j]), nil) / difference.Scale
				if tolerance := 4.5 / math.Sqrt(2*draws); !(math.Abs(ofSum-1) < tolerance && math.Abs(ofDifference-1) < tolerance) {
					t.Errorf("%s: samples of %v and %v have %.3f times the scale of the sum, and %.3f of the difference", name, rows[i], rows[j], ofSum, ofDifference)
				}
			}
		}
	}
}

// Far out the process is a random walk, whose mean over a stretch has a third of the variance of its end.
func TestDampedFarOutIsAWalk(t *testing.T) {
	const steps, step = 500, 1e5
	model, rows := fitPeriods(t, wandering(1), tabular.Trend("T").Damped()), make([]period, steps)
	for i := range rows {
		rows[i].T = step * float64(i+1)
	}
	sum := mustStudentT(model.Total(rows))
	last := mustStudentT(model.Outcome(rows[steps-1]))
	ratio := math.Pow(sum.Scale/steps/last.Scale, 2)
	if !(math.Abs(ratio-1.0/3) < 0.005) {
		t.Errorf("the ratio of the variances is %v, want 1/3", ratio)
	}
}

func TestDampedLearnsASharedShock(t *testing.T) {
	const perDay, shock, noise = 30, 5.0, 2.0
	for _, days := range []int{90, 400} {
		rng := rand.New(rand.NewPCG(5, 6))
		var rows []period
		for day := range days {
			level := 100 + shock*rng.NormFloat64()
			for range perDay {
				rows = append(rows, period{T: float64(day), Y: level + noise*rng.NormFloat64()})
			}
		}
		model, later := fitPeriods(t, rows, tabular.Trend("T").Damped()), period{T: float64(days + 27)}
		pred := mustStudentT(model.Outcome(later))
		want := math.Hypot(shock, noise)
		if !(math.Abs(pred.Mean-100) < 3 && pred.Scale > 0.85*want && pred.Scale < 1.4*want) {
			t.Errorf("%d days: got %+v, want about 100 ± %.1f", days, pred, want)
		}
		if d, err := model.Difference(later, period{T: later.T + 1}); err != nil || !(math.Abs(d.Scale/(math.Sqrt2*shock)-1) < 0.25) {
			t.Errorf("%d days: the next day differs by %+v (%v), want two shocks", days, d, err)
		}
		if d, err := model.Difference(later, later); err != nil || d.Scale != 0 {
			t.Errorf("%d days: a day differs from itself by %+v (%v)", days, d, err)
		}
		plain := testkit.Must(fitPeriods(t, rows, tabular.Trend("T")).Outcome(later))
		wantBetween(t, "the width under a plain Trend", plain.StdDev()/want, 0.85, 1.4)
	}
}

func TestOnlyATrendIsDamped(t *testing.T) {
	if _, err := tabular.Fit(wandering(1), "Y", tabular.Smooth("T").Damped()); !errors.Is(err, blr.ErrOption) {
		t.Errorf("got %v, want ErrOption", err)
	}
}

// Far from the data, the trend is nearly all of a prediction's uncertainty.
func TestDampedEffectsCountTheFuture(t *testing.T) {
	model, row := fitPeriods(t, wandering(1), tabular.Trend("T").Damped()), period{T: 6000}
	want := mustStudentT(model.Outcome(row)).Scale
	for name, got := range map[string]blr.Dist{"Effect": testkit.Must(model.Effect("T", row)), "Explain": testkit.Must(model.Explain(row))[1].Effect} {
		if !(math.Abs(got.Scale/want-1) < 0.01) {
			t.Errorf("%s has a scale of %v, want %v", name, got.Scale, want)
		}
	}
}

func TestDampedWarnsOfAFarTime(t *testing.T) {
	rows := append(wandering(1), period{T: 99999})
	s := testkit.Must(fitPeriods(t, rows, tabular.Trend("T").Damped()).Summary()).String()
	if !strings.Contains(s, "stretch the span") || strings.Contains(s, "a line is drawn") {
		t.Errorf("got\n%s", s)
	}
}

// At the first time only a level's start can tell it from the others.
func TestDampedByGivesEachLevelAStart(t *testing.T) {
	starts, trend := []float64{0, 30, -20, 25, -10, 5}, tabular.Trend("T").Damped().By("Part")
	for name, c := range map[string]struct {
		times int
		parts []tabular.Part
	}{
		"one time":           {1, []tabular.Part{trend}},
		"the ID as a number": {10, []tabular.Part{trend, tabular.Fixed("Part")}},
	} {
		rng := rand.New(rand.NewPCG(7, 8))
		var rows []period
		for part, start := range starts {
			for i := range 10 {
				rows = append(rows, period{part, float64(i % c.times), start + 0.1*rng.NormFloat64()})
			}
		}
		model := fitPeriods(t, rows, c.parts...)
		for part, start := range starts {
			pred := testkit.Must(model.Outcome(period{Part: part}))
			if !(math.Abs(pred.Mean()-start) < 0.3) {
				t.Errorf("%s: part %d starts at %v, want %v", name, part, pred.Mean(), start)
			}
		}
	}
}
