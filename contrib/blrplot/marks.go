package blrplot

import (
	"github.com/blr/blr"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"
)

// marks is a scatter plot that, unlike plotter.Scatter, survives a log axis.
type marks struct {
	points plotter.XYs
	style  draw.GlyphStyle
}

// newData returns the marks of the observations, of which there may be none.
// Its errors call x by xName.
func newData(xName string, x, y []float64) (*marks, error) {
	if len(x) != len(y) {
		return nil, errorf(blr.ErrShape, "%s has %d entries and y has %d", xName, len(x), len(y))
	}
	if err := checkValues(xName, x); err != nil {
		return nil, err
	}
	if err := checkValues("y", y); err != nil {
		return nil, err
	}
	m := &marks{style: dot(ink, 2.2)}
	for i := range x {
		m.points = append(m.points, plotter.XY{X: x[i], Y: y[i]})
	}
	return m, nil
}

func (m *marks) Plot(c draw.Canvas, p *plot.Plot) { canvas{c, p}.mark(m.style, m.points) }

func (m *marks) DataRange() (xmin, xmax, ymin, ymax float64) { return dataRange(m.points) }

// addToLegend names the marks in the legend of p, if there are any.
func (m *marks) addToLegend(p *plot.Plot, name string) {
	if len(m.points) > 0 {
		p.Legend.Add(name, swatch{glyph: m.style})
	}
}
