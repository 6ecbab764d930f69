package blrplot

import (
	"math"
	"slices"

	"github.com/blr/blr"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"
)

// PlotCoefficients plots the D coefficients of post from the top down, with
// their 50% and 95% intervals. It takes D names, or none. An intercept is left
// out, since its units are not theirs; [NewCoefficients] draws any parameters.
func PlotCoefficients(post *blr.Posterior, names ...string) (*plot.Plot, error) {
	if err := checkFitted(post); err != nil {
		return nil, err
	}
	features, params := post.Dims()
	if len(names) != 0 && len(names) != features {
		return nil, errorf(blr.ErrShape, "there are %d names for %d coefficients", len(names), features)
	}
	offset := params - features
	if len(names) == 0 {
		names = make([]string, features)
		for j := range names {
			names[j] = paramName(offset + j)
		}
	}
	return plotIntervals("coefficient", "", post.Marginals()[offset:], names)
}

// plotIntervals plots a named row for each distribution, from the top down.
func plotIntervals(xLabel, yLabel string, dists []blr.Dist, names []string) (*plot.Plot, error) {
	outer, err := NewCoefficients(dists, helperLevel)
	if err != nil {
		return nil, err
	}
	inner, err := NewCoefficients(dists, 0.5)
	if err != nil {
		return nil, err
	}
	inner.LineStyle.Width = 4

	p := newPlot(xLabel, yLabel, verticalZero{}, outer, inner)
	nameRows(p, numbered(names))
	p.Legend.Add("mean", swatch{glyph: inner.GlyphStyle})
	p.Legend.Add("50%", swatch{line: inner.LineStyle})
	p.Legend.Add("95%", swatch{line: outer.LineStyle})
	return p, nil
}

// A verticalZero marks the coefficient of a feature that has no effect.
type verticalZero struct{}

func (verticalZero) Plot(c draw.Canvas, p *plot.Plot) {
	canvas{c, p}.stroke(dashed(grey), plotter.XYs{{Y: math.Inf(-1)}, {Y: math.Inf(1)}})
}

// Coefficients draws a mark at the mean of each distribution, on a horizontal
// line that spans its interval. The j-th is at the height j + Offset, so
// [plot.Plot.NominalY] labels them. The line of Scale +Inf crosses the plot.
type Coefficients struct {
	// LineStyle is the style of the intervals. Width 0 hides them.
	LineStyle draw.LineStyle
	// GlyphStyle is the style of the means. A nil Shape hides them.
	GlyphStyle draw.GlyphStyle
	// Offset moves every row along the Y axis, to set two models side by side.
	Offset float64

	rows []interval
}

type interval struct{ lo, mean, hi float64 }

// NewCoefficients returns the intervals that hold the probability level of
// each of params, such as [blr.Posterior.Marginals] or a part of it.
func NewCoefficients(params []blr.Dist, level float64) (*Coefficients, error) {
	if err := checkLevel(level); err != nil {
		return nil, err
	}
	if len(params) == 0 {
		return nil, errorf(blr.ErrNoData, "there is no parameter to draw")
	}
	k := &Coefficients{LineStyle: solid(blue, 1.25), GlyphStyle: dot(ink, 3)}
	for j, d := range params {
		if err := checkDist("params", j, d); err != nil {
			return nil, err
		}
		lo, hi := d.Interval(level)
		if !math.IsInf(d.Scale, 1) && !(isDrawable(lo) && isDrawable(hi)) {
			return nil, errorf(blr.ErrNotFinite, "the interval of params[%d] runs from %v to %v, which is too far to draw", j, lo, hi)
		}
		k.rows = append(k.rows, interval{lo, d.Mean, hi})
	}
	return k, nil
}

func (k *Coefficients) shapes() (means plotter.XYs, lines []plotter.XYs) {
	if !isDrawable(k.Offset) {
		return nil, nil
	}
	for j, row := range k.rows {
		y := float64(j) + k.Offset
		means = append(means, plotter.XY{X: row.mean, Y: y})
		lines = append(lines, plotter.XYs{{X: row.lo, Y: y}, {X: row.hi, Y: y}})
	}
	return means, lines
}

// Plot implements [plot.Plotter].
func (k *Coefficients) Plot(c draw.Canvas, p *plot.Plot) {
	on := canvas{c, p}
	means, lines := k.shapes()
	on.stroke(k.LineStyle, lines...)
	on.mark(k.GlyphStyle, means)
}

// DataRange implements [plot.DataRanger]. It leaves half a row at each end.
func (k *Coefficients) DataRange() (xmin, xmax, ymin, ymax float64) {
	means, lines := k.shapes()
	xmin, xmax, ymin, ymax = dataRange(means, slices.Concat(lines...))
	return xmin, xmax, ymin - 0.5, ymax + 0.5
}

// GlyphBoxes implements [plot.GlyphBoxer].
func (k *Coefficients) GlyphBoxes(p *plot.Plot) []plot.GlyphBox {
	means, _ := k.shapes()
	return glyphBoxes(p, k.GlyphStyle, means)
}

// Thumbnail implements [plot.Thumbnailer].
func (k *Coefficients) Thumbnail(c *draw.Canvas) {
	swatch{line: k.LineStyle, glyph: k.GlyphStyle}.Thumbnail(c)
}
