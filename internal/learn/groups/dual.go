package groups

import (
	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// DualGrams is the [Regression] of N×N Gram matrices Kₖ, one for each group. With
// B = I + ΣKₖ/λₖ, WᵀW = B⁻¹, Mₖ = WKₖWᵀ/λₖ and vₖ = KₖB⁻¹y/λₖ,
//
//	eₖ = trace Mₖ      Tₖₗ = trace MₖMₗ      pₖ = yᵀB⁻¹vₖ      Uₖₗ = δₖₗpₖ − vₖᵀB⁻¹vₗ
type DualGrams struct {
	Team  *parallel.Team
	Grams []linalg.Matrix // whole, not triangles
	Y     linalg.Vector
	// Taken is how much each Gram matrix lost with the flat columns. Its rounding stays.
	Taken []float64

	penalties         []float64
	factor, invFactor linalg.Matrix
	alpha             linalg.Vector
}

func (f *DualGrams) At(penalties []float64) (p Point, ok bool) {
	n, precision := f.Y.Len(), f.Grams[0].Precision()
	if f.penalties == nil {
		f.factor, f.invFactor = linalg.NewMatrix(n, n, precision), linalg.NewMatrix(n, n, precision)
	}
	f.penalties = penalties
	f.factor.Data.Clear()
	var taken float64
	for k, penalty := range penalties {
		taken += f.Taken[k] / penalty
		for i := range n {
			f.factor.Upper(i).AddScaled(dd.Of(penalty).Inv(), f.Grams[k].Upper(i))
		}
	}
	errs := make([]float64, n)
	for i := range n {
		f.factor.Set(i, i, f.factor.At(i, i).Add(dd.Of(1)))
		errs[i] = 2 * precision.Epsilon() * (f.factor.At(i, i).Hi + taken/float64(n))
	}
	if linalg.Cholesky(f.Team, f.factor) < n || f.Team.Err() != nil {
		return p, false
	}
	linalg.Invert(f.Team, f.invFactor, f.factor)
	p.Error, _ = linalg.Sensitivity(f.invFactor, errs, 0)

	f.alpha = f.Y.Clone(precision)
	linalg.SolveForward(f.factor, f.alpha)
	p.Misfit, p.LogDet = f.alpha.Dot(f.alpha).Hi, linalg.LogDet(f.factor)
	linalg.SolveBackward(f.factor, f.alpha)
	for i, v := range f.alpha.Hi {
		p.GrowthError += errs[i] * v * v
	}
	return p, true
}

func (f *DualGrams) Derivatives(dst *Derivatives) {
	n, count, precision := f.Y.Len(), len(f.Grams), f.factor.Precision()
	if n == 0 {
		return
	}
	fits, shares := linalg.NewMatrix(count, n, precision), linalg.NewMatrix(count, n*n, linalg.Float64)
	half, share, factor := f.factor, linalg.NewMatrix(n, n, precision), linalg.Rows{Matrix: f.invFactor}
	for k, gram := range f.Grams {
		half.Data.Clear()
		share.Data.Clear()
		linalg.MultiplyOn(f.Team, half, 1, linalg.Rows{Matrix: gram}, factor, linalg.LowerB)
		linalg.MultiplyOn(f.Team, share, 1, linalg.Columns{Matrix: half}, factor, linalg.LowerB)
		shares.Row(k).AddScaled(dd.Of(1/f.penalties[k]), share.Data)
		dst.Params[k] = floats.SumCompensated(share.Diagonal()) / f.penalties[k]

		gram.MulVec(fits.Row(k), f.alpha)
		fits.Row(k).Scale(dd.Of(f.penalties[k]).Inv())
		dst.PriorMisfit[k] = f.alpha.Dot(fits.Row(k)).Hi
		dst.Coupling.Set(k, k, dst.PriorMisfit[k])
	}
	overlap := linalg.Gram(f.Team, linalg.Rows{Matrix: shares}, linalg.Float64, linalg.Float64)
	overlap.Mirror()
	copy(dst.Overlap.RawMatrix().Data, overlap.Data.Hi)
	dst.AddCoupling(f.Team, -1, fits, f.invFactor)
}
