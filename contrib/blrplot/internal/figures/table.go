package main

import (
	"fmt"
	"math/rand/v2"

	"github.com/blr/blr"
	"github.com/blr/blr/contrib/blrplot"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/plot"
)

var trueCoef = []float64{1.5, 0.8, 0.4, 0, 0, 0, -0.5, -1.1}

// table returns 120 rows of eight features, three of which have no effect.
func table() (*mat.Dense, []float64) {
	rng := rand.New(rand.NewPCG(5, 5))
	x, y := mat.NewDense(120, len(trueCoef), nil), make([]float64, 120)
	for i := range y {
		row := x.RawRowView(i)
		for j := range row {
			row[j] = rng.NormFloat64()
		}
		y[i] = 10 + floats.Dot(row, trueCoef) + 1.5*rng.NormFloat64()
	}
	return x, y
}

func coefficients() ([]*plot.Plot, error) {
	x, y := table()
	post, err := blr.Fit(x, y, blr.Intercept())
	if err != nil {
		return nil, err
	}
	var names []string
	for j, coef := range trueCoef {
		names = append(names, fmt.Sprintf("x%d (truly %g)", j+1, coef))
	}
	p, err := blrplot.PlotCoefficients(post, names...)
	if err != nil {
		return nil, err
	}
	p.Title.Text = "Coefficients and their credible intervals"
	return []*plot.Plot{p}, nil
}

func checks() ([]*plot.Plot, error) {
	x, y := table()
	pred, err := blr.LeaveOneOut(x, y, blr.Intercept())
	if err != nil {
		return nil, err
	}
	left, err := blrplot.PlotResiduals(pred, y)
	if err != nil {
		return nil, err
	}
	right, err := blrplot.PlotCalibration(pred, y)
	if err != nil {
		return nil, err
	}
	left.Title.Text, right.Title.Text = "Leave-one-out residuals", "Calibration"
	return []*plot.Plot{left, right}, nil
}
