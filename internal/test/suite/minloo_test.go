package suite

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
)

// checkLeastLeaveOneOut compares the learned λ with LeaveOneOut at given penalties.
func checkLeastLeaveOneOut(t *testing.T, x mat.Matrix, y, weights []float64, opts ...blr.Option) {
	opts = slices.Clip(append(opts, blr.Weights(weights)))
	loss := func(penalty float64) (sum float64) {
		for i, p := range testkit.Must(blr.LeaveOneOut(x, y, append(opts, blr.Penalty(penalty))...)) {
			sum += weights[i] * (y[i] - p.Mean) * (y[i] - p.Mean)
		}
		return sum
	}
	lowest := math.Inf(1)
	for penalty := 1e-5; penalty < 1e7; penalty *= 3 {
		lowest = min(lowest, loss(penalty))
	}
	onEachRung(t, x, y, append(opts, blr.MinLeaveOneOut()), func(post *blr.Posterior) {
		const step = 1e-2 // wide, since a shallow minimum magnifies rounding
		penalty := post.Penalty()
		at := loss(max(penalty, 1e-12))
		if !(at <= lowest*(1+1e-10)) {
			t.Errorf("λ = %g has the loss %g, but another has %g", penalty, at, lowest)
		}
		if penalty > 1e-5 && penalty < 1e7 {
			below, above := loss(penalty*math.Exp(-step)), loss(penalty*math.Exp(step))
			slope := (8*(above-below) - loss(penalty*math.Exp(2*step)) + loss(penalty*math.Exp(-2*step))) / 12
			if off := step * slope / (above + below - 2*at); !(math.Abs(off) < 1e-7) {
				t.Errorf("λ = %g is off the minimum by %g", penalty, off)
			}
		}
	})
}

func TestMinLeaveOneOutIsTheLeast(t *testing.T) {
	for seed, size := range [][2]int{{150, 6}, {14, 11}, {16, 24}} {
		rng, n, d := testkit.Seeded(seed), size[0], size[1]
		x, weights := testkit.NormalMatrix(rng, n, d), testkit.RandomWeights(rng, n)
		y := testkit.Observe(rng, x, testkit.Normals(rng, d), 2)
		weights[3] = 0
		awkward := mat.DenseCopyOf(x) // a repeated column, a vast one, and one that a single row decides
		for i := range n {
			awkward.Set(i, 1, x.At(i, 0))
			awkward.Set(i, 2, 1e7*x.At(i, 2))
			awkward.Set(i, 3, float64(1-min(i, 1)))
		}
		for name, opts := range map[string][]blr.Option{
			"plain":       nil,
			"intercept":   {blr.Intercept(), blr.NoisePrior(1, 2)},
			"standardize": {blr.Intercept(), blr.Standardize(), blr.NoiseVar(2)},
			"shape":       {blr.PriorShape(testkit.RandomShape(rng, d)), blr.PriorMean(testkit.Normals(rng, d))},
			"flat":        {blr.Intercept(), blr.Flat(0, 4), blr.PriorMean(testkit.Normals(rng, d))},
		} {
			t.Run(fmt.Sprint(size, name), func(t *testing.T) { checkLeastLeaveOneOut(t, x, y, weights, opts...) })
		}
		t.Run(fmt.Sprint(size, "awkward"), func(t *testing.T) { checkLeastLeaveOneOut(t, awkward, y, weights, blr.Intercept()) })
	}
}

func TestMinLeaveOneOutInOtherCalls(t *testing.T) {
	rng := testkit.Seeded(1)
	x := testkit.NormalMatrix(rng, 40, 3)
	ys := mat.NewDense(40, 3, nil) // noisy, exact and constant
	ys.SetCol(0, testkit.Observe(rng, x, []float64{1, 2, 3}, 1))
	ys.SetCol(1, testkit.Observe(rng, x, []float64{1, 2, 3}, 0))
	for _, form := range testkit.BothForms {
		opts := []blr.Option{blr.Intercept(), blr.MinLeaveOneOut(), blr.Force(form), blr.Progress(func(float64) error { return nil })}
		posts := testkit.Must(blr.FitMulti(x, ys, opts...))
		for k, post := range posts {
			testkit.CheckNear(t, "λ", post.Penalty(), testkit.Must(blr.Fit(x, mat.Col(nil, k, ys), opts...)).Penalty(), 1e-9)
		}
		if penalty := posts[1].Penalty(); penalty > 1e-12 {
			t.Errorf("an exact fit has λ = %g", penalty)
		}
		testkit.Must(blr.FitMAP(x, mat.Col(nil, 0, ys), opts...))
		testkit.Must(blr.LeaveOneOut(x, mat.Col(nil, 0, ys), opts...))
		testkit.Must(blr.CrossValidate(x, mat.Col(nil, 0, ys), slices.Repeat([]int{0, 1, 2, 3}, 10), opts...))
	}
}

func TestMinLeaveOneOutIsRefused(t *testing.T) {
	x, y := testkit.RandomData(testkit.Seeded(1), 10, 2)
	refused := func(_ any, err error) {
		t.Helper()
		if !errors.Is(err, blr.ErrOption) {
			t.Errorf("got %v, want ErrOption", err)
		}
	}
	for _, opts := range [][]blr.Option{{blr.Penalty(1)}, {blr.Groups([]int{0, 1})}, {blr.ARD()}, {blr.MaxEvidence()}, {blr.NoiseVar(1), blr.PriorVar(1)}} {
		refused(blr.Fit(x, y, append(opts, blr.MinLeaveOneOut())...))
	}
	refused(blr.FitML(x, y, blr.MinLeaveOneOut()))
	refused(blr.NewOnline(2, blr.MinLeaveOneOut()))
	refused(new(blr.Stats).Fit(blr.MinLeaveOneOut()))
}
