package blrplot

import (
	imagefont "golang.org/x/image/font"
	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
)

// outlineOf returns the shapes of the letters of s, on a baseline that starts at
// pen. A letter that the font lacks is its empty box, as in an image.
func outlineOf(face font.Face, pen vg.Point, s string) vg.Path {
	var (
		path     vg.Path
		buf      sfnt.Buffer
		previous sfnt.GlyphIndex
	)
	em := fixed.Int26_6(face.Face.UnitsPerEm())
	length := func(v fixed.Int26_6) vg.Length { return face.Font.Size * vg.Length(v) / vg.Length(em) }
	point := func(p fixed.Point26_6) vg.Point { return vg.Point{X: pen.X + length(p.X), Y: pen.Y - length(p.Y)} }
	for i, r := range s {
		// Drawing has no error to return. Each of these calls gives zero with
		// its error: the empty box, no kerning, no shape or no advance.
		glyph, _ := face.Face.GlyphIndex(&buf, r)
		if i > 0 {
			kern, _ := face.Face.Kern(&buf, previous, glyph, em, imagefont.HintingNone)
			pen.X += length(kern)
		}
		segments, _ := face.Face.LoadGlyph(&buf, glyph, em, nil)
		for _, segment := range segments {
			appendSegment(&path, segment.Op, point(segment.Args[0]), point(segment.Args[1]), point(segment.Args[2]))
		}
		advance, _ := face.Face.GlyphAdvance(&buf, glyph, em, imagefont.HintingNone)
		pen.X += length(advance)
		previous = glyph
	}
	return path
}

func appendSegment(path *vg.Path, op sfnt.SegmentOp, a, b, c vg.Point) {
	switch op {
	case sfnt.SegmentOpMoveTo:
		path.Move(a)
	case sfnt.SegmentOpLineTo:
		path.Line(a)
	case sfnt.SegmentOpQuadTo:
		// PDF and EPS have only cubics, and package plot converts roughly.
		control := func(end vg.Point) vg.Point { return end.Add(a.Sub(end).Scale(2.0 / 3)) }
		path.CubeTo(control((*path)[len(*path)-1].Pos), control(b), b)
	case sfnt.SegmentOpCubeTo:
		path.CubeTo(a, b, c)
	}
}
