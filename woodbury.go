package blr

import (
	"math"
	"math/rand/v2"

	"github.com/blr/blr/internal/dd"
	"github.com/blr/blr/internal/helmert"
	"github.com/blr/blr/internal/linalg"
	"github.com/blr/blr/internal/moments"
	"github.com/blr/blr/internal/normaleq"
	"github.com/blr/blr/internal/parallel"
)

// The Woodbury identities trade the D×D matrix A = ZᵀZ + λS⁻¹ for the N×N
// matrix B = ZSZᵀ + λI, where Z is the weighted and centred rows:
//
//	A⁻¹Zᵀ = SZᵀB⁻¹          λA⁻¹ = S − SZᵀB⁻¹ZS
//
// The first gives the mean. The second cancels near a training row, and can go
// negative. With a = B⁻¹ZSx and S = LLᵀ it is a sum of squares instead,
//
//	xᵀA⁻¹x = ‖Lᵀ(x − Zᵀa)‖²/λ + ‖a‖²
//
// and since a minimises that sum, an error in a counts only by its square.

// dual holds A⁻¹ through Z and B⁻¹ = WᵀW, with W lower triangular.
type dual struct {
	normaleq.Model
	dualRows
	w linalg.Matrix
}

// dualRows is the training data, as rows of weight 1.
type dualRows struct {
	moments.Count
	z     linalg.Matrix
	y     linalg.Vector
	xMean linalg.Vector // under Intercept
	yMean dd.Float
}

func (*dual) kind() Form                    { return Dual }
func (d *dual) precision() linalg.Precision { return d.w.Precision() }
func (d *dual) rootLen() int                { return d.z.Cols + d.z.Rows }

// solveB overwrites v with B⁻¹v, and returns vᵀB⁻¹v.
func (d *dual) solveB(w *parallel.Worker, v linalg.Vector) float64 {
	half := linalg.ScratchVector(w, v.Len(), v.Precision())
	d.w.LowerMulVec(half, v)
	v.Clear()
	d.w.AddRows(v, 1, half)
	return half.Dot(half).Hi
}

// mulShape overwrites v with S·v.
func (d *dual) mulShape(v linalg.Vector) {
	d.Prior.Whiten(v)
	d.Prior.Color(v)
}

// whitenResidual overwrites r with Lᵀr/√λ.
func (d *dual) whitenResidual(r linalg.Vector) {
	d.Prior.Whiten(r)
	r.Scale(dd.Of(d.Penalty).Sqrt().Inv())
}

func (d *dual) root(w *parallel.Worker, dst, x linalg.Vector) {
	residual, a := dst.Slice(0, d.z.Cols), dst.Slice(d.z.Cols, dst.Len())
	residual.Copy(x)
	d.mulShape(x)
	d.z.MulVec(a, x)
	d.solveB(w, a)
	d.z.AddRows(residual, -1, a)
	d.whitenResidual(residual)
}

func (d *dual) roots(linalg.Precision) (func(w *parallel.Worker, dst, x linalg.Matrix), int) {
	return d.rootsOfBlock, maxBlockRows
}

func (d *dual) rootsOfBlock(w *parallel.Worker, dst, x linalg.Matrix) {
	n, features := d.z.Rows, d.z.Cols
	residuals, a := dst.Block(0, x.Rows, 0, features), dst.Block(0, x.Rows, features, dst.Cols)
	residuals.Copy(x)
	for i := range x.Rows {
		d.mulShape(x.Row(i))
	}
	k, half := linalg.ScratchMatrix(w, x.Rows, n, x.Precision()), linalg.ScratchMatrix(w, x.Rows, n, x.Precision())
	linalg.Multiply(w, k, 1, linalg.Rows{Matrix: x}, linalg.Rows{Matrix: d.z}, linalg.Full)
	linalg.Multiply(w, half, 1, linalg.Rows{Matrix: k}, linalg.Rows{Matrix: d.w}, linalg.LowerB)
	linalg.Multiply(w, a, 1, linalg.Rows{Matrix: half}, linalg.Columns{Matrix: d.w}, linalg.Full)
	linalg.Multiply(w, residuals, -1, linalg.Rows{Matrix: a}, linalg.Columns{Matrix: d.z}, linalg.Full)
	for i := range x.Rows {
		d.whitenResidual(residuals.Row(i))
	}
}

