package blrplot_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/blr/blr"
	"github.com/blr/blr/contrib/blrplot"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
)

// Under a flat prior a contour is the classical confidence region: the lines
// that add 2·s²·F(2, ν) to the least sum of squares.
func TestContoursAreTheClassicalRegions(t *testing.T) {
	far := []float64{10001, 10002, 10003, 10004, 10005, 10007}
	for _, c := range []struct {
		name string
		x    []float64
		f95  float64 // from tables of F
	}{
		{"ν = 4", xs, 6.944272},
		{"ν = 2", xs[:4], 19},
		{"ν = 1", xs[:3], 199.5},
		{"far from the origin", far, 6.944272},
	} {
		y := ys[:len(c.x)]
		line := textbook(c.x, y)
		for _, pt := range render(must(blrplot.NewContours(fitLine(c.x, y), 1, 0, 0.95))).strokes[0] {
			var rss float64
			for i, x := range c.x {
				rss += math.Pow(y[i]-pt.Y-pt.X*x, 2)
			}
			if f := (rss - line.rss) / (2 * line.noiseVar()); !(math.Abs(f/c.f95-1) < 1e-6) {
				t.Fatalf("%s: F is %v at %v, want %v", c.name, f, pt, c.f95)
			}
		}
	}
}

func TestContoursOfANormalIntegrateOutTheRest(t *testing.T) {
	cov := mat.NewSymDense(3, []float64{4, 1, -3, 1, 5, 0, -3, 0, 9})
	prior := priorOf(3, blr.NoiseVar(1), blr.PriorCov(cov), blr.PriorMean([]float64{1, 2, 3}))
	rings := render(must(blrplot.NewContours(prior, 0, 2))).strokes
	for k, chiSquared := range []float64{1.3862943611198906, 5.991464547107979} {
		for _, pt := range rings[k] {
			u, v := pt.X-1, pt.Y-3
			if got := (9*u*u + 6*u*v + 4*v*v) / 27; !near(got, chiSquared) {
				t.Fatalf("squared distance %v at %v, want %v", got, pt, chiSquared)
			}
		}
		wantShape(t, "the ends of the ring", rings[k][:1], rings[k][len(rings[k])-1:])
	}
}

func TestContoursOfTwoSlopesHoldTheirShareOfSamples(t *testing.T) {
	const n, level = 5000, 0.8
	design := must(blr.Design(column(xs), blr.Polynomial(3)))
	for _, form := range []blr.Form{blr.Primal, blr.Dual} {
		post := must(blr.Fit(design, ys, blr.Intercept(), blr.Penalty(1), blr.Force(form)))
		ring := render(must(blrplot.NewContours(post, 2, 3, level))).strokes[0]
		src, inside := rand.NewPCG(3, 4), 0.0
		for range n {
			if phi := must(post.Sample(nil, src)); encloses(ring, phi[2], phi[3]) {
				inside++
			}
		}
		if math.Abs(inside/n-level) > 4*math.Sqrt(level*(1-level)/n) {
			t.Errorf("%v: the contour holds %v, want %v", form, inside/n, level)
		}
	}
}

// encloses reports whether a convex, anticlockwise ring holds the point.
func encloses(ring plotter.XYs, x, y float64) bool {
	for k, b := range ring[1:] {
		if a := ring[k]; (b.X-a.X)*(y-a.Y) < (b.Y-a.Y)*(x-a.X) {
			return false
		}
	}
	return true
}

func TestPlotContoursMarksMLAndMAP(t *testing.T) {
	// With x = I, ML is y and MAP is y/(1+λ).
	x, y := mat.NewDiagDense(2, []float64{1, 1}), []float64{4, -2}
	model := []blr.Option{blr.NoiseVar(1), blr.Penalty(1)}
	pic := renderPlot(must(blrplot.PlotContours(priorOf(2, model...), must(blr.Fit(x, y, model...)), must(blr.FitML(x, y)), 0, 1)))
	wantShape(t, "MAP", pic.dots[:1], plotter.XYs{{X: 2, Y: -1}})
	// After the background come two rings of the prior, two of the posterior, and a triangle.
	if _, hi, _, _ := plotter.XYRange(pic.fills[2]); !near(hi, math.Sqrt(5.991464547107979)) {
		t.Errorf("the prior reaches %v", hi)
	}
	if apex := pic.fills[5][0]; !near(apex.X, 4) || math.Abs(apex.Y+2) > 0.2 {
		t.Errorf("ML is marked at %v, want (4, -2)", apex)
	}
}

func TestCoefficients(t *testing.T) {
	k := must(blrplot.NewCoefficients([]blr.Dist{
		{Mean: 1, Scale: 2},
		{Mean: -1, Scale: 0.5, DoF: 4},
		{Mean: 3},
		{Mean: 2, Scale: math.Inf(1)},
	}, 0.95))
	k.Offset = 0.25
	lo, hi, bottom, top := k.DataRange()
	wantShape(t, "range", plotter.XYs{{X: lo, Y: bottom}, {X: hi, Y: top}}, plotter.XYs{{X: 1 - 2*z975, Y: -0.25}, {X: 1 + 2*z975, Y: 3.75}})

	pic := render(k)
	wantShape(t, "normal", pic.strokes[0], plotter.XYs{{X: 1 - 2*z975, Y: 0.25}, {X: 1 + 2*z975, Y: 0.25}})
	wantShape(t, "Student-t", pic.strokes[1], plotter.XYs{{X: -1 - t4/2, Y: 1.25}, {X: -1 + t4/2, Y: 1.25}})
	wantShape(t, "point mass", pic.strokes[2], plotter.XYs{{X: 3, Y: 2.25}, {X: 3, Y: 2.25}})
	if line := pic.strokes[3]; !(line[0].X < lo && line[1].X > hi) {
		t.Errorf("the unbounded interval is %v", line)
	}
	wantShape(t, "means", pic.dots, plotter.XYs{{X: 1, Y: 0.25}, {X: -1, Y: 1.25}, {X: 3, Y: 2.25}, {X: 2, Y: 3.25}})
}

func TestPlotCoefficientsNamesSlopesFromTheTop(t *testing.T) {
	design := must(blr.Design(column(xs), blr.Polynomial(2)))
	squares := []float64{104, 106, 106, 104, 100, 86} // 100 + 5x − x²
	p := must(blrplot.PlotCoefficients(must(blr.Fit(design, squares, blr.Intercept(), blr.Penalty(0))), "x", "x²"))
	if got := p.Y.Tick.Marker.Ticks(p.Y.Min, p.Y.Max); !slices.Equal(got, []plot.Tick{{Value: 0, Label: "x"}, {Value: 1, Label: "x²"}}) {
		t.Errorf("ticks %v", got)
	}
	// The picture is decoded as if the axis rose, so the top row is at 1.
	wantShape(t, "means", renderPlot(p).dots[:2], plotter.XYs{{X: 5, Y: 1}, {X: -1, Y: 0}})
}
