package blrplot

import (
	"image/color"
	"strings"

	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgeps"
	"gonum.org/v1/plot/vg/vgpdf"
)

// mended returns c, with what its format gets wrong in colours and text put right.
func mended(c vg.Canvas) vg.Canvas {
	switch c := c.(type) {
	case draw.Canvas:
		return mended(c.Canvas)
	case *draw.Canvas:
		return mended(c.Canvas)
	case *vgpdf.Canvas:
		return pdfCanvas{c}
	case *vgeps.Canvas:
		return epsCanvas{c}
	}
	return c
}

func mendedArea(c draw.Canvas) *draw.Canvas {
	return &draw.Canvas{Canvas: mended(c), Rectangle: c.Rectangle}
}

// mendedText is a text handler that draws on mended canvases.
type mendedText struct{ text.Handler }

func (h mendedText) Draw(c vg.Canvas, txt string, style text.Style, at vg.Point) {
	h.Handler.Draw(mended(c), txt, style, at)
}

type pdfCanvas struct{ vg.Canvas }

// SetColor undoes the multiplication by alpha, which vgpdf would apply twice.
func (c pdfCanvas) SetColor(clr color.Color) {
	if clr != nil {
		clr = unmultiplied(color.NRGBA64Model.Convert(clr).(color.NRGBA64))
	}
	c.Canvas.SetColor(clr)
}

// FillString keeps ASCII as text. Of anything else, vgpdf would show each byte
// as a letter.
func (c pdfCanvas) FillString(face font.Face, at vg.Point, s string) {
	if strings.ContainsFunc(s, func(r rune) bool { return r > '~' }) {
		c.Fill(outlineOf(face, at, s))
		return
	}
	c.Canvas.FillString(face, at, s)
}

type unmultiplied color.NRGBA64

func (c unmultiplied) RGBA() (r, g, b, a uint32) {
	return uint32(c.R), uint32(c.G), uint32(c.B), uint32(c.A)
}

type epsCanvas struct{ vg.Canvas }

// SetColor sets what clr looks like on white, since EPS has no transparency.
func (c epsCanvas) SetColor(clr color.Color) {
	if clr != nil {
		const opaque = 0xffff
		r, g, b, a := clr.RGBA()
		white := opaque - a
		clr = color.RGBA64{R: uint16(r + white), G: uint16(g + white), B: uint16(b + white), A: opaque}
	}
	c.Canvas.SetColor(clr)
}

// FillString draws outlines, since vgeps embeds no font, knows only ASCII, and
// would let a parenthesis in s end the string and start PostScript.
func (c epsCanvas) FillString(face font.Face, at vg.Point, s string) {
	c.Fill(outlineOf(face, at, s))
}
