package fields

import (
	"math"
	"strings"
	"unicode"
)

// A Tally says how rows are spread over levels.
type Tally struct {
	Rows      int // that are not missing
	Levels    int
	Lone      int // the levels that have one row
	Commonest int // the rows of the level that has most
}

// NewTally counts a column of indices of so many levels.
func NewTally(column []float64, levels int) Tally {
	t, counts := Tally{Levels: levels}, make([]int, levels)
	for _, level := range column {
		if !math.IsNaN(level) {
			counts[int(level)]++
		}
	}
	for _, count := range counts {
		t.Rows, t.Commonest = t.Rows+count, max(t.Commonest, count)
		if count == 1 {
			t.Lone++
		}
	}
	return t
}

// A Survey is what a field's values say of it. Only a Label has more than its Kind.
type Survey struct {
	Kind Kind // bytes in a map are a Label here, since database/sql scans text so
	Tally
	Numbers  int    // the levels that parse as numbers
	OddRow   int    // the first row whose level does not
	OddLevel string // that level
	Values   int    // the distinct numbers behind the levels, or 0 if the field cannot be read as a number
	Amounts  int    // the levels that read as an amount, such as $1.50 or 3 kB
	Opaque   bool   // only its methods give its value, as with a decimal
}

// Survey surveys one of the fields that [Rows.Fields] gave.
func (rows Rows[T]) Survey(field Field) (Survey, error) {
	s := Survey{Kind: field.Kind}
	if s.Kind != Label && s.Kind != Vector {
		return s, nil
	}
	l, err := layoutOf[T]()
	if err != nil {
		return s, err
	}
	c, err := l.column(newInput(field.Name, AsLabel))
	if err != nil {
		return s, err
	}
	_, p := kindIn(c, rows)
	if s.Kind == Vector && !(l.isMap() && p.isBytes() && p.form == formSlice) {
		return s, nil
	}

	s.Kind = Label
	s.Opaque = p.isOpaque()
	c.learning = true
	column, id := make([]float64, 0, rows.count), make([]float64, 1)
	for i, row := range rows.all {
		known := c.levels.Len()
		if f := c.readHeap(id, addressOf(row)); f != nil {
			return s, f.inRow(i)
		}
		column = append(column, id[0])
		if c.levels.Len() == known {
			continue
		}
		level := c.levels.Name(known)
		if _, ok := parseNumber(level); ok {
			s.Numbers++
		} else if s.Numbers == known {
			s.OddRow, s.OddLevel = i, level
		}
		if isAmount(level) {
			s.Amounts++
		}
	}
	s.Tally = NewTally(column, c.levels.Len())
	if p.isInteger() || p.isOpaque() {
		s.Values = distinctNumbers(rows, field.Name)
	}
	return s, nil
}

// isAmount reports whether a digit comes before any letter. A number that is
// padded with zeros is a code, though.
func isAmount(text string) bool {
	if len(text) > 1 && text[0] == '0' && unicode.IsDigit(rune(text[1])) {
		return false
	}
	digit := strings.IndexFunc(text, unicode.IsDigit)
	return digit >= 0 && !strings.ContainsFunc(text[:digit], unicode.IsLetter)
}

// distinctNumbers returns 0 if some value is not a number.
func distinctNumbers[T any](rows Rows[T], name string) int {
	values, err := rows.Learn(Inputs{{Field: name, Role: AsNumber}})
	if err != nil {
		return 0
	}
	seen := map[float64]bool{}
	for _, v := range values {
		if !math.IsNaN(v) {
			seen[v] = true
		}
	}
	return len(seen)
}
