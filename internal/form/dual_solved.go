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

// Dual is the N×N form, which factorises B = ZSZᵀ + λI.
type Dual struct {
	normaleq.Model
	DualRows
	InvFactor linalg.Matrix // W, lower triangular, with WᵀW = B⁻¹
	// FlatFactor is the inverse factor of λZ_fᵀB⁻¹Z_f, the precision of the flat
	// columns Z_f, which B leaves out.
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

func (d *Dual) Precision() linalg.Precision { return d.InvFactor.Precision() }

func (d *Dual) Kind() Kind { return DualForm }

func (d *Dual) Save(s Saver) { s.Dual(d) }

// solveB overwrites v with B⁻¹v, and returns vᵀB⁻¹v.
func (d *Dual) solveB(w *parallel.Worker, v linalg.Vector) float64 {
	half := linalg.ScratchVector(w, v.Len(), v.Precision())
	d.InvFactor.LowerMulVec(half, v)
	v.Clear()
	d.InvFactor.AddRows(v, 1, half)
	return half.Dot(half).Hi
}

// residualFactor returns a square matrix R with RᵀR = P, where λPy is the
// residuals. P is B⁻¹, less what the flat columns take.
func (d *Dual) residualFactor(team *parallel.Team) linalg.Matrix {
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
	norm := math.Sqrt(d.Penalty) * d.residualFactor(parallel.NewTeam(1, nil)).Data.Norm()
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

// LeftOut reads both the slacks and the residuals from λHᵀPH, where Z = HX: that is the
// weights times I less the hat matrix. Subtraction would fail, since leverages here are near 1.
func (d *Dual) LeftOut(team *parallel.Team, r FittedRows) []float64 {
	data, transform := r.Data, helmert.New(r.Data, d.Centered)
	slacksOf := func(factor linalg.Matrix) []float64 {
		slack := make([]float64, data.X.Rows)
		for k := range factor.Rows {
			transform.Transposed(factor.Row(k), func(i int, v float64) { slack[i] += d.Penalty * v * v / data.WeightOf(i) })
		}
		return slack
	}
	factor := d.residualFactor(team)
	slack := slacksOf(factor)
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
	clear(r.Residuals) // The transform passes over rows of weight 0.
	transform.Transposed(mulGram(factor, alpha), func(i int, v float64) { r.Residuals[i] = d.Penalty * v / data.WeightOf(i) })
	return slack
}

// shrinker takes from v the slopes of a fit to Zv.
func (d *Dual) shrinker(team *parallel.Team) func(v linalg.Vector) linalg.Vector {
	residual := d.residualFactor(team)
	fresh := func(n int) linalg.Vector { return linalg.NewVector(n, linalg.Extended) }
	return func(v linalg.Vector) linalg.Vector {
		y, slopes, flat := fresh(residual.Rows), fresh(v.Len()), fresh(len(d.Prior.Flat))
		d.Z.MulVec(y, v)
		d.Z.AddRows(slopes, d.Penalty, mulGram(d.InvFactor, y))
		flat.Gather(slopes, d.Prior.Flat)
		slopes.Clear()
		d.Z.AddRows(slopes, 1, mulGram(residual, y))
		d.Prior.MulShape(slopes)
		slopes.Scatter(d.Prior.Flat, mulGram(d.FlatFactor, flat))
		v.Sub(slopes)
		return v
	}
}
