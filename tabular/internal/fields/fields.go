// Package fields reads named fields of rows as numbers. A row is a struct, a
// pointer to one, or a map from string. A missing value reads as NaN.
package fields

import (
	"cmp"

	"github.com/blr/blr/internal/check"
)

// Kind is what a field holds by nature.
type Kind int

// The kinds. Where an interface's values differ in kind, the field is a Label
// or Unusable only if none is anything else, so that reading it names the odd row.
const (
	Unusable Kind = iota
	Number
	Time
	Label
	Vector
)

// Field describes a struct's field or a map's key.
type Field struct {
	Name string
	Kind Kind
	// Declared says that a struct tag makes the field a label, whatever its values look like.
	Declared bool
	// PartOf names the embedded value, such as an sql.NullFloat64, from which the field is promoted, or is "".
	PartOf string
}

// A Schema is the fields of some rows.
type Schema []Field

// Find returns the field that has a name.
func (s Schema) Find(name string) (Field, error) {
	var names []string
	for _, field := range s {
		if field.Name == name {
			return field, nil
		}
		names = append(names, field.Name)
	}
	return Field{}, check.Errorf(check.ErrOption, "the rows have no field %q; they have %q", name, names)
}

// SameValue returns the fields that hold some of the same value as the named one, itself included.
func (s Schema) SameValue(name string) []string {
	named, _ := s.Find(name) // An unknown field shares nothing.
	whole := cmp.Or(named.PartOf, name)
	names := []string{whole}
	for _, field := range s {
		if field.PartOf != "" && field.PartOf == whole {
			names = append(names, field.Name)
		}
	}
	return names
}

// Fields returns a struct's exported fields in order, promoted ones too, or the
// sorted union of the maps' keys.
func (rows Rows[T]) Fields() (Schema, error) {
	l, err := layoutOf[T]()
	if err != nil {
		return nil, err
	}
	names, err := namesIn(l, rows)
	if err != nil {
		return nil, err
	}
	list := make(Schema, len(names))
	for i, name := range names {
		if list[i], err = describe(l, rows, name); err != nil {
			return nil, err
		}
	}
	return list, nil
}

func describe[T any](l *layout, rows Rows[T], name string) (Field, error) {
	c, err := l.column(newInput(name, AsLabel))
	if err != nil {
		return Field{}, err
	}
	m, _ := l.member(name) // A map has none.
	field := Field{Name: name, Kind: Label, Declared: m.isLabel, PartOf: m.partOf}
	if field.Declared {
		return field, nil
	}
	kind, first := kindIn(c, rows)
	switch {
	case kind != Label || !first.valuer:
		field.Kind = kind
	case first.stringer && givesTimes(c, rows): // as a date type does, whatever its String prints
		field.Kind = Time
	case !first.stringer && allNumeric(c, rows): // a driver passes a decimal as text
		field.Kind = Number
	}
	return field, nil
}

// givesTimes reports whether the first Value that is not NULL is a time.
func givesTimes[T any](c *column, rows Rows[T]) bool {
	for _, row := range rows.all {
		if p, at := c.locate(addressOf(row)); at != nil && p.valuer {
			if kind := c.kindOfValue(p, at); kind != Unusable {
				return kind == Time
			}
		}
	}
	return false
}

// kindIn returns a field's kind, and the plan of a value that has it.
func kindIn[T any](c *column, rows Rows[T]) (Kind, *plan) {
	kind, witness := c.plan.kind(), c.plan
	if c.plan.form != formInterface && (!c.plan.valuer || c.plan.stringer) {
		return kind, witness
	}
	for _, row := range rows.all {
		p, at := c.locate(addressOf(row))
		if at == nil || p.isNaN(at) {
			continue
		}
		found := p.kind()
		if p.valuer && !p.stringer {
			found = c.kindOfValue(p, at)
		}
		switch found {
		case Label:
			kind, witness = Label, p
		case Number, Time, Vector:
			return found, p
		}
	}
	return kind, witness
}

func allNumeric[T any](c *column, rows Rows[T]) bool {
	c.learning = true
	var level [1]float64
	for _, row := range rows.all {
		known := c.levels.Len()
		if c.readHeap(level[:], addressOf(row)) != nil {
			return false
		}
		if c.levels.Len() > known && kindOfText(c.levels.Name(known)) != numbers {
			return false
		}
	}
	return c.levels.Len() > 0
}
