package train

import (
	"slices"

	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/formula"
	"github.com/blr/blr/tabular/internal/terms"
)

// The groups within a damped trend.
const (
	startGroup = iota
	levelGroup
	slopeGroup
	passingGroup
	lingeringGroup
)

// A slope has few knots where each costs much memory: under By, and in a vast series.
const fewSlopeKnots = 4

// These are numbers of distinct times.
const longSeries, vastSeries = 300, 250_000

// damped returns the blocks of a damped trend.
func (b *builder) damped(term formula.Term, places []int, slopeKnots int) (blocks []terms.Block) {
	if term.By != nil && !b.hasIntercepts(term.By[0]) {
		blocks = append(blocks, terms.Block{Group: startGroup, Basis: &terms.Dummies{Count: 1}})
	}
	column := b.Column(places[0])
	walk := terms.NewWalk(column, b.mostStates(term), 1)
	if walk == nil {
		return blocks
	}
	states := walk.Traits().Width
	if term.Size == nil && (term.By != nil || states > vastSeries) {
		slopeKnots = fewSlopeKnots
	}
	blocks = append(blocks, terms.Block{Inputs: places, Group: passingGroup, Basis: walk.Passing()})
	// A long series has deviations of hours and others of days. The walk would take the slower ones for lasting changes.
	if term.By == nil && states >= longSeries && states <= vastSeries {
		blocks = append(blocks, terms.Block{Inputs: places, Group: lingeringGroup, Basis: walk.Passing()})
	}
	return append(blocks,
		terms.Block{Inputs: places, Group: levelGroup, Basis: walk},
		terms.Block{Inputs: places, Group: slopeGroup, Basis: terms.NewSlope(terms.Sorted(column), slopeKnots)})
}

// mostStates returns how many states a trend may have for each level. That is enough for every time, unless
// most levels lack most times, or the states' products with the other columns would take too much memory.
func (b *builder) mostStates(trend formula.Term) int {
	const mostValues, perRow, least, alwaysAffordable = 25_000_000, 4, 13, 20_000
	dense := 1
	for _, term := range b.list {
		if term.By == nil {
			dense += term.LikelyColumns()
		}
	}
	most := min(mostValues/dense, max(alwaysAffordable, perRow*len(b.Y)))
	if trend.States > 0 {
		most = trend.States
	}
	for _, name := range trend.By {
		most /= b.levelsAt(b.Inputs.Place(name, fields.AsLabel))
	}
	return max(least, most)
}

// hasIntercepts reports whether some term gives each level of a field an effect. Fixed and
// Linear do so for a string, but read a numeric ID as a number.
func (b *builder) hasIntercepts(field string) bool {
	return slices.ContainsFunc(b.list, func(term formula.Term) bool {
		if term.Is(terms.KindCorrelated) {
			return slices.Contains(term.By, field)
		}
		return term.By == nil && slices.Contains(term.Fields, field) && term.Role(b.Schema, field) == fields.AsLabel
	})
}
