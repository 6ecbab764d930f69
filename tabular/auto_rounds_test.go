package tabular_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

// saddle returns rows whose target is mostly an interaction, with noise of 0.1.
func saddle(seed, n int) (rows []record, y []float64) {
	return draw(seed, n, []string{"A", "B"}, (*rand.Rand).Float64, 0.1, func(r record) float64 {
		return r["A"] + 8*(r["A"]-0.5)*(r["B"]-0.5)
	})
}

func TestAutoProgressNeverFalls(t *testing.T) {
	rows, _ := saddle(1, 300)
	var seen []float64
	testkit.Must(tabular.Fit(rows, "Y", tabular.With(blr.Progress(func(done float64) error {
		seen = append(seen, done)
		return nil
	}))))
	if !slices.IsSorted(seen) || seen[len(seen)-1] != 1 {
		t.Errorf("got %v, want a rise to 1", seen)
	}
}

func TestRobustAutoFindsAnInteractionBehindOutliers(t *testing.T) {
	rows, _ := saddle(2, 200)
	for i := 0; i < len(rows); i += 40 {
		rows[i]["Y"] += 100
	}
	m := testkit.Must(tabular.Fit(rows, "Y", tabular.Auto(), tabular.Robust()))
	fresh, y := saddle(3, 300)
	squares := 0.0
	for i, o := range testkit.Must(m.Outcomes(nil, fresh)) {
		miss := o.Mean() - y[i]
		squares += miss * miss
	}
	// The interaction alone has a standard deviation of 8/12.
	if rmse := math.Sqrt(squares / float64(len(y))); rmse > 0.15 {
		t.Errorf("the RMSE is %v, want about the noise of 0.1", rmse)
	}
}

func TestRobustAutoTakesNoOutliersForAnInteraction(t *testing.T) {
	for seed := range 3 {
		rows, _ := draw(seed, 200, []string{"A", "B", "C"}, (*rand.Rand).Float64, 0.1, func(r record) float64 { return r["A"] })
		for i := 0; i < len(rows); i += 50 {
			rows[i]["Y"] = 100
		}
		if s := testkit.Must(testkit.Must(tabular.Fit(rows, "Y", tabular.Auto(), tabular.Robust())).Summary()); surfaces(s) != nil || s.Discounted < 4 {
			t.Errorf("seed %d: got\n%v", seed, s)
		}
	}
}
