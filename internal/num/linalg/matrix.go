package linalg

import (
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/kernel"
	"github.com/blr/blr/internal/num/parallel"
)

// Matrix is stored by rows. A symmetric one is held in its upper triangle, and
// what lies below is junk. A triangular one has zeros in its other half.
type Matrix struct {
	Rows, Cols, Stride int
	Data               Vector
}

// NewMatrix returns a matrix of zeros.
func NewMatrix(rows, cols int, p Precision) Matrix {
	return Matrix{rows, cols, cols, NewVector(rows*cols, p)}
}

// ScratchMatrix returns a matrix of zeros in the worker's scratch memory.
func ScratchMatrix(w *parallel.Worker, rows, cols int, p Precision) Matrix {
	return Matrix{rows, cols, cols, ScratchVector(w, rows*cols, p)}
}

// Matrix returns v cut into the given number of rows, sharing memory.
func (v Vector) Matrix(rows int) Matrix { return Matrix{rows, v.Len() / rows, v.Len() / rows, v} }

func (m *Matrix) Precision() Precision { return m.Data.Precision() }

func (m *Matrix) At(i, j int) dd.Float { return m.Data.At(i*m.Stride + j) }

func (m *Matrix) Set(i, j int, value dd.Float) { m.Data.Set(i*m.Stride+j, value) }

// Row returns row i, sharing memory.
func (m *Matrix) Row(i int) Vector { return m.Segment(i, 0, m.Cols) }

// HighRow returns the high parts of row i. In a loop over short rows it is
// cheaper than Row, whose Vector is too large for the compiler to keep in registers.
func (m *Matrix) HighRow(i int) []float64 { return m.Data.Hi[i*m.Stride:][:m.Cols] }

// SetDifference is [Vector.SetDifference] for row i.
func (m *Matrix) SetDifference(i int, x []float64, center *Vector) {
	if m.Data.Lo == nil && len(center.Lo) > 0 {
		kernel.Difference(m.HighRow(i), x, center.Hi, center.Lo)
	} else {
		m.Row(i).SetDifference(x, *center)
	}
}

// Segment returns part of row i, sharing memory.
func (m *Matrix) Segment(i, from, to int) Vector { return m.Data.Slice(i*m.Stride+from, i*m.Stride+to) }

// Upper returns row i from the diagonal on, sharing memory.
func (m *Matrix) Upper(i int) Vector { return m.Segment(i, i, m.Cols) }

// Column returns a copy of column j.
func (m *Matrix) Column(j int) Vector {
	column := NewVector(m.Rows, m.Precision())
	if m.Data.Lo == nil && m.Rows > 0 {
		m.ReadColumn(column.Hi, j)
		return column
	}
	for i := range m.Rows {
		column.Set(i, m.At(i, j))
	}
	return column
}

// ReadColumn sets dst to the high parts of column j.
func (m *Matrix) ReadColumn(dst []float64, j int) {
	column, stride := m.Data.Hi[j:], m.Stride
	if stride == 1 {
		copy(dst, column)
		return
	}
	for i := range dst {
		dst[i] = column[i*stride]
	}
}

// Block returns rows i0 up to i1 and columns j0 up to j1, sharing memory.
func (m *Matrix) Block(i0, i1, j0, j1 int) Matrix {
	n := m.Data.Len()
	return Matrix{i1 - i0, j1 - j0, m.Stride, m.Data.Slice(min(i0*m.Stride+j0, n), n)}
}

// In returns m without its low parts if p is Float64, sharing memory.
func (m Matrix) In(p Precision) Matrix {
	if p == Float64 {
		m.Data.Lo = nil
	}
	return m
}

// Clone returns a copy of m in precision p.
func (m *Matrix) Clone(p Precision) Matrix {
	clone := NewMatrix(m.Rows, m.Cols, p)
	clone.Copy(*m)
	return clone
}

// Copy sets m to a.
func (m *Matrix) Copy(a Matrix) {
	for i := range m.Rows {
		m.Row(i).Copy(a.Row(i))
	}
}

// SplitRows shares out one pass over the rows of m.
func (m *Matrix) SplitRows(team *parallel.Team, do func(from, to int)) {
	const taskRows, flopsPerEntry = 32, 40 // bound by memory
	team.Split(m.Rows, taskRows, flopsPerEntry*float64(m.Rows)*float64(m.Cols), func(_ *parallel.Worker, from, to int) { do(from, to) })
}

// Diagonal returns the diagonal of a square matrix, rounded to float64.
func (m *Matrix) Diagonal() []float64 {
	diagonal := make([]float64, m.Rows)
	for i := range diagonal {
		diagonal[i] = m.At(i, i).Hi
	}
	return diagonal
}

// Transposed returns a copy of the transpose.
func (m *Matrix) Transposed() Matrix {
	t := NewMatrix(m.Cols, m.Rows, m.Precision())
	for i := range m.Rows {
		for j := range m.Cols {
			t.Set(j, i, m.At(i, j))
		}
	}
	return t
}

// MulVec sets dst to m·x.
func (m *Matrix) MulVec(dst, x Vector) { m.mulVec(dst, x, false) }

// LowerMulVec sets dst to m·x, for a lower triangular m.
func (m *Matrix) LowerMulVec(dst, x Vector) { m.mulVec(dst, x, true) }

func (m *Matrix) mulVec(dst, x Vector, lower bool) {
	if dst.Lo == nil {
		kernel.Dots(dst.Hi, m.Data.Hi, m.Stride, x.Hi, lower)
		return
	}
	for i := range m.Rows {
		row := m.Row(i)
		if lower {
			row = row.Slice(0, i+1)
		}
		dst.Set(i, row.DotExtended(x))
	}
}

// AddRows adds sign·mᵀx to dst: each row of m, times its entry of x.
func (m *Matrix) AddRows(dst Vector, sign float64, x Vector) { m.addRows(dst, sign, x, 1) }

// addRows takes every step'th entry of x.
func (m *Matrix) addRows(dst Vector, sign float64, x Vector, step int) {
	i := 0
	if dst.Lo == nil && m.Cols > 0 {
		for ; i+kernel.Width <= m.Rows; i += kernel.Width {
			c := x.Hi[i*step:]
			alpha := [kernel.Width]float64{sign * c[0], sign * c[step], sign * c[2*step], sign * c[3*step]}
			kernel.Axpy4(dst.Hi, &alpha, m.Data.Hi[i*m.Stride:], m.Stride)
		}
	}
	for ; i < m.Rows && m.Cols > 0; i++ {
		c := x.At(i * step)
		dst.AddScaled(dd.Float{Hi: sign * c.Hi, Lo: sign * c.Lo}, m.Row(i))
	}
}

// ColumnSquares returns the sum of the squares in each column.
func (m *Matrix) ColumnSquares() []float64 { return m.ColumnSquaresTo(make([]float64, m.Cols)) }

// ColumnSquaresTo is ColumnSquares into the given slice.
func (m *Matrix) ColumnSquaresTo(squares []float64) []float64 {
	clear(squares)
	for i := range m.Rows {
		for j, v := range m.Row(i).Hi {
			squares[j] += v * v
		}
	}
	return squares
}
