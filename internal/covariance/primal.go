package covariance

import (
	"math/rand/v2"

	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/kernel"
	"github.com/blr/blr/internal/linalg"
	"github.com/blr/blr/internal/parallel"
)

// Primal holds A⁻¹ as WᵀW, so that F is the triangle W.
type Primal struct{ *fit.Primal }

// RootLen implements [Inverse].
func (p Primal) RootLen() int { return p.InvFactor.Rows }

// Root implements [Inverse].
func (p Primal) Root(_ *parallel.Worker, dst, x linalg.Vector) { p.InvFactor.LowerMulVec(dst, x) }

// Up to stackFeatures, borrowing memory and calling through [Inverse] would be
// a large part of a prediction (BenchmarkPredict).
const stackFeatures = 64

// squareOnStack returns the square of the spread at x, in float64.
func (p Primal) squareOnStack(sol *fit.Solution, x []float64) (square float64) {
	var centered, root [stackFeatures]float64
	if sol.Centered {
		kernel.Difference(centered[:len(x)], x, sol.Center.Hi, sol.Center.Lo)
		x, square = centered[:len(x)], 1/sol.Weight.Hi
	}
	kernel.Dots(root[:len(x)], p.InvFactor.Data.Hi, p.InvFactor.Stride, x, true)
	return square + kernel.Dot(root[:len(x)], root[:])
}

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
