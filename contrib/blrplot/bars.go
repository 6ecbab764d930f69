package blrplot

import (
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"
)

// halfBar is half the thickness of a bar, where bars are 1 apart.
const halfBar = 0.32

// bars draws a bar from 0 to each mean, and a line over its interval. Bar k stands
// at X = k, or if isLevel, it lies at Y = k.
type bars struct {
	values  []interval
	isLevel bool
}

var whiskerStyle = solid(ink, 1)

func (b *bars) shapes() (boxes, whiskers []plotter.XYs) {
	for k, v := range b.values {
		at := func(shift, value float64) plotter.XY {
			if b.isLevel {
				return plotter.XY{X: value, Y: float64(k) + shift}
			}
			return plotter.XY{X: float64(k) + shift, Y: value}
		}
		boxes = append(boxes, plotter.XYs{at(-halfBar, 0), at(halfBar, 0), at(halfBar, v.mean), at(-halfBar, v.mean)})
		if v.lo < v.hi {
			whiskers = append(whiskers, plotter.XYs{at(0, v.lo), at(0, v.hi)})
		}
	}
	return boxes, whiskers
}

func (b *bars) Plot(c draw.Canvas, p *plot.Plot) {
	on := canvas{c, p}
	boxes, whiskers := b.shapes()
	for k, box := range boxes {
		on.fill(barColor(b.values[k].mean), box)
	}
	on.stroke(whiskerStyle, whiskers...)
}

func (b *bars) DataRange() (xmin, xmax, ymin, ymax float64) {
	return dataRange(slices.Concat(b.shapes())...)
}
