package blrplot

import (
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// helperLevel is the probability that the helpers' intervals hold.
const helperLevel = 0.95

// newPlot returns a helper's plot of the layers, with margins around them and
// room for a legend on the right.
func newPlot(xLabel, yLabel string, layers ...plot.Plotter) *plot.Plot {
	p := plot.New()
	p.TextHandler = mendedText{p.TextHandler}
	p.Title.TextStyle.Handler, p.Legend.TextStyle.Handler = p.TextHandler, p.TextHandler
	p.Title.Padding = 8
	p.X.Label.Text, p.Y.Label.Text = xLabel, yLabel
	p.Legend.Top = true
	p.Legend.Padding = 5
	p.Legend.TextStyle.Font.Size = 10
	p.Add(layers...)
	p.Add(legendGutter{})
	for _, a := range []*plot.Axis{&p.X, &p.Y} {
		a.Tick.Marker = roundTicks{}
		a.Label.TextStyle.Handler, a.Tick.Label.Handler = p.TextHandler, p.TextHandler
		a.Tick.Length = 5
		a.Label.Padding = 4
		addMargins(a)
	}
	return p
}

// nameRows makes the Y axis a list that runs from the top down.
func nameRows(p *plot.Plot, ticks plot.ConstantTicks) {
	p.Y.Tick.Marker = ticks
	p.Y.Scale = plot.InvertedScale{Normalizer: plot.LinearScale{}}
}

// numbered puts the names at 0, 1 and so on.
func numbered(names []string) (ticks plot.ConstantTicks) {
	for k, name := range names {
		ticks = append(ticks, plot.Tick{Value: float64(k), Label: name})
	}
	return ticks
}

// addMargins keeps a positive axis positive, so that it can be made logarithmic.
func addMargins(a *plot.Axis) {
	margin := (a.Max - a.Min) / 30
	if a.Min > 0 {
		a.Min = max(a.Min-margin, a.Min/2)
	} else {
		a.Min -= margin
	}
	a.Max += margin
}

// A legendGutter keeps the legend off the data at any size of picture, by
// posing as a glyph as wide as the legend on the right edge of the data.
type legendGutter struct{}

func (legendGutter) Plot(draw.Canvas, *plot.Plot) {}

func (legendGutter) GlyphBoxes(p *plot.Plot) []plot.GlyphBox {
	const gap = 10
	width := p.Legend.Rectangle(draw.Canvas{}).Size().X
	return []plot.GlyphBox{{X: 1, Rectangle: vg.Rectangle{Max: vg.Point{X: width + gap}}}}
}
