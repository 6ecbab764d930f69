package tabular

import (
	"fmt"
	"slices"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/bridge"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/fields"
	"github.com/blr/blr/internal/report"
)

// formula is a list of parts that have been checked against each other.
type formula struct {
	terms        []Term
	auto         bool
	except       []string
	allowMissing bool
	weight       []string // one field, or none
	robust       bool
	noise        *formula // of NoiseBy
	isNoise      bool
	options      []blr.Option
	given        []string // the names of the settings

	bridge.Settings
}

func newFormula(parts []Part) (f *formula, err error) {
	f = new(formula)
	for i, part := range parts {
		if check.IsNil(part) {
			return nil, check.Errorf(blr.ErrOption, "part %d is nil", i)
		}
		if err := part.addTo(f); err != nil {
			return nil, err
		}
	}
	f.auto = f.auto || len(f.terms) == 0
	f.Settings, err = bridge.SettingsOf(f.options)
	return f, err
}

// schema is the fields of the rows.
type schema []fields.Field

func (s schema) find(name string) (fields.Field, error) {
	var names []string
	for _, field := range s {
		if field.Name == name {
			return field, nil
		}
		names = append(names, field.Name)
	}
	return fields.Field{}, check.Errorf(blr.ErrOption, "the rows have no field %q; they have %q", name, names)
}

// expand returns the terms with those of Auto, which leaves out the reserved fields.
func (f *formula) expand(s schema, reserved []string) ([]Term, error) {
	terms, taken := slices.Clone(f.terms), slices.Concat(reserved, f.except)
	for _, t := range terms {
		if slices.Contains(slices.Concat(t.fields, t.by), reserved[0]) {
			return nil, check.Errorf(blr.ErrOption, "%s names the target", report.Printable(t.name()))
		}
		if t.by == nil {
			taken = append(taken, t.fields...)
		}
	}
	if slices.Contains(reserved[1:], reserved[0]) {
		return nil, check.Errorf(blr.ErrOption, "Weight names the target")
	}
	for _, name := range taken {
		if _, err := s.find(name); err != nil {
			return nil, err
		}
	}
	var numbers []string
	for _, field := range s {
		switch {
		case !f.auto || slices.Contains(taken, field.Name):
		case f.isNoise && (field.Kind == fields.Number || field.Kind == fields.Time):
			terms = append(terms, Smooth(field.Name))
		case field.Kind == fields.Number:
			terms, numbers = append(terms, Smooth(field.Name)), append(numbers, field.Name)
		case field.Kind == fields.Time:
			terms = append(terms, Trend(field.Name))
		case field.Kind == fields.Vector:
			terms = append(terms, Linear(field.Name))
		case field.Kind == fields.Label && !field.Numeric:
			terms = append(terms, Factor(field.Name))
		case field.Kind == fields.Label:
			return nil, check.Errorf(blr.ErrOption, "field %q is a string, but all its values are numbers; parse them, or name it in Factor", field.Name)
		default:
			return nil, check.Errorf(blr.ErrOption, "Auto has no term for field %q; give its name to Auto to leave it out", field.Name)
		}
	}
	if len(numbers) > 1 {
		terms = append(terms, Surface(numbers...))
	}
	if len(terms) == 0 {
		return nil, check.Errorf(blr.ErrOption, "Auto finds no field to predict %q from", reserved[0])
	}
	for k, t := range terms {
		if f.isNoise && t.kind == smooth && t.size == nil {
			const fewKnots = 5 // a variance takes many more rows to learn than a mean
			terms[k] = t.Size(fewKnots)
		}
	}
	return terms, nil
}

// roleOf returns how a term reads one of its fields.
func (s schema) roleOf(t Term, name string) fields.Role {
	field, _ := s.find(name) // reading it will say if it is unknown
	switch {
	case t.kind == factor || t.kind == fixed && field.Kind == fields.Label || slices.Contains(t.by, name):
		return fields.AsLabel
	case (t.kind == fixed || t.kind == linear) && field.Kind == fields.Vector:
		return fields.AsVector
	case t.kind == seasonal && field.Kind == fields.Time:
		return fields.AsWallClock
	}
	return fields.AsNumber
}

// inputs is the fields that are read from a row, whose values lie side by side.
type inputs []fields.Input

func (in inputs) index(name string, role fields.Role) int {
	return slices.IndexFunc(in, func(i fields.Input) bool { return i.Field == name && i.Role == role })
}

func (in inputs) with(name string, role fields.Role) inputs {
	if in.index(name, role) >= 0 {
		return in
	}
	return append(in, fields.Input{Field: name, Role: role})
}

// start returns the place of the first value of input k, or the length of a row.
func (in inputs) start(k int) (place int) {
	for _, earlier := range in[:k] {
		place += earlier.Width
	}
	return place
}

// at returns the input that has the given place, and which of its values that is.
func (in inputs) at(place int) (input *fields.Input, entry int) {
	k := 0
	for ; place >= in[k].Width; k++ {
		place -= in[k].Width
	}
	return &in[k], place
}

// nameAt names the value at a place.
func (in inputs) nameAt(place int) string {
	input, entry := in.at(place)
	if input.Role == fields.AsVector {
		return fmt.Sprintf("%s[%d]", input.Field, entry)
	}
	return input.Field
}
