package blrplot

import (
	"image/color"
	"math"
	"math/rand/v2"

	"github.com/blr/blr"
	"github.com/blr/blr/tabular"
	"gonum.org/v1/gonum/stat/distuv"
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
	return plotResiduals(r, "standardised residual"), nil
}

// PlotOutcomeResiduals is [PlotResiduals] for held-out outcomes, such as those of
// [tabular.CrossValidateOutcomes]. It draws the quantile residuals of [NewOutcomeResiduals].
func PlotOutcomeResiduals(outcomes []tabular.Outcome, y []float64) (*plot.Plot, error) {
	r, err := NewOutcomeResiduals(outcomes, y, helperLevel)
	if err != nil {
		return nil, err
	}
	return plotResiduals(r, "quantile residual"), nil
}

func plotResiduals(r *Residuals, yLabel string) *plot.Plot {
	p := newPlot("held-out prediction", yLabel, r)
	p.Legend.Add("inside", swatch{glyph: r.GlyphStyle})
	p.Legend.Add("outside", swatch{glyph: r.OutlierStyle})
	p.Legend.Add("95%", swatch{fill: r.FillColor})
	return p
}

// Residuals draws each row's residual against its predicted mean. Under a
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

// NewResiduals returns the residuals (y − Mean)/Scale, with the band that should
// hold the share level of them. If the DoF of the predictions differ, as between
// folds, the band is the widest of theirs, and each row is judged by its own.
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
	r := emptyResiduals()
	for _, i := range rows {
		pt := plotter.XY{X: pred[i].Mean}
		if miss := y[i] - pred[i].Mean; miss != 0 {
			pt.Y = miss / pred[i].Scale
		}
		_, limit := blr.Dist{Scale: 1, DoF: pred[i].DoF}.Interval(level)
		if !isDrawable(pt.Y) || !isDrawable(limit) {
			return nil, errorf(blr.ErrNotFinite, "y[%d] = %v under %+v has the residual %v and the limit %v, which is too far to draw", i, y[i], pred[i].Dist, pt.Y, limit)
		}
		r.add(pt, limit)
	}
	return r, nil
}

// NewOutcomeResiduals returns the quantile residuals of y, with the band that
// should hold the share level of them. A quantile residual is Φ⁻¹(CDF(y)), which
// is standard normal under a sound model of any kind of target. Under normal
// noise and many rows, it is close to (y − Mean)/StdDev.
//
// A whole number takes a random place within its own step of the CDF, which gives
// randomised quantile residuals. The seed is fixed, so the same input gives the same plot.
// A residual beyond ±8 is drawn at ±8, where the CDF runs out of digits.
// As [tabular.Score] does, it skips rows whose weight, trials or exposure is 0.
func NewOutcomeResiduals(outcomes []tabular.Outcome, y []float64, level float64) (*Residuals, error) {
	const furthest = 8
	if err := checkLevel(level); err != nil {
		return nil, err
	}
	rows, err := scoredOutcomes(outcomes, y)
	if err != nil {
		return nil, err
	}
	r := emptyResiduals()
	limit := -distuv.UnitNormal.Quantile((1 - level) / 2)
	rng := rand.New(rand.NewPCG(0x9e3779b97f4a7c15, 0xbf58476d1ce4e5b9))
	for _, i := range rows {
		step := stepAt(outcomes[i], y[i])
		p := step.from + rng.Float64()*(step.to-step.from)
		if math.IsNaN(p) {
			return nil, errorf(blr.ErrNotFinite, "outcomes[%d] has no probability for y[%d] = %v", i, i, y[i])
		}
		residual := distuv.UnitNormal.Quantile(clamp(p, 0, 1))
		r.add(plotter.XY{X: outcomes[i].Mean(), Y: clamp(residual, -furthest, furthest)}, limit)
	}
	return r, nil
}

func clamp(v, lo, hi float64) float64 { return max(lo, min(v, hi)) }

func emptyResiduals() *Residuals {
	return &Residuals{
		GlyphStyle:   dot(translucent(blue, 0.75), 2),
		OutlierStyle: draw.GlyphStyle{Color: vermilion, Radius: 3.2, Shape: draw.PyramidGlyph{}},
		LineStyle:    dashed(grey),
		FillColor:    translucent(grey, 0.15),
	}
}

// add files a residual as inside or outside ±limit, and widens the band to that limit.
func (r *Residuals) add(pt plotter.XY, limit float64) {
	r.limit = max(r.limit, limit)
	if math.Abs(pt.Y) <= limit {
		r.inside = append(r.inside, pt)
	} else {
		r.outside = append(r.outside, pt)
	}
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
