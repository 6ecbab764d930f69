package blrplot

import (
	"fmt"
	"time"

	"github.com/blr/blr"
	"github.com/blr/blr/tabular"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg/draw"
)

const effectSamples = 400 // points on a curve

// PlotEffect plots what field, one of [tabular.Model.Fields], adds to the target, about its
// training mean. If [tabular.Summary.Link] says that the terms multiply the target or its odds,
// the coordinates are logs, and the axis shows them as factors.
//
// A number's effect is a curve over its training range, with 50% and 95% bands. A bool has two bars.
// A time has dates on an axis of Unix seconds. If a field has a trend and more, such as cycles, the bands
// are the trend's, and a grey line shows the whole effect; [PlotComponents] draws each cycle.
//
// A label's levels are sorted by their effect, from the top down. Up to
// 25 get a row each. More make a band against their rank, on which 13 are
// marked and named, the highest and the lowest among them.
func PlotEffect[T any](model *tabular.Model[T], field string) (*plot.Plot, error) {
	e, err := effectOfField(model, field)
	if err != nil {
		return nil, err
	}
	if len(e.parts) > 0 && e.parts[0].Name == trendName {
		return e.plotTrend(e.parts[0])
	}
	return e.plotWhole()
}

// PlotComponents plots the trend of a field and each of its cycles apart, in the order of
// [tabular.Model.Components]. The title of each plot names it. The plots have their own ranges,
// so read the axes before comparing them. A field with no such parts has the one plot of [PlotEffect].
func PlotComponents[T any](model *tabular.Model[T], field string) ([]*plot.Plot, error) {
	e, err := effectOfField(model, field)
	if err != nil {
		return nil, err
	}
	if len(e.parts) == 0 {
		p, err := e.plotWhole()
		if err != nil {
			return nil, err
		}
		p.Title.Text = e.field
		return []*plot.Plot{p}, nil
	}
	plots := make([]*plot.Plot, len(e.parts))
	for i, part := range e.parts {
		plots[i], err = e.plotPart(part)
		if err != nil {
			return nil, err
		}
	}
	return plots, nil
}

const trendName = "trend"

// A fieldEffect is what one field adds to the target.
type fieldEffect struct {
	scale
	field string // safe to print
	whole tabular.Component
	parts []tabular.Component
}

func summaryOf[T any](model *tabular.Model[T]) (*tabular.Summary, error) {
	if model == nil {
		return nil, errorf(blr.ErrNoData, "the model is nil")
	}
	return model.Summary()
}

func effectOfField[T any](model *tabular.Model[T], field string) (*fieldEffect, error) {
	summary, err := summaryOf(model)
	if err != nil {
		return nil, err
	}
	all, err := model.Components(field, effectSamples)
	if err != nil {
		return nil, err
	}
	return &fieldEffect{scaleOf(summary), shortName(field), all[0], all[1:]}, nil
}

func (e *fieldEffect) plotWhole() (*plot.Plot, error) {
	points := e.whole.Points
	if len(points) < 2 || points[0].IsLevel {
		return e.plotLevels(points)
	}
	return e.plotCurve(e.whole, "mean")
}

// plotTrend draws the trend over the whole effect.
func (e *fieldEffect) plotTrend(trend tabular.Component) (*plot.Plot, error) {
	whole, err := bandOf("effect", inputsOf(e.whole), distsOf(e.whole.Points, effectOf), 0.5)
	if err != nil {
		return nil, e.wrap(err)
	}
	whole.lower, whole.upper = nil, nil
	whole.FillColor = nil
	whole.MeanStyle = solid(translucent(grey, 0.6), 0.5)
	p, err := e.plotCurve(trend, trendName, whole)
	if err != nil {
		return nil, err
	}
	p.Legend.Add("whole effect", swatch{line: whole.MeanStyle})
	return p, nil
}

func (e *fieldEffect) plotPart(part tabular.Component) (p *plot.Plot, err error) {
	if part.Points[0].IsLevel {
		p, err = e.plotDays(part.Points)
	} else {
		p, err = e.plotCurve(part, "mean")
	}
	if err != nil {
		return nil, err
	}
	p.Title.Text = shortName(part.Name)
	if part.Location == nil {
		return p, nil
	}
	p.X.Label.Text = ""
	ticks := cycleTicks(part.Name, time.Unix(int64(part.Points[0].X), 0).In(part.Location))
	if ticks != nil && !part.Points[0].IsLevel {
		p.X.Tick.Marker = ticks
	}
	return p, nil
}

// plotCurve draws the bands of a component, over any other layers.
func (e *fieldEffect) plotCurve(c tabular.Component, name string, under ...plot.Plotter) (*plot.Plot, error) {
	bands, err := newFan("effect", inputsOf(c), distsOf(c.Points, effectOf))
	if err != nil {
		return nil, e.wrap(err)
	}
	p := newPlot(e.field, "", append(under, bands.outer, bands.inner, horizontalZero{})...)
	e.markEffects(&p.Y)
	if c.Location != nil {
		p.X.Tick.Marker = DateTicks{c.Location}
	}
	bands.addToLegend(p, name)
	return p, nil
}

func (e *fieldEffect) wrap(err error) error { return fmt.Errorf("the effect of %q: %w", e.field, err) }

func inputsOf(c tabular.Component) (at []float64) {
	for _, pt := range c.Points {
		at = append(at, pt.X)
	}
	return at
}

func effectOf(pt tabular.Point) blr.Dist { return pt.Effect }

// A horizontalZero marks no effect, where effects run up the Y axis.
type horizontalZero struct{}

func (horizontalZero) Plot(c draw.Canvas, p *plot.Plot) {
	canvas{c, p}.stroke(dashed(grey), horizontal(0))
}
