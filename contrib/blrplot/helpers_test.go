package blrplot_test

import (
	"math"
	"testing"

	"github.com/blr/blr"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/recorder"
)

var (
	xs = []float64{1, 2, 3, 4, 5, 7}
	ys = []float64{2.1, 2.9, 4.4, 4.6, 6.3, 7.7}
)

// t4 is the 97.5% point of Student's t with 4 degrees of freedom, and z975 that of the normal.
const t4, z975 = 2.7764451051977944, 1.959963984540054

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func column(x []float64) mat.Matrix { return mat.NewDense(len(x), 1, x) }

func fitLine(x, y []float64) *blr.Posterior {
	return must(blr.Fit(column(x), y, blr.Intercept(), blr.Penalty(0)))
}

func priorOf(features int, opts ...blr.Option) *blr.Posterior {
	return must(must(blr.NewOnline(features, opts...)).Posterior())
}

// A textbookLine is simple linear regression by the schoolbook formulas.
type textbookLine struct{ n, meanX, meanY, sxx, slope, rss float64 }

func textbook(x, y []float64) textbookLine {
	l := textbookLine{n: float64(len(x))}
	for i := range x {
		l.meanX += x[i] / l.n
		l.meanY += y[i] / l.n
	}
	var sxy float64
	for i := range x {
		l.sxx += (x[i] - l.meanX) * (x[i] - l.meanX)
		sxy += (x[i] - l.meanX) * (y[i] - l.meanY)
	}
	l.slope = sxy / l.sxx
	for i := range x {
		l.rss += math.Pow(y[i]-l.at(x[i]), 2)
	}
	return l
}

func (l textbookLine) at(x float64) float64       { return l.meanY + l.slope*(x-l.meanX) }
func (l textbookLine) leverage(x float64) float64 { return 1/l.n + (x-l.meanX)*(x-l.meanX)/l.sxx }
func (l textbookLine) noiseVar() float64          { return l.rss / (l.n - 2) }

// A picture is what reached the canvas, in data coordinates.
type picture struct {
	strokes, fills []plotter.XYs
	dots           plotter.XYs // the centres of filled circles
}

// render draws one layer on axes a little wider than its range.
func render(layer plot.Plotter) picture {
	p := plot.New()
	p.Add(layer)
	for _, a := range []*plot.Axis{&p.X, &p.Y} {
		margin := (a.Max - a.Min) / 10
		if margin == 0 {
			margin = 1
		}
		a.Min, a.Max = a.Min-margin, a.Max+margin
	}
	return renderOn(p, layer)
}

func renderOn(p *plot.Plot, layer plot.Plotter) picture {
	var rec recorder.Canvas
	c := draw.NewCanvas(&rec, 400, 400)
	layer.Plot(c, p)
	return decode(&rec, c, p)
}

// renderPlot draws a whole plot, with its axes and legend.
func renderPlot(p *plot.Plot) picture {
	var rec recorder.Canvas
	c := draw.NewCanvas(&rec, 400, 300)
	p.Draw(c)
	return decode(&rec, p.DataCanvas(c), p)
}

func decode(rec *recorder.Canvas, c draw.Canvas, p *plot.Plot) picture {
	value := func(a plot.Axis, share vg.Length) float64 {
		if a.Scale == (plot.LogScale{}) {
			return a.Min * math.Pow(a.Max/a.Min, float64(share))
		}
		return a.Min + (a.Max-a.Min)*float64(share)
	}
	point := func(pt vg.Point) plotter.XY {
		pt = pt.Sub(c.Min)
		return plotter.XY{X: value(p.X, pt.X/c.Size().X), Y: value(p.Y, pt.Y/c.Size().Y)}
	}
	vertices := func(path vg.Path) (shape plotter.XYs) {
		for _, step := range path {
			if step.Type != vg.CloseComp {
				shape = append(shape, point(step.Pos))
			}
		}
		return shape
	}
	var pic picture
	for _, action := range rec.Actions {
		switch a := action.(type) {
		case *recorder.Stroke:
			pic.strokes = append(pic.strokes, vertices(a.Path))
		case *recorder.Fill:
			if len(a.Path) > 1 && a.Path[1].Type == vg.ArcComp {
				pic.dots = append(pic.dots, point(a.Path[1].Pos))
			} else {
				pic.fills = append(pic.fills, vertices(a.Path))
			}
		}
	}
	return pic
}

func near(a, b float64) bool { return math.Abs(a-b) <= 1e-9*max(1, math.Abs(b)) }

func wantShape(t *testing.T, name string, got, want plotter.XYs) {
	t.Helper()
	same := len(got) == len(want)
	for i := 0; same && i < len(got); i++ {
		same = near(got[i].X, want[i].X) && near(got[i].Y, want[i].Y)
	}
	if !same {
		t.Errorf("%s:\n got %v\nwant %v", name, got, want)
	}
}
