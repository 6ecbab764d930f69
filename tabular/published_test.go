package tabular_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

// shared returns the rows of a file in BLR_DATA, all of whose fields are numbers.
func shared(t *testing.T, name string) (rows []map[string]float64) {
	dir := os.Getenv("BLR_DATA")
	if dir == "" {
		t.Skip("set BLR_DATA to a folder with " + name)
	}
	lines := testkit.Must(csv.NewReader(bytes.NewReader(testkit.Must(os.ReadFile(filepath.Join(dir, name))))).ReadAll())
	for _, line := range lines[1:] {
		row := map[string]float64{}
		for j, field := range line {
			row[lines[0][j]] = testkit.Must(strconv.ParseFloat(field, 64))
		}
		rows = append(rows, row)
	}
	return rows
}

var reml = tabular.With(blr.MaxEvidence())

// The figures are mgcv 1.9's, for s(times, bs = "cr", k = 20) under REML.
func TestSmoothEqualsMgcv(t *testing.T) {
	model := testkit.Must(tabular.Fit(shared(t, "mcycle.csv"), "accel", tabular.Fixed("times"), tabular.Smooth("times"), reml))
	testkit.CheckNear(t, "noise", model.Posterior().NoiseVar(), 509.0121, 1e-6)
	for times, want := range map[float64][]float64{10: {-0.28400, 7.21626}, 20: {-112.28909, 6.47945}, 30: {29.55428, 7.54299}} {
		pred := mustStudentT(model.Outcome(map[string]float64{"times": times}))
		testkit.CheckClose(t, fmt.Sprint("at ", times), []float64{pred.Mean, pred.LatentScale}, want, 2e-6)
	}
}

// The figures are lme4 2.0's, with the random slope on the centred days.
func TestFactorAndRandomSlopeEqualLme4(t *testing.T) {
	rows := shared(t, "sleepstudy.csv")
	model := testkit.Must(tabular.Fit(rows, "Reaction", tabular.Fixed("Days"), tabular.Factor("Subject"), tabular.Linear("Days").By("Subject"), reml))
	slope := model.Posterior().Marginals()[1]
	testkit.CheckNear(t, "noise", model.Posterior().NoiseVar(), 654.941, 1e-6)
	testkit.CheckClose(t, "slope", []float64{slope.Mean, slope.Scale}, []float64{10.467286, 1.545789}, 1e-6)
	testkit.CheckNear(t, "first row", testkit.Must(model.Outcome(rows[0])).Mean(), 251.63808, 1e-7)
}

// backtestCO2 forecasts two years at a time from 1975, and scores that against the clean readings.
func backtestCO2(t *testing.T, rows, clean []map[string]float64, parts ...tabular.Part) tabular.Scores {
	var cuts []int
	var y []float64
	for i, row := range clean {
		if row["year"] >= 1975+2*float64(len(cuts)) && len(cuts) < 13 {
			cuts = append(cuts, i)
		}
		if cuts != nil && row["year"] < 2001 {
			y = append(y, row["co2"])
		}
	}
	outcomes := testkit.Must(tabular.BacktestOutcomes(rows[:cuts[0]+len(y)], "co2", cuts, append(parts, tabular.Trend("year"), tabular.Seasonal("year", 1))...))
	scores := testkit.Must(tabular.Score(outcomes, y))
	t.Logf("%+v", scores)
	return scores
}

func TestForecastsOfCO2Cover(t *testing.T) {
	rows := shared(t, "co2.csv")
	if scores := backtestCO2(t, rows, rows); scores.RMSE > 0.8 || scores.Coverage95 < 0.9 {
		t.Errorf("%+v", scores)
	}
}
