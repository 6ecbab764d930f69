package auto

import (
	"math"
	"slices"
	"sort"

	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/formula"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/table"
	"github.com/blr/blr/tabular/internal/terms"
)

// A reading is one of Auto's fields, as a screen can use it.
type reading struct {
	field string
	term  formula.Term // that it has alone
	place int
	// levels is nil unless it is a label, or its values are whole numbers that repeat. Numbers' levels rise with them.
	levels  *grouping
	penalty float64 // the λ of its factor
	// times is nil unless it is a time or a whole number, and its values repeat.
	times *grouping
	// size is the knots or harmonics that it has, and isUsedUp says that it might use more.
	size     int
	isUsedUp bool
	// standard has the standardised values of a number, and is 0 where it is missing.
	standard []float64
}

// readingsOf returns a reading for each of Auto's factors, smooths, trends and calendars.
func readingsOf(team *parallel.Team, t *table.Table, list []formula.Term, latest *regression.Fit) (all []*reading) {
	for _, term := range list {
		if term.Auto && term.By == nil && term.Is(terms.KindFactor, terms.KindSmooth, terms.KindTrend, terms.KindCalendar) {
			all = append(all, &reading{field: term.Fields[0], term: term, place: t.AllPlaces(term)[0]})
		}
	}
	team.Run(len(all), 1000*float64(len(all)*len(t.Y)), func(_ *parallel.Worker, k int) {
		r := all[k]
		column := t.Column(r.place)
		r.size = r.term.SizeOrDefault()
		r.isUsedUp = r.term.Is(terms.KindSmooth, terms.KindCalendar) && isUsedUp(latest, r.term)
		switch r.term.Kind {
		case terms.KindFactor:
			r.penalty = latest.PenaltyOf(latest.Design.Start[blocksOf(latest, r.term)[0]])
			r.levels = groupBy(column, len(t.Inputs.At(r.place).Levels), func(id float64) int { return int(id) })
		case terms.KindSmooth:
			r.levels = wholeLevels(column)
			r.times = r.levels
			r.standard = standardised(column)
			for _, k := range blocksOf(latest, r.term) {
				if _, ok := latest.Design.Blocks[k].Basis.(*terms.Spline); ok {
					r.size = latest.Design.Width(k)
				}
			}
		default:
			r.times = wholeLevels(column)
		}
	})
	return all
}

func groupBy(column []float64, count int, groupOf func(v float64) int) *grouping {
	g := &grouping{make([]int32, len(column)), count}
	for i, v := range column {
		g.of[i] = -1
		if !math.IsNaN(v) {
			g.of[i] = int32(groupOf(v))
		}
	}
	return g
}

// wholeLevels returns nil unless the values are whole, and many rows have the value of another.
func wholeLevels(column []float64) *grouping {
	const mostDistinct = 0.8
	if slices.ContainsFunc(column, func(v float64) bool { return math.Abs(v-math.Round(v)) > 0 }) {
		return nil
	}
	sorted := terms.Sorted(column)
	values := slices.Compact(sorted)
	if len(values) < 2 || float64(len(values)) > mostDistinct*float64(len(sorted)) {
		return nil
	}
	return groupBy(column, len(values), func(v float64) int { return sort.SearchFloat64s(values, v) })
}

// standardised holds each value within a few deviations, so that no far one decides a slope.
func standardised(column []float64) []float64 {
	const furthest = 5
	line := terms.NewLine(nil, column)
	standard := make([]float64, len(column))
	for i, v := range column {
		if !math.IsNaN(v) {
			standard[i] = min(furthest, max(-furthest, (v-line.Centers[0])*line.Scales[0]))
		}
	}
	return standard
}

// binned groups a column by up to so many of its quantiles.
func binned(column []float64, count int) *grouping {
	const mostRows = 20_000
	var sample, edges []float64
	for _, i := range regression.SubsampleRows(len(column), mostRows) {
		sample = append(sample, column[i])
	}
	sorted := terms.Sorted(sample)
	for k := 1; k < count && len(sorted) > 0; k++ {
		edges = append(edges, sorted[k*len(sorted)/count])
	}
	edges = slices.Compact(edges)
	return groupBy(column, len(edges)+1, func(v float64) int { return sort.SearchFloat64s(edges, v) })
}

// phased groups wall clocks by so many equal parts of a season.
func phased(clocks []float64, season terms.Season, parts int) *grouping {
	return groupBy(clocks, parts, func(seconds float64) int {
		m := terms.MomentOf(seconds)
		return min(parts-1, int(m.Phase(season)*float64(parts)+1e-9))
	})
}
