package main

import (
	"image/color"
	"math/rand/v2"

	"github.com/blr/blr"
	"github.com/blr/blr/contrib/blrplot"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
)

// The story starts with a straight line through six noisy points, whose offset
// shares the prior of its slope.
var (
	lineX     = []float64{-0.3, 0.1, 0.4, 0.6, 1.0, 1.3}
	lineY     = []float64{-0.9, 0.5, -0.1, 1.2, 0.8, 2.1}
	lineBases = []blr.Basis{blr.Constant(), blr.Polynomial(1)}
	noise     = blr.NoiseVar(0.36)
	lineModel = []blr.Option{noise, blr.PriorVar(1)}
	lineAt    = span(-2, 3, 100)
)

func fitLine(opts ...blr.Option) (*blr.Posterior, *blr.Estimate, error) {
	design, err := blr.Design(mat.NewVecDense(len(lineX), lineX), lineBases...)
	if err != nil {
		return nil, nil, err
	}
	post, err := blr.Fit(design, lineY, opts...)
	if err != nil {
		return nil, nil, err
	}
	ml, err := blr.FitML(design, lineY)
	return post, ml, err
}

func manyLines() ([]*plot.Plot, error) {
	post, _, err := fitLine(noise, blr.Penalty(0)) // no prior yet
	if err != nil {
		return nil, err
	}
	p, err := blrplot.PlotDraws(post, lineX, lineY, span(-1, 2, 2), 25, rand.NewPCG(1, 1), lineBases...)
	if err != nil {
		return nil, err
	}
	p.Title.Text, p.Y.Min, p.Y.Max = "Many lines fit the data", -3, 4.5
	return []*plot.Plot{p}, nil
}

func linePrior() ([]*plot.Plot, error) {
	prior, err := priorOf(2, lineModel...)
	if err != nil {
		return nil, err
	}
	contours, err := blrplot.NewContours(prior, 0, 1)
	if err != nil {
		return nil, err
	}
	contours.Color, contours.Width, contours.Dashes = color.Gray{Y: 110}, 1, []vg.Length{4, 3}
	contours.FillColor = color.NRGBA{R: 110, G: 110, B: 110, A: 20}
	left := plot.New()
	left.Add(contours)
	left.Title.Padding, left.X.Tick.Length, left.Y.Tick.Length = 8, 5, 5
	left.X.Label.Padding, left.Y.Label.Padding = 4, 4
	labelParameters(left, "The prior: 50% and 95% contours")
	left.X.Min, left.X.Max = -4.6, 4.6 // so that the circles look round

	right, err := blrplot.PlotDraws(prior, nil, nil, lineAt, 25, rand.NewPCG(2, 2), lineBases...)
	if err != nil {
		return nil, err
	}
	labelLines(right, "Lines drawn from the prior")
	return []*plot.Plot{left, right}, nil
}

func linePosterior() ([]*plot.Plot, error) {
	prior, err := priorOf(2, lineModel...)
	if err != nil {
		return nil, err
	}
	post, ml, err := fitLine(lineModel...)
	if err != nil {
		return nil, err
	}
	left, err := blrplot.PlotContours(prior, post, ml, 0, 1)
	if err != nil {
		return nil, err
	}
	labelParameters(left, "The posterior: 50% and 95% contours")
	right, err := blrplot.PlotDraws(post, lineX, lineY, lineAt, 25, rand.NewPCG(2, 2), lineBases...)
	if err != nil {
		return nil, err
	}
	labelLines(right, "Lines drawn from the posterior")
	return []*plot.Plot{left, right}, nil
}

func labelParameters(p *plot.Plot, title string) {
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = title, "offset", "slope"
	p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = -3.4, 3.4, -3, 3
}

func labelLines(p *plot.Plot, title string) {
	p.Title.Text, p.Y.Min, p.Y.Max = title, -5, 5
}

func priorOf(features int, opts ...blr.Option) (*blr.Posterior, error) {
	online, err := blr.NewOnline(features, opts...)
	if err != nil {
		return nil, err
	}
	return online.Posterior()
}
