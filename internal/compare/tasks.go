package main

import (
	"log"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
)

// task is one row of the comparison. Its name is that of its peer in peers.py.
type task struct {
	name, title string
	shapes      [][2]int
	perRow      bool // times are for one row
	setUp       func(x *mat.Dense, y []float64) func()
}

var tasks = []task{
	{"bare", "Fit with given variances, against bare NumPy",
		[][2]int{{1_000_000, 16}, {100_000, 128}, {20_000, 1000}, {500, 20_000}}, false,
		fitting(blr.Intercept(), blr.NoiseVar(1), blr.PriorVar(1))},
	{"learned", "Fit with all learned, against BayesianRidge",
		[][2]int{{442, 10}, {1_000_000, 16}, {100_000, 128}, {5000, 1000}, {300, 5000}}, false,
		fitting(blr.Intercept())},
	{"batch", "PredictBatch, against its predict", [][2]int{{100_000, 128}}, false, predictingBatch},
	{"single", "Predict, against its predict on one row", [][2]int{{1000, 32}}, true, predictingRows},
	{"online", "Online.Predict then Add, against Sherman–Morrison", [][2]int{{10_000, 32}}, true, learningOnline},
	{"ard", "Fit with ARD, against ARDRegression", [][2]int{{2000, 200}}, false, fitting(blr.Intercept(), blr.ARD())},
}

// data returns standard normal inputs, coefficients and noise. For ARD, only 20 features matter.
func (t task) data(n, d int) (*mat.Dense, []float64) {
	rng := rand.New(rand.NewPCG(1, 1))
	normals := func(n int) []float64 {
		values := make([]float64, n)
		for i := range values {
			values[i] = rng.NormFloat64()
		}
		return values
	}
	x, y, coef := mat.NewDense(n, d, normals(n*d)), normals(n), normals(d)
	if t.name == "ard" {
		clear(coef[20:])
	}
	for i := range y {
		y[i] += floats.Dot(x.RawRowView(i), coef)
	}
	return x, y
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func fitting(opts ...blr.Option) func(*mat.Dense, []float64) func() {
	return func(x *mat.Dense, y []float64) func() {
		return func() { must(blr.Fit(x, y, opts...)) }
	}
}

func predictingBatch(x *mat.Dense, y []float64) func() {
	post := must(blr.Fit(x, y, blr.Intercept()))
	return func() { must(post.PredictBatch(nil, x)) }
}

func predictingRows(x *mat.Dense, y []float64) func() {
	post := must(blr.Fit(x, y, blr.Intercept()))
	return func() {
		for i := range y {
			must(post.Predict(x.RawRowView(i)))
		}
	}
}

func learningOnline(x *mat.Dense, y []float64) func() {
	online := must(blr.NewOnline(x.RawMatrix().Cols, blr.NoiseVar(1), blr.PriorVar(1)))
	return func() {
		for i := range y {
			must(online.Predict(x.RawRowView(i)))
			must(0, online.Add(x.RawRowView(i), y[i]))
		}
	}
}
