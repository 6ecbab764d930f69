package tabular

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// fieldsOf returns the fields that a block reads.
func (c *core) fieldsOf(b *terms.Block) (names []string) {
	places := b.Inputs
	if b.Levels > 0 {
		places = append(slices.Clip(places), b.By)
	}
	for _, at := range places {
		in, _ := inputs(c.Inputs).at(at)
		names = append(names, in.Field)
	}
	return slices.Compact(names)
}

// blocksOn returns the blocks that read a field and no other.
func (c *core) blocksOn(field string) (blocks []int) {
	for k := range c.mean.Design.Blocks {
		if d := c.mean.Design; !d.Traits(k).MarksMissing && slices.Equal(c.fieldsOf(&d.Blocks[k]), []string{field}) {
			blocks = append(blocks, k)
		}
	}
	return blocks
}

// Fields returns the fields that have an [Model.Effect] of their own.
func (m *Model[T]) Fields() (names []string) {
	if !m.isFitted() {
		return nil
	}
	for _, in := range m.core.Inputs {
		blocks, isAliased := m.core.blocksOn(in.Field), func(k int) bool { return m.core.mean.Design.Blocks[k].Aliased != nil }
		if blocks != nil && !slices.ContainsFunc(blocks, isAliased) && !slices.Contains(names, in.Field) {
			names = append(names, in.Field)
		}
	}
	return names
}

func (m *Model[T]) blocksOn(field string) ([]int, error) {
	if !m.isFitted() {
		return nil, check.ErrNotFitted
	}
	blocks := m.core.blocksOn(field)
	if blocks == nil {
		return nil, check.Errorf(blr.ErrOption, "no term is on %q alone; those with terms of their own are %q", field, m.Fields())
	}
	return blocks, nil
}

// Effect returns the distribution of the terms on one field alone, about their
// training mean. It reads only that field, and so leaves out a [Surface] of several,
// and terms with [Term.By]; for those, use [Model.Difference]. Under a target part
// it is on the scale of [Summary.Link].
func (m *Model[T]) Effect(field string, row T) (blr.Dist, error) {
	blocks, err := m.blocksOn(field)
	if err != nil {
		return blr.Dist{}, err
	}
	s := regression.Borrow()
	defer s.Return()
	values, err := m.read(s, m.reader.Only(func(k int) bool { return m.core.Inputs[k].Field == field }), &row)
	if err != nil {
		return blr.Dist{}, err
	}
	return m.core.effect(s, blocks, values)
}

func (c *core) effect(s *regression.Scratch, blocks []int, row []float64) (blr.Dist, error) {
	p := c.mean
	for _, k := range blocks {
		if b := &p.Design.Blocks[k]; b.Aliased != nil && b.Inputs != nil {
			return blr.Dist{}, c.errAliased(b.Inputs[0])
		}
	}
	return effectOf(s, p, blocks, row)
}

// effectOf returns what some blocks add at a row, less what they add on average.
func effectOf(s *regression.Scratch, p *regression.Predictor, blocks []int, row []float64) (blr.Dist, error) {
	defer s.Release(s.Mark())
	centered, unresolved := linalg.ScratchVector(&s.Worker, p.Design.Columns(), linalg.Extended), 0.0
	for _, k := range blocks {
		s.Reset()
		p.Design.Append(&s.Worker, &s.Entries, row, k, k+1)
		for at, j := range s.Columns {
			centered.Hi[j] = s.Values[at]
		}
		from, to := p.Design.Start[k], p.Design.Start[k+1]
		centered.Slice(from, to).Sub(p.Center.Slice(from, to))
		unresolved = math.Hypot(unresolved, p.Unresolved(s))
	}
	effect := p.Contrast(s, 0, centered)
	if unresolved > 0 {
		effect.Scale = math.Hypot(effect.Scale, p.Widening*unresolved)
	}
	return finite(effect)
}

// A Point is the effect of a field at one value: a level if IsLevel, and otherwise X.
type Point struct {
	X       float64
	Level   string
	IsLevel bool
	Effect  blr.Dist
}

// Profile returns [Model.Effect] at each level of a label, or at so many points
// over the training range of a number. A time is in Unix seconds.
func (m *Model[T]) Profile(field string, points int) ([]Point, error) {
	blocks, err := m.blocksOn(field)
	if err != nil {
		return nil, err
	}
	c := m.core
	var own []int
	for k, in := range c.Inputs {
		if in.Field == field {
			own = append(own, k)
		}
	}
	slices.SortStableFunc(own, func(a, b int) int { return int(c.Inputs[a].Role - c.Inputs[b].Role) }) // Unix seconds before a wall clock
	first, start := c.Inputs[own[0]], inputs(c.Inputs).start(own[0])
	isLabel := func(k int) bool { return c.Inputs[k].Role == fields.AsLabel }
	const mostPoints = 1 << 20
	var profile []Point
	switch {
	case first.Role == fields.AsVector || len(own) > 1 && slices.ContainsFunc(own, isLabel):
		return nil, check.Errorf(blr.ErrOption, "field %q is a slice, or is read both as a number and as a label, and so has no one axis; use Effect", field)
	case first.Role == fields.AsLabel:
		for k, level := range first.Levels {
			profile = append(profile, Point{X: float64(k), Level: level, IsLevel: true})
		}
	case points < 2 || points > mostPoints:
		return nil, check.Errorf(blr.ErrOption, "a profile has %d points, want from 2 to %d", points, mostPoints)
	default:
		for _, x := range floats.Span(make([]float64, points), c.Lows[start], c.Highs[start]) {
			profile = append(profile, Point{X: x})
		}
	}

	s := regression.Borrow()
	defer s.Return()
	row := make([]float64, c.mean.Design.Inputs)
	for i := range profile {
		for _, k := range own { // a wall clock keeps the offset that it had at the start
			at := inputs(c.Inputs).start(k)
			row[at] = profile[i].X + (c.Lows[at] - c.Lows[start])
		}
		if profile[i].Effect, err = c.effect(s, blocks, row); err != nil {
			return nil, err
		}
	}
	return profile, nil
}
