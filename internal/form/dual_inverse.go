package form

import (
	"math"
	"math/rand/v2"

	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// These methods read A⁻¹ through Z and B⁻¹, by the identities of woodbury.go in package blr.

func (d *Dual) RootLen() int {
	n, features := d.Z.Dims()
	return features + n
}

// whitenResidual overwrites r with Lᵀr/√λ, and its flat part likewise.
func (d *Dual) whitenResidual(w *parallel.Worker, r linalg.Vector) {
	defer w.Release(w.Mark())
	flat, white := linalg.ScratchVector(w, len(d.Prior.Flat), linalg.Extended), linalg.ScratchVector(w, len(d.Prior.Flat), linalg.Extended)
	flat.Gather(r, d.Prior.Flat)
	d.FlatFactor.LowerMulVec(white, flat)
	d.Prior.Whiten(r)
	r.Scale(dd.Of(d.Penalty).Sqrt().Inv())
	r.Scatter(d.Prior.Flat, white)
}

// Root sets dst to [Lᵀ(x − Zᵀa)/√λ, a], where a = B⁻¹ZSx and S = LLᵀ.
func (d *Dual) Root(w *parallel.Worker, dst, x linalg.Vector) {
	residual, a := dst.Slice(0, x.Len()), dst.Slice(x.Len(), dst.Len())
	residual.Copy(x)
	d.Prior.MulShape(x)
	d.Z.MulVec(a, x)
	d.solveB(w, a)
	d.Z.AddRows(residual, -1, a)
	d.whitenResidual(w, residual)
}

func (d *Dual) Roots(linalg.Precision) (func(w *parallel.Worker, dst, x linalg.Matrix), int) {
	return d.rootsOfBlock, MaxBlockRows
}

func (d *Dual) rootsOfBlock(w *parallel.Worker, dst, x linalg.Matrix) {
	n, features := d.Z.Dims()
	residuals, a := dst.Block(0, x.Rows, 0, features), dst.Block(0, x.Rows, features, dst.Cols)
	residuals.Copy(x)
	for i := range x.Rows {
		d.Prior.MulShape(x.Row(i))
	}
	k, half := linalg.ScratchMatrix(w, x.Rows, n, x.Precision()), linalg.ScratchMatrix(w, x.Rows, n, x.Precision())
	d.Z.MulBlock(w, k, x)
	linalg.Multiply(w, half, 1, linalg.Rows{Matrix: k}, linalg.Rows{Matrix: d.InvFactor}, linalg.LowerB)
	linalg.Multiply(w, a, 1, linalg.Rows{Matrix: half}, linalg.Columns{Matrix: d.InvFactor}, linalg.Full)
	d.Z.AddBlock(w, residuals, -1, a)
	for i := range x.Rows {
		d.whitenResidual(w, residuals.Row(i))
	}
}

// Variances uses λA⁻¹ = S − SZᵀB⁻¹ZS where it does not cancel. The shares of
// prior variance that the data explain sum to at most N, so few columns fail.
func (d *Dual) Variances(team *parallel.Team) (v []float64, unsure []int) {
	const maxExplained = 0.9
	if d.Prior.IsDense() {
		_, features := d.Z.Dims()
		v = make([]float64, features)
	} else {
		shape := linalg.LowerB
		if d.Prior.Flat != nil {
			shape = linalg.Full
		}
		v = d.Z.SquaresUnder(team, d.residualFactor(team), shape)
		for j, squares := range v {
			v[j] = 1 - d.Prior.Variance(j)*squares
		}
	}
	for j, left := range v {
		v[j] = left * d.Prior.Variance(j) / d.Penalty
		if !(left >= 1-maxExplained) {
			unsure = append(unsure, j)
		}
	}
	return v, unsure
}

// Draw takes φ₀ from the prior and e from the noise. Then φ₀ − SZᵀB⁻¹(Zφ₀ + e)
// has exactly the posterior's covariance, if the flat part of φ₀ is from the posterior.
func (d *Dual) Draw(w *parallel.Worker, dst linalg.Vector, rng *rand.Rand) {
	p := dst.Precision()
	seen, noise := linalg.ScratchVector(w, d.Y.Len(), p), linalg.ScratchVector(w, d.Y.Len(), linalg.Float64)
	dst.FillNormal(rng)
	noise.FillNormal(rng)
	dst.Scale(dd.Of(1 / math.Sqrt(d.Penalty)))
	d.Prior.Color(dst)
	normal, flat := linalg.ScratchVector(w, len(d.Prior.Flat), linalg.Float64), linalg.ScratchVector(w, len(d.Prior.Flat), linalg.Extended)
	normal.FillNormal(rng)
	d.FlatFactor.AddRows(flat, 1, normal)
	dst.Scatter(d.Prior.Flat, flat)
	d.Z.MulVec(seen, dst)
	seen.Add(noise)
	d.solveB(w, seen)
	correction := linalg.ScratchVector(w, dst.Len(), p)
	d.Z.AddRows(correction, 1, seen)
	d.Prior.MulShape(correction)
	dst.Sub(correction)
}

func (d *Dual) Triangle() *linalg.Matrix { return nil }

func (d *Dual) Sparse() SparseInverse {
	if d.Z.NonZeros() == nil {
		return nil
	}
	return d
}

// SparseStdErr is Root over the columns in which a training row has an entry.
// The input's other columns have their prior variance, and nothing to cancel.
func (d *Dual) SparseStdErr(w *parallel.Worker, columns []int32, values []float64) float64 {
	defer w.Release(w.Mark())
	z := d.Z.NonZeros()
	used := z.Used
	residual, a := linalg.ScratchVector(w, len(used), linalg.Extended), linalg.ScratchVector(w, d.Y.Len(), d.Precision())
	root := func(u int) float64 { return d.Prior.DiagonalRoot(int(used[u])) }
	var unseen float64
	z.CenterUsed(residual, columns, values, func(j int, v float64) { unseen = math.Hypot(unseen, v*d.Prior.DiagonalRoot(j)) })
	z.MulUsed(a, func(u int) dd.Float { return residual.At(u).Scale(root(u)).Scale(root(u)) })
	d.solveB(w, a)
	z.CombineUsed(a, func(u int, v dd.Float) { residual.Set(u, residual.At(u).Sub(v)) })

	flat, white := linalg.ScratchVector(w, len(d.Prior.Flat), linalg.Extended), linalg.ScratchVector(w, len(d.Prior.Flat), linalg.Extended)
	for k, j := range d.Prior.Flat {
		u, _ := z.Place(j)
		flat.Set(k, residual.At(u))
	}
	d.FlatFactor.LowerMulVec(white, flat)
	for u := range used {
		residual.Hi[u] *= root(u)
	}
	parts := [...]float64{math.Hypot(residual.Norm(), unseen) / math.Sqrt(d.Penalty), a.Norm(), white.Norm(), 0}
	if d.Centered {
		parts[3] = 1 / math.Sqrt(d.Weight.Hi)
	}
	return linalg.Floats(parts[:]).Norm()
}
