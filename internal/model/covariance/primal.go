package covariance

import (
	"math/rand/v2"

	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Primal holds A⁻¹ as WᵀW, so that F is the triangle W.
type Primal struct{ *form.Primal }

// RootLen implements [Inverse].
func (p Primal) RootLen() int { return p.InvFactor.Rows }

// Root implements [Inverse].
func (p Primal) Root(_ *parallel.Worker, dst, x linalg.Vector) { p.InvFactor.LowerMulVec(dst, x) }

// Roots implements [Inverse].
func (p Primal) Roots(precision linalg.Precision) (func(w *parallel.Worker, dst, x linalg.Matrix), int) {
	factor, packed := linalg.Packed(linalg.Rows{Matrix: p.InvFactor}, precision)
	each := func(w *parallel.Worker, dst, x linalg.Matrix) {
		linalg.Multiply(w, dst, 1, linalg.Rows{Matrix: x}, factor, linalg.LowerB)
	}
	if packed { // there is no packing to repay, so the block can stay in cache
		return each, min(MaxBlockRows, linalg.RoundUp(cachedBlockValues/p.RootLen()))
	}
	return each, MaxBlockRows
}

// Variances implements [Inverse].
func (p Primal) Variances(*parallel.Team) ([]float64, []int) { return p.InvFactor.ColumnSquares(), nil }

// Draw implements [Inverse].
func (p Primal) Draw(w *parallel.Worker, dst linalg.Vector, rng *rand.Rand) {
	normal := linalg.ScratchVector(w, p.RootLen(), linalg.Float64)
	FillNormal(normal, rng)
	p.InvFactor.AddRows(dst, 1, normal)
}
