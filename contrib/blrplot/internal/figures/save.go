package main

import (
	"bytes"
	"cmp"
	"image"
	"image/color"
	"image/png"
	"maps"
	"os"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
)

// save writes the panels side by side, or four in a square, as a PNG.
func save(path string, height vg.Length, panels []*plot.Plot) error {
	const width, pad = 640, 10
	canvas := vgimg.NewWith(vgimg.UseWH(width, height), vgimg.UseDPI(144))
	tiles := draw.Tiles{Rows: 1, Cols: len(panels), PadX: 2 * pad, PadTop: pad, PadBottom: pad, PadLeft: pad, PadRight: pad}
	if len(panels) == 4 {
		tiles.Rows, tiles.Cols = 2, 2
		tiles.PadY = 2 * pad
	}
	for i, p := range panels {
		p.X.Label.TextStyle.Font.Size, p.Y.Label.TextStyle.Font.Size = 11, 11
		p.Draw(tiles.At(draw.New(canvas), i%tiles.Cols, i/tiles.Cols))
	}
	var file bytes.Buffer
	encoder := png.Encoder{CompressionLevel: png.BestCompression}
	if err := encoder.Encode(&file, paletted(canvas.Image())); err != nil {
		return err
	}
	return os.WriteFile(path, file.Bytes(), 0o644)
}

// paletted reduces img to its commonest distinct colours, for a small file.
func paletted(img image.Image) *image.Paletted {
	bounds := img.Bounds()
	at := func(x, y int) color.RGBA { return color.RGBAModel.Convert(img.At(x, y)).(color.RGBA) }
	counts := map[color.RGBA]int{}
	for y := range bounds.Dy() {
		for x := range bounds.Dx() {
			counts[at(x, y)]++
		}
	}
	commonest := slices.SortedFunc(maps.Keys(counts), func(a, b color.RGBA) int {
		return cmp.Or(counts[b]-counts[a], cmp.Compare(a.R, b.R), cmp.Compare(a.G, b.G), cmp.Compare(a.B, b.B))
	})

	var palette color.Palette
	taken := map[[3]uint8]bool{}
	index := map[color.RGBA]uint8{}
	for _, c := range commonest {
		if cell := [3]uint8{c.R / 12, c.G / 12, c.B / 12}; !taken[cell] && len(palette) < 256 {
			taken[cell] = true
			palette = append(palette, c)
		}
		index[c] = uint8(palette.Index(c))
	}

	out := image.NewPaletted(bounds, palette)
	for y := range bounds.Dy() {
		for x := range bounds.Dx() {
			out.SetColorIndex(x, y, index[at(x, y)])
		}
	}
	return out
}
