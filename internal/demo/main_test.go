package main

import (
	"strconv"
	"strings"
	"testing"
)

func TestTheDualFormTakesOverWithTheSameAnswers(t *testing.T) {
	var out strings.Builder
	if err := run(&out); err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	for i, want := range []string{"primal", "primal", "primal", "dual"} {
		row := strings.Fields(lines[len(lines)-4+i])
		if gap, err := strconv.ParseFloat(row[5], 64); err != nil || row[2] != want || !(gap < 1e-8) {
			t.Errorf("row %q, want the %s form and 8 digits in common", row, want)
		}
	}
}
