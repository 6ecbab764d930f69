package fields

import (
	"math"
	"slices"

	"github.com/blr/blr/internal/check"
)

// Learn fills in all of each input but its Field and Role, and returns the values
// of every row, row after row, each with the inputs side by side.
func (rows Rows[T]) Learn(inputs Inputs) (table []float64, err error) {
	if err := learnWidths(rows, inputs); err != nil {
		return nil, err
	}
	r, err := NewReader[T](inputs)
	if err != nil {
		return nil, err
	}
	if err := check.Size("the table of fields", rows.count, r.width); err != nil {
		return nil, err
	}
	for _, c := range r.columns {
		c.learning = true
	}
	table = make([]float64, rows.count*r.width)
	if err := r.readAll(table, rows); err != nil {
		return nil, err
	}
	for k, c := range r.columns {
		if c.met.zeroTime && c.isAllMissing(table, r.width) { // A time that is never set is a constant.
			c.nulls = false
			own := r.Only(func(input int) bool { return input == k })
			if err := own.readAll(table, rows); err != nil {
				return nil, err
			}
		}
		in := &inputs[k]
		in.Nulls = c.nulls && c.met.nullable
		if c.role == AsLabel {
			in.Levels = c.sortLevels(table, r.width)
			in.Named = c.met.renamed && slices.ContainsFunc(in.Levels, func(level string) bool { return kindOfText(level) != words })
		}
	}
	return table, nil
}

// learnWidths resets each input to its field, its role and its width.
func learnWidths[T any](rows Rows[T], inputs Inputs) error {
	l, err := layoutOf[T]()
	if err != nil {
		return err
	}
	for k := range inputs {
		in := &inputs[k]
		*in = newInput(in.Field, in.Role)
		if err := requireKey(l, rows, in.Field); err != nil {
			return err
		}
		if in.Role != AsVector {
			continue
		}
		in.Width, err = widthIn(l, rows, *in)
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader[T]) readAll(table []float64, rows Rows[T]) error {
	for i, row := range rows.all {
		if f := r.read(table[:r.width], row); f != nil {
			return f.inRow(i)
		}
		table = table[r.width:]
	}
	return nil
}

func (c *column) isAllMissing(table []float64, stride int) bool {
	for row := range slices.Chunk(table, stride) {
		if slices.ContainsFunc(row[c.start:][:c.width], func(v float64) bool { return !math.IsNaN(v) }) {
			return false
		}
	}
	return true
}

// widthIn returns the length of an array, or of the first slice with entries.
func widthIn[T any](l *layout, rows Rows[T], in Input) (int, error) {
	c, err := l.column(in)
	if err != nil {
		return 0, err
	}
	if f := c.suits(c.plan); f != nil {
		return 0, f.inType()
	}
	if c.plan.form == formArray {
		return c.plan.typ.Len(), nil
	}
	for i, row := range rows.all {
		p, at := c.locate(addressOf(row))
		if at == nil || p.isNaN(at) {
			continue
		}
		if f := c.suits(p); f != nil {
			return 0, f.inRow(i)
		}
		if _, n := p.entries(at); n > 0 {
			return n, nil
		}
	}
	return 0, check.Errorf(check.ErrNoData, "field %q has no entries in any row; fill it in, or leave it out of the model", in.Field)
}

// sortLevels renumbers the column's levels in table, from the order in which
// they were met to sorted order.
func (c *column) sortLevels(table []float64, stride int) (names []string) {
	rank := make([]float64, c.levels.Len())
	for k, id := range c.levels.Sorted() {
		rank[id] = float64(k)
		names = append(names, c.levels.Name(id))
	}
	for i := c.start; i < len(table); i += stride {
		if !math.IsNaN(table[i]) {
			table[i] = rank[int(table[i])]
		}
	}
	return names
}
