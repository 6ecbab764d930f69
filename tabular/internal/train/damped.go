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
	shockGroup
)

// The knots of a damped trend under By are few, since thousands of levels may have them.
const levelKnotsBy, slopeKnotsBy = 13, 4

// damped returns the blocks of a damped trend.
func (b *builder) damped(term formula.Term, places []int, slopeKnots int) (blocks []terms.Block) {
	if term.By != nil && !b.hasIntercepts(term.By[0]) {
		blocks = append(blocks, terms.Block{Group: startGroup, Basis: &terms.Dummies{Count: 1}})
	}
	times := slices.Compact(terms.Sorted(b.Column(places[0])))
	if len(times) < 2 {
		return blocks
	}
	// A row of many trials has no noise to stand in for the shock that they share.
	hasShocks := b.SharesTimes(term) || b.HasTrials()
	knots := walkKnots
	switch {
	case term.By != nil:
		if term.Size == nil {
			slopeKnots = slopeKnotsBy
		}
		knots = max(levelKnotsBy, slopeKnots)
	case hasShocks:
		knots /= 2 // Each has two columns.
	}
	blocks = append(blocks,
		terms.Block{Inputs: places, Group: levelGroup, Basis: terms.NewLevel(times, knots)},
		terms.Block{Inputs: places, Group: slopeGroup, Basis: terms.NewSlope(times, slopeKnots)})
	if hasShocks {
		blocks = append(blocks, terms.Block{Inputs: places, Group: shockGroup, Basis: terms.NewShock(times, knots)})
	}
	return blocks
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
