package blrplot

import (
	"math/rand/v2"

	"github.com/blr/blr"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"
)

// maxDrawnPoints holds a Draws to 256 MiB.
const maxDrawnPoints = 1 << 24

// PlotDraws plots n functions drawn from post, a prior or a posterior, under
// the data x and y. The data or at may be empty, as in [PlotBands]. A nil src
// is the global source.
func PlotDraws(post *blr.Posterior, x, y, at []float64, n int, src rand.Source, bases ...blr.Basis) (*plot.Plot, error) {
	data, err := newData("x", x, y)
	if err != nil {
		return nil, err
	}
	draws, err := NewDraws(post, inputsAround(at, x), n, src, bases...)
	if err != nil {
		return nil, err
	}
	p := newPlot("x", "y", draws, data)
	data.addToLegend(p, "data")
	p.Legend.Add("draws", draws)
	return p, nil
}

// Draws draws the functions x·φ of several random φ, without the noise.
type Draws struct {
	// LineStyle is the style of every function.
	draw.LineStyle

	curves []plotter.XYs
}

// NewDraws samples n ≥ 1 functions from post, a prior or a posterior, and
// evaluates them at the two or more inputs in at. A nil src is the global
// source. More than 2²⁴ points in all is [blr.ErrTooLarge].
func NewDraws(post *blr.Posterior, at []float64, n int, src rand.Source, bases ...blr.Basis) (*Draws, error) {
	at, design, err := newGrid(post, at, bases)
	if err != nil {
		return nil, err
	}
	if n < 1 {
		return nil, errorf(blr.ErrOption, "n is %d, and must be 1 or more", n)
	}
	if n > maxDrawnPoints/len(at) {
		return nil, errorf(blr.ErrTooLarge, "%d functions at %d inputs are more than 2²⁴ points", n, len(at))
	}
	features, params := post.Dims()
	d := &Draws{LineStyle: solid(translucent(blue, 0.4), 0.8)}
	var phi []float64
	for range n {
		if phi, err = post.Sample(phi, src); err != nil {
			return nil, err
		}
		intercept, slopes := 0.0, phi
		if params > features {
			intercept, slopes = phi[0], phi[1:]
		}
		curve := make(plotter.XYs, len(at))
		for i, x := range at {
			curve[i] = plotter.XY{X: x, Y: intercept + floats.Dot(design.RawRowView(i), slopes)}
		}
		d.curves = append(d.curves, curve)
	}
	if err := checkShapes("a drawn function", d.curves...); err != nil {
		return nil, err
	}
	return d, nil
}

// Plot implements [plot.Plotter].
func (d *Draws) Plot(c draw.Canvas, p *plot.Plot) { canvas{c, p}.stroke(d.LineStyle, d.curves...) }

// DataRange implements [plot.DataRanger].
func (d *Draws) DataRange() (xmin, xmax, ymin, ymax float64) { return dataRange(d.curves...) }

// Thumbnail implements [plot.Thumbnailer].
func (d *Draws) Thumbnail(c *draw.Canvas) { swatch{line: d.LineStyle}.Thumbnail(c) }
