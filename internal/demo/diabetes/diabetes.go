// Package diabetes embeds ten measurements of 442 patients, in raw units, and
// the progression of their disease a year later.
//
// The data are from Efron, Hastie, Johnstone and Tibshirani, "Least Angle
// Regression", Annals of Statistics, 2004, as distributed with scikit-learn.
package diabetes

import (
	_ "embed"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/mat"
)

//go:embed diabetes.csv
var table string

// Load returns the measurements, the progression, and the names of the measurements.
func Load() (x *mat.Dense, y []float64, names []string) {
	lines := strings.Fields(table)
	names = strings.Split(lines[0], ",")
	all := mat.NewDense(len(lines)-1, len(names), nil)
	for i, line := range lines[1:] {
		for j, field := range strings.Split(line, ",") {
			value, err := strconv.ParseFloat(field, 64)
			if err != nil {
				panic(err) // the file is part of the program
			}
			all.Set(i, j, value)
		}
	}
	last := len(names) - 1
	return mat.DenseCopyOf(all.Slice(0, len(lines)-1, 0, last)), mat.Col(nil, last, all), names[:last]
}
