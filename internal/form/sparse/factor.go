package sparse

import (
	"cmp"
	"math"

	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/form/normaleq"
	"github.com/blr/blr/internal/learn/groups"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Schur is A with its levels eliminated, and the rest factorised. Without an
// intercept, the ones have a row and a column of zeros in its inverse.
type Schur struct {
	*Sums
	Centered  bool
	InvFactor linalg.Matrix // W, lower triangular, with WᵀW the inverse of the Schur complement

	penalties []float64     // Λ, for each column
	invPivots linalg.Vector // (N + Λ)⁻¹
	inverse   linalg.Matrix // all of WᵀW, once Complete has been called
	scales    []float64     // the roots of its diagonal
}

// NewSchur returns the factor at the given Λ, which is 0 for a flat column.
func NewSchur(b *Sums, centered bool, penalties []float64, invFactor linalg.Matrix) *Schur {
	f := &Schur{Sums: b, Centered: centered, InvFactor: invFactor, penalties: penalties, invPivots: linalg.NewVector(len(b.Levels), linalg.Extended)}
	for e, j := range b.Levels {
		f.invPivots.Set(e, b.Squares.At(e).Add(dd.Of(penalties[j])).Inv())
	}
	return f
}

// Complete prepares f for reading variances.
func (f *Schur) Complete(team *parallel.Team) {
	f.completeIn(team, linalg.NewMatrix(f.InvFactor.Rows, f.InvFactor.Rows, f.InvFactor.Precision()))
}

func (f *Schur) completeIn(team *parallel.Team, memory linalg.Matrix) {
	f.inverse = memory
	linalg.InverseOf(team, f.inverse, f.InvFactor)
	f.scales = f.inverse.Diagonal()
	for j, v := range f.scales {
		f.scales[j] = math.Sqrt(v)
	}
}

// Minimum is the least of the misfit, with the error estimates of package normaleq.
type Minimum struct {
	groups.Point // whose LogDet counts the intercept
	Schur        *Schur

	sizes  []float64     // of the diagonal, before the levels were eliminated
	others linalg.Vector // the coefficients of the columns that are not levels, and of the ones
}

// Loss returns the factor by which rounding is magnified.
func (s *Minimum) Loss() float64 {
	loss, _ := linalg.Sensitivity(s.Schur.InvFactor, s.sizes, 0)
	return loss
}

// Solver factorises sums, and uses its memory again for each Λ.
type Solver struct {
	Team      *parallel.Team
	Sums      *Sums
	Centered  bool
	Precision linalg.Precision

	unrounded, schur  linalg.Matrix // the Schur complement without Λ, and with y
	factor, invFactor linalg.Matrix
	classes           []class // or nil
}

// Solve returns the solution at the given Λ, which lasts until the next call. If
// the error passes tolerance, bad is the column at fault, or D for the intercept.
// Otherwise it is −1.
func (s *Solver) Solve(penalties []float64, tolerance float64) (sol *Minimum, bad int) {
	b, p := s.Sums, s.Precision
	ones := b.Others()
	n := ones + 1
	if s.schur.Rows == 0 {
		s.unrounded, s.schur = linalg.NewMatrix(n+1, n+1, linalg.Extended), linalg.NewMatrix(n+1, n+1, p)
		s.factor, s.invFactor = linalg.NewMatrix(n, n, p), linalg.NewMatrix(n, n, p)
	}
	f := NewSchur(b, s.Centered, penalties, s.invFactor)
	sol = &Minimum{Schur: f}
	var logDet dd.Float
	for e, j := range b.Levels {
		if !(f.invPivots.Hi[e] <= 1/moments.Smallest) {
			return nil, j
		}
		logDet = logDet.Sub(dd.Of(math.Log(f.invPivots.Hi[e] * cmp.Or(penalties[j], 1))))
	}

	s.unrounded.SplitRows(s.Team, func(from, to int) { s.unrounded.CopySymmetric(&b.Rest, from, to) })
	s.addLevels(-1, f.invPivots)
	s.unrounded.SplitRows(s.Team, func(from, to int) {
		roundSums(s.schur, s.unrounded, from, to)
		s.factor.CopySymmetric(&s.schur, from, min(to, n))
	})
	sizes, errs := b.Rest.Diagonal(), make([]float64, n+1)
	for at := range sizes {
		if at < ones {
			penalty := penalties[b.Column(at)]
			sizes[at] += penalty
			s.factor.Set(at, at, s.factor.At(at, at).Add(dd.Of(penalty)))
			logDet = logDet.Sub(dd.Of(math.Log(cmp.Or(penalty, 1))))
		}
		errs[at] = b.Rounding[at] + (2*p.Epsilon()+linalg.Extended.Epsilon()*math.Sqrt(1+b.N/100))*sizes[at]
		if at >= len(b.Thin) {
			errs[at] += b.fullError(p) * sizes[at]
		}
	}
	sol.sizes = sizes
	sol.others = s.schur.Column(n).Slice(0, n)
	if !s.Centered {
		for at := range ones {
			s.factor.Set(at, ones, dd.Float{})
		}
		s.factor.Set(ones, ones, dd.Of(1))
		sol.others.Set(ones, dd.Float{})
	}

	done := linalg.Cholesky(s.Team, s.factor)
	if done == n && s.Team.Err() == nil {
		linalg.Invert(s.Team, s.invFactor, s.factor)
		if !s.Centered {
			s.invFactor.Set(ones, ones, dd.Float{})
		}
		sol.Error, done = linalg.Sensitivity(s.invFactor, errs, tolerance)
		if done < 0 {
			done = f.firstDependent()
		}
	}
	if done >= ones {
		return nil, b.Features()
	} else if done >= 0 {
		return nil, b.Column(done)
	}

	linalg.SolveForward(s.factor, sol.others)
	sol.Misfit, sol.MisfitError = max(0, s.schur.At(n, n).Sub(sol.others.DotExtended(sol.others)).Hi), errs[n]
	linalg.SolveBackward(s.factor, sol.others)
	for at, v := range sol.others.Hi {
		sol.MisfitError += errs[at] * v * v
	}
	sol.LogDet = logDet.Hi + linalg.LogDet(s.factor)
	return sol, -1
}

// firstDependent returns the place of a flat column that the others explain but
// for the rounding of its values, or −1. Only dense columns can have the offset for that.
func (f *Schur) firstDependent() int {
	raw, isAny := make([]float64, f.InvFactor.Rows), false
	for k, j := range f.Dense {
		if f.penalties[j] == 0 {
			_, raw[len(f.Thin)+k] = f.Moments(j, false)
			isAny = true
		}
	}
	if !isAny {
		return -1
	}
	_, first := linalg.Sensitivity(f.InvFactor, raw, normaleq.RankLimit)
	return first
}

// Coefficients returns the slopes, less the prior mean, and the intercept.
func (s *Minimum) Coefficients() (slope linalg.Vector, offset dd.Float) {
	f, d := s.Schur, len(s.Schur.Dense)
	slope = linalg.NewVector(f.Features(), linalg.Extended)
	for e, j := range f.Levels {
		slope.Set(j, f.ByFull.At(e, d+1).Sub(f.levelDot(e, s.others)).Mul(f.invPivots.At(e)))
	}
	for at := range f.Others() {
		slope.Set(f.Column(at), s.others.At(at))
	}
	if f.Centered {
		offset = f.Shift.At(d + 1).Add(s.others.At(f.Others())).Sub(f.Shift.Slice(0, d).Dot(s.others.Slice(len(f.Thin), f.Others())))
	}
	return slope, offset
}

// levelDot returns the product of row e of B with v, which has no entry for y.
func (b *Sums) levelDot(e int, v linalg.Vector) dd.Float {
	sum := v.Slice(len(b.Thin), v.Len()).DotExtended(b.ByFull.Row(e))
	columns, values := b.ByThin.Row(e)
	if v.Precision() == linalg.Float64 {
		var rough float64
		for k, at := range columns {
			rough += values.Hi[k] * v.Hi[at]
		}
		return sum.Add(dd.Of(rough))
	}
	for k, at := range columns {
		sum = sum.Add(values.At(k).Mul(v.At(int(at))))
	}
	return sum
}

// eliminate takes from v the row of B that an input's value at level e brings.
func (f *Schur) eliminate(v linalg.Vector, e int, value dd.Float) {
	scale := value.Mul(f.invPivots.At(e)).Neg()
	columns, values := f.ByThin.Row(e)
	if v.Precision() == linalg.Extended {
		scatter(v, scale, columns, values)
	} else {
		for k, at := range columns {
			v.Hi[at] += scale.Hi * values.Hi[k]
		}
	}
	v.Slice(len(f.Thin), v.Len()).AddScaled(scale, f.ByFull.Row(e))
}