// variances uses the second identity where it does not cancel. The shares of
// prior variance that the data explain sum to at most N, so few columns fail.
func (d *dual) variances(team *parallel.Team) (v []float64, unsure []int) {
	const taskWidth, maxExplained = 168, 0.9
	n := d.z.Rows
	v = make([]float64, d.z.Cols)
	if !d.Prior.IsDense() {
		team.Split(len(v), taskWidth, linalg.GramFlops(n, len(v), d.precision()), func(w *parallel.Worker, from, to int) {
			half := linalg.ScratchMatrix(w, to-from, n, d.precision())
			linalg.Multiply(w, half, 1, linalg.Columns{Matrix: d.z.Block(0, n, from, to)}, linalg.Rows{Matrix: d.w}, linalg.LowerB)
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

// draw takes φ₀ from the prior and e from the noise. Then φ₀ − SZᵀB⁻¹(Zφ₀ + e)
// has exactly the posterior's covariance.
func (d *dual) draw(w *parallel.Worker, dst linalg.Vector, rng *rand.Rand) {
	p := dst.Precision()
	seen, noise := linalg.ScratchVector(w, d.z.Rows, p), linalg.ScratchVector(w, d.z.Rows, linalg.Float64)
	fillNormal(dst, rng)
	fillNormal(noise, rng)
	dst.Scale(dd.Of(1 / math.Sqrt(d.Penalty)))
	d.Prior.Color(dst)
	d.z.MulVec(seen, dst)
	seen.Add(noise)
	d.solveB(w, seen)
	correction := linalg.ScratchVector(w, dst.Len(), p)
	d.z.AddRows(correction, 1, seen)
	d.mulShape(correction)
	dst.Sub(correction)
}

// effectiveParams is N − λ·trace(B⁻¹).
func (d *dual) effectiveParams() float64 {
	norm := math.Sqrt(d.Penalty) * d.w.Data.Norm()
	return max(0, float64(d.w.Rows)-norm*norm)
}

// leftOut reads both from λHᵀB⁻¹H, where Z = HX: that is the weights times I
// less the hat matrix. Subtraction would fail, since leverages here are near 1.
func (d *dual) leftOut(data *moments.Data) (slack, residuals []float64) {
	transform := helmert.New(data, d.Centered)
	slack, residuals = make([]float64, data.X.Rows), make([]float64, data.X.Rows)
	for k := range d.w.Rows {
		transform.Transposed(d.w.Row(k), func(i int, v float64) { slack[i] += d.Penalty * v * v / data.WeightOf(i) })
	}
	w := parallel.Borrow()
	defer w.Return()
	alpha := d.y.Clone(linalg.Extended)
	for i := 0; i < alpha.Len() && d.Prior.Mean.Len() > 0; i++ {
		alpha.Set(i, alpha.At(i).Sub(d.Prior.Mean.DotExtended(d.z.Row(i))))
	}
	d.solveB(w, alpha)
	transform.Transposed(alpha, func(i int, v float64) { residuals[i] = d.Penalty * v / data.WeightOf(i) })
	return slack, residuals
}

// copySums works in double-double, because ZᵀZ is singular and rounding in it
// would compete with λ. Without an intercept the sums are about 0, which the
// model cannot tell from sums about the mean.
func (d *dual) copySums(team *parallel.Team) *moments.Sums {
	z, features := d.z.Clone(linalg.Extended), d.z.Cols
	sums := moments.New(features)
	sums.Count, sums.YMean, sums.YY = d.Count, d.yMean, d.y.Dot(d.y)
	sums.XMean.Copy(d.xMean)
	sums.XX = linalg.Gram(team, linalg.Columns{Matrix: z}, linalg.Extended, linalg.Extended)
	z.AddRows(sums.XY, 1, d.y)
	return sums
}
