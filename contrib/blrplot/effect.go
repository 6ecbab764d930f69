package blrplot

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/blr/blr"
	"github.com/blr/blr/tabular"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"
)

const (
	effectSamples = 1000 // points on a number's curve
	maxLevelRows  = 25   // levels that get a row each
	namedRanks    = 13   // levels that are named, when there are more
)

// PlotEffect plots what field, one of [tabular.Model.Fields], adds to the
// target, with 50% and 95% intervals. Under [tabular.Binary] and
// [tabular.Binomial] it adds to the log odds, and under [tabular.Counts] and
// [tabular.Positive] to the log of the target. The axis says so.
//
// A number's effect is a curve over its training range, where a time is in Unix
// seconds. A label's levels are sorted by their effect, from the top down. Up to
// 25 get a row each. More make a band against their rank, on which 13 are
// marked and named, the highest and the lowest among them.
func PlotEffect[T any](model *tabular.Model[T], field string) (*plot.Plot, error) {
	if model == nil {
		return nil, errorf(blr.ErrNoData, "the model is nil")
	}
	points, err := model.Profile(field, effectSamples)
	if err != nil {
		return nil, err
	}
	summary, err := model.Summary()
	if err != nil {
		return nil, err
	}
	axis := effectAxis(summary.Link)
	if len(points) == 0 || points[0].IsLevel {
		return plotLevels(field, axis, points)
	}
	at := make([]float64, len(points))
	for i, pt := range points {
		at[i] = pt.X
	}
	bands, err := newFan("effect", at, distsOf(points, effectOf))
	if err != nil {
		return nil, fmt.Errorf("the effect of %q: %w", field, err)
	}
	p := newPlot(field, axis, bands.outer, bands.inner, horizontalZero{})
	bands.addToLegend(p, "mean")
	return p, nil
}

// effectAxis names the scale of a model's effects.
func effectAxis(link string) string {
	switch link {
	case "logit":
		return "effect on the log odds"
	case "log":
		return "effect on the log scale"
	}
	return "effect"
}

func effectOf(pt tabular.Point) blr.Dist { return pt.Effect }

// A horizontalZero marks no effect, where effects run up the Y axis.
type horizontalZero struct{}

func (horizontalZero) Plot(c draw.Canvas, p *plot.Plot) {
	canvas{c, p}.stroke(dashed(grey), horizontal(0))
}

func plotLevels(field, axis string, levels []tabular.Point) (*plot.Plot, error) {
	slices.SortStableFunc(levels, func(a, b tabular.Point) int { return cmp.Compare(b.Effect.Mean, a.Effect.Mean) })
	if len(levels) > maxLevelRows {
		return plotRanks(field, axis, levels)
	}
	names := make([]string, len(levels))
	for i, level := range levels {
		names[i] = levelName(level)
	}
	return plotIntervals(axis, field, distsOf(levels, effectOf), names)
}

// levelName is never empty, since package plot takes a tick with no label for a minor one.
func levelName(level tabular.Point) string { return cmp.Or(level.Level, `""`) }

// plotRanks plots sorted levels that are too many for a row each.
func plotRanks(field, axis string, levels []tabular.Point) (*plot.Plot, error) {
	ranks := make([]float64, len(levels))
	for i := range ranks {
		ranks[i] = float64(i)
	}
	bands, err := newFan("effect", ranks, distsOf(levels, effectOf))
	if err != nil {
		return nil, fmt.Errorf("the effect of %q: %w", field, err)
	}
	bands.outer.transpose()
	bands.inner.transpose()

	named := &marks{style: dot(ink, 2.2)}
	ticks := make(plot.ConstantTicks, namedRanks)
	for k := range ticks {
		i := k * (len(levels) - 1) / (namedRanks - 1)
		ticks[k] = plot.Tick{Value: ranks[i], Label: levelName(levels[i])}
		named.points = append(named.points, plotter.XY{X: levels[i].Effect.Mean, Y: ranks[i]})
	}
	p := newPlot(axis, fmt.Sprintf("%s: %d levels, by rank", field, len(levels)), bands.outer, bands.inner, verticalZero{}, named)
	p.Y.Tick.Marker = ticks
	p.Y.Scale = plot.InvertedScale{Normalizer: plot.LinearScale{}}
	named.addToLegend(p, "named")
	bands.addToLegend(p, "mean")
	return p, nil
}

// transpose makes the inputs of b run up the Y axis.
func (b *Band) transpose() {
	for _, line := range []plotter.XYs{b.lower, b.mean, b.upper} {
		for i, pt := range line {
			line[i] = plotter.XY{X: pt.Y, Y: pt.X}
		}
	}
}
