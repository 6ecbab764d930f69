package terms

import (
	"fmt"
	"slices"

	"github.com/blr/blr/tabular/internal/fields"
)

// Load is [NewDesign] for saved blocks, which must suit the inputs and make so
// many columns. It compiles nothing until the sizes agree.
func Load(blocks []Block, inputs []fields.Input, columns int) (*Design, error) {
	var places []*fields.Input
	for k := range inputs {
		places = append(places, slices.Repeat([]*fields.Input{&inputs[k]}, inputs[k].Width)...)
	}
	total := 0.0
	for k := range blocks {
		b := &blocks[k]
		width, kinds := b.claimedWidth()
		if kinds > 1 || width < 0 || b.Group >= len(blocks) || !b.suits(places) {
			return nil, fmt.Errorf("block %d: %w", k, ErrMisfit)
		}
		total += width * float64(max(1, b.Levels))
	}
	if total != float64(columns) {
		return nil, fmt.Errorf("the terms have %v columns, and the posterior %d", total, columns)
	}
	d, bad, err := NewDesign(blocks, len(places))
	if err != nil {
		return nil, fmt.Errorf("block %d: %w", bad, err)
	}
	return d, nil
}

// claimedWidth returns the width that b has if it compiles, and the number of
// kinds of basis in it.
func (b *Block) claimedWidth() (width float64, kinds int) {
	width = float64(len(b.Inputs))
	if b.Line != nil {
		kinds++
	}
	if b.Dummies != nil {
		width, kinds = float64(b.Dummies.Count)-float64(b.Dummies.First), kinds+1
	}
	if b.Spline != nil {
		width, kinds = float64(len(b.Spline.Knots)), kinds+1
	}
	if b.Walk != nil {
		width, kinds = float64(len(b.Walk.Knots)+1), kinds+1
	}
	if b.Cycle != nil {
		width, kinds = 2*float64(b.Cycle.Harmonics), kinds+1
	}
	if b.Surface != nil {
		width, kinds = float64(len(b.Surface.Centres)/max(1, len(b.Inputs))), kinds+1
	}
	return width, kinds
}

// suits reports whether b reads labels as labels, with all their levels, and
// numbers as numbers. places has the input at each place of a row.
func (b *Block) suits(places []*fields.Input) bool {
	exists := func(at int) bool { return at >= 0 && at < len(places) }
	isLabel := func(at int) bool { return places[at].Role == fields.AsLabel }
	switch {
	case slices.ContainsFunc(b.Inputs, func(at int) bool { return !exists(at) }),
		b.Levels != 0 && !(exists(b.By) && isLabel(b.By) && b.Levels == len(places[b.By].Levels)+1),
		b.Group == Flat && (b.Levels != 0 || b.Line == nil && b.Dummies == nil),
		b.Group != Flat && len(b.Aliased) > 0:
		return false
	case b.IsGaps():
		return b.Levels == 0
	case b.Dummies == nil:
		return !slices.ContainsFunc(b.Inputs, isLabel)
	case len(b.Inputs) == 0:
		return *b.Dummies == Dummies{Count: 1}
	}
	levels := len(places[b.Inputs[0]].Levels)
	want := Dummies{Count: levels + 1}
	if b.Group == Flat {
		want = Dummies{First: 1, Count: max(1, levels)}
	}
	return isLabel(b.Inputs[0]) && *b.Dummies == want
}
