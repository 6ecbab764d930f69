package blrplot

import (
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A canvas draws shapes given in data coordinates, clipped to the axes.
// Coordinates may be infinite, or not positive on a log axis.
type canvas struct {
	area draw.Canvas
	axes *plot.Plot
}

func (c canvas) stroke(style draw.LineStyle, lines ...plotter.XYs) {
	if style.Width <= 0 {
		return
	}
	for _, line := range lines {
		mendedArea(c.area).StrokeLines(style, c.area.ClipLinesXY(c.project(line))...)
	}
}

func (c canvas) fill(fill color.Color, polygon plotter.XYs) {
	if fill != nil {
		mendedArea(c.area).FillPolygon(fill, c.area.ClipPolygonXY(c.project(polygon)))
	}
}

func (c canvas) mark(style draw.GlyphStyle, points plotter.XYs) {
	area := mendedArea(c.area)
	for _, pt := range c.project(points) {
		area.DrawGlyph(style, pt)
	}
}

func (c canvas) project(shape plotter.XYs) []vg.Point {
	points := make([]vg.Point, len(shape))
	for i, pt := range shape {
		points[i] = vg.Point{X: c.area.X(position(&c.axes.X, pt.X)), Y: c.area.Y(position(&c.axes.Y, pt.Y))}
	}
	return points
}

// position is a.Norm(v), made finite so that clipping can interpolate.
func position(a *plot.Axis, v float64) float64 {
	const leastNormal, farOutside = 0x1p-1022, 1e9
	if isLog(a.Scale) {
		v = max(v, leastNormal)
	}
	return max(-farOutside, min(a.Norm(v), farOutside))
}

func isLog(scale plot.Normalizer) bool {
	switch s := scale.(type) {
	case plot.LogScale, *plot.LogScale:
		return true
	case plot.InvertedScale:
		return isLog(s.Normalizer)
	case *plot.InvertedScale:
		return isLog(s.Normalizer)
	}
	return false
}

// between returns the polygon whose sides are two lines that run the same way.
func between(lower, upper plotter.XYs) plotter.XYs {
	polygon := slices.Concat(lower, upper)
	slices.Reverse(polygon[len(lower):])
	return polygon
}

// horizontal returns the line across the whole plot at y.
func horizontal(y float64) plotter.XYs {
	return plotter.XYs{{X: math.Inf(-1), Y: y}, {X: math.Inf(1), Y: y}}
}

// dataRange returns the box around the finite coordinates of the shapes.
func dataRange(shapes ...plotter.XYs) (xmin, xmax, ymin, ymax float64) {
	xmin, xmax, ymin, ymax = math.Inf(1), math.Inf(-1), math.Inf(1), math.Inf(-1)
	for _, shape := range shapes {
		for _, pt := range shape {
			if !math.IsInf(pt.X, 0) {
				xmin, xmax = min(xmin, pt.X), max(xmax, pt.X)
			}
			if !math.IsInf(pt.Y, 0) {
				ymin, ymax = min(ymin, pt.Y), max(ymax, pt.Y)
			}
		}
	}
	xmin, xmax = widenFlat(xmin, xmax)
	ymin, ymax = widenFlat(ymin, ymax)
	return xmin, xmax, ymin, ymax
}

// widenFlat opens a range that is empty or mere rounding, as that of a perfect
// fit is. Package plot cannot place ticks on one.
func widenFlat(lo, hi float64) (float64, float64) {
	if size := math.Abs(lo); lo <= hi && hi-lo <= 1e-12*size {
		return lo - size/20, hi + size/20
	}
	return lo, hi
}

// glyphBoxes asks for room for the marks that lie within the axes.
func glyphBoxes(p *plot.Plot, style draw.GlyphStyle, points plotter.XYs) []plot.GlyphBox {
	var boxes []plot.GlyphBox
	for _, pt := range points {
		if x, y := position(&p.X, pt.X), position(&p.Y, pt.Y); 0 <= x && x <= 1 && 0 <= y && y <= 1 {
			boxes = append(boxes, plot.GlyphBox{X: x, Y: y, Rectangle: style.Rectangle()})
		}
	}
	return boxes
}
