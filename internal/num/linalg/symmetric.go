package linalg

import (
	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/kernel"
	"github.com/blr/blr/internal/num/parallel"
)

// Mirror copies the upper triangle into the lower.
func (m *Matrix) Mirror() {
	const strip = 32 // rows, whose cache lines serve several columns
	for from := 0; from < m.Rows; from += strip {
		m.mirrorRows(from, from+strip)
	}
}

// MirrorOn is Mirror for a matrix that may be large.
func (m *Matrix) MirrorOn(team *parallel.Team) { m.SplitRows(team, m.mirrorRows) }

// mirrorRows copies some rows of the upper triangle to their columns.
func (m *Matrix) mirrorRows(from, to int) {
	for _, part := range [...][]float64{m.Data.Hi, m.Data.Lo} {
		for i := from + 1; i < m.Rows && part != nil; i++ {
			row, column := part[i*m.Stride:][from:min(i, to)], part[from*m.Stride+i:]
			for j := range row {
				row[j] = column[j*m.Stride]
			}
		}
	}
}

// SymMulVec sets dst to m·x, for a symmetric m.
func (m *Matrix) SymMulVec(dst, x Vector) {
	dst.Clear()
	m.addSymmetricRows(dst, x)
}

// addSymmetricRows is [kernel.SymmetricRows], for the first rows m of a symmetric matrix.
func (m *Matrix) addSymmetricRows(dst, x Vector) {
	if dst.Lo == nil && m.Data.Lo == nil {
		kernel.SymmetricRows(dst.Hi, m.Rows, m.Data.Hi, m.Stride, x.Hi)
		return
	}
	for i := range m.Rows {
		dst.Set(i, dst.At(i).Add(m.Upper(i).DotExtended(x.Slice(i, m.Cols))))
		dst.Slice(i+1, m.Cols).AddScaled(x.At(i), m.Segment(i, i+1, m.Cols))
	}
}

// AddOuter adds alpha·xxᵀ to a symmetric matrix. x is in double-double.
func (m *Matrix) AddOuter(w *parallel.Worker, alpha dd.Float, x Vector) {
	if m.Data.Lo == nil {
		m.AddOuterRows(alpha, x, 0, m.Rows)
		return
	}
	defer w.Release(w.Mark())
	scaled := RawVector(w, x.Len(), Extended)
	scaled.Copy(x)
	scaled.Scale(alpha)
	kernel.OuterExtended(m.Data.Hi, m.Data.Lo, m.Stride, scaled.Hi, scaled.Lo, x.Hi, x.Lo)
}

// AddOuterOn is AddOuter on a whole team.
func (m Matrix) AddOuterOn(team *parallel.Team, alpha dd.Float, x Vector) {
	m.SplitRows(team, func(from, to int) { m.AddOuterRows(alpha, x, from, to) })
}

// AddOuterRows is AddOuter for rows from up to to.
func (m *Matrix) AddOuterRows(alpha dd.Float, x Vector, from, to int) {
	for i := from; i < to; i++ {
		if j := m.paddedStart(i); m.Data.Lo == nil {
			kernel.Axpy(m.Data.Hi[i*m.Stride:][j:m.Cols], alpha.Hi*x.Hi[i], x.Hi[j:])
		} else {
			m.Upper(i).AddScaled(alpha.Mul(x.At(i)), x.Slice(i, m.Cols))
		}
	}
}

// CopySymmetric sets rows from up to to of a symmetric matrix to those of a.
func (m *Matrix) CopySymmetric(a *Matrix, from, to int) {
	for i := from; i < to; i++ {
		if m.Data.Lo == nil {
			copy(m.Data.Hi[i*m.Stride:][i:m.Cols], a.Data.Hi[i*a.Stride+i:])
		} else {
			m.Upper(i).Copy(a.Upper(i))
		}
	}
}

// ScaleSymmetric multiplies a symmetric matrix by alpha.
func (m *Matrix) ScaleSymmetric(alpha dd.Float) {
	for i := range m.Rows {
		if from, to := i*m.Stride+m.paddedStart(i), i*m.Stride+m.Cols; m.Data.Lo == nil {
			floats.Scale(alpha.Hi, m.Data.Hi[from:to])
		} else {
			kernel.ScaleExtended(m.Data.Hi[from:to], m.Data.Lo[from:to], alpha)
		}
	}
}

// paddedStart returns a column at or just before the diagonal of row i, from which
// the row is whole vectors if it can be.
func (m *Matrix) paddedStart(i int) int { return max(0, m.Cols-RoundUp(m.Cols-i)) }
