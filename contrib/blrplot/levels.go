package blrplot

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/blr/blr/tabular"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
)

const (
	maxLevelRows = 25 // levels that get a row each
	namedRanks   = 13 // levels that are named, when there are more
)

func (e *fieldEffect) plotLevels(levels []tabular.Point) (*plot.Plot, error) {
	slices.SortFunc(levels, func(a, b tabular.Point) int { return cmp.Compare(a.Level, b.Level) })
	if names := namesOf(levels); slices.Equal(names, []string{"false", "true"}) || slices.Equal(names, []string{"0", "1"}) {
		for i, level := range levels {
			names[i] += "\n" + e.effectText(level.Effect.Mean)
		}
		return e.plotBars(levels, names)
	}
	slices.SortStableFunc(levels, func(a, b tabular.Point) int { return cmp.Compare(b.Effect.Mean, a.Effect.Mean) })
	if len(levels) > maxLevelRows {
		return e.plotRanks(levels)
	}
	p, err := plotIntervals("", e.field, distsOf(levels, effectOf), namesOf(levels))
	if err != nil {
		return nil, e.wrap(err)
	}
	e.markEffects(&p.X)
	return p, nil
}

// namesOf gives no empty name, since package plot takes a tick with no label for a minor one.
func namesOf(levels []tabular.Point) (names []string) {
	for _, level := range levels {
		names = append(names, cmp.Or(shortName(level.Level), `""`))
	}
	return names
}

// plotDays plots the days of a week by three letters each, or those of a month by every fifth number.
func (e *fieldEffect) plotDays(days []tabular.Point) (*plot.Plot, error) {
	names := namesOf(days)
	for i, name := range names {
		names[i] = name[:min(len(name), 3)]
		if len(days) > 7 && i%5 != 0 {
			names[i] = ""
		}
	}
	return e.plotBars(days, names)
}

// plotBars plots levels from left to right.
func (e *fieldEffect) plotBars(levels []tabular.Point, names []string) (*plot.Plot, error) {
	intervals, err := NewCoefficients(distsOf(levels, effectOf), helperLevel)
	if err != nil {
		return nil, e.wrap(err)
	}
	p := newPlot(e.field, "", &bars{values: intervals.rows}, horizontalZero{})
	e.markEffects(&p.Y)
	p.X.Tick.Marker = numbered(names)
	p.Legend.Add("raises", swatch{fill: barColor(1)})
	p.Legend.Add("lowers", swatch{fill: barColor(-1)})
	p.Legend.Add("95%", swatch{line: whiskerStyle})
	return p, nil
}

// plotRanks plots sorted levels that are too many for a row each.
func (e *fieldEffect) plotRanks(levels []tabular.Point) (*plot.Plot, error) {
	ranks := make([]float64, len(levels))
	for i := range ranks {
		ranks[i] = float64(i)
	}
	bands, err := newFan("effect", ranks, distsOf(levels, effectOf))
	if err != nil {
		return nil, e.wrap(err)
	}
	bands.outer.transpose()
	bands.inner.transpose()

	names := namesOf(levels)
	named := &marks{style: dot(ink, 2.2)}
	ticks := make(plot.ConstantTicks, namedRanks)
	for k := range ticks {
		i := k * (len(levels) - 1) / (namedRanks - 1)
		ticks[k] = plot.Tick{Value: ranks[i], Label: names[i]}
		named.points = append(named.points, plotter.XY{X: levels[i].Effect.Mean, Y: ranks[i]})
	}
	p := newPlot("", fmt.Sprintf("%s: %d levels, by rank", e.field, len(levels)), bands.outer, bands.inner, verticalZero{}, named)
	e.markEffects(&p.X)
	nameRows(p, ticks)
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
