package sparse

import (
	"cmp"
	"math"

	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/learn/groups"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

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

// TakeMemory moves the matrices of another solver of the same sums to s. That one's last solution is lost.
func (s *Solver) TakeMemory(from *Solver) {
	s.unrounded, from.unrounded = from.unrounded, linalg.Matrix{}
	s.schur, from.schur = from.schur, linalg.Matrix{}
	s.factor, from.factor = from.factor, linalg.Matrix{}
	s.invFactor, from.invFactor = from.invFactor, linalg.Matrix{}
}

// Complete prepares the last solution for reading variances. The Cholesky factor is no longer needed, so the inverse takes its memory.
func (s *Solver) Complete(last *Minimum) { last.Schur.CompleteIn(s.Team, s.factor) }

// Solve returns the solution at the given Λ, which lasts until the next call. If
// the error passes tolerance, bad is the column at fault, or D for the intercept.
// Otherwise it is −1.
func (s *Solver) Solve(penalties []float64, tolerance float64) (sol *Minimum, bad int) {
	b, p := s.Sums, s.Precision
	ones := b.Others()
	n := ones + 1
	if s.schur.Rows == 0 {
		s.unrounded = linalg.NewMatrix(n+1, n+1, linalg.Extended)
		s.schur = linalg.NewMatrix(n+1, n+1, p)
		s.factor = linalg.NewMatrix(n, n, p)
		s.invFactor = linalg.NewMatrix(n, n, p)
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
	sizes := b.Rest.Diagonal()
	errs := make([]float64, n+1)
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
	sol.Misfit = max(0, s.schur.At(n, n).Sub(sol.others.DotExtended(sol.others)).Hi)
	sol.MisfitError = errs[n]
	linalg.SolveBackward(s.factor, sol.others)
	for at, v := range sol.others.Hi {
		sol.MisfitError += errs[at] * v * v
	}
	sol.LogDet = logDet.Hi + linalg.LogDet(s.factor)
	return sol, -1
}

// Coefficients returns the slopes, less the prior mean, and the intercept.
func (s *Minimum) Coefficients() (slope linalg.Vector, offset dd.Float) {
	f, d := s.Schur, len(s.Schur.Dense)
	slope = linalg.NewVector(f.Features(), linalg.Extended)
	for e, j := range f.Levels {
		slope.Set(j, f.ByFull.At(e, d+1).Sub(f.levelDot(e, s.others)).Mul(f.invPivots.At(e)))
	}
	f.Scatter(slope, s.others)
	if f.Centered {
		offset = f.Shift.At(d + 1).Add(s.others.At(f.Others())).Sub(f.Shift.Slice(0, d).Dot(s.others.Slice(len(f.Thin), f.Others())))
	}
	return slope, offset
}
