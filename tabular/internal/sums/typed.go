package sums

import (
	"cmp"

	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/online"
	"github.com/blr/blr/tabular/internal/predict"
	"github.com/blr/blr/tabular/internal/regression"
)

// Typed are sums with the readers of a type of row.
type Typed[T any] struct {
	*Sums
	inputs *fields.Reader[T] // It shares the dictionaries of the sums.
	target *fields.Reader[T] // or nil, with the reason
	reason error
}

// Bind takes the way to make the sums of a model, given the dictionaries by which rows are read.
func Bind[T any](fitted *predict.Model, newSums func(*predict.Model, []*fields.Dictionary) (*Sums, error)) (t *Typed[T], err error) {
	t = new(Typed[T])
	t.inputs, err = fields.NewReader[T](fitted.Inputs)
	if err != nil {
		return nil, err
	}
	t.target, t.reason = fields.NewReader[T](fitted.Inputs.Target(fitted.Target))
	t.Sums, err = newSums(fitted, t.inputs.Dictionaries())
	return t, err
}

// AddRows adds all of the rows, or none. The first has the given index.
func (t *Typed[T]) AddRows(rows []T, first int) error {
	if t.target == nil {
		return t.reason
	}
	x := regression.Borrow()
	defer x.Return()
	width := t.design.Inputs
	inputs, targets := x.Floats(len(rows)*width), x.Floats(len(rows))
	group := t.inputs.Group()
	var admission online.Admission
	for i := range rows {
		row := inputs[i*width:][:width]
		err := cmp.Or(group.Read(row, &rows[i]), t.target.Read(targets[i:], &rows[i]))
		if err == nil {
			err = t.Admit(x, &admission, row, targets[i], group.UnseenName)
		}
		if err != nil {
			admission.Undo()
			return fields.AtRow(err, first+i)
		}
	}
	for i, y := range targets {
		t.Add(x, inputs[i*width:][:width], y)
	}
	return nil
}
