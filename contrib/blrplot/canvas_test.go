package blrplot_test

import (
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/blr/blr"
	"github.com/blr/blr/contrib/blrplot"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/recorder"
)

type layer interface {
	plot.Plotter
	plot.DataRanger
	plot.Thumbnailer
}

// everyHelper plots a straight line through y in each way.
func everyHelper(y []float64) map[string]*plot.Plot {
	post := fitLine(xs, y)
	pred := must(post.PredictBatch(nil, column(xs)))
	return map[string]*plot.Plot{
		"bands":        must(blrplot.PlotBands(post, xs, y, nil)),
		"draws":        must(blrplot.PlotDraws(post, xs, y, []float64{-5, 1, 8}, 3, rand.NewPCG(1, 1))),
		"contours":     must(blrplot.PlotContours(nil, post, nil, 0, 1)),
		"coefficients": must(blrplot.PlotCoefficients(post)),
		"residuals":    must(blrplot.PlotResiduals(pred, y)),
		"calibration":  must(blrplot.PlotCalibration(pred, y)),
	}
}

func wantFinite(t *testing.T, name string, pic picture) {
	t.Helper()
	for _, pt := range slices.Concat(slices.Concat(pic.fills...), slices.Concat(pic.strokes...), pic.dots) {
		if sum := pt.X + pt.Y; math.IsNaN(sum) || math.IsInf(sum, 0) {
			t.Fatalf("%s draws at %v", name, pt)
		}
	}
}

func TestPerfectFitsCanBeDrawn(t *testing.T) {
	for _, constant := range []float64{0, 3, -1e20} {
		for name, p := range everyHelper(slices.Repeat([]float64{constant}, len(xs))) {
			wantFinite(t, name, renderPlot(p))
		}
	}
}

func TestPrunedParameterFlattensTheContours(t *testing.T) {
	x := mat.NewDense(len(xs), 2, nil)
	x.SetCol(0, xs)
	post := must(blr.Fit(x, ys, blr.Intercept(), blr.ARD()))
	lo, hi, bottom, top := must(blrplot.NewContours(post, 1, 2)).DataRange()
	if !(lo < hi) || bottom != 0 || top != 0 {
		t.Errorf("the contours span %v to %v by %v to %v", lo, hi, bottom, top)
	}
}

func TestLogAxesCutOffWhatIsNotPositive(t *testing.T) {
	for _, scale := range []plot.Normalizer{plot.LogScale{}, &plot.LogScale{}, plot.InvertedScale{Normalizer: plot.LogScale{}}} {
		for name, p := range everyHelper([]float64{-3, 2, 0, 4, -1, 5}) {
			for _, a := range []*plot.Axis{&p.X, &p.Y} {
				a.Scale, a.Tick.Marker, a.Min, a.Max = scale, plot.LogTicks{}, 0.01, 10
			}
			if err := blrplot.Check(p); err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			wantFinite(t, name, renderPlot(p))
		}
	}

	// The band 1 ± 1.96 fills from the foot of the axis to its upper edge.
	prior := priorOf(1, blr.NoiseVar(1), blr.PriorVar(1), blr.PriorMean([]float64{1}))
	band := must(blrplot.NewLatentBand(prior, []float64{0, 1}, 0.95, blr.Constant()))
	p := plot.New()
	p.Add(band)
	p.Y.Scale, p.Y.Min, p.Y.Max = plot.LogScale{}, 0.1, 10
	if _, _, lo, hi := plotter.XYRange(renderOn(p, band).fills[0]); !near(lo, 0.1) || !near(hi, 1+z975) {
		t.Errorf("the band runs from %v to %v", lo, hi)
	}
}

func TestLegendsStayOffTheData(t *testing.T) {
	for name, p := range everyHelper(ys) {
		p.Legend.Add("an entry that the user added")
		for _, width := range []vg.Length{300, 900} {
			c := draw.NewCanvas(new(recorder.Canvas), width, 200)
			if data, legend := p.DataCanvas(c).Max.X, width-p.Legend.Rectangle(c).Size().X; data >= legend {
				t.Errorf("%s: the data end at %v and the legend starts at %v", name, data, legend)
			}
		}
	}
}

func TestEveryFormatIsWritten(t *testing.T) {
	for name, p := range everyHelper(ys) {
		for _, format := range []string{"png", "svg", "pdf", "eps"} {
			if n, err := must(p.WriterTo(240, 120, format)).WriteTo(io.Discard); n == 0 || err != nil {
				t.Errorf("%s as %s: %d bytes, %v", name, format, n, err)
			}
		}
	}
}

func TestZeroValuesDrawNothing(t *testing.T) {
	for _, l := range []layer{new(blrplot.Band), new(blrplot.Draws), new(blrplot.Contours), new(blrplot.Coefficients), new(blrplot.Residuals), new(blrplot.Calibration)} {
		p := plot.New()
		p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = 1, 2, 3, 4
		p.Add(l)
		var rec recorder.Canvas
		c := draw.NewCanvas(&rec, 100, 100)
		l.Plot(c, p)
		l.Thumbnail(&c)
		if len(rec.Actions) > 0 || p.X.Min != 1 || p.X.Max != 2 || p.Y.Min != 3 || p.Y.Max != 4 {
			t.Errorf("%T drew %d things, or moved the axes", l, len(rec.Actions))
		}
	}
}
