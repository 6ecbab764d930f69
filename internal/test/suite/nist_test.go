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
	"github.com/blr/blr/internal/test/oracle"
	"github.com/blr/blr/internal/test/testkit"
)

// nistSet is one of the linear regression sets of NIST's Statistical Reference Datasets.
type nistSet struct {
	x            *mat.Dense
	y, coef, err []float64
	intercept    bool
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
			set.intercept = set.intercept || fields[0] == "B0"
		}
	}
	if set.x = testkit.DenseOf(rows); len(rows[0]) == 1 {
		degree := len(set.coef)
		if set.intercept {
			degree--
		}
		set.x = testkit.Must(blr.Design(set.x, blr.Polynomial(degree)))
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
	for _, name := range strings.Fields("Norris Pontius NoInt1 NoInt2 Filip Longley Wampler1 Wampler2 Wampler3 Wampler4 Wampler5") {
		set := readNIST(t, filepath.Join(dir, name+".dat"))
		rows, model := testkit.RowsOf(set.x), oracle.Options{Intercept: set.intercept}
		ml := correctDigits(testkit.Must(blr.FitML(set.x, set.y, testkit.OptionsOf(model)...)).Coef(), set.coef)

		model.Penalty = testkit.Ptr(0)
		got := testkit.AnswerOf(testkit.Must(blr.Fit(set.x, set.y, testkit.OptionsOf(model)...)), rows)
		coef, err := correctDigits(got.Mean, set.coef), correctDigits(got.Scale, set.err)

		// The ceilings are the digits of the exact answer for the data as rounded to float64.
		exact := testkit.Must(oracle.Solve(oracle.Problem{X: rows, Y: set.y, Options: model}))
		coefCeiling, errCeiling := correctDigits(exact.Mean, set.coef), correctDigits(exact.Scale, set.err)

		t.Logf("%-8s FitML %5.2f, Fit %5.2f of %5.2f; standard errors %5.2f of %5.2f", name, ml, coef, coefCeiling, err, errCeiling)
		if !(min(ml, coef) >= coefCeiling-0.1 && err >= errCeiling-0.1) {
			t.Errorf("%s is more than 0.1 digit short", name)
		}
		// Filip, the hardest, leaves nearly 8. Fewer would mean that the set was misread.
		if !(min(coefCeiling, errCeiling) >= 7.5) {
			t.Errorf("%s: the exact answer is far from the certified one", name)
		}
	}
}
