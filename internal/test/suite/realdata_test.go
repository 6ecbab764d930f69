package suite

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
)

// Run with -v for the figures in docs/accuracy.md.
func TestIntervalsCoverRealData(t *testing.T) {
	folder := os.Getenv("BLR_DATA")
	if folder == "" {
		t.Skip("BLR_DATA is not set")
	}
	const trials, training, heldOut = 500, 10, 100
	for _, name := range []string{"concrete", "energy", "power", "wine", "yacht"} {
		var rows [][]float64
		for _, line := range strings.Fields(string(testkit.Must(os.ReadFile(filepath.Join(folder, "uci", name+".csv"))))) {
			var row []float64
			for _, cell := range strings.Split(line, ",") {
				if v, err := strconv.ParseFloat(cell, 64); err == nil {
					row = append(row, v)
				}
			}
			if row != nil { // not the header
				rows = append(rows, row)
			}
		}
		rng, d, share := testkit.Seeded(1), len(rows[0])-1, 0.0
		for range trials {
			rng.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
			table := testkit.DenseOf(rows[:training+heldOut])
			y := mat.Col(nil, d, table)
			post := testkit.Must(blr.Fit(table.Slice(0, training, 0, d), y[:training], blr.Intercept(), blr.Standardize()))
			share += covered(post, table.Slice(training, len(y), 0, d), y[training:]) / trials
		}
		if t.Logf("%s: coverage %.3f", name, share); share < 0.88 {
			t.Error("want at least 0.88")
		}
	}
}
