// Package fields reads named fields of rows as numbers. A row is a struct, a
// pointer to one, or a map from string. A missing value reads as NaN.
package fields

import (
	"maps"
	"math"
	"slices"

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
}

// Role is the way in which a field is read.
type Role int

// The roles. Their values are saved.
const (
	AsNumber    Role = iota // a time is in Unix seconds
	AsWallClock             // AsNumber, plus a time's own zone offset
	AsLabel                 // the index of the level, or −1 if it is unseen
	AsVector
)

// Input is the saved record of how one field is read.
type Input struct {
	Field  string   `json:"field"`
	Role   Role     `json:"role"`
	Width  int      `json:"width"` // 1, or a vector's length
	Levels []string `json:"levels,omitempty"`
	// Nulls says that a zero time is missing, and so is a label whose Value is nil.
	Nulls bool `json:"nulls,omitzero" since:"4"`
	// Named says that the levels, though some look like numbers, are not the numbers that they name.
	Named bool `json:"named,omitzero" since:"4"`
}

// List returns a struct's exported fields in order, promoted ones too, or the
// sorted union of the maps' keys.
func List[T any](rows []T) ([]Field, error) {
	l, err := layoutOf[T]()
	if err != nil {
		return nil, err
	}
	names, err := namesIn(l, rows)
	if err != nil {
		return nil, err
	}
	list := make([]Field, len(names))
	for i, name := range names {
		if list[i], err = describe(l, rows, name); err != nil {
			return nil, err
		}
	}
	return list, nil
}

func describe[T any](l *layout, rows []T, name string) (Field, error) {
	c, err := l.column(Input{Field: name, Role: AsLabel, Width: 1, Nulls: true})
	if err != nil {
		return Field{}, err
	}
	kind, first := kindIn(c, rows)
	if kind == Label && first.valuer && !first.stringer && allNumeric(c, rows) { // a driver passes a decimal as text
		kind = Number
	}
	return Field{name, kind}, nil
}

// kindIn returns a field's kind, and the plan of a value that has it.
func kindIn[T any](c *column, rows []T) (Kind, *plan) {
	kind, witness := c.plan.kind(), c.plan
	if c.plan.form != formInterface && (!c.plan.valuer || c.plan.stringer) {
		return kind, witness
	}
	for i := range rows {
		p, at := c.locate(addressOf(&rows[i]))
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

func allNumeric[T any](c *column, rows []T) bool {
	c.learning = true
	var level [1]float64
	for i := range rows {
		known := len(c.levels)
		if c.readHeap(level[:], addressOf(&rows[i])) != nil {
			return false
		}
		if len(c.levels) > known {
			if _, ok := parseNumber(c.levels[known]); !ok {
				return false
			}
		}
	}
	return len(c.levels) > 0
}

// Learn fills in all of each input but its Field and Role, and returns the values
// of every row, row after row, each with the inputs side by side.
func Learn[T any](rows []T, inputs []Input) (table []float64, err error) {
	l, err := layoutOf[T]()
	if err != nil {
		return nil, err
	}
	for i := range inputs {
		in := &inputs[i]
		*in = Input{Field: in.Field, Role: in.Role, Width: 1, Nulls: true}
		if err := requireKey(l, rows, in.Field); err != nil {
			return nil, err
		}
		if in.Role == AsVector {
			if in.Width, err = widthIn(l, rows, *in); err != nil {
				return nil, err
			}
		}
	}
	r, err := NewReader[T](inputs)
	if err != nil {
		return nil, err
	}
	if err := check.Size("the table of fields", len(rows), r.width); err != nil {
		return nil, err
	}
	for _, c := range r.columns {
		c.learning = true
	}
	table = make([]float64, len(rows)*r.width)
	for i := range rows {
		if f := r.read(table[i*r.width:(i+1)*r.width], &rows[i]); f != nil {
			return nil, f.inRow(i)
		}
	}
	for i, c := range r.columns {
		if c.met.zeroTime && c.isAllMissing(table, r.width) { // a time that is never set is a constant
			c.nulls = false
			for k := range rows {
				if f := c.readHeap(table[k*r.width+c.start:][:c.width], addressOf(&rows[k])); f != nil {
					return nil, f.inRow(k)
				}
			}
		}
		in := &inputs[i]
		in.Nulls = c.nulls && c.met.nullable
		if c.role == AsLabel {
			in.Levels = c.sortLevels(table, r.width)
			in.Named = c.met.renamed && slices.ContainsFunc(in.Levels, func(level string) bool { return kindOfText(level) != words })
		}
	}
	return table, nil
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
func widthIn[T any](l *layout, rows []T, in Input) (int, error) {
	c, err := l.column(in)
	if err != nil {
		return 0, err
	}
	if f := c.suits(c.plan); f != nil {
		return 0, f.alone()
	}
	if c.plan.form == formArray {
		return c.plan.typ.Len(), nil
	}
	for i := range rows {
		p, at := c.locate(addressOf(&rows[i]))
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
func (c *column) sortLevels(table []float64, stride int) []string {
	sorted := slices.Sorted(maps.Keys(c.index))
	rank := make([]float64, len(sorted))
	for i, level := range sorted {
		rank[c.index[level]] = float64(i)
	}
	for i := c.start; i < len(table); i += stride {
		if !math.IsNaN(table[i]) {
			table[i] = rank[int(table[i])]
		}
	}
	return sorted
}
