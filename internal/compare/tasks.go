package main

import (
	"log"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
)

// task is one table of the comparison. The peer's script knows it by its name.
type task struct {
	name, title string
	peer        *peer // nil for blr alone
	shapes      [][2]int
	perRow      bool // times are for one row
	setUp       setUp
}

// setUp prepares both sides of a task for one shape.
type setUp func(t task, n, d int) contest

// contest is blr's side of a task.
type contest struct {
	run    func()
	rival  func()        // if not nil, another call of blr, which stands in for a peer
	report func() string // if not nil, the last run's result, to print beside the peer's
}

var tasks = []task{
	{"bare", "Fit with given variances, against bare NumPy", pythonPeer,
		[][2]int{{1_000_000, 16}, {100_000, 128}, {20_000, 1000}, {500, 20_000}}, false,
		dense(fitting(blr.Intercept(), blr.NoiseVar(1), blr.PriorVar(1)))},
	{"learned", "Fit with all learned, against BayesianRidge", pythonPeer,
		[][2]int{{442, 10}, {1_000_000, 16}, {100_000, 128}, {5000, 1000}, {300, 5000}}, false,
		dense(fitting(blr.Intercept()))},
	{"learning", "Fit with λ given, against Fit learning it", nil, [][2]int{{5000, 1000}}, false, learning(task.data)},
	{"dummies", "The same on a full set of dummies, held densely", nil, [][2]int{{20_000, 1000}}, false, learning(task.dummies)},
	{"batch", "PredictBatch, against its predict", pythonPeer, [][2]int{{100_000, 128}}, false, dense(predictingBatch)},
	{"single", "Predict, against its predict on one row", pythonPeer, [][2]int{{1000, 32}}, true, dense(predictingRows)},
	{"online", "Online.Predict then Add, against Sherman–Morrison", pythonPeer, [][2]int{{10_000, 32}}, true, dense(learningOnline)},
	{"forgetting", "Online.Decay, Predict and Add, against NumPy with LAPACK's dposv", pythonPeer,
		[][2]int{{5000, 24}, {2000, 100}, {500, 400}}, true, dense(forgetting)},
	{"ard", "Fit with ARD, against ARDRegression", pythonPeer, [][2]int{{2000, 200}}, false, dense(fitting(blr.Intercept(), blr.ARD()))},
	{"insteval", "InstEval, y ~ service + (1|s) + (1|d) + (1|dept), against lmer", rPeer,
		[][2]int{{73_421, 1 + 2972 + 1128 + 14}}, false, mixed(instEval)},
	{"crossed", "A number, and 20,000 users crossed with 200 items, against lmer", rPeer,
		[][2]int{{200_000, 1 + 20_000 + items}}, false, mixed(ratings(items))},
	{"items", "A number, and 2,500 users crossed with 700 items, against lmer", rPeer,
		[][2]int{{60_000, 1 + 2500 + 700}}, false, mixed(ratings(700))},
	{"million", "A number, and 100,000 users crossed with 200 items, against lmer", rPeer,
		[][2]int{{1_000_000, 1 + 100_000 + items}}, false, mixed(ratings(items))},
	{"tenmillion", "A number, and 1,000,000 users crossed with 200 items", nil,
		[][2]int{{10_000_000, 1 + 1_000_000 + items}}, false, mixed(ratings(items))},
	{"correlated", "A number, with a correlated intercept and slope for each of 20,000 users, against lmer", rPeer,
		[][2]int{{200_000, 1 + 2*20_000}}, false, slopes},
	{"smooths", "Eight smooths, against the fastest of gam, bam and discrete bam", rPeer,
		[][2]int{{1000, len(curves)}, {100_000, len(curves)}, {1_000_000, len(curves)}}, false, smooths},
	{"glmer", "Binary, a number, and 10,000 users crossed with 100 items, against glmer", rPeer,
		[][2]int{{100_000, 1 + 10_000 + clickItems}}, false, clicks},
	{"glmmtmb", "The same, against glmmTMB", rPeer, [][2]int{{100_000, 1 + 10_000 + clickItems}}, false, clicks},
	{"logistic", "Binary, six smooths, against discrete bam", rPeer, [][2]int{{100_000, logisticCurves}}, false, logistic},
	{"m3", "A damped trend and a season for each series of M3, against ets", rPeer, [][2]int{{1001, 1}}, false, m3},
}

// dense sets up a task in which each side draws its own data.
func dense(prepare func(x *mat.Dense, y []float64) func()) setUp {
	return func(t task, n, d int) contest {
		if t.peer != nil {
			must(t.peer.ask(t.name, n, d))
		}
		return contest{run: prepare(t.data(n, d))}
	}
}

// learning sets up the fit at a given λ, with the one that learns it as its rival.
func learning(data func(t task, n, d int) (*mat.Dense, []float64)) setUp {
	return func(t task, n, d int) contest {
		x, y := data(t, n, d)
		return contest{run: fitting(blr.Intercept(), blr.Penalty(1))(x, y), rival: fitting(blr.Intercept())(x, y)}
	}
}

// dummies returns rows of one category each, with standard normal effects and noise.
func (task) dummies(n, d int) (*mat.Dense, []float64) {
	rng := rand.New(rand.NewPCG(1, 1))
	x, y, effects := mat.NewDense(n, d, nil), normals(rng, n), normals(rng, d)
	clear(x.RawMatrix().Data) // or its untouched pages would all be one page of zeros, in cache
	for i := range y {
		level := rng.IntN(d)
		x.Set(i, level, 1)
		y[i] += effects[level]
	}
	return x, y
}

// data returns standard normal inputs, coefficients and noise. For ARD, only 20 features matter.
func (t task) data(n, d int) (*mat.Dense, []float64) {
	rng := rand.New(rand.NewPCG(1, 1))
	x, y, coef := mat.NewDense(n, d, normals(rng, n*d)), normals(rng, n), normals(rng, d)
	if t.name == "ard" {
		clear(coef[20:])
	}
	for i := range y {
		y[i] += floats.Dot(x.RawRowView(i), coef)
	}
	return x, y
}

func normals(rng *rand.Rand, n int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = rng.NormFloat64()
	}
	return values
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

// gamma is the same in peers.py.
const gamma = 0.99

func forgetting(x *mat.Dense, y []float64) func() {
	online := must(blr.NewOnline(x.RawMatrix().Cols, blr.NoiseVar(1), blr.PriorVar(1)))
	return func() {
		for i := range y {
			must(0, online.Decay(gamma))
			must(online.Predict(x.RawRowView(i)))
			must(0, online.Add(x.RawRowView(i), y[i]))
		}
	}
}
