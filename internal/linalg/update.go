package linalg

import (
	"github.com/blr/blr/internal/dd"
	"github.com/blr/blr/internal/kernel"
	"github.com/blr/blr/internal/parallel"
)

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

// ScaleSymmetric multiplies a symmetric matrix by alpha.
func (m *Matrix) ScaleSymmetric(alpha dd.Float) {
	for i := range m.Rows {
		m.Segment(i, m.paddedStart(i), m.Cols).Scale(alpha)
	}
}

// paddedStart returns a column at or just before the diagonal of row i, from which
// the row is whole vectors if it can be.
func (m *Matrix) paddedStart(i int) int { return max(0, m.Cols-RoundUp(m.Cols-i)) }

// UpdateInverse turns w, with wᵀw = A⁻¹, into the same for A + xxᵀ, given
// p = w·x. It sets gain to A⁻¹x for the old A, and returns 1 + pᵀp.
//
// The new factor is M·w, where M inverts the Cholesky factor of I + ppᵀ. Row k
// of that needs only the running sums of p[j]² and of p[j]·w[j] over j < k.
func UpdateInverse(worker *parallel.Worker, w *Matrix, p, gain Vector) dd.Float {
	defer worker.Release(worker.Mark())
	gain.Clear()
	if w.Precision() == Float64 {
		return dd.Of(kernel.ShearLower(w.Data.Hi, w.Stride, p.Hi, gain.Hi, worker.Floats(3*p.Len()+1)))
	}
	before, temp := dd.Of(1), ScratchVector(worker, p.Len(), Extended)
	for k := range w.Rows {
		pk, row, old := p.At(k), w.Segment(k, 0, k+1), temp.Slice(0, k+1)
		after := before.Add(pk.Mul(pk))
		old.Copy(row)
		row.AddScaled(pk.Div(before).Neg(), gain)
		row.Scale(before.Div(after).Sqrt())
		gain.Slice(0, k+1).AddScaled(pk, old)
		before = after
	}
	return before
}
