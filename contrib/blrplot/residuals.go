package blrplot

import (
	"image/color"
	"math"

	"github.com/blr/blr"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"
)

// PlotResiduals plots the [Residuals] of held-out predictions of y, such as
// those of [blr.LeaveOneOut], over the band where 95% of them should fall.
func PlotResiduals(pred []blr.Prediction, y []float64) (*plot.Plot, error) {
	r, err := NewResiduals(pred, y, helperLevel)
	if err != nil {
		return nil, err
	}
	p := newPlot("held-out prediction", "standardised residual", r)
	p.Legend.Add("inside", swatch{glyph: r.GlyphStyle})
	p.Legend.Add("outside", swatch{glyph: r.OutlierStyle})
	p.Legend.Add("95%", swatch{fill: r.FillColor})
	return p, nil
}

// Residuals draws (y − Mean)/Scale against Mean, for each prediction. Under a
// sound model they show no trend or funnel, and few lie outside the band.
type Residuals struct {
	// GlyphStyle marks the rows that lie within their intervals, and
	// OutlierStyle the others. A nil Shape hides them.
	GlyphStyle, OutlierStyle draw.GlyphStyle
	// LineStyle is the style of the line at 0. Width 0 hides it.
	LineStyle draw.LineStyle
	// FillColor is the colour of the band. Nil hides it.
	FillColor color.Color

	inside, outside plotter.XYs
	limit           float64
}

// NewResiduals returns the residuals of y, with the band that should hold the
// share level of them. If the DoF of the predictions differ, as between folds,
// the band is the widest of theirs, and each row is judged by its own.
//
// As [blr.Score] does, it skips predictions of Scale +Inf. One of Scale 0 has
// the residual 0 if it is exact, and is [blr.ErrNotFinite] if not.
func NewResiduals(pred []blr.Prediction, y []float64, level float64) (*Residuals, error) {
	if err := checkLevel(level); err != nil {
		return nil, err
	}
	rows, err := scoredRows(pred, y)
	if err != nil {
		return nil, err
	}
	r := &Residuals{
		GlyphStyle:   dot(translucent(blue, 0.75), 2),
		OutlierStyle: draw.GlyphStyle{Color: vermilion, Radius: 3.2, Shape: draw.PyramidGlyph{}},
		LineStyle:    dashed(grey),
		FillColor:    translucent(grey, 0.15),
	}
	for _, i := range rows {
		pt := plotter.XY{X: pred[i].Mean}
		if miss := y[i] - pred[i].Mean; miss != 0 {
			pt.Y = miss / pred[i].Scale
		}
		_, limit := blr.Dist{Scale: 1, DoF: pred[i].DoF}.Interval(level)
		if !isDrawable(pt.Y) || !isDrawable(limit) {
			return nil, errorf(blr.ErrNotFinite, "y[%d] = %v under %+v has the residual %v and the limit %v, which is too far to draw", i, y[i], pred[i].Dist, pt.Y, limit)
		}
		r.limit = max(r.limit, limit)
		if math.Abs(pt.Y) <= limit {
			r.inside = append(r.inside, pt)
		} else {
			r.outside = append(r.outside, pt)
		}
	}
	return r, nil
}

// band returns the corners of the band, or nothing for the zero value.
func (r *Residuals) band() plotter.XYs {
	if r.limit == 0 {
		return nil
	}
	return between(horizontal(-r.limit), horizontal(r.limit))
}

// Plot implements [plot.Plotter].
func (r *Residuals) Plot(c draw.Canvas, p *plot.Plot) {
	on := canvas{c, p}
	on.fill(r.FillColor, r.band())
	on.stroke(r.LineStyle, horizontal(0))
	on.mark(r.GlyphStyle, r.inside)
	on.mark(r.OutlierStyle, r.outside)
}

// DataRange implements [plot.DataRanger].
func (r *Residuals) DataRange() (xmin, xmax, ymin, ymax float64) {
	return dataRange(r.inside, r.outside, r.band())
}

// GlyphBoxes implements [plot.GlyphBoxer].
func (r *Residuals) GlyphBoxes(p *plot.Plot) []plot.GlyphBox {
	return append(glyphBoxes(p, r.GlyphStyle, r.inside), glyphBoxes(p, r.OutlierStyle, r.outside)...)
}

// Thumbnail implements [plot.Thumbnailer].
func (r *Residuals) Thumbnail(c *draw.Canvas) {
	swatch{fill: r.FillColor, glyph: r.GlyphStyle}.Thumbnail(c)
}
