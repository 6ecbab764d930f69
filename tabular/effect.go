package tabular

import (
	"cmp"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/tabular/internal/predict"
	"github.com/blr/blr/tabular/internal/regression"
)

// Fields returns the fields that have an [Model.Effect] of their own.
func (m *Model[T]) Fields() (names []string) {
	if !m.isFitted() {
		return nil
	}
	return m.core.Fields()
}

// Effect returns the distribution of the terms on one field alone, about their
// training mean. It reads only that field, and so leaves out a [Surface] of several,
// and terms with [Term.By]; for those, use [Model.Difference]. Under a target part
// it is on the scale of [Summary.Link].
func (m *Model[T]) Effect(field string, row T) (blr.Dist, error) {
	if !m.isFitted() {
		return blr.Dist{}, check.ErrNotFitted
	}
	blocks, err := m.core.EffectBlocks(field)
	if err != nil {
		return blr.Dist{}, err
	}
	s := regression.Borrow()
	defer s.Return()
	values := s.Floats(m.core.Mean.Design.Inputs)
	clear(values)
	reader := m.reader.Only(func(k int) bool { return m.core.Inputs[k].Field == field })
	if err := cmp.Or(reader.Read(values, &row), m.core.CheckInputs(values)); err != nil {
		return blr.Dist{}, ofOneRow(err)
	}
	effect, err := m.core.EffectAlone(s, blocks, values)
	return effect, ofOneRow(err)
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
	if !m.isFitted() {
		return nil, check.ErrNotFitted
	}
	profile, err := m.core.Profile(field, points)
	return convert(profile, func(p predict.Point) Point { return Point(p) }), err
}

// convert returns a list of internal values as those of the API.
func convert[From, To any](list []From, each func(From) To) (converted []To) {
	for _, v := range list {
		converted = append(converted, each(v))
	}
	return converted
}
