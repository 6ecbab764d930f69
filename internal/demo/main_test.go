package main

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
)

func TestTheDualFormTakesOverWithTheSameAnswers(t *testing.T) {
	var out strings.Builder
	if err := run(&out); err != nil {
		t.Fatal(err)
	}
	forms, _, _ := strings.Cut(out.String(), "CO₂")
	lines := strings.Split(strings.TrimSpace(forms), "\n")
	for i, want := range []string{"primal", "primal", "primal", "dual"} {
		row := strings.Fields(lines[len(lines)-4+i])
		if gap, err := strconv.ParseFloat(row[5], 64); err != nil || row[2] != want || !(gap < 1e-8) {
			t.Errorf("row %q, want the %s form and 8 digits in common", row, want)
		}
	}
}

func TestTheBacktestsAreCloseAndCovered(t *testing.T) {
	var out strings.Builder
	if err := showForecast(&out); err != nil {
		t.Fatal(err)
	}
	_, scores, _ := strings.Cut(out.String(), "RMSE")
	var rmse, coverage float64
	if _, err := fmt.Sscanf(scores, "%f ppm, and the intervals cover %f", &rmse, &coverage); err != nil || !(rmse <= 1 && coverage >= 90) {
		t.Errorf("RMSE %v, coverage %v%%, error %v; want at most 1 and at least 90%%", rmse, coverage, err)
	}
}
