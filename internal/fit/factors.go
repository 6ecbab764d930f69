package fit

import (
	"math"

	"github.com/blr/blr/internal/dd"
	"github.com/blr/blr/internal/helmert"
	"github.com/blr/blr/internal/linalg"
	"github.com/blr/blr/internal/moments"
	"github.com/blr/blr/internal/normaleq"
	"github.com/blr/blr/internal/parallel"
)

// Primal is the D×D form.
type Primal struct {
	normaleq.Model
	InvFactor linalg.Matrix // W, lower triangular, with WᵀW = A⁻¹
	Sums      *moments.Sums
}

// Precision implements [Factor].
func (p *Primal) Precision() linalg.Precision { return p.InvFactor.Precision() }

// Columns implements [Factor].
func (p *Primal) Columns() Columns { return columnsOfSums(p.Sums, p.Centered) }

// CopySums implements [Factor].
func (p *Primal) CopySums(*parallel.Team) *moments.Sums { return p.Sums.Clone() }

// SumsToCarryOn returns sums for the caller to keep, and to add rows to under
// the same prior. They are good for no other, and do not count redundant rows.
//
// A solution that was refined from the rows knows more than its float64 sums,
// so their entries for y are moved to agree with it. Only the rounding of XᵀWX
// is then left. It is a small share of A, as the fit has checked, and it acts
// only on a move from this slope, which adds to the misfit by A. Neither rows nor
// decay can raise that share, so the sums need not keep count of it.
func (s *Solution) SumsToCarryOn(team *parallel.Team) *moments.Sums {
	sums := s.Factor.CopySums(team)
	sums.N -= s.Redundant
	if sums.IsExact() || s.Exact { // an exact fit is checked less strictly
		return sums
	}
	w := parallel.Borrow()
	defer w.Return()
	if s.Centered {
		sums.YMean = s.Offset.Add(sums.XMean.Dot(s.Slope))
	}
	gradient, fromPrior := linalg.NewVector(s.Slope.Len(), linalg.Extended), linalg.NewVector(s.Slope.Len(), linalg.Extended)
	residuals := dd.Of(s.Misfit).Sub(s.PriorGradient(fromPrior, s.Slope))
	sums.Cross(w, gradient, s.Centered, s.Slope)
	gradient.Sub(fromPrior)
	s.Prior.ZeroPinned(gradient)
	sums.XY.Sub(gradient)
	sums.YY = sums.YY.Add(residuals.Sub(sums.Cross(w, gradient, s.Centered, s.Slope)))
	if s.Centered && sums.YY.Hi < 0 { // y is constant
		sums.YY = dd.Float{}
	}
	clear(sums.Rounding)
	return sums
}

// EffectiveParams takes trace(A⁻¹·λS⁻¹), the prior's share, from the number of
// coefficients that are free.
func (p *Primal) EffectiveParams() (params float64) {
	scaled := linalg.NewVector(p.InvFactor.Cols, p.Precision())
	for k := range p.InvFactor.Rows {
		if row := p.InvFactor.Row(k); p.Prior.Variance(k) > 0 {
			p.Prior.MulInverse(scaled, row)
			params += 1 - p.Penalty*scaled.Dot(row).Hi
		}
	}
	return max(0, params)
}

// Dual is the N×N form, which factorises B = ZSZᵀ + λI.
type Dual struct {
	normaleq.Model
	DualRows
	InvFactor linalg.Matrix // W, lower triangular, with WᵀW = B⁻¹
}

// DualRows is the training data, as rows of weight 1.
type DualRows struct {
	moments.Count
	Z     linalg.Matrix
	Y     linalg.Vector
	XMean linalg.Vector // under an intercept
	YMean dd.Float
}

// Precision implements [Factor].
func (d *Dual) Precision() linalg.Precision { return d.InvFactor.Precision() }

// SolveB overwrites v with B⁻¹v, and returns vᵀB⁻¹v.
func (d *Dual) SolveB(w *parallel.Worker, v linalg.Vector) float64 {
	half := linalg.ScratchVector(w, v.Len(), v.Precision())
	d.InvFactor.LowerMulVec(half, v)
	v.Clear()
	d.InvFactor.AddRows(v, 1, half)
	return half.Dot(half).Hi
}

// EffectiveParams is N − λ·trace(B⁻¹).
func (d *Dual) EffectiveParams() float64 {
	norm := math.Sqrt(d.Penalty) * d.InvFactor.Data.Norm()
	return max(0, float64(d.InvFactor.Rows)-norm*norm)
}

// CopySums works in double-double, because ZᵀZ is singular and rounding in it
// would compete with λ. Without an intercept the sums are about 0, which the
// model cannot tell from sums about the mean.
func (d *Dual) CopySums(team *parallel.Team) *moments.Sums {
	z := d.Z.Clone(linalg.Extended)
	sums := moments.New(z.Cols)
	sums.Count, sums.YMean, sums.YY = d.Count, d.YMean, d.Y.Dot(d.Y)
	sums.XMean.Copy(d.XMean)
	sums.XX = linalg.Gram(team, linalg.Columns{Matrix: z}, linalg.Extended, linalg.Extended)
	z.AddRows(sums.XY, 1, d.Y)
	return sums
}

// LeftOut returns 1 − leverage and the residual for each row of the training
// data. It reads both from λHᵀB⁻¹H, where Z = HX: that is the weights times I
// less the hat matrix. Subtraction would fail, since leverages here are near 1.
func (d *Dual) LeftOut(data *moments.Data) (slack, residuals []float64) {
	transform := helmert.New(data, d.Centered)
	slack, residuals = make([]float64, data.X.Rows), make([]float64, data.X.Rows)
	for k := range d.InvFactor.Rows {
		transform.Transposed(d.InvFactor.Row(k), func(i int, v float64) { slack[i] += d.Penalty * v * v / data.WeightOf(i) })
	}
	w := parallel.Borrow()
	defer w.Return()
	alpha := d.Y.Clone(linalg.Extended)
	for i := 0; i < alpha.Len() && d.Prior.Mean.Len() > 0; i++ {
		alpha.Set(i, alpha.At(i).Sub(d.Prior.Mean.DotExtended(d.Z.Row(i))))
	}
	d.SolveB(w, alpha)
	transform.Transposed(alpha, func(i int, v float64) { residuals[i] = d.Penalty * v / data.WeightOf(i) })
	return slack, residuals
}
