package tabular

import (
	"slices"

	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/terms"
)

// Within a term, blocks number their groups from 0. These stand for groups that
// several terms share.
const (
	smoothLines = terms.Flat - 1 - iota
	indicators
	wideSplines
)

// The groups within a Smooth or a Trend.
const (
	lineGroup = iota
	splineGroup
	walkGroup
	farGroup // of a Surface too
)

// The knots of a trend's level. Each level of a By has fewer, as it has fewer rows.
const walkKnots, walkKnotsBy = 300, 30

// In a wide table, the smooths of Auto share one variance, and have few knots.
const wideKnots = 6

// blocksOf returns the blocks of all the terms, in the order of a design, and the
// names of the terms. A tunable basis does not have its parameter yet.
func (t *table) blocksOf(team *parallel.Team, list []Term) (blocks []terms.Block, names []string) {
	const flopsPerValue = 2000 // of sorting
	each := make([][]terms.Block, len(list))
	team.Run(len(list), flopsPerValue*float64(len(list)*len(t.y)), func(_ *parallel.Worker, k int) { each[k] = t.blocksOfTerm(list[k], list) })
	for _, term := range list {
		names = append(names, term.name())
	}
	t.warnOnce(t.sharedTimeWarnings(list))
	if t.AllowMissing {
		each, names = append(each, []terms.Block{t.missingIndicators()}), append(names, "AllowMissing")
	}

	type ownedGroup struct{ term, group int }
	const everyTerm = -1
	groups := map[ownedGroup]int{}
	for k, own := range each {
		for _, b := range own {
			key := ownedGroup{k, b.Group}
			if b.Group < terms.Flat {
				key.term = everyTerm
			}
			if _, known := groups[key]; !known {
				groups[key] = len(groups)
			}
			b.Term = k
			if b.Group != terms.Flat {
				b.Group = groups[key]
			}
			blocks = append(blocks, b)
		}
	}
	if !slices.ContainsFunc(blocks, func(b terms.Block) bool { return b.Basis.Traits().Width > 0 }) {
		blocks = append(blocks, terms.Block{Group: terms.Flat, Basis: &terms.Dummies{Count: 1}, Aliased: []int{0}}) // the engine needs a column
	}
	// Tunable bases are the costly ones, and go first, since the last few plain columns are computed twice.
	rank := func(b terms.Block) int {
		if _, ok := b.Basis.(terms.Tunable); ok && b.Levels == 0 {
			return -1
		}
		return min(1, b.Levels)
	}
	slices.SortStableFunc(blocks, func(a, b terms.Block) int { return rank(a) - rank(b) })
	return blocks, names
}

// missingIndicators returns the block that marks missing inputs, once for a field that is read in two ways.
func (t *table) missingIndicators() terms.Block {
	b := terms.Block{Group: indicators}
	for at, first := range inputs(t.Inputs).firstReadings() {
		if at == first && at != t.Weight && at != t.Family.Size-1 {
			b.Inputs = append(b.Inputs, at)
		}
	}
	b.Basis = terms.Indicators(len(b.Inputs))
	return b
}

