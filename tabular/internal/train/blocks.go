package train

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/formula"
	"github.com/blr/blr/tabular/internal/table"
	"github.com/blr/blr/tabular/internal/terms"
)

// A builder makes the blocks of some terms from the columns of a table.
type builder struct {
	*table.Table
	list []formula.Term
	// frequencies has the trials behind each row, so that summing rows changes no basis. It is nil if each is one.
	frequencies []float64
	// throughFar has the places whose far values are not set aside.
	throughFar []int
}

// Within a term, blocks number their groups from 0. These stand for groups that
// several terms share.
const (
	smoothLines = terms.Flat - 1 - iota
	indicators
	wideSplines
)

// blocks returns the blocks of all the terms in the order of a design, and the
// terms as a model keeps them. A tunable basis does not have its parameter yet.
func (b *builder) blocks(team *parallel.Team) (blocks []terms.Block, fitted []terms.Term) {
	const flopsPerValue = 2000 // of sorting
	each := make([][]terms.Block, len(b.list))
	team.Run(len(each), flopsPerValue*float64(len(each)*len(b.Y)), func(_ *parallel.Worker, k int) {
		each[k] = b.blocksOf(b.list[k])
	})
	for _, term := range b.list {
		fitted = append(fitted, term.Fitted())
	}
	if b.AllowMissing {
		each = append(each, []terms.Block{b.missingIndicators()})
		fitted = append(fitted, terms.Term{Name: string(terms.KindGaps), Kind: terms.KindGaps})
	}
	blocks = numbered(each)
	if !slices.ContainsFunc(blocks, func(block terms.Block) bool { return block.Basis.Traits().Width > 0 }) {
		// The engine needs a column.
		blocks = append(blocks, terms.Block{Group: terms.Flat, Basis: &terms.Dummies{Count: 1}, Aliased: []int{0}})
	}
	// Tunable bases are the costly ones, and go first, since the last few plain columns are computed twice.
	rank := func(block terms.Block) int {
		if _, ok := block.Basis.(terms.Tunable); ok && block.Levels == 0 {
			return -1
		}
		if block.IsSparse() {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(blocks, func(x, y terms.Block) int { return rank(x) - rank(y) })
	return blocks, fitted
}

// numbered joins the blocks of each term, and numbers their terms and groups across the design.
func numbered(each [][]terms.Block) (blocks []terms.Block) {
	type ownedGroup struct{ term, group int }
	const everyTerm = -1
	groups := map[ownedGroup]int{}
	for k, own := range each {
		for _, block := range own {
			key := ownedGroup{k, block.Group}
			if block.Group < terms.Flat {
				key.term = everyTerm
			}
			if _, known := groups[key]; !known {
				groups[key] = len(groups)
			}
			block.Term = k
			if block.Group != terms.Flat {
				block.Group = groups[key]
			}
			blocks = append(blocks, block)
		}
	}
	return blocks
}

// missingIndicators returns the block that marks missing inputs, once for a field that is read in two ways.
func (b *builder) missingIndicators() terms.Block {
	block := terms.Block{Group: indicators}
	for at, first := range b.Inputs.FirstReadings() {
		if at == first && at != b.Weight && at != b.Size {
			block.Inputs = append(block.Inputs, at)
		}
	}
	block.Basis = terms.Indicators(len(block.Inputs))
	return block
}

func (b *builder) blocksOf(term formula.Term) (blocks []terms.Block) {
	places := b.AllPlaces(term)
	size := min(term.SizeOrDefault(), terms.MaxSize+1)
	var columns [][]float64
	var fences []terms.Fences
	switch {
	case term.Is(terms.KindFixed, terms.KindLinear):
		for _, name := range term.Fields {
			blocks = append(blocks, b.straight(term, name)...)
		}
	case term.Is(terms.KindFactor) && term.By == nil:
		blocks = []terms.Block{{Basis: &terms.Dummies{Count: 1}, By: places[0], Levels: b.levelsAt(places[0])}}
		if b.AllowMissing && floats.HasNaN(b.Column(places[0])) { // A gap may differ as much as any level does.
			blocks = append(blocks, terms.Block{Inputs: places, Basis: terms.Indicators(1)})
		}
	case term.Is(terms.KindFactor):
		blocks = []terms.Block{{Inputs: places, Basis: &terms.Dummies{Count: b.levelsAt(places[0])}}}
	case term.Is(terms.KindCorrelated): // It starts with no correlation.
		columns, fences = b.bulk(term, places)
		for group, axis := range terms.NewCovarianceAxes(b.frequencies, columns) {
			blocks = append(blocks, terms.Block{Inputs: places, Group: group, Basis: axis})
		}
	case term.Is(terms.KindSeasonal):
		blocks = []terms.Block{{Inputs: places, Basis: terms.NewCycle(term.Period, b.harmonics(term, places[0], size))}}
	case term.Is(terms.KindCalendar):
		blocks = b.calendar(term, places)
	case term.Is(terms.KindSurface):
		columns, fences = b.bulk(term, places)
		if s := terms.NewSurface(columns, size); s != nil {
			blocks = []terms.Block{{Inputs: places, Basis: s}}
		}
	case term.Damped:
		blocks = b.damped(term, places, size)
	default:
		columns, fences = b.bulk(term, places)
		blocks = b.curve(term, places, columns[0], size)
	}
	for _, name := range term.By {
		by := b.Inputs.Place(name, fields.AsLabel)
		for k := range blocks {
			if blocks[k].Group != farGroup {
				blocks[k].By, blocks[k].Levels = by, b.levelsAt(by)
			}
		}
	}
	return fenced(blocks, fences)
}

// levelsAt counts the levels of the label at a place, and one more for the unseen.
func (b *builder) levelsAt(place int) int { return len(b.Inputs.At(place).Levels) + 1 }

// straight returns the blocks of one field of Fixed or Linear.
func (b *builder) straight(term formula.Term, name string) []terms.Block {
	in, places := b.Places(term, name)
	isFlat := term.Kind == terms.KindFixed && term.By == nil
	switch {
	case in.Role == fields.AsLabel && isFlat:
		return []terms.Block{{Inputs: places, Group: terms.Flat, Basis: &terms.Dummies{First: 1, Count: max(1, len(in.Levels))}}}
	case in.Role == fields.AsLabel:
		return []terms.Block{{Inputs: places, Basis: &terms.Dummies{Count: len(in.Levels) + 1}}}
	case isFlat && in.Role == fields.AsVector:
		return []terms.Block{{Inputs: places, Group: terms.Flat, Basis: terms.RawLine(len(places))}}
	}
	columns, fences := b.bulk(term, places)
	block := terms.Block{Inputs: places, Group: terms.Flat, Basis: terms.RawLine(1)}
	switch {
	case !isFlat:
		block = terms.Block{Inputs: places, Basis: terms.NewLine(b.frequencies, columns...)}
		if term.Auto && term.By != nil {
			block.Levelling = terms.NewLevelling(terms.Sorted(columns[0]))
		}
	case fences != nil:
		block.Means = terms.NewLine(b.frequencies, columns...).Centers
	}
	return fenced([]terms.Block{block}, fences)
}
