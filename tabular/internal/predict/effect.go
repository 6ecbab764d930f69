package predict

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// FieldsOf returns the fields that a block reads.
func (m *Model) FieldsOf(b *terms.Block) (names []string) {
	for _, at := range b.Places() {
		names = append(names, m.Inputs.At(at).Field)
	}
	return slices.Compact(names)
}

// BlocksOn returns the blocks that read a field and no other.
func (m *Model) BlocksOn(field string) (blocks []int) {
	d := m.Mean.Design
	for k := range d.Blocks {
		if !d.Traits(k).MarksMissing && slices.Equal(m.FieldsOf(&d.Blocks[k]), []string{field}) {
			blocks = append(blocks, k)
		}
	}
	return blocks
}

// Fields returns the fields that have an effect of their own.
func (m *Model) Fields() (names []string) {
	isAliased := func(k int) bool { return m.Mean.Design.Blocks[k].Aliased != nil }
	for _, in := range m.Inputs {
		blocks := m.BlocksOn(in.Field)
		if blocks != nil && !slices.ContainsFunc(blocks, isAliased) && !slices.Contains(names, in.Field) {
			names = append(names, in.Field)
		}
	}
	return names
}

// EffectBlocks is BlocksOn for a field whose effect is wanted.
func (m *Model) EffectBlocks(field string) ([]int, error) {
	blocks := m.BlocksOn(field)
	if blocks == nil {
		return nil, check.Errorf(blr.ErrOption, "no term is on %q alone; those with terms of their own are %q", field, m.Fields())
	}
	for _, k := range blocks {
		if b := &m.Mean.Design.Blocks[k]; b.Aliased != nil && b.Inputs != nil {
			return nil, m.errAliased(b.Inputs[0])
		}
	}
	return blocks, nil
}

// Effect returns what some blocks add at a row, less what they add on average.
func (m *Model) Effect(s *regression.Scratch, blocks []int, row []float64) (blr.Dist, error) {
	return regression.Finite(m.Mean.Effect(s, blocks, row))
}

// EffectAlone is Effect for a row of which only the blocks' own field was read, so that a gap takes its mean.
func (m *Model) EffectAlone(s *regression.Scratch, blocks []int, row []float64) (blr.Dist, error) {
	return m.withImputer(nil).Effect(s, blocks, row)
}

// A Point is the effect of a field at one value: a level if IsLevel, and otherwise X.
type Point struct {
	X       float64
	Level   string
	IsLevel bool
	Effect  blr.Dist
}

// Profile returns the effect of a field at each of its levels, or at so many points over its training range.
func (m *Model) Profile(field string, points int) ([]Point, error) {
	blocks, err := m.EffectBlocks(field)
	if err != nil {
		return nil, err
	}
	places := m.placesOf(blocks)
	profile, err := m.axis(places, points)
	if err != nil {
		return nil, err
	}
	s := regression.Borrow()
	defer s.Return()
	row, lows := make([]float64, m.Mean.Design.Inputs), m.Training.Lows
	effectAt := m.Mean.Effects(s, blocks)
	for i := range profile {
		for _, at := range places {
			row[at] = profile[i].X + (lows[at] - lows[places[0]]) // A wall clock keeps the offset that it had at the start.
			if m.Inputs.At(at).Role == fields.AsLabel {
				row[at] = float64(i)
			}
		}
		profile[i].Effect, err = regression.Finite(effectAt(row))
		if err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(profile, func(a, b Point) int { return cmp.Compare(a.X, b.X) })
	return profile, nil
}

// placesOf returns the place of each way in which some blocks read their one field, in the order of the roles.
// A time's number comes first even if they read only its wall clock.
func (m *Model) placesOf(blocks []int) (places []int) {
	for _, k := range blocks {
		for _, at := range m.Mean.Design.Blocks[k].Places() {
			places = append(places, at)
			in := m.Inputs.At(at)
			if utc := m.Inputs.Place(in.Field, fields.AsNumber); in.Role == fields.AsWallClock && utc >= 0 {
				places = append(places, utc)
			}
		}
	}
	slices.SortFunc(places, func(a, b int) int { return cmp.Compare(m.Inputs.At(a).Role, m.Inputs.At(b).Role) })
	return slices.Compact(places)
}

// axis returns the points of a profile, without their effects. If the field is read as a label, point i is at level i.
func (m *Model) axis(places []int, points int) (profile []Point, err error) {
	const mostPoints = 1 << 20
	first, last := m.Inputs.At(places[0]), m.Inputs.At(places[len(places)-1])
	switch {
	case last.Role == fields.AsVector:
		return nil, check.Errorf(blr.ErrOption, "field %q is a slice, and so has no one axis; use Effect", last.Field)
	case first.Role == fields.AsLabel:
		for k, level := range first.Levels {
			profile = append(profile, Point{X: float64(k), Level: level, IsLevel: true})
		}
	case last.Role == fields.AsLabel:
		return numberedLevels(last)
	case points < 2 || points > mostPoints:
		return nil, check.Errorf(blr.ErrOption, "a profile has %d points, want from 2 to %d", points, mostPoints)
	default:
		for _, x := range floats.Span(make([]float64, points), m.Training.Lows[places[0]], m.Training.Highs[places[0]]) {
			profile = append(profile, Point{X: x})
		}
	}
	return profile, nil
}

// numberedLevels returns a point for each level of a label that is read as a number too.
func numberedLevels(label *fields.Input) (profile []Point, err error) {
	for _, level := range label.Levels {
		x, err := strconv.ParseFloat(level, 64)
		if t, notTime := time.Parse(time.RFC3339Nano, level); notTime == nil {
			x, err = float64(t.Unix())+float64(t.Nanosecond())/1e9, nil
		}
		if err != nil || label.Named {
			return nil, check.Errorf(blr.ErrOption, "field %q is read both as a number and by names such as %q, and so has no one axis; use Effect", label.Field, level)
		}
		profile = append(profile, Point{X: x, Level: level})
	}
	return profile, nil
}