func (t *table) blocksOfTerm(term Term, all []Term) (blocks []terms.Block) {
	first, places := t.places(term, term.fields[0])
	common, size := term.by == nil, min(term.sizeOrDefault(), terms.MaxSize+1)
	var columns [][]float64
	var fences []terms.Fences
	switch term.kind {
	case fixed, linear:
		for _, name := range term.fields {
			blocks = append(blocks, t.straight(term, name))
		}
	case factor:
		if common {
			return []terms.Block{{Basis: &terms.Dummies{Count: 1}, By: places[0], Levels: len(first.Levels) + 1}}
		}
		blocks = []terms.Block{{Inputs: places, Basis: &terms.Dummies{Count: len(first.Levels) + 1}}}
	case correlated:
		blocks = t.mixtures(term)
	case seasonal:
		blocks = []terms.Block{{Inputs: places, Basis: terms.NewCycle(term.period, size)}}
	case surface:
		for _, name := range term.fields[1:] {
			_, more := t.places(term, name)
			places = append(places, more...)
		}
		columns, fences = t.bulk(term, places)
		if s := terms.NewSurface(columns, size); s != nil {
			blocks = []terms.Block{{Inputs: places, Basis: s}}
		}
	default:
		if term.damped {
			blocks = t.damped(term, all, places, size)
			break
		}
		columns, fences = t.bulk(term, places)
		if !term.auto || term.kind != smooth || !t.isWide(all) {
			blocks = t.curve(term, all, places, columns[0], size, splineGroup)
		} else {
			blocks = t.curve(term, all, places, columns[0], min(size, wideKnots), wideSplines)
		}
	}
	if !common {
		by, place := t.places(term, term.by[0])
		for k := range blocks {
			blocks[k].By, blocks[k].Levels = place[0], len(by.Levels)+1
		}
	}
	return fenced(blocks, fences)
}

// frequencies returns the trials behind each row, so that summing rows changes no basis, or nil if each is one.
func (t *table) frequencies() []float64 {
	if t.Weight < 0 && t.Family.Size == 0 {
		return nil
	}
	return t.trials()
}

// straight returns the block of one field of Fixed or Linear.
func (t *table) straight(term Term, name string) terms.Block {
	in, places := t.places(term, name)
	switch isFlat := term.kind == fixed && term.by == nil; {
	case in.Role == fields.AsLabel && isFlat:
		return terms.Block{Inputs: places, Group: terms.Flat, Basis: &terms.Dummies{First: 1, Count: max(1, len(in.Levels))}}
	case in.Role == fields.AsLabel:
		return terms.Block{Inputs: places, Basis: &terms.Dummies{Count: len(in.Levels) + 1}}
	case isFlat:
		return terms.Block{Inputs: places, Group: terms.Flat, Basis: terms.RawLine(len(places))}
	}
	return terms.Block{Inputs: places, Basis: terms.NewLine(t.frequencies(), t.columns(places)...)}
}

// curve returns the blocks of a Smooth or a Trend.
func (t *table) curve(term Term, all []Term, places []int, column []float64, knots, group int) (blocks []terms.Block) {
	hasFlatLine := func(kinds ...kind) bool {
		return slices.ContainsFunc(all, func(other Term) bool {
			return other.by == nil && !other.damped && slices.Contains(kinds, other.kind) && slices.Contains(other.fields, term.fields[0])
		})
	}
	counts := t.frequencies()
	line := terms.Block{Inputs: places, Group: lineGroup, Basis: terms.NewLine(counts, column)}
	switch {
	case term.by != nil:
		blocks = append(blocks, line)
	case term.kind == trend && !hasFlatLine(fixed):
		blocks = append(blocks, terms.Block{Inputs: places, Group: terms.Flat, Basis: terms.RawLine(1)})
	case !hasFlatLine(fixed, trend):
		line.Group = smoothLines
		blocks = append(blocks, line)
	}

	sorted := terms.Sorted(column)
	spline := terms.NewSpline(sorted, knots)
	if counts != nil {
		spline = terms.NewCountedSpline(column, counts, knots)
	}
	if spline != nil {
		blocks = append(blocks, terms.Block{Inputs: places, Group: group, Basis: spline})
	}
	levelKnots := walkKnots
	if term.by != nil {
		levelKnots = walkKnotsBy
	}
	// A wandering level can explain any past, and would leave the slope fixed for all
	// the future. So the slope wanders at least as far, by a share in the level's group.
	if term.kind == trend && spline != nil {
		if walk := terms.NewWalk(sorted, levelKnots); walk != nil {
			blocks = append(blocks, terms.Block{Inputs: places, Group: walkGroup, Basis: walk}, terms.Block{Inputs: places, Group: walkGroup, Basis: spline})
		}
	}
	return blocks
}
