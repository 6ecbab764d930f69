package form

import (
	"math"

	"github.com/blr/blr/internal/form/dualrows"
	"github.com/blr/blr/internal/form/helmert"
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/form/normaleq"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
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
	// FlatFactor is the same for λZ_fᵀB⁻¹Z_f, the precision of the flat columns Z_f.
	// B leaves those out.
	FlatFactor linalg.Matrix
}

// DualRows is the training data, as rows of weight 1.
type DualRows struct {
	moments.Count
	Z     dualrows.Rows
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

// ResidualFactor returns a square matrix R with RᵀR = P, where λPy is the
// residuals. P is B⁻¹, less what the flat columns take.
func (d *Dual) ResidualFactor(team *parallel.Team) linalg.Matrix {
	if d.Prior.Flat == nil {
		return d.InvFactor
	}
	n, count, p := d.Y.Len(), len(d.Prior.Flat), d.Precision()
	white, basis, along := linalg.NewMatrix(count, n, p), linalg.NewMatrix(count, n, p), linalg.NewMatrix(count, n, p)
	for k, j := range d.Prior.Flat {
		d.InvFactor.LowerMulVec(white.Row(k), d.Z.Column(j))
		white.AddRows(basis.Row(k), 1, d.FlatFactor.Row(k))
		d.InvFactor.AddRows(along.Row(k), 1, basis.Row(k))
	}
	along.Data.Scale(dd.Of(d.Penalty))
	r := d.InvFactor.Clone(p)
	linalg.MultiplyOn(team, r, -1, linalg.Columns{Matrix: basis}, linalg.Columns{Matrix: along}, linalg.Full)
	return r
}

// EffectiveParams is N − λ·trace(P).
func (d *Dual) EffectiveParams() float64 {
	norm := math.Sqrt(d.Penalty) * d.ResidualFactor(parallel.NewTeam(1, nil)).Data.Norm()
	return max(0, float64(d.InvFactor.Rows)-norm*norm)
}

// CopySums works in double-double, because ZᵀZ is singular and rounding in it
// would compete with λ. Without an intercept the sums are about 0, which the
// model cannot tell from sums about the mean.
func (d *Dual) CopySums(team *parallel.Team) *moments.Sums {
	z := d.Z.Whole()
	if z.Data.Lo == nil {
		z.Data.Lo = make([]float64, z.Data.Len())
	}
	sums := moments.New(z.Cols)
	sums.Count, sums.YMean, sums.YY = d.Count, d.YMean, d.Y.Dot(d.Y)
	sums.XMean.Copy(d.XMean)
	sums.XX = linalg.Gram(team, linalg.Columns{Matrix: z}, linalg.Extended, linalg.Extended)
	z.AddRows(sums.XY, 1, d.Y)
	return sums
}

// LeftOut returns 1 − leverage and the residual for each row of the training
// data. It reads both from λHᵀPH, where Z = HX: that is the weights times I
// less the hat matrix. Subtraction would fail, since leverages here are near 1.
func (d *Dual) LeftOut(team *parallel.Team, data *moments.Data) (slack, residuals []float64) {
	transform := helmert.New(data, d.Centered)
	slacksOf := func(factor linalg.Matrix) []float64 {
		slack := make([]float64, data.X.Rows)
		for k := range factor.Rows {
			transform.Transposed(factor.Row(k), func(i int, v float64) { slack[i] += d.Penalty * v * v / data.WeightOf(i) })
		}
		return slack
	}
	factor := d.ResidualFactor(team)
	slack, residuals = slacksOf(factor), make([]float64, data.X.Rows)
	if d.Prior.Flat != nil { // a row that alone decides a flat coefficient has no slack
		const leastLeft = 1e-8 // of its slack without the flat columns, under which the rest is rounding
		for i, before := range slacksOf(d.InvFactor) {
			if slack[i] < leastLeft*before {
				slack[i] = 0
			}
		}
	}
	alpha := d.Y.Clone(linalg.Extended)
	if d.Prior.Mean.Len() > 0 {
		base := linalg.NewVector(alpha.Len(), linalg.Extended)
		d.Z.MulVec(base, d.Prior.Mean)
		for i := range alpha.Len() {
			alpha.Set(i, alpha.At(i).Sub(base.At(i)))
		}
	}
	half := linalg.NewVector(alpha.Len(), linalg.Extended)
	factor.MulVec(half, alpha)
	alpha.Clear()
	factor.AddRows(alpha, 1, half)
	transform.Transposed(alpha, func(i int, v float64) { residuals[i] = d.Penalty * v / data.WeightOf(i) })
	return slack, residuals
}
