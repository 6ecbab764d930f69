package blrplot

import (
	"image/color"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Blue and vermilion, from the palette of Okabe and Ito, stay apart in every
// common kind of colour blindness. Shape or dashes repeat what a hue says.
var (
	blue      = color.NRGBA{R: 0, G: 114, B: 178, A: 255}
	vermilion = color.NRGBA{R: 213, G: 94, B: 0, A: 255}
	grey      = color.NRGBA{R: 110, G: 110, B: 110, A: 255}
	ink       = color.NRGBA{R: 30, G: 30, B: 30, A: 255}
)

func translucent(c color.NRGBA, opacity float64) color.NRGBA {
	c.A = uint8(255 * opacity)
	return c
}

func solid(c color.Color, width vg.Length) draw.LineStyle {
	return draw.LineStyle{Color: c, Width: width}
}

func dashed(c color.Color) draw.LineStyle {
	return draw.LineStyle{Color: c, Width: 1, Dashes: []vg.Length{4, 3}}
}

func dot(c color.Color, radius vg.Length) draw.GlyphStyle {
	return draw.GlyphStyle{Color: c, Radius: radius, Shape: draw.CircleGlyph{}}
}

// A swatch is a legend's picture of a layer. Parts left zero are not drawn.
type swatch struct {
	fill  color.Color
	line  draw.LineStyle
	glyph draw.GlyphStyle
}

func (s swatch) Thumbnail(c *draw.Canvas) {
	c = mendedArea(*c)
	if s.fill != nil {
		c.FillPolygon(s.fill, []vg.Point{c.Min, {X: c.Max.X, Y: c.Min.Y}, c.Max, {X: c.Min.X, Y: c.Max.Y}})
	}
	center := c.Center()
	if s.line.Width > 0 {
		c.StrokeLine2(s.line, c.Min.X, center.Y, c.Max.X, center.Y)
	}
	c.DrawGlyph(s.glyph, center)
}
