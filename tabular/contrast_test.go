package tabular_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

type batch struct {
	Plant, Process string
	C, F, K, Y     float64
}

// batches has one process at each plant, F as a function of C, and a constant K.
func batches() (rows []batch) {
	rng := rand.New(rand.NewPCG(1, 2))
	for i := range 60 {
		c := 20 + 5*rng.NormFloat64()
		rows = append(rows, batch{fmt.Sprint("p", i%3), fmt.Sprint("q", i%3/2), c, 1.8*c + 32, 7, float64(i%3) + c + rng.NormFloat64()})
	}
	return rows
}

func fitBatches(t *testing.T, rows []batch, parts ...tabular.Part) (fitted, loaded *tabular.Model[batch]) {
	t.Helper()
	fitted, err := tabular.Fit(rows, "Y", parts...)
	if err != nil {
		t.Fatal(err)
	}
	data, err := fitted.MarshalBinary()
	if loaded = new(tabular.Model[batch]); errors.Join(err, loaded.UnmarshalBinary(data)) != nil {
		t.Fatal("the model does not survive saving", err)
	}
	return fitted, loaded
}

func TestOnlyEstimableRowsAreAnswered(t *testing.T) {
	rows := batches()
	good := batch{"p0", "q0", 100, 212, 8, 0}
	for _, order := range [][]string{{"Plant", "Process", "C", "F", "K"}, {"K", "F", "C", "Process", "Plant"}} {
		fitted, loaded := fitBatches(t, rows, tabular.Fixed(order...))
		for _, m := range []*tabular.Model[batch]{fitted, loaded} {
			if _, err := m.Outcomes(nil, append(rows, good)); err != nil {
				t.Error(err)
			}
			if allocs := testing.AllocsPerRun(100, func() { _, _ = m.Outcome(good) }); allocs > 0 && !testkit.RaceEnabled {
				t.Errorf("Outcome allocates %v times", allocs)
			}
			for names, bad := range map[[2]string]batch{{`"Plant"`, `"Process"`}: {"p0", "q1", 100, 212, 7, 0}, {`"C"`, `"F"`}: {"p0", "q0", 100, 212.001, 7, 0}} {
				_, one := m.Outcome(bad)
				_, many := m.Outcomes(nil, []batch{good, bad})
				_, sum := m.Total([]batch{good, bad})
				_, difference := m.Difference(bad, rows[1])
				for _, err := range []error{one, many, sum, difference} {
					if !errors.Is(err, blr.ErrSingular) || !strings.Contains(err.Error(), names[0]) || !strings.Contains(err.Error(), names[1]) {
						t.Errorf("%v at %v: got %v", order, bad, err)
					}
				}
			}
			// Neither row is estimable, but the step from one to the other is.
			if d, err := m.Difference(batch{Plant: "p1", Process: "q1"}, batch{Plant: "p0", Process: "q1"}); err != nil || math.Abs(d.Mean-1) > 3*d.Scale {
				t.Errorf("%v: got %v, %v, want about 1", order, d, err)
			}
		}
	}
	rows[59].Process = "q0"
	if _, err := tabular.BacktestOutcomes(rows, "Y", []int{50}, tabular.Fixed("Plant", "Process")); err != nil {
		t.Error(err)
	}
	if _, err := tabular.CrossValidateOutcomes(rows, "Y", append(make([]int, 30), append(make([]int, 20), 1, 1, 1, 1, 1, 1, 1, 1, 1, 1)...), tabular.Fixed("Plant", "Process")); err != nil {
		t.Error(err)
	}
}

// In a random incomplete layout, a pair is estimable just if training rows connect its two levels.
func TestEstimableMeansConnected(t *testing.T) {
	const levels = 5
	rng := rand.New(rand.NewPCG(5, 6))
	for range 30 {
		var rows []batch
		part := []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9} // of each plant, and then each process
		for plant := range levels {
			for range 1 + rng.IntN(2) {
				process := rng.IntN(levels)
				from, to := part[plant], part[levels+process]
				for k := range part {
					if part[k] == from {
						part[k] = to
					}
				}
				for range 3 {
					rows = append(rows, batch{Plant: fmt.Sprint(plant), Process: fmt.Sprint(process), C: 1.7e9 + 1e3*rng.Float64(), F: rng.Float64(), K: 0.1 + rng.Float64(), Y: rng.NormFloat64()})
				}
			}
		}
		rows[0].C = math.NaN()
		_, m := fitBatches(t, rows, tabular.Fixed("Process", "C", "Plant"), tabular.Smooth("F"), tabular.Weight("K"), tabular.AllowMissing())
		for plant := range levels {
			for _, row := range rows {
				row.Plant = fmt.Sprint(plant)
				_, err := m.Outcome(row)
				if connected := part[plant] == part[levels+int(row.Process[0]-'0')]; connected && err != nil || !connected && !errors.Is(err, blr.ErrSingular) {
					t.Fatalf("%v: connected is %v, got %v", row, connected, err)
				}
			}
		}
	}
}

