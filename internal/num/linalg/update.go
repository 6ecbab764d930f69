package linalg

import (
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/kernel"
	"github.com/blr/blr/internal/num/parallel"
)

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
