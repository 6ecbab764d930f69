package record

import (
	"fmt"
	"slices"

	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
)

// Loader turns records back into working values. A checksum proves nothing of
// bytes that were made to order, so it checks every size before it allocates.
// It keeps its first error, and returns empty values from then on.
type Loader struct {
	Err error
	// AllowsCrossed admits the form that only package tabular can read.
	AllowsCrossed bool
}

// Require notes that the named field is wrong unless ok. It reports whether all is well so far.
func (l *Loader) Require(ok bool, field string) bool {
	if !ok && l.Err == nil {
		l.Err = fmt.Errorf("%s does not fit the rest of the model", field)
	}
	return l.Err == nil
}

// Precision returns the precision in which n was saved.
func (n Numbers) Precision() linalg.Precision {
	if len(n.Lo) > 0 {
		return linalg.Extended
	}
	return linalg.Float64
}

// Matrix returns a matrix, of which n must hold the given part in precision p.
func (l *Loader) Matrix(field string, n Numbers, rows, cols int, part Part, p linalg.Precision) linalg.Matrix {
	size := part.size(rows, cols)
	if !l.Require(int64(len(n.Hi)) == size && int64(len(n.Lo)) == size*int64(p), field) {
		return linalg.Matrix{}
	}
	if p == linalg.Float64 {
		n.Lo = nil
	}
	m, rest := linalg.NewMatrix(rows, cols, p), linalg.Vector(n)
	for i := range rows {
		row := part.row(&m, i)
		row.Copy(rest)
		rest = rest.Slice(row.Len(), rest.Len())
	}
	return m
}

// Vector returns n, which must have the given length and precision.
func (l *Loader) Vector(field string, n Numbers, length int, p linalg.Precision) linalg.Vector {
	return l.Matrix(field, n, 1, length, Whole, p).Data
}

// Sizes returns values, of which there must be the given number, none negative.
func (l *Loader) Sizes(field string, values []float64, length int) []float64 {
	l.Require(len(values) == length && !slices.ContainsFunc(values, func(v float64) bool { return v < 0 }), field)
	return values
}

// Count checks c, and returns it as a working value.
func (l *Loader) Count(c Count) moments.Count {
	l.Require(c.N == 0 && c.Weight == Number{} || c.N > 0 && c.N <= moments.Largest && c.Weight.Hi > 0, "count")
	return moments.Count{N: c.N, Weight: dd.Float(c.Weight), LogWeight: c.LogWeight}
}

// Sums checks s, and returns it as a working value.
func (l *Loader) Sums(s *Sums) *moments.Sums {
	d := len(s.XMean.Hi)
	l.Require(d > 0 && len(s.Faint) == d+1, "faint")
	return &moments.Sums{
		Count: l.Count(s.Count), XMean: l.Vector("xMean", s.XMean, d, linalg.Extended), YMean: dd.Float(s.YMean),
		XX: l.Matrix("xx", s.XX, d, d, Upper, linalg.Extended), XY: l.Vector("xy", s.XY, d, linalg.Extended), YY: dd.Float(s.YY),
		Rounding: l.Sizes("rounding", s.Rounding, d+1), HasTiny: s.Faint,
	}
}

// Prior returns the prior of m, over d coefficients.
func (l *Loader) Prior(m Model, d int) *prior.Prior {
	p := new(prior.Prior)
	if len(m.PriorMean) > 0 {
		p.Mean = l.Vector("priorMean", Numbers{Hi: m.PriorMean}, d, linalg.Float64)
	}
	dense := len(m.ShapeRoot.Hi)+len(m.ShapeRoot.Lo)+len(m.ShapeInverse.Hi)+len(m.ShapeInverse.Lo) > 0
	if dense || len(m.ShapeDiagonal) > 0 {
		l.Sizes("shapeDiagonal", m.ShapeDiagonal, d)
	}
	if dense {
		p.Diagonal = m.ShapeDiagonal
		p.Root = l.Matrix("shapeRoot", m.ShapeRoot, d, d, Upper, linalg.Extended)
		p.Inverse = l.Matrix("shapeInverse", m.ShapeInverse, d, d, Upper, linalg.Extended)
	} else if len(m.ShapeDiagonal) > 0 {
		p = p.WithDiagonal(m.ShapeDiagonal)
	}
	if !l.Require(isRising(m.Flat, d), "flat") {
		return p
	}
	return p.WithFlat(m.Flat, d)
}

// isRising reports whether the entries rise strictly, from 0 up to less than end.
func isRising(entries []int, end int) bool {
	before := -1
	for _, entry := range entries {
		if entry <= before {
			return false
		}
		before = entry
	}
	return before < end
}
