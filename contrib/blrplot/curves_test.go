package blrplot_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/blr/blr"
	"github.com/blr/blr/contrib/blrplot"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/plot/plotter"
)

// outline returns the polygon of mean ± half over the rising inputs.
func outline(at []float64, mean, half func(float64) float64) (polygon plotter.XYs) {
	for _, x := range at {
		polygon = append(polygon, plotter.XY{X: x, Y: mean(x) - half(x)})
	}
	for _, x := range slices.Backward(at) {
		polygon = append(polygon, plotter.XY{X: x, Y: mean(x) + half(x)})
	}
	return polygon
}

func TestBandsAreTheLeastSquaresIntervals(t *testing.T) {
	line := textbook(xs, ys)
	at, sorted := []float64{9, -2, 4}, []float64{-2, 4, 9}
	pic := renderPlot(must(blrplot.PlotBands(fitLine(xs, ys), xs, ys, at)))
	half := func(noise float64) func(float64) float64 {
		return func(x float64) float64 { return t4 * math.Sqrt(line.noiseVar()*(noise+line.leverage(x))) }
	}
	// The first fill is the background.
	wantShape(t, "predictive", pic.fills[1], outline(sorted, line.at, half(1)))
	wantShape(t, "latent", pic.fills[2], outline(sorted, line.at, half(0)))
	for i := range xs {
		wantShape(t, "data", pic.dots[i:i+1], plotter.XYs{{X: xs[i], Y: ys[i]}})
	}
	if !slices.Equal(at, []float64{9, -2, 4}) {
		t.Errorf("at became %v", at)
	}
}

func TestBandOfAPriorThroughBases(t *testing.T) {
	prior := priorOf(3, blr.NoiseVar(1), blr.PriorVar(4), blr.PriorMean([]float64{1, 0, 2}))
	at := []float64{-1, 0.5, 2}
	band := must(blrplot.NewLatentBand(prior, at, 0.95, blr.Constant(), blr.Polynomial(2)))
	band.EdgeStyle.Width = 1
	pic := render(band)
	want := outline(at,
		func(x float64) float64 { return 1 + 2*x*x },
		func(x float64) float64 { return z975 * 2 * math.Sqrt(1+x*x+x*x*x*x) })
	wantShape(t, "band", pic.fills[0], want)
	wantShape(t, "lower edge", pic.strokes[0], want[:3])
	wantShape(t, "mean", pic.strokes[2], plotter.XYs{{X: -1, Y: 3}, {X: 0.5, Y: 1.5}, {X: 2, Y: 9}})
}

func TestDefaultInputsReachPastTheData(t *testing.T) {
	band := renderPlot(must(blrplot.PlotBands(fitLine(xs, ys), xs, ys, nil))).fills[1]
	if lo, hi, _, _ := plotter.XYRange(band); !near(lo, 0.4) || !near(hi, 7.6) {
		t.Errorf("the band runs from %v to %v, want 0.4 to 7.6", lo, hi)
	}
}

func TestDrawsHaveTheMomentsOfTheFunction(t *testing.T) {
	const n, noiseVar = 4000, 0.25
	line, at := textbook(xs, ys), []float64{-3, 4, 12}
	post := must(blr.Fit(column(xs), ys, blr.Intercept(), blr.Penalty(0), blr.NoiseVar(noiseVar)))
	curves := render(must(blrplot.NewDraws(post, at, n, rand.NewPCG(1, 2)))).strokes
	if len(curves) != n {
		t.Fatalf("%d curves, want %d", len(curves), n)
	}
	for i, x := range at {
		var values []float64
		for _, curve := range curves {
			values = append(values, curve[i].Y)
		}
		mean, variance := stat.MeanVariance(values, nil)
		want := noiseVar * line.leverage(x)
		// Each bound is four standard errors.
		if math.Abs(mean-line.at(x)) > 4*math.Sqrt(want/n) || math.Abs(variance/want-1) > 4*math.Sqrt(2.0/n) {
			t.Errorf("at %v: mean %v and variance %v, want %v and %v", x, mean, variance, line.at(x), want)
		}
	}
}

func TestEachDrawIsOneFunction(t *testing.T) {
	prior := priorOf(2, blr.NoiseVar(1), blr.PriorVar(1))
	draws := func() []plotter.XYs {
		return render(must(blrplot.NewDraws(prior, []float64{-1, 1, 2}, 5, rand.NewPCG(1, 2), blr.Polynomial(2)))).strokes
	}
	again := draws()
	for i, f := range draws() {
		// Every ax + bx² has f(2) = 3f(1) + f(−1).
		if !near(f[2].Y, 3*f[1].Y+f[0].Y) {
			t.Errorf("%v is no parabola through the origin", f)
		}
		wantShape(t, "with the same seed", again[i], f)
	}
}
