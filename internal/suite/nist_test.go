package suite

import (
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/testkit"
)

// nistSet is one of the linear regression sets of NIST's Statistical Reference Datasets.
type nistSet struct {
	x            *mat.Dense
	y, coef, err []float64
	opts         []blr.Option
}

func readNIST(t *testing.T, path string) nistSet {
	const firstDataLine = 60
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	number := func(field string) float64 { return testkit.Must(strconv.ParseFloat(field, 64)) }
	var set nistSet
	var rows [][]float64
	for i, line := range strings.Split(string(text), "\n") {
		switch fields := strings.Fields(line); {
		case i >= firstDataLine && len(fields) > 0:
			var row []float64
			for _, field := range fields {
				row = append(row, number(field))
			}
			set.y, rows = append(set.y, row[0]), append(rows, row[1:])
		case len(fields) == 3 && fields[0][0] == 'B' && strings.Trim(fields[0][1:], "0123456789") == "":
			set.coef, set.err = append(set.coef, number(fields[1])), append(set.err, number(fields[2]))
			if fields[0] == "B0" {
				set.opts = []blr.Option{blr.Intercept()}
			}
		}
	}
	if set.x = testkit.DenseOf(rows); len(rows[0]) == 1 {
		set.x = testkit.Must(blr.Design(set.x, blr.Polynomial(len(set.coef)-len(set.opts))))
	}
	return set
}

// correctDigits is NIST's log relative error, at its worst. It is absolute for a certified 0.
func correctDigits(got, want []float64) float64 {
	digits := 15.0
	for i := range want {
		err := math.Abs(got[i] - want[i])
		if want[i] != 0 {
			err /= math.Abs(want[i])
		}
		digits = min(digits, -math.Log10(err))
	}
	return digits
}

// Run with -v for the table in docs/accuracy.md.
func TestNIST(t *testing.T) {
	dir := os.Getenv("BLR_NIST")
	if dir == "" {
		t.Skip("set BLR_NIST to a folder with Norris.dat and the other StRD files")
	}
	// The ceilings are the digits of the exact answer for the data as rounded to float64.
	for _, c := range []struct {
		name      string
		coef, err float64
	}{
		{"Norris", 14.1, 13.9}, {"Pontius", 13.5, 13.8}, {"NoInt1", 14.7, 15}, {"NoInt2", 15, 14.9}, {"Filip", 7.9, 8.6},
		{"Longley", 14.6, 14.9}, {"Wampler1", 15, 15}, {"Wampler2", 13.2, 15}, {"Wampler3", 15, 14.5}, {"Wampler4", 15, 14.5}, {"Wampler5", 15, 14.5},
	} {
		set := readNIST(t, filepath.Join(dir, c.name+".dat"))
		ml := correctDigits(testkit.Must(blr.FitML(set.x, set.y, set.opts...)).Coef(), set.coef)
		got := testkit.AnswerOf(testkit.Must(blr.Fit(set.x, set.y, append(set.opts, blr.Penalty(0))...)), testkit.RowsOf(set.x))
		coef, err := correctDigits(got.Mean, set.coef), correctDigits(got.Scale, set.err)
		t.Logf("%-8s FitML %4.1f, Fit %4.1f of %4.1f; standard errors %4.1f of %4.1f", c.name, ml, coef, c.coef, err, c.err)
		if !(min(ml, coef) >= c.coef-1 && err >= c.err-1) {
			t.Errorf("%s is more than a digit short", c.name)
		}
	}
}
