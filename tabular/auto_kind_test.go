package tabular_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

// targetEntries returns rows whose target is drawn from the sum of a number's effect and a label's.
func targetEntries(seed int, target func(rng *rand.Rand, sum float64) float64) []entry {
	rows, _ := entriesOf(seed, 300, 0, func(rng *rand.Rand, i int) (entry, float64) {
		x := 2 * rng.Float64()
		return entry{"X": x, "G": fmt.Sprint("g", i%5)}, target(rng, x+0.4*float64(i%5))
	})
	return rows
}

func countOfSum(rng *rand.Rand, sum float64) float64 {
	return distuv.Poisson{Lambda: math.Exp(sum - 1), Src: rng}.Rand()
}

func priceOfSum(rng *rand.Rand, sum float64) float64 { return math.Exp(sum + 0.3*rng.NormFloat64()) }

func TestAutoChoosesTheKindOfTarget(t *testing.T) {
	slow(t)
	for name, c := range map[string]struct {
		kind   string
		target func(*rand.Rand, float64) float64
	}{
		"counts":          {"Counts", countOfSum},
		"prices":          {"Positive", priceOfSum},
		"additive":        {"a number", func(rng *rand.Rand, sum float64) float64 { return 10 + 5*sum + rng.NormFloat64() }},
		"additive, whole": {"a number", func(rng *rand.Rand, sum float64) float64 { return math.Round(10 + 5*sum + rng.NormFloat64()) }},
	} {
		for seed := range 2 {
			m := testkit.Must(tabular.Fit(targetEntries(seed, c.target), "Y"))
			s := testkit.Must(m.Summary())
			isExplained := strings.Contains(s.String(), "Inferred: the target is fitted as "+c.kind)
			if !strings.HasPrefix(m.String(), "Y ("+c.kind+")") || isExplained != (s.Link == "log") || s.Warnings != nil {
				t.Errorf("%s, seed %d: want %s, got\n%v", name, seed, c.kind, s)
			}
		}
	}
	if m := testkit.Must(tabular.Fit(targetEntries(0, priceOfSum), "Y", tabular.Normal())); testkit.Must(m.Summary()).Link != "" {
		t.Errorf("under Normal: got %v", m)
	}
}

func TestNoFoldInfersAKindThatAHeldOutTargetLacks(t *testing.T) {
	heldOutAt := func(odd float64, target func(*rand.Rand, float64) float64) tabular.Outcome {
		rows := targetEntries(1, target)
		rows[0]["Y"] = odd
		fold := make([]int, len(rows))
		for i := range fold {
			fold[i] = i % 2
		}
		return testkit.Must(tabular.CrossValidateOutcomes(rows, "Y", fold))[0]
	}
	if o := heldOutAt(0, priceOfSum); math.IsInf(o.LogProb(0), 0) {
		t.Errorf("a price of 0 cannot happen under %v", o)
	}
	if o := heldOutAt(0.5, countOfSum); math.IsInf(o.LogProb(0.5), 0) {
		t.Errorf("half a count cannot happen under %v", o)
	}
	o := heldOutAt(2, func(rng *rand.Rand, _ float64) float64 { return float64(rng.IntN(2)) })
	if testkit.Must(tabular.Score([]tabular.Outcome{o}, []float64{2})).AUC != 0 { // Only Binary has one.
		t.Errorf("a target of 2 has the Binary outcome %v", o)
	}
}

func TestOnlineSaysThatAKindWasInferred(t *testing.T) {
	for kind, target := range map[string]func(*rand.Rand, float64) float64{"Positive": priceOfSum, "Counts": countOfSum} {
		var m tabular.Model[entry]
		testkit.OK(json.Unmarshal(testkit.Must(json.Marshal(testkit.Must(tabular.Fit(targetEntries(1, target), "Y")))), &m))
		err := testkit.Must(m.Online()).Add(entry{"X": 1.0, "G": "g0", "Y": 3.0}, entry{"X": 1.0, "G": "g0", "Y": -1.0})
		var bad *tabular.RowError
		if !errors.Is(err, blr.ErrOption) || !errors.As(err, &bad) || bad.Row != 1 || bad.Field != "Y" || !strings.Contains(err.Error(), "Fit took it for "+kind) {
			t.Errorf("%s: got %v", kind, err)
		}
	}
}