func TestSharedFieldsCancel(t *testing.T) {
	rows, nan := batches(), math.NaN()
	m, _ := fitBatches(t, rows, tabular.Fixed("Plant", "C"), tabular.Smooth("F"))
	want, _ := m.Difference(batch{Plant: "p1", C: 2, F: 70}, batch{Plant: "p1", C: 1, F: 70})
	if got, err := m.Difference(batch{C: 2, F: nan}, batch{C: 1, F: nan}); err != nil || got != want {
		t.Errorf("got %v, %v, want %v", got, err, want)
	}
	if _, err := m.Difference(batch{Plant: "new"}, batch{Plant: "newer"}); !errors.Is(err, blr.ErrNoData) {
		t.Errorf("two unseen levels: got %v", err)
	}
	m, _ = fitBatches(t, rows, tabular.Linear("C").By("Plant"))
	if _, err := m.Difference(batch{Plant: "p0", C: nan}, batch{Plant: "p1", C: nan}); !errors.Is(err, blr.ErrNotFinite) {
		t.Errorf("a missing value that does not cancel: got %v", err)
	}
}

func TestFixedLevelForEachRow(t *testing.T) {
	rows := make([]batch, 3000)
	for i := range rows {
		rows[i] = batch{Plant: fmt.Sprint(i), Process: fmt.Sprint(max(1, i)), C: float64(i), Y: math.Sin(float64(i))}
	}
	_, all := tabular.Fit(rows, "Y", tabular.Fixed("Plant"))
	_, nearly := tabular.Fit(rows[:9], "Y", tabular.Fixed("C"), tabular.Fixed("Process"))
	for name, err := range map[string]error{"Plant": all, "Process": nearly} {
		if !errors.Is(err, blr.ErrNoData) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestUnevenDifferenceCoversAsWelch(t *testing.T) {
	slow(t)
	const trials = 400
	for _, c := range []struct {
		sizes  [2]int
		spread float64
	}{{[2]int{40, 6}, 4}, {[2]int{40, 6}, 1}, {[2]int{10, 10}, 3}, {[2]int{100, 12}, 2}, {[2]int{30, 4}, 8}, {[2]int{6, 40}, 4}} {
		rng, covered, welch := rand.New(rand.NewPCG(3, 4)), 0.0, 0.0
		for trial := range trials {
			var rows []batch
			var variance, squares float64
			for arm, n := range c.sizes {
				y := make([]float64, n)
				for i := range y {
					y[i] = rng.NormFloat64() * math.Pow(c.spread, float64(arm))
					rows = append(rows, batch{Plant: fmt.Sprint(arm), Y: y[i]})
				}
				v := stat.Variance(y, nil) / float64(n)
				variance, squares = variance+v, squares+v*v/float64(n-1)
			}
			m, loaded := fitBatches(t, rows, tabular.Fixed("Plant"), tabular.NoiseBy(tabular.Factor("Plant")))
			d, err := m.Difference(batch{Plant: "1"}, batch{Plant: "0"})
			if err != nil {
				t.Fatal(err)
			}
			if math.Abs(d.CDF(0)-0.5) < 0.475 {
				covered++
			}
			if math.Abs(blr.Dist{Mean: d.Mean, Scale: math.Sqrt(variance), DoF: variance * variance / squares}.CDF(0)-0.5) < 0.475 {
				welch++
			}
			if trial == 0 {
				s, _ := loaded.Summary()
				effect, _ := loaded.Effect("Plant", batch{Plant: "1"})
				if math.Abs(s.Fixed[1].Dist.DoF/d.DoF-1) > 1e-9 || math.Abs(effect.DoF/d.DoF-1) > 1e-9 {
					t.Errorf("%v: the coefficient %v and the effect %v want the DoF of %v", c, s.Fixed[1], effect, d)
				}
			}
		}
		if t.Log(c, covered/trials, welch/trials); math.Abs(covered-welch) > 0.03*trials {
			t.Errorf("%v: covered %v, and Welch's interval %v", c, covered/trials, welch/trials)
		}
	}
}
