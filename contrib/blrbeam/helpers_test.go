package blrbeam

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
)

const features = 3

// randomRows returns rows of which a tenth have weight 0, and a half none.
func randomRows(seed uint64, n, features int) []Row {
	rng := rand.New(rand.NewPCG(seed, 1))
	rows := make([]Row, n)
	for i := range rows {
		row := Row{X: make([]float64, features), Y: float64(seed) + rng.NormFloat64()}
		for j := range row.X {
			row.X[j] = 2 + float64(j+1)*rng.NormFloat64()
			row.Y += float64(j-1) * row.X[j]
		}
		switch {
		case i%10 == 9:
			row.Weight = new(0.0)
		case i%2 == 1:
			row.Weight = new(0.1 + 3*rng.Float64())
		}
		rows[i] = row
	}
	return rows
}

// must is for calls whose failure is no part of the test.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// fitInMemory is the reference: blr.Fit on all of the rows at once.
func fitInMemory(rows []Row, opts ...blr.Option) *blr.Posterior {
	x := mat.NewDense(len(rows), len(rows[0].X), nil)
	y, w := make([]float64, len(rows)), make([]float64, len(rows))
	for i, row := range rows {
		x.SetRow(i, row.X)
		y[i], w[i] = row.Y, 1
		if row.Weight != nil {
			w[i] = *row.Weight
		}
	}
	return must(blr.Fit(x, y, append(opts, blr.Weights(w))...))
}

// checkClose asks for the 8 digits that blr promises.
func checkClose(t *testing.T, name string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) <= 1e-8*math.Abs(want)) {
		t.Errorf("%s = %v, want %v", name, got, want)
	}
}

func checkDist(t *testing.T, got, want blr.Dist) {
	t.Helper()
	checkClose(t, "Mean", got.Mean, want.Mean)
	checkClose(t, "Scale", got.Scale, want.Scale)
	checkClose(t, "DoF", got.DoF, want.DoF)
}

func checkPosterior(t *testing.T, got, want *blr.Posterior) {
	t.Helper()
	g, w := got.Marginals(), want.Marginals()
	if len(g) != len(w) {
		t.Fatalf("%d parameters, want %d", len(g), len(w))
	}
	for j := range w {
		checkDist(t, g[j], w[j])
	}
	checkClose(t, "NoiseVar", got.NoiseVar(), want.NoiseVar())
	checkClose(t, "Penalty", got.Penalty(), want.Penalty())
	checkClose(t, "LogEvidence", got.LogEvidence(), want.LogEvidence())
}

var (
	denseShape    = mat.NewSymDense(features, []float64{2, 0.5, 0, 0.5, 1, 0.1, 0, 0.1, 3})
	diagonalShape = mat.NewDiagDense(features, []float64{0.1, 2, 30})
)

// modelCases give each field of a Model beside the option it stands for.
var modelCases = map[string]struct {
	model Model
	opts  []blr.Option
}{
	"default":     {Model{Features: features}, nil},
	"standardize": {Model{Features: features, Intercept: true, Standardize: true, Workers: 1}, []blr.Option{blr.Intercept(), blr.Standardize()}},
	"ARD":         {Model{Features: features, Intercept: true, ARD: true}, []blr.Option{blr.Intercept(), blr.ARD()}},
	"evidence":    {Model{Features: features, MaxEvidence: true}, []blr.Option{blr.MaxEvidence()}},
	"flat":        {Model{Features: features, Penalty: new(0.0)}, []blr.Option{blr.Penalty(0)}},
	"variances":   {Model{Features: features, NoiseVar: new(0.7), PriorVar: new(1.0 / 3)}, []blr.Option{blr.NoiseVar(0.7), blr.PriorVar(1.0 / 3)}},
	"noise prior": {Model{Features: features, NoisePriorA: 2, NoisePriorB: 5}, []blr.Option{blr.NoisePrior(2, 5)}},
	"mean, shape": {Model{Features: features, PriorMean: []float64{1, -2, 3}, PriorShape: denseShape}, []blr.Option{blr.PriorMean([]float64{1, -2, 3}), blr.PriorShape(denseShape)}},
	"covariance":  {Model{Features: features, PriorCov: diagonalShape}, []blr.Option{blr.PriorCov(diagonalShape)}},
}

var badRows = []struct {
	row   Row
	err   error
	cause string
}{
	{Row{}, blr.ErrShape, "X has 0 entries, want 3"},
	{Row{X: []float64{1, 2, 3, 4}}, blr.ErrShape, "X has 4 entries, want 3"},
	{Row{X: []float64{1, math.NaN(), 3}}, blr.ErrNotFinite, "X[1] is NaN"},
	{Row{X: []float64{1, 2, 3}, Y: math.Inf(-1), Weight: new(0.0)}, blr.ErrNotFinite, "Y is -Inf"},
	{Row{X: []float64{1, 2, 3}, Weight: new(-1.0)}, blr.ErrOption, "Weight is -1"},
	{Row{X: []float64{1, 2, 3}, Weight: new(math.NaN())}, blr.ErrNotFinite, "Weight is NaN"},
	{Row{X: []float64{0, 0, 0}, Weight: new(1e300)}, blr.ErrNotFinite, "Weight is 1e+300, at which"},
	{Row{X: []float64{1, 2, 1e200}}, blr.ErrNotFinite, "X[2] is 1e+200, at which"},
	{Row{X: []float64{1e100, 2, 3}, Weight: new(1e100)}, blr.ErrNotFinite, "X[0] is 1e+100, at which"},
}
