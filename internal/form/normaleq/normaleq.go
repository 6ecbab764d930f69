// Package normaleq solves the normal equations (G + λS⁻¹)δ = Xᵀ(y − Xm) from
// sums, and estimates how many digits the answer has lost.
//
// Each entry of A = G + λS⁻¹ is taken to be uncertain by √(eᵢeⱼ), where eⱼ adds
// the rounding in the sums to that of the factorisation. To first order, then:
//
//	every variance xᵀA⁻¹x has a relative error of at most   V = Σ eⱼ(A⁻¹)ⱼⱼ
//	the least misfit Q has an error of                      E = e_y + Σ eⱼφⱼ²
//	every mean xᵀφ has an error of                          √(V·E·xᵀA⁻¹x)
//
// None of these depends on the units of a column.
package normaleq

import (
	"math"

	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/kernel"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Model is what the equations depend on besides the data.
type Model struct {
	Centered bool // an intercept has been eliminated
	Prior    *prior.Prior
	Penalty  float64
}

// Cholesky is A, factorised. It can be used again without allocating.
type Cholesky struct {
	Model
	InvFactor linalg.Matrix // W, lower triangular, with WᵀW = A⁻¹
	Error     float64       // V
	Loss      float64       // Σ Aⱼⱼ(A⁻¹)ⱼⱼ, the factor by which rounding in A is magnified

	r        linalg.Matrix
	diagonal []float64
	errs     []float64
}

// NewCholesky makes room for d coefficients.
func NewCholesky(model Model, d int, p linalg.Precision) *Cholesky {
	return &Cholesky{
		Model: model, InvFactor: linalg.NewMatrix(d, d, p), r: linalg.NewMatrix(d, d, p),
		diagonal: make([]float64, d), errs: make([]float64, d),
	}
}

// RankLimit is the loss, against uncentred columns, at which a column is a
// combination of others but for the rounding of its values: those are at 1e30
// and over, while NIST's Filip, the hardest honest problem, is near 1e20.
const RankLimit = 1e26

// Factorize returns the first column at which V passes tolerance or a flat
// prior meets dependent columns, or −1 if all is well. team may be nil.
func (f *Cholesky) Factorize(team *parallel.Team, s *moments.Sums, tolerance float64) (bad int) {
	return f.invert(team, s, f.cholesky(team, s), tolerance)
}

// FactorizeLazily is Factorize for [Cholesky.Forward] and [Cholesky.Backward] alone. Given
// upper bounds on the diagonal of A⁻¹, it inverts only if those are too loose to show
// that all is well, and then tightens them. It allocates nothing.
func (f *Cholesky) FactorizeLazily(s *moments.Sums, bounds []float64, tolerance float64) (bad int) {
	const margin = 0.99 // so that rounding never lets a bound pass what the inverse would not
	done := f.cholesky(nil, s)
	var relative, rank float64
	for j, bound := range bounds {
		bound = min(bound, f.Prior.Variance(j)/f.Penalty)
		relative += f.errs[j] * bound
		rank += f.flatSquares(s, j) * bound
	}
	if done == len(bounds) && relative <= margin*tolerance && rank <= margin*RankLimit {
		return -1
	}
	if bad = f.invert(nil, s, done, tolerance); bad < 0 {
		f.InvFactor.ColumnSquaresTo(bounds)
	}
	return bad
}

// cholesky returns the number of rows that have a positive pivot.
func (f *Cholesky) cholesky(team *parallel.Team, s *moments.Sums) (done int) {
	s.Gram(team, f.r, f.Centered)
	f.Prior.AddPrecision(f.r, f.Penalty)
	for j := range f.errs {
		f.diagonal[j] = f.r.At(j, j).Hi
		f.errs[j] = s.Error(j) + f.r.Precision().Epsilon()*f.diagonal[j]
	}
	return linalg.Cholesky(team, f.r)
}

// flatSquares returns the uncentred squares of column j if it has no prior, and otherwise 0.
func (f *Cholesky) flatSquares(s *moments.Sums, j int) float64 {
	if f.Penalty == 0 || f.Prior.IsFlat(j) {
		return s.Squares(j, false)
	}
	return 0
}

// invert looks at the rows before a failed pivot too, as it may be their fault.
func (f *Cholesky) invert(team *parallel.Team, s *moments.Sums, done int, tolerance float64) (bad int) {
	inverse := f.InvFactor.Block(0, done, 0, done)
	linalg.Invert(team, inverse, f.r.Block(0, done, 0, done))
	for j := range done {
		if f.Prior.Variance(j) == 0 {
			inverse.Set(j, j, dd.Float{})
		}
	}
	f.Error, bad = linalg.Sensitivity(inverse, f.errs, tolerance)
	f.Loss, _ = linalg.Sensitivity(inverse, f.diagonal, 0)
	if f.Penalty == 0 || f.Prior.Flat != nil {
		for j := range f.diagonal {
			f.diagonal[j] = f.flatSquares(s, j)
		}
		if _, dependent := linalg.Sensitivity(inverse, f.diagonal, RankLimit); dependent >= 0 && (bad < 0 || dependent < bad) {
			return dependent
		}
	}
	if bad < 0 && done < f.r.Rows {
		return done
	}
	return bad
}

// LogDet returns log det(I + SG/λ), or log det G under a flat prior.
func (f *Cholesky) LogDet() float64 {
	if f.Penalty == 0 {
		return linalg.LogDet(f.r)
	}
	return linalg.LogDet(f.r) + f.Prior.LogDet(f.r.Rows, f.Penalty)
}

// Estimate is the least of the misfit Q = Σw·r² + λδᵀS⁻¹δ.
type Estimate struct {
	Slope       linalg.Vector // m + δ, in double-double
	Offset      dd.Float      // the intercept
	Misfit      float64
	MisfitError float64 // E
}

// Mean returns the fit at x.
func (s *Estimate) Mean(x []float64) dd.Float {
	return kernel.DotExtended(s.Offset, s.Slope.Hi, s.Slope.Lo, x, nil)
}

// Solve fills in dst, whose Slope must have its memory.
func (f *Cholesky) Solve(w *parallel.Worker, dst *Estimate, s *moments.Sums) {
	defer w.Release(w.Mark())
	d, p := f.r.Rows, f.r.Precision()
	step := linalg.ScratchVector(w, d, p)
	square := s.Cross(w, step, f.Centered, f.Prior.Mean)
	dst.Misfit = max(0, square.Sub(f.solve(step)).Hi)
	dst.Slope.Copy(step)
	dst.MisfitError = s.Error(d) + p.Epsilon()*math.Abs(square.Hi)
	for j, delta := range step.Hi {
		if f.Prior.Mean.Len() > 0 {
			mean := f.Prior.Mean.At(j)
			dst.Slope.Set(j, step.At(j).Add(mean))
			dst.MisfitError += s.Error(j) * mean.Hi * mean.Hi
		}
		dst.MisfitError += f.errs[j] * delta * delta
	}
	dst.Offset = dd.Float{}
	if f.Centered {
		dst.Offset = s.YMean.Sub(s.XMean.Dot(dst.Slope))
	}
}

// solve overwrites b with A⁻¹b, and returns bᵀA⁻¹b.
func (f *Cholesky) solve(b linalg.Vector) dd.Float {
	f.Forward(b)
	explained := b.DotExtended(b)
	f.Backward(b)
	return explained
}

// Forward overwrites x with W·x, by substitution.
func (f *Cholesky) Forward(x linalg.Vector) {
	f.Prior.ZeroPinned(x)
	linalg.SolveForward(f.r, x)
}

// Backward overwrites x with Wᵀx, by substitution.
func (f *Cholesky) Backward(x linalg.Vector) {
	f.Prior.ZeroPinned(x)
	linalg.SolveBackward(f.r, x)
}

// PriorGradient sets dst to λS⁻¹δ, and returns λδᵀS⁻¹δ: the prior's share of the misfit.
func (m Model) PriorGradient(dst, slope linalg.Vector) dd.Float {
	if m.Penalty == 0 {
		dst.Clear()
		return dd.Float{}
	}
	delta := slope.Clone(linalg.Extended)
	if m.Prior.Mean.Len() > 0 {
		delta.Sub(m.Prior.Mean)
	}
	m.Prior.MulInverse(dst, delta)
	dst.Scale(dd.Of(m.Penalty))
	return dst.Dot(delta)
}

// Refine improves sol by one pass over the data, with its residuals in
// double-double. That repairs the means and the misfit, but not the variances.
func (f *Cholesky) Refine(team *parallel.Team, sol *Estimate, data *moments.Data, target int, s *moments.Sums) {
	d := f.r.Rows
	gradient, fromPrior := linalg.NewVector(d, linalg.Extended), linalg.NewVector(d, linalg.Extended)
	square, offset := moments.Residuals(team, data, target, s, f.Centered, sol.Slope, gradient)
	square = square.Add(f.PriorGradient(fromPrior, sol.Slope))
	gradient.Sub(fromPrior)

	step := gradient.Clone(f.r.Precision())
	gained := f.solve(step)
	sol.Slope.Add(step)
	sol.Misfit, sol.MisfitError = max(0, square.Sub(gained).Hi), f.Error*gained.Hi
	if f.Centered {
		sol.Offset = offset.Sub(s.XMean.Dot(step))
	}
}
