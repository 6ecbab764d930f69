package table

import (
	"slices"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/formula"
	"github.com/blr/blr/tabular/internal/terms"
)

// inputsOf returns the inputs that some terms read, without their levels.
func inputsOf(schema fields.Schema, list []formula.Term) (in fields.Inputs, err error) {
	for _, term := range list {
		for _, name := range term.Reads() {
			role := term.Role(schema, name)
			field, err := schema.Find(name)
			if err == nil && term.Is(terms.KindCalendar) && role == fields.AsNumber {
				return nil, check.Errorf(blr.ErrOption, "%v needs a time.Time, which field %q is not; use Seasonal for a cycle in a number", term, name)
			}
			if field.Declared && role != fields.AsLabel {
				return nil, check.Errorf(blr.ErrOption, "%v needs a number, but the tag of field %q makes it a label; use Factor or Fixed", term, name)
			}
			if role == fields.AsWallClock { // The two together tell a time's offset from UTC.
				in = in.With(name, fields.AsNumber)
			}
			in = in.With(name, role)
		}
	}
	return in, nil
}

// Rereading returns the table for terms that read some of its numbers as labels. A label takes the place of a
// number that no term reads any more, and otherwise goes last, so that no other place changes.
func (t Table) Rereading(list []formula.Term) (*Table, error) {
	wanted, err := inputsOf(t.Schema, list)
	added := slices.DeleteFunc(slices.Clone(wanted), func(in fields.Input) bool { return t.Inputs.Index(in.Field, in.Role) >= 0 })
	if err != nil || len(added) == 0 {
		return &t, err
	}
	read, err := t.source.Learn(added)
	if err != nil {
		return nil, err
	}
	var places []int
	t.Inputs = slices.Clone(t.Inputs)
	for _, in := range added {
		k := t.Inputs.Index(in.Field, fields.AsNumber)
		if k < 0 || wanted.Index(in.Field, fields.AsNumber) >= 0 {
			k = len(t.Inputs)
			t.Inputs = append(t.Inputs, in)
		}
		t.Inputs[k] = in
		places = append(places, t.Inputs.Start(k))
	}
	indices := slices.Collect(t.source.Indices())
	values := linalg.NewMatrix(t.Values.Rows, t.Inputs.Width(), linalg.Float64)
	for i := range values.Rows {
		row := values.HighRow(i)
		copy(row, t.Values.HighRow(i))
		position, _ := slices.BinarySearch(indices, t.Index(i))
		for k, at := range places {
			row[at] = read[position*len(added)+k]
		}
	}
	t.Values = values
	return &t, nil
}
