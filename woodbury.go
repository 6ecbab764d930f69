package blr

// The Woodbury identities trade the D×D matrix A = ZᵀZ + λS⁻¹ for the N×N
// matrix B = ZSZᵀ + λI, where Z is the weighted and centred rows:
//
//	A⁻¹Zᵀ = SZᵀB⁻¹                 Draw, and the mean in internal/fit/dual.go
//	λA⁻¹  = S − SZᵀB⁻¹ZS           Variances
//
// The second cancels near a training row, and can go negative. With a = B⁻¹ZSx
// and S = LLᵀ it is a sum of squares instead,
//
//	xᵀA⁻¹x = ‖Lᵀ(x − Zᵀa)‖²/λ + ‖a‖²      Root
//
// and since a minimises that sum, an error in a counts only by its square.
//
// Flat columns Z_f stay out of B. Their part of x − Zᵀa is measured by their own
// precision, λZ_fᵀB⁻¹Z_f, as in generalised least squares.

import (
	"math"
	"math/rand/v2"
	"strconv"

	"github.com/blr/blr/internal/covariance"
	"github.com/blr/blr/internal/dd"
	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/linalg"
	"github.com/blr/blr/internal/parallel"
)

// Form is one of the two ways to compute the same posterior.
type Form int

const (
	// Auto takes the dual form when N < D and λ > 0, and otherwise the primal.
	Auto Form = iota
	// Primal factorises the D×D matrix XᵀX + λI.
	Primal
	// Dual factorises the N×N matrix XXᵀ + λI, by the Woodbury identities. It
	// keeps a copy of the training rows.
	Dual
)

// String returns "auto", "primal" or "dual".
func (f Form) String() string {
	if f < Auto || f > Dual {
		return "Form(" + strconv.Itoa(int(f)) + ")"
	}
	return [...]string{"auto", "primal", "dual"}[f]
}

// woodbury is the [covariance.Inverse] of the dual form: A⁻¹ through Z and B⁻¹.
type woodbury struct{ *fit.Dual }

func (d woodbury) RootLen() int { return d.Z.Cols + d.Z.Rows }

// whitenResidual overwrites r with Lᵀr/√λ, and its flat part likewise.
func (d woodbury) whitenResidual(w *parallel.Worker, r linalg.Vector) {
	defer w.Release(w.Mark())
	flat, white := linalg.ScratchVector(w, len(d.Prior.Flat), linalg.Extended), linalg.ScratchVector(w, len(d.Prior.Flat), linalg.Extended)
	flat.Gather(r, d.Prior.Flat)
	d.FlatFactor.LowerMulVec(white, flat)
	d.Prior.Whiten(r)
	r.Scale(dd.Of(d.Penalty).Sqrt().Inv())
	r.Scatter(d.Prior.Flat, white)
}

func (d woodbury) Root(w *parallel.Worker, dst, x linalg.Vector) {
	residual, a := dst.Slice(0, d.Z.Cols), dst.Slice(d.Z.Cols, dst.Len())
	residual.Copy(x)
	d.Prior.MulShape(x)
	d.Z.MulVec(a, x)
	d.SolveB(w, a)
	d.Z.AddRows(residual, -1, a)
	d.whitenResidual(w, residual)
}

func (d woodbury) Roots(linalg.Precision) (func(w *parallel.Worker, dst, x linalg.Matrix), int) {
	return d.rootsOfBlock, covariance.MaxBlockRows
}

func (d woodbury) rootsOfBlock(w *parallel.Worker, dst, x linalg.Matrix) {
	n, features := d.Z.Rows, d.Z.Cols
	residuals, a := dst.Block(0, x.Rows, 0, features), dst.Block(0, x.Rows, features, dst.Cols)
	residuals.Copy(x)
	for i := range x.Rows {
		d.Prior.MulShape(x.Row(i))
	}
	k, half := linalg.ScratchMatrix(w, x.Rows, n, x.Precision()), linalg.ScratchMatrix(w, x.Rows, n, x.Precision())
	linalg.Multiply(w, k, 1, linalg.Rows{Matrix: x}, linalg.Rows{Matrix: d.Z}, linalg.Full)
	linalg.Multiply(w, half, 1, linalg.Rows{Matrix: k}, linalg.Rows{Matrix: d.InvFactor}, linalg.LowerB)
	linalg.Multiply(w, a, 1, linalg.Rows{Matrix: half}, linalg.Columns{Matrix: d.InvFactor}, linalg.Full)
	linalg.Multiply(w, residuals, -1, linalg.Rows{Matrix: a}, linalg.Columns{Matrix: d.Z}, linalg.Full)
	for i := range x.Rows {
		d.whitenResidual(w, residuals.Row(i))
	}
}

// Variances uses the second identity where it does not cancel. The shares of
// prior variance that the data explain sum to at most N, so few columns fail.
func (d woodbury) Variances(team *parallel.Team) (v []float64, unsure []int) {
	const taskWidth, maxExplained = 168, 0.9
	n := d.Z.Rows
	v = make([]float64, d.Z.Cols)
	if !d.Prior.IsDense() {
		factor, shape := d.ResidualFactor(team), linalg.LowerB
		if d.Prior.Flat != nil {
			shape = linalg.Full
		}
		team.Split(len(v), taskWidth, linalg.GramFlops(n, len(v), d.Precision()), func(w *parallel.Worker, from, to int) {
			half := linalg.ScratchMatrix(w, to-from, n, d.Precision())
			linalg.Multiply(w, half, 1, linalg.Columns{Matrix: d.Z.Block(0, n, from, to)}, linalg.Rows{Matrix: factor}, shape)
			for j := from; j < to; j++ {
				v[j] = 1 - d.Prior.Variance(j)*half.Row(j-from).Dot(half.Row(j-from)).Hi
			}
		})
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
func (d woodbury) Draw(w *parallel.Worker, dst linalg.Vector, rng *rand.Rand) {
	p := dst.Precision()
	seen, noise := linalg.ScratchVector(w, d.Z.Rows, p), linalg.ScratchVector(w, d.Z.Rows, linalg.Float64)
	covariance.FillNormal(dst, rng)
	covariance.FillNormal(noise, rng)
	dst.Scale(dd.Of(1 / math.Sqrt(d.Penalty)))
	d.Prior.Color(dst)
	normal, flat := linalg.ScratchVector(w, len(d.Prior.Flat), linalg.Float64), linalg.ScratchVector(w, len(d.Prior.Flat), linalg.Extended)
	covariance.FillNormal(normal, rng)
	d.FlatFactor.AddRows(flat, 1, normal)
	dst.Scatter(d.Prior.Flat, flat)
	d.Z.MulVec(seen, dst)
	seen.Add(noise)
	d.SolveB(w, seen)
	correction := linalg.ScratchVector(w, dst.Len(), p)
	d.Z.AddRows(correction, 1, seen)
	d.Prior.MulShape(correction)
	dst.Sub(correction)
}
