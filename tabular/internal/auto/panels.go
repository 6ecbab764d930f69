package auto

import (
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr/tabular/internal/table"
	"github.com/blr/blr/tabular/internal/terms"
)

// seriesOfPanels offers trends and cycles together, as one kind of candidate.
func seriesOfPanels(t *table.Table, fields []*reading) []*candidate {
	return append(trendsByLevel(t, fields), cyclesByLevel(t, fields)...)
}

// trendsByLevel offers each level of a label its own trend, as the series of a panel have.
// A whole number may stand for the time or for the label, but only where the rows are laid out as a panel's.
func trendsByLevel(t *table.Table, fields []*reading) (all []*candidate) {
	const stretches, fewestTimes = 8, 12
	for _, f := range fields {
		isTime := f.term.Is(terms.KindTrend)
		// A number that has just been read as a label may be a time whose shocks all the series share.
		mayBeTime := f.term.Is(terms.KindSmooth, terms.KindFactor) && f.times != nil && f.times.count >= fewestTimes
		if !isTime && !mayBeTime {
			continue
		}
		var bins *grouping
		for _, by := range fields {
			isLabel := by.canGroup() && by.standard == nil
			if by.field == f.field || !(isTime && isLabel || isPanel(by.levels, f.times)) {
				continue
			}
			if bins == nil {
				bins = binned(t.Column(f.place), stretches)
			}
			term := because(termOf(terms.KindTrend, f.field, by.field), "each level of %s has its own trend in %s", by.field, f.field)
			all = append(all, &candidate{term: term, cells: cells{outer: by.levels, inner: bins, isWithin: true}})
		}
	}
	return all
}

// cyclesByLevel offers each level of a label its own calendar.
func cyclesByLevel(t *table.Table, fields []*reading) (all []*candidate) {
	for _, f := range fields {
		if !f.term.Is(terms.KindCalendar) {
			continue
		}
		seasons := seasonsOf(t.Column(f.place))
		for _, by := range fields {
			if !by.canGroup() && !isPanel(by.levels, f.times) {
				continue
			}
			term := because(termOf(terms.KindCalendar, f.field, by.field), "each level of %s has its own cycles in %s", by.field, f.field)
			for _, phases := range seasons {
				all = append(all, &candidate{term: term, cells: cells{outer: by.levels, inner: phases}})
			}
		}
	}
	return all
}

// seasonsOf groups wall clocks by the parts of each season that they show.
func seasonsOf(clocks []float64) (all []*grouping) {
	phases := terms.Shown(terms.Sorted(clocks))
	for season, parts := range [...]int{terms.Day: 8, terms.Week: 7, terms.Year: 6} {
		if parts > 0 && phases[season] > 0 {
			all = append(all, phased(clocks, terms.Season(season), parts))
		}
	}
	return all
}

// isPanel reports whether the rows are spread over the pairs of a series and a time more evenly than chance would spread them.
// By chance, the variance of the pairs' counts is at least their mean, as a Poisson's is.
func isPanel(series, times *grouping) bool {
	const mostDispersion, leastRepeats = 0.7, 1.5
	if series == nil || times == nil || series.count < 2 {
		return false
	}
	pairs, rows := cells{outer: series, inner: times}, float64(len(times.of))
	if rows < leastRepeats*float64(max(series.count, times.count)) || rows < (1-mostDispersion)*float64(series.count)*float64(times.count) {
		return false
	}
	counts := make([]float64, pairs.count())
	for i := range times.of {
		if pair, _ := pairs.at(i); pair >= 0 {
			counts[pair]++
		}
	}
	mean, variance := stat.MeanVariance(counts, nil)
	return variance < mostDispersion*mean
}
