package tabular

import (
	"cmp"
	"time"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/tabular/internal/fields"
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
// over the training range of a number. A time is in Unix seconds. A number whose values
// also have effects of their own, as [Auto] may find, has a point at each of those
// values instead, in rising order, with both X and Level.
func (m *Model[T]) Profile(field string, points int) ([]Point, error) {
	if !m.isFitted() {
		return nil, check.ErrNotFitted
	}
	profile, err := m.core.Profile(field, points)
	return convert(profile, func(p predict.Point) Point { return Point(p) }), err
}

// A Component is the effect of a field, or a part of it, about its training mean.
type Component struct {
	// Name is "" for the whole effect. A part is the "trend", a time's "day", "week", "month" or "year",
	// or any other cycle, by the name of its [Seasonal] term.
	Name string
	// Location is nil unless X is a time, in Unix seconds. It has the offset from UTC that the wall clock had
	// at the start of the training rows, or 0 if no term reads the wall clock.
	Location *time.Location
	Points   []Point
}

// Components lays out the effect of a field for a chart or a report. The first is the whole effect, as in
// [Model.Profile], but a bool has two levels, and so has a [Smooth] of 0s and 1s. A number that is also
// a [Factor] has a point at each of its values, or at so many of them.
//
// If there is more to the effect than one curve, its trend follows, and then one turn of each cycle, the shortest first.
// A week starts on Monday, and includes the cycle of the day. The days of a month are levels, and so are those
// of a [Calendar]'s week that has no hours. The parts leave out a number's Factor, passing deviations,
// and how the day changes with the seasons.
func (m *Model[T]) Components(field string, points int) ([]Component, error) {
	if !m.isFitted() {
		return nil, check.ErrNotFitted
	}
	all, err := m.core.Components(field, typeOf[T](field), points)
	if err != nil {
		return nil, err
	}
	return convert(all, func(c predict.Component) Component {
		return Component{c.Name, c.Location, convert(c.Points, func(p predict.Point) Point { return Point(p) })}
	}), nil
}

// typeOf returns what T says of a field, which is nothing if only a row's value has a type.
func typeOf[T any](field string) predict.FieldType {
	reads := func(role fields.Role, levels ...string) bool {
		_, err := fields.NewReader[T](fields.Inputs{{Field: field, Role: role, Width: 1, Levels: levels, Wrappers: true}})
		return err == nil
	}
	schema, _ := fields.Slice[T](nil).Fields() // A map has no fields without its rows.
	described, _ := schema.Find(field)
	return predict.FieldType{
		IsTime: described.Kind == fields.Time,
		// A reader refuses levels that the type cannot have.
		IsBool: reads(fields.AsLabel, "true") && !reads(fields.AsLabel, "1"),
	}
}

// convert returns a list of internal values as those of the API.
func convert[From, To any](list []From, each func(From) To) (converted []To) {
	for _, v := range list {
		converted = append(converted, each(v))
	}
	return converted
}
