package tabular_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/blr/blr"
	"github.com/blr/blr/tabular"
)

type tally struct{ Y, N, X float64 }

// tallies returns rows that suit every kind of target.
func tallies() []tally {
	rows := make([]tally, 40)
	for i := range rows {
		rows[i] = tally{1, float64(2 + i%5), float64(i)}
	}
	return rows
}

func TestBadTargetNamesItsRowAndValue(t *testing.T) {
	exposed := []tabular.Part{tabular.Counts(), tabular.Exposure("N")}
	for _, c := range []struct {
		parts []tabular.Part
		row   tally
		want  string
	}{
		{[]tabular.Part{tabular.Binary()}, tally{Y: 0.5}, `"Y" is 0.5`},
		{[]tabular.Part{tabular.Binomial("N")}, tally{Y: 3, N: 2}, `"Y" is 3`},
		{[]tabular.Part{tabular.Binomial("N")}, tally{Y: 1, N: 2.5}, `"N" is 2.5`},
		{[]tabular.Part{tabular.Positive()}, tally{}, `"Y" is 0`},
		{exposed, tally{Y: -1, N: 1}, `"Y" is -1`},
		{exposed, tally{Y: 1}, `"Y" is 1`},
		{exposed, tally{N: -1}, `"N" is -1`},
	} {
		rows := tallies()
		rows[3] = c.row
		_, err := tabular.Fit(rows, "Y", c.parts...)
		if !errors.Is(err, blr.ErrOption) || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), "row 3") {
			t.Errorf("%v: got %v, want ErrOption with %s and row 3", c.row, err, c.want)
		}
	}
}

func talliesWarn(t *testing.T, rows []tally, text string, parts ...tabular.Part) bool {
	t.Helper()
	model, err := tabular.Fit(rows, "Y", append(parts, tabular.Fixed("X"))...)
	if err != nil {
		t.Fatal(err)
	}
	summary, err := model.Summary()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Contains(strings.Join(summary.Warnings, "\n"), text)
}

func TestOneRowOfSeveralTrialsIsNoLoneLevel(t *testing.T) {
	type ad struct {
		Name          int
		Views, Clicks int
	}
	for _, views := range []int{1, 500} {
		ads := make([]ad, 40)
		for i := range ads {
			ads[i] = ad{i, views, min(views, i%3*10)}
		}
		model, err := tabular.Fit(ads, "Clicks", tabular.Binomial("Views"), tabular.Factor("Name"))
		if err != nil {
			t.Fatal(err)
		}
		summary, _ := model.Summary()
		if got := strings.Contains(summary.String(), "nearly every row"); got != (views == 1) {
			t.Errorf("%d views: warned is %v", views, got)
		}
	}
}

func TestTrialsAsWeightsWarn(t *testing.T) {
	if !talliesWarn(t, tallies(), "counts twice", tabular.Binomial("N"), tabular.Weight("N")) {
		t.Error("no warning of trials that are also the weights")
	}
	if talliesWarn(t, tallies(), "counts twice", tabular.Counts()) {
		t.Error("a warning without a weight or an exposure")
	}
}

func TestMeanThatRestsOnOneRowWarns(t *testing.T) {
	rng, rows := rand.New(rand.NewPCG(1, 2)), make([]tally, 200)
	for i := range rows {
		rows[i] = tally{Y: math.Exp(rng.NormFloat64()), X: rng.Float64()}
	}
	for _, y := range []float64{1, 99999} {
		rows[3].Y = y
		for _, parts := range [][]tabular.Part{{tabular.Positive()}, {tabular.Positive(), tabular.Robust()}} {
			if got := talliesWarn(t, rows, "very large values", parts...); got != (y > 1) {
				t.Errorf("a target of %v, with %d parts: warned is %v", y, len(parts), got)
			}
		}
	}
}

func TestWeightsThatLeaveLessThanOneEventAreRefused(t *testing.T) {
	rows := tallies()
	for i := range rows {
		rows[i].Y, rows[i].N = float64(i%2), 1/float64(len(rows))
	}
	for _, kind := range []tabular.Part{tabular.Binary(), tabular.Counts()} {
		if _, err := tabular.Fit(rows, "Y", kind, tabular.Fixed("X"), tabular.Weight("N")); !errors.Is(err, blr.ErrNoData) {
			t.Errorf("got %v, want ErrNoData", err)
		}
	}
}
