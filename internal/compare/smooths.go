package main

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/blr/blr"
	"github.com/blr/blr/tabular"
)

type smoothRow struct{ Y, X1, X2, X3, X4, X5, X6, X7, X8 float64 }

// curves are the true effects of X1 to X8, on [0, 1].
var curves = [...]func(x float64) float64{
	func(x float64) float64 { return math.Sin(2 * math.Pi * x) },
	func(x float64) float64 { return math.Exp(2*x) / 2 },
	func(x float64) float64 { return 8 * x * (1 - x) },
	func(x float64) float64 { return math.Tanh(10 * (x - 0.4)) },
	func(x float64) float64 { return 2 * math.Exp(-60*(x-0.7)*(x-0.7)) },
	func(x float64) float64 { return math.Log(x + 0.1) },
	func(x float64) float64 { return (1 - x) * math.Cos(5*math.Pi*x) },
	func(x float64) float64 { return x },
}

// sumOfCurves returns y and d uniform inputs, whose curves it adds to y.
func sumOfCurves(rng *rand.Rand, y []float64, d int) table {
	c := table{y}
	for _, curve := range curves[:d] {
		x := make([]float64, len(y))
		for i := range x {
			x[i] = rng.Float64()
			y[i] += curve(x[i])
		}
		c = append(c, x)
	}
	return c
}

func smoothTerms(d int) (parts []tabular.Part) {
	for j := range d {
		parts = append(parts, tabular.Smooth(fmt.Sprint("X", j+1)))
	}
	return parts
}

// smooths sets up an additive model of uniform inputs, with standard normal noise.
func smooths(t task, n, d int) contest {
	rng := rand.New(rand.NewPCG(1, 1))
	c := sumOfCurves(rng, normals(rng, n), d)
	if t.peer != nil {
		must(0, c.send(t.peer, t.name))
	}
	rows := make([]smoothRow, n)
	for i := range rows {
		rows[i] = smoothRow{c[0][i], c[1][i], c[2][i], c[3][i], c[4][i], c[5][i], c[6][i], c[7][i], c[8][i]}
	}
	var model *tabular.Model[smoothRow]
	return contest{
		run: func() { model = must(tabular.Fit(rows, "Y", smoothTerms(d)...)) },
		report: func() string {
			first := must(model.Outcome(rows[0]))
			stdErr := standardError(first, must(model.Summary()).DoF)
			return fmt.Sprintf("noise %.5f, first row %.5f +/- %.5f", math.Pow(must(model.Summary()).NoiseScale, 2), first.Mean(), stdErr)
		},
	}
}

// standardError returns the scale of the Student-t distribution of an outcome's mean, which mgcv calls se.fit.
func standardError(o tabular.Outcome, dof float64) float64 {
	const level = 0.95
	lo, hi := o.MeanInterval(level)
	unitLo, unitHi := blr.Dist{Scale: 1, DoF: dof}.Interval(level)
	return (hi - lo) / (unitHi - unitLo)
}
