package main

import (
	"math"
	"math/rand/v2"

	"github.com/blr/blr"
	"github.com/blr/blr/contrib/blrplot"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/plot"
)

// The bumps reach past the picture. Where there are none, the model is sure
// that the function is 0 and the band closes again.
var (
	bumps   = blr.RBF(mat.NewVecDense(37, span(-9, 9, 37)), 0.75)
	curveAt = span(-6, 6, 300)
)

func span(lo, hi float64, n int) []float64 { return floats.Span(make([]float64, n), lo, hi) }

// fitCurve fits two clusters of noisy points, with a gap between them.
func fitCurve() (post *blr.Posterior, x, y []float64, err error) {
	rng := rand.New(rand.NewPCG(3, 3))
	for _, v := range append(span(-4.4, -1.5, 22), span(1.5, 4.2, 20)...) {
		v += 0.06 * rng.NormFloat64()
		x, y = append(x, v), append(y, math.Cos(1.1*v)+0.2*v+0.15*rng.NormFloat64())
	}
	design, err := blr.Design(mat.NewVecDense(len(x), x), bumps)
	if err != nil {
		return nil, nil, nil, err
	}
	post, err = blr.Fit(design, y)
	return post, x, y, err
}

func curveBands() ([]*plot.Plot, error) {
	post, x, y, err := fitCurve()
	if err != nil {
		return nil, err
	}
	p, err := blrplot.PlotBands(post, x, y, curveAt, bumps)
	if err != nil {
		return nil, err
	}
	p.Title.Text = "The band widens away from the data"
	return []*plot.Plot{p}, nil
}

func curveDraws() ([]*plot.Plot, error) {
	post, x, y, err := fitCurve()
	if err != nil {
		return nil, err
	}
	p, err := blrplot.PlotDraws(post, x, y, curveAt, 20, rand.NewPCG(4, 4), bumps)
	if err != nil {
		return nil, err
	}
	p.Title.Text = "Curves drawn from the posterior agree only where there are data"
	return []*plot.Plot{p}, nil
}
