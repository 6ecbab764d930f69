package train

import (
	"slices"

	"github.com/blr/blr/tabular/internal/formula"
	"github.com/blr/blr/tabular/internal/terms"
)

// The groups within a Smooth or a Trend.
const (
	lineGroup = iota
	splineGroup
	walkGroup
	shockGroup
)

// In a wide table, the smooths of Auto share one variance, and have few knots.
const wideKnots = 6

// Among many smooths, most of which bend little, each starts with few knots.
const manySmooths, fewKnots = 15, 8

// curve returns the blocks of a Smooth or a Trend.
func (b *builder) curve(term formula.Term, places []int, column []float64, knots int) (blocks []terms.Block) {
	hasFlatLine := func(kinds ...terms.Kind) bool {
		return slices.ContainsFunc(b.list, func(other formula.Term) bool {
			return other.By == nil && !other.Damped && other.Is(kinds...) && slices.Contains(other.Fields, term.Fields[0])
		})
	}
	line := terms.Block{Inputs: places, Group: lineGroup, Basis: terms.NewLine(b.frequencies, column)}
	switch {
	case term.By != nil:
		blocks = append(blocks, line)
	case term.Is(terms.KindTrend) && !hasFlatLine(terms.KindFixed):
		blocks = append(blocks, terms.Block{Inputs: places, Group: terms.Flat, Basis: terms.RawLine(1)})
	case !hasFlatLine(terms.KindFixed, terms.KindTrend):
		if !b.variesByLevel(term.Fields[0]) {
			line.Group = smoothLines
		}
		blocks = append(blocks, line)
	}

	group := splineGroup
	if isAutoSmooth(term) && b.isWide() {
		group, knots = wideSplines, min(knots, wideKnots)
	}
	if isAutoSmooth(term) && term.Size == nil && b.autoSmooths() > manySmooths { // One that needs more will get them.
		knots = min(knots, fewKnots)
	}
	sorted := terms.Sorted(column)
	var levelling *terms.Levelling
	if blocks != nil && b.levelsOff(term) {
		levelling = terms.NewLevelling(sorted)
		blocks[0].Levelling = levelling
	}
	spline := terms.NewSpline(sorted, knots)
	if b.frequencies != nil {
		spline = terms.NewCountedSpline(column, b.frequencies, knots)
	}
	if spline == nil {
		return blocks
	}
	blocks = append(blocks, terms.Block{Inputs: places, Group: group, Basis: spline, Levelling: levelling})
	if !term.Is(terms.KindTrend) {
		return blocks
	}

	// About their lines, a walk over 0 to 1 has the variance 1/15, and its integral 1/420.
	const spans = 420 / 15
	// A wandering level can explain any past, and would leave the slope fixed for all
	// the future. So the slope wanders at least as far, by a share in the level's group.
	walk := terms.NewWalk(column, b.mostStates(term), spans)
	if b.SharesTimes(term) || b.HasTrials() { // The noise cannot stand in for a shock that many rows or trials share.
		blocks = append(blocks, terms.Block{Inputs: places, Group: shockGroup, Basis: walk.Passing()})
	}
	return append(blocks,
		terms.Block{Inputs: places, Group: walkGroup, Basis: walk},
		terms.Block{Inputs: places, Group: walkGroup, Basis: spline})
}

// levelsOff reports whether a curve is to level off beyond its rows. A line that the caller asked for
// goes on, unless a log link would make it explode.
func (b *builder) levelsOff(term formula.Term) bool {
	return term.Is(terms.KindSmooth) && (term.Auto || b.Family.Traits().Link == "log")
}

func isAutoSmooth(term formula.Term) bool { return term.Auto && term.Is(terms.KindSmooth) }

// isWide reports whether the rows are too few to learn how much each of Auto's smooths bends.
func (b *builder) isWide() bool {
	const rowsForEach = 15
	return len(b.Y) < rowsForEach*b.autoSmooths()
}

func (b *builder) autoSmooths() (count int) {
	for _, term := range b.list {
		if isAutoSmooth(term) {
			count++
		}
	}
	return count
}
