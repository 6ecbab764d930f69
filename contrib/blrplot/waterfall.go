package blrplot

import (
	"cmp"
	"fmt"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"

	"github.com/blr/blr"
	"github.com/blr/blr/tabular"
)

const maxSteps = 12 // bars of a waterfall

// PlotExplanation plots why a model predicts what it does at a row. It is [PlotWaterfall] of
// [tabular.Model.Explain], in the target's own units, with each term called by its fields.
//
// If [tabular.Summary.Link] says that the terms multiply, the axis says so too. The coordinates are
// then logs or log odds, each step is labelled as a factor, and the ends as values of the target or as probabilities.
// Under a log link the product of the factors is a typical value, for one unit of any exposure. Where the
// mean of the row's [tabular.Outcome] differs from it by over 1%, the last label gives both.
func PlotExplanation[T any](model *tabular.Model[T], row T) (*plot.Plot, error) {
	summary, err := summaryOf(model)
	if err != nil {
		return nil, err
	}
	parts, err := model.Explain(row)
	if err != nil {
		return nil, err
	}
	renamePlainly(parts)
	s, w := scaleOf(summary), new(waterfall)
	if s.link == logLink {
		outcome, err := model.Outcome(row)
		if err != nil {
			return nil, err
		}
		w.mean = outcome.Mean()
	}
	return w.plot(s, parts)
}

// PlotWaterfall plots the result of [tabular.Model.Explain] from the top down: the
// average, a bar for each term that starts where the last one ended, and the
// prediction at which they arrive. The line through the end of a bar is the 95%
// interval of that term alone, and crosses the plot if its Scale is +Inf.
//
// The largest terms come first. Of more than 12, the smallest share the last bar,
// which has no interval. A name of over 36 characters loses its middle.
//
// If the first part has a Link, the labels and the axis are those of [PlotExplanation].
func PlotWaterfall(parts []tabular.Contribution) (*plot.Plot, error) {
	if len(parts) == 0 {
		return nil, errorf(blr.ErrNoData, "there is no contribution to draw")
	}
	return new(waterfall).plot(scale{parts[0].Link, "the target"}, parts)
}

func (w *waterfall) plot(s scale, parts []tabular.Contribution) (*plot.Plot, error) {
	for i, part := range parts {
		if err := checkDist("parts", i, part.Effect); err != nil {
			return nil, err
		}
	}
	steps := largestFirst(parts[1:])
	w.totals = []float64{parts[0].Effect.Mean}
	intervals := &Coefficients{LineStyle: whiskerStyle, Offset: 1}
	for k, step := range steps {
		start := w.totals[k]
		lo, hi := step.Effect.Interval(helperLevel)
		row := interval{start + lo, start + step.Effect.Mean, start + hi}
		if !isDrawable(row.mean) || !math.IsInf(step.Effect.Scale, 1) && !(isDrawable(row.lo) && isDrawable(row.hi)) {
			return nil, errorf(blr.ErrNotFinite, "the bar of %q ends between %v and %v, which is too far to draw", step.Term, row.lo, row.hi)
		}
		w.totals, intervals.rows = append(w.totals, row.mean), append(intervals.rows, row)
	}
	last := len(steps)
	ends := &marks{plotter.XYs{{X: w.totals[0]}, {X: w.totals[last], Y: float64(last + 1)}}, dot(ink, 3.5)}

	p := newPlot("", "", w, intervals, ends)
	s.markTotals(&p.X)
	nameRows(p, numbered(w.names(s, steps)))
	p.Legend.Add("raises", swatch{fill: barColor(1)})
	p.Legend.Add("lowers", swatch{fill: barColor(-1)})
	p.Legend.Add("a term's 95%", swatch{line: intervals.LineStyle})
	return p, nil
}

// largestFirst returns at most maxSteps contributions, whose means have the same sum as those of terms.
func largestFirst(terms []tabular.Contribution) []tabular.Contribution {
	sorted := slices.SortedStableFunc(slices.Values(terms), func(a, b tabular.Contribution) int {
		return cmp.Compare(math.Abs(b.Effect.Mean), math.Abs(a.Effect.Mean))
	})
	if len(sorted) <= maxSteps {
		return sorted
	}
	others := sorted[maxSteps-1:]
	rest := tabular.Contribution{Term: fmt.Sprint(len(others), " other terms")}
	for _, term := range others {
		rest.Effect.Mean += term.Effect.Mean
	}
	return append(sorted[:maxSteps-1], rest)
}

// A waterfall draws a bar from each total to the next, at the heights 1, 2 and so on.
type waterfall struct {
	totals []float64
	mean   float64 // of the target under a log link, and otherwise 0
}

// names returns the label of each row, with its figure.
func (w *waterfall) names(s scale, steps []tabular.Contribution) []string {
	format := w.formatter()
	totalText := func(v float64) string { return format("", v) }
	stepText := func(v float64) string { return format("+", v) }
	start := "average"
	if s.multiplies() { // The average of the logs is not the log of the average.
		start = "baseline"
		totalText, stepText = s.totalText, factorText
	}
	names := []string{start + "  " + totalText(w.totals[0])}
	for _, step := range steps {
		names = append(names, shortName(step.Term)+"  "+stepText(step.Effect.Mean))
	}
	end := totalText(w.totals[len(steps)])
	if w.mean > 0 && math.Abs(math.Log(w.mean)-w.totals[len(steps)]) > 0.01 {
		end += "\n(mean " + threeDigits(w.mean) + ")"
	}
	return append(names, "prediction  "+end)
}

// formatter rounds every figure to the same place, the third digit of the span of the totals,
// so that they can be added by eye. Its flags are those of package fmt.
func (w *waterfall) formatter() func(flags string, v float64) string {
	span := cmp.Or(slices.Max(w.totals)-slices.Min(w.totals), math.Abs(w.totals[0]), 1)
	return func(flags string, v float64) string {
		if span < 1e-4 || math.Abs(v) >= 1e10 {
			return fmt.Sprintf("%"+flags+".4g", v)
		}
		return fmt.Sprintf("%"+flags+".*f", max(0, 2-int(math.Floor(math.Log10(span)))), v)
	}
}

func barColor(change float64) color.Color {
	if change < 0 {
		return translucent(vermilion, 0.7)
	}
	return translucent(blue, 0.7)
}

func (w *waterfall) Plot(c draw.Canvas, p *plot.Plot) {
	on := canvas{c, p}
	for k, total := range w.totals {
		y := float64(k)
		on.stroke(solid(grey, 0.5), plotter.XYs{{X: total, Y: y}, {X: total, Y: y + 1}})
		if k > 0 {
			start, top, bottom := w.totals[k-1], y-halfBar, y+halfBar
			on.fill(barColor(total-start), plotter.XYs{{X: start, Y: top}, {X: total, Y: top}, {X: total, Y: bottom}, {X: start, Y: bottom}})
		}
	}
}

func (w *waterfall) DataRange() (xmin, xmax, ymin, ymax float64) {
	return dataRange(plotter.XYs{{X: slices.Min(w.totals), Y: -0.25}, {X: slices.Max(w.totals), Y: float64(len(w.totals)) + 0.25}})
}
