package record

import (
	"cmp"

	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
)

// Part says which entries of a matrix are saved.
type Part int

const (
	Whole Part = iota
	Upper
	Lower
)

func (p Part) row(m *linalg.Matrix, i int) linalg.Vector {
	switch p {
	case Upper:
		return m.Upper(i)
	case Lower:
		return m.Segment(i, 0, i+1)
	}
	return m.Row(i)
}

func (p Part) size(rows, cols int) int64 {
	if p == Whole {
		return int64(rows) * int64(cols)
	}
	return int64(rows) * int64(rows+1) / 2
}

// Unsigned returns v, with no sign if it is zero. See [Floats].
func Unsigned(v float64) float64 { return cmp.Or(v, 0) }

// Floats appends values to dst. Zeros lose their sign, as they do in many
// stores for JSON.
func Floats(dst, values []float64) []float64 {
	for _, v := range values {
		dst = append(dst, Unsigned(v))
	}
	return dst
}

func OfNumber(v dd.Float) Number { return Number{Unsigned(v.Hi), Unsigned(v.Lo)} }

// OfVector returns a copy of v.
func OfVector(v linalg.Vector) Numbers { return OfMatrix(v.Matrix(1), Whole) }

// OfMatrix returns a copy of a part of m.
func OfMatrix(m linalg.Matrix, part Part) Numbers {
	room := linalg.NewVector(int(part.size(m.Rows, m.Cols)), m.Precision())
	n := Numbers(room.Slice(0, 0))
	for i := range m.Rows {
		row := part.row(&m, i)
		n.Hi, n.Lo = Floats(n.Hi, row.Hi), Floats(n.Lo, row.Lo)
	}
	return n
}

func OfCount(c moments.Count) Count { return Count{c.N, OfNumber(c.Weight), Unsigned(c.LogWeight)} }

// OfSums returns a copy of s.
func OfSums(s *moments.Sums) *Sums {
	return &Sums{
		Count: OfCount(s.Count), XMean: OfVector(s.XMean), YMean: OfNumber(s.YMean),
		XX: OfMatrix(s.XX, Upper), XY: OfVector(s.XY), YY: OfNumber(s.YY),
		Rounding: Floats(nil, s.Rounding), Faint: append([]bool(nil), s.HasTiny...),
	}
}
