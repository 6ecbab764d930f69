package blrplot

import (
	"cmp"
	"math"
	"slices"

	"github.com/blr/blr"
	"github.com/blr/blr/tabular"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"
)

const reliabilityGroups = 10

// PlotReliability plots the reliability diagram of held-out outcomes of a y
// that is 0 or 1, such as those of [tabular.CrossValidateOutcomes] under
// [tabular.Binary]. The rows are sorted by their probability into ten groups of
// about equal size, or fewer, since equal probabilities stay together. A dot is
// a group's share of 1s against its mean probability. A bar is the central 95%
// of the share that as many independent rows would give at that probability.
//
// It skips the rows that [tabular.Score] skips. The outcome of any other
// must be of one trial, and its y 0 or 1, or else [blr.ErrOption].
func PlotReliability(outcomes []tabular.Outcome, y []float64) (*plot.Plot, error) {
	rows, err := scoredOutcomes(outcomes, y)
	if err != nil {
		return nil, err
	}
	trials := make(plotter.XYs, len(rows))
	for r, i := range rows {
		if o := outcomes[i]; o.Quantile(0) != 0 || o.Quantile(1) != 1 {
			return nil, errorf(blr.ErrOption, "outcomes[%d] runs from %v to %v, want a target of 0 or 1; use PlotOutcomeCalibration", i, o.Quantile(0), o.Quantile(1))
		}
		if y[i] != 0 && y[i] != 1 {
			return nil, errorf(blr.ErrOption, "y[%d] is %v, want 0 or 1", i, y[i])
		}
		trials[r] = plotter.XY{X: outcomes[i].Mean(), Y: y[i]}
	}
	slices.SortFunc(trials, func(a, b plotter.XY) int { return cmp.Compare(a.X, b.X) })

	const tail = (1 - helperLevel) / 2
	shares, bars := &marks{style: dot(blue, 3)}, &chanceBars{style: solid(translucent(grey, 0.3), 5)}
	for _, group := range groupsByX(trials, reliabilityGroups) {
		var expected, ones float64
		for _, trial := range group {
			expected, ones = expected+trial.X, ones+trial.Y
		}
		n := float64(len(group))
		chance := expected / n
		end := func(p float64) plotter.XY {
			return plotter.XY{X: chance, Y: float64(binomialQuantile(len(group), chance, p)) / n}
		}
		shares.points = append(shares.points, plotter.XY{X: chance, Y: ones / n})
		bars.lines = append(bars.lines, plotter.XYs{end(tail), end(1 - tail)})
	}
	p := newPlot("predicted probability", "share of 1s", bars, shares)
	shares.addToLegend(p, "observed")
	p.Legend.Add("ideal", swatch{line: dashed(grey)})
	p.Legend.Add("chance", swatch{line: bars.style})
	return p, nil
}

// groupsByX cuts sorted points into at most n runs of about equal length, and never between equal values of X.
func groupsByX(points plotter.XYs, n int) (groups []plotter.XYs) {
	for ; len(points) > 0; n-- {
		end := int(math.Ceil(float64(len(points)) / float64(n)))
		for end < len(points) && points[end].X == points[end-1].X {
			end++
		}
		groups, points = append(groups, points[:end]), points[end:]
	}
	return groups
}

// chanceBars draws upright lines, and the diagonal through them.
type chanceBars struct {
	lines []plotter.XYs
	style draw.LineStyle
}

// diagonal has a point at each bar, since it bends on a log axis.
func (b *chanceBars) diagonal() (line plotter.XYs) {
	for _, bar := range b.lines {
		line = append(line, plotter.XY{X: bar[0].X, Y: bar[0].X})
	}
	return line
}

func (b *chanceBars) Plot(c draw.Canvas, p *plot.Plot) {
	on := canvas{c, p}
	on.stroke(b.style, b.lines...)
	on.stroke(dashed(grey), b.diagonal())
}

func (b *chanceBars) DataRange() (xmin, xmax, ymin, ymax float64) {
	return dataRange(slices.Concat(b.lines...), b.diagonal())
}
