package tabular_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr/internal/demo/co2"
	"github.com/blr/blr/internal/test/tables"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

// readSeries returns a file of real series, or skips the test.
func readSeries(t *testing.T, name string) []byte {
	t.Helper()
	slow(t)
	if os.Getenv("BLR_DATA") == "" || testing.Short() {
		t.Skip("needs BLR_DATA, and is slow")
	}
	data, err := os.ReadFile(filepath.Join(os.Getenv("BLR_DATA"), "series", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

type period struct {
	Part int
	T, Y float64
}

// m3Scores are those of the M4 competition, each a mean over the series.
type m3Scores struct{ sMAPE, mase, coverage, msis float64 }

func scoreM3(t *testing.T, settings ...tabular.Part) (s m3Scores) {
	var all []struct {
		Period       int
		Past, Future []float64
	}
	if err := json.Unmarshal(readSeries(t, "m3.json"), &all); err != nil {
		t.Fatal(err)
	}
	for _, series := range all {
		rows, scale := make([]period, len(series.Past)), 0.0
		for i, y := range series.Past {
			if rows[i] = (period{T: float64(i), Y: y}); i >= series.Period {
				scale += math.Abs(y-series.Past[i-series.Period]) / float64(len(rows)-series.Period)
			}
		}
		parts := append([]tabular.Part{tabular.Trend("T").Damped()}, settings...)
		if series.Period > 1 {
			parts = append(parts, tabular.Seasonal("T", float64(series.Period)))
		}
		model, err := tabular.Fit(rows, "Y", parts...)
		if err != nil {
			t.Fatal(err)
		}
		share := 1 / float64(len(all)*len(series.Future))
		for h, y := range series.Future {
			o, err := model.Outcome(period{T: float64(len(rows) + h)})
			if err != nil {
				t.Fatal(err)
			}
			median := o.Quantile(0.5)
			lo, hi := o.Interval(0.95)
			s.sMAPE += share * 200 * math.Abs(y-median) / (math.Abs(y) + math.Abs(median))
			s.mase += share * math.Abs(y-median) / scale
			s.msis += share * (hi - lo + 2/0.05*max(0, lo-y, y-hi)) / scale
			if lo <= y && y <= hi {
				s.coverage += share
			}
		}
	}
	t.Logf("%+v", s)
	return s
}

// check holds each score to its limit, which for the coverage is the least.
func (s m3Scores) check(t *testing.T, limits m3Scores) {
	t.Helper()
	if !(s.sMAPE <= limits.sMAPE && s.mase <= limits.mase && s.coverage >= limits.coverage && s.msis <= limits.msis) {
		t.Errorf("got %+v, want no worse than %+v", s, limits)
	}
}

// Each limit is within one unit of the last digit that the manual gives. R's ets has
// an sMAPE of 13.3 and an MSIS of 12.9, and its thetaf a MASE of 1.46.
func TestDampedOnM3(t *testing.T) {
	scoreM3(t).check(t, m3Scores{sMAPE: 13, mase: 1.42, coverage: 0.9, msis: 13.6})
}

func TestDampedOnM3WithPositive(t *testing.T) {
	scoreM3(t, tabular.Positive()).check(t, m3Scores{sMAPE: 13.2, mase: 1.51, coverage: 0.94, msis: 12.9})
}

func TestDampedOnCO2(t *testing.T) {
	readSeries(t, "../co2.csv")
	months := co2.Load()
	var cuts []int
	var observed []float64
	for i, m := range months {
		if m.Year >= float64(1975+2*len(cuts)) {
			cuts = append(cuts, i)
		}
		if len(cuts) > 0 {
			observed = append(observed, m.CO2)
		}
	}
	outcomes, err := tabular.BacktestOutcomes(months, "CO2", cuts, tabular.Trend("Year").Damped(), tabular.Seasonal("Year", 1))
	if err != nil {
		t.Fatal(err)
	}
	s, err := tabular.Score(outcomes, observed)
	if t.Logf("%+v", s); err != nil || !(s.RMSE <= 1 && s.Coverage95 >= 0.9) {
		t.Errorf("got %+v and %v, want an RMSE of at most 1 and a coverage of at least 0.9", s, err)
	}
}

// Simple exponential smoothing has an RMSE of 1.17, and Croston's method 1.23.
func TestDampedOnCarParts(t *testing.T) {
	const heldOut = 12
	lines, err := csv.NewReader(bytes.NewReader(readSeries(t, "carparts.csv"))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	var past, future []period
	months := len(lines) - 1 - heldOut
	for month, line := range lines[1:] {
		for part := range line {
			y, err := strconv.ParseFloat(line[part], 64)
			if err != nil {
				t.Fatal(err)
			}
			if row := (period{part, float64(month), y}); month < months {
				past = append(past, row)
			} else {
				future = append(future, row)
			}
		}
	}
	trend := tabular.Trend("T").Damped()
	model, err := tabular.Fit(past, "Y", tabular.Counts(), trend, trend.By("Part"), tabular.Factor("Part"))
	if err != nil {
		t.Fatal(err)
	}
	outcomes, err := model.Outcomes(nil, future)
	if err != nil {
		t.Fatal(err)
	}
	var observed []float64
	for _, row := range future {
		observed = append(observed, row.Y)
	}
	s, err := tabular.Score(outcomes, observed)
	if t.Logf("%+v", s); err != nil || !(s.RMSE <= 1.14 && s.MeanLogProb >= -0.79) {
		t.Errorf("got %+v and %v, want an RMSE of at most 1.14 and a log probability of at least −0.79", s, err)
	}
}

// Each of ten origins is fitted to the 56 days before it. R's stlf has errors of 61, 266 and 291.
func TestAutoOnHalfHourlyLoad(t *testing.T) {
	const day, week, window = 48, 7 * 48, 56 * 48
	readSeries(t, "../co2.csv")
	table := testkit.Must(tables.ReadService(os.Getenv("BLR_DATA"), "number-demand"))[0]
	y := table.Targets(table.Rows)
	var ofStep, ofDay, ofWeek, half, most float64
	for k := range 10 {
		origin := 30_000 + k*22_000/9
		model := testkit.Must(tabular.Fit(table.Rows[origin-window:origin], "Demand"))
		var misses []float64
		for h, o := range testkit.Must(model.Outcomes(nil, table.Rows[origin:origin+week])) {
			misses = append(misses, math.Abs(o.Mean()-y[origin+h])/10)
			level := 2 * math.Abs(o.CDF(y[origin+h])-0.5)
			if level < 0.5 {
				half += 0.1 / week
			}
			if level < 0.95 {
				most += 0.1 / week
			}
		}
		ofStep += misses[0]
		ofDay += stat.Mean(misses[:day], nil)
		ofWeek += stat.Mean(misses, nil)
	}
	t.Logf("errors %.0f, %.0f and %.0f; coverages %.3f and %.3f", ofStep, ofDay, ofWeek, half, most)
	wantBetween(t, "one step", ofStep, 0, 50)
	wantBetween(t, "a day", ofDay, 0, 215)
	wantBetween(t, "a week", ofWeek, 0, 250)
	wantBetween(t, "the 50% interval", half, 0.4, 0.65)
	wantBetween(t, "the 95% interval", most, 0.9, 1)

	christmas := slices.IndexFunc(table.Rows, func(row tables.Row) bool { return row["Time"].(time.Time).Format(time.DateOnly) == "2014-12-25" })
	model := testkit.Must(tabular.Fit(table.Rows[christmas-window:christmas], "Demand"))
	wantBetween(t, "the chance that a holiday lowers the load", testkit.Must(model.Effect("Holiday", table.Rows[christmas])).CDF(0), 0.95, 1)
}
