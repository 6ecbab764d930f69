package fit

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/learn/leaveout"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
)

// leaveOutSearch is what the targets share of a search for the λ with the least
// leave-one-out error.
type leaveOutSearch struct {
	*learner
	typical float64
	problem func(target int) *leaveout.Problem
}

// leastLeftOut returns m at the λ with the least leave-one-out error.
func (l *learner) leastLeftOut(target int, m form.Model) (form.Model, error) {
	if l.leftOut == nil {
		basis, err := l.diagonalize()
		if err != nil {
			return m, err
		}
		l.leftOut = &leaveOutSearch{l, basis.Typical, l.whole.LeaveOut(l.shape, basis)}
	}
	return l.leftOut.find(target, m)
}

// diagonalize works in the precision of the sums. The leverages need every
// eigenvalue, so float64 gives way if it cannot tell one from 0.
func (l *learner) diagonalize() (*form.Eigenbasis, error) {
	gram, trace := l.whole.WhitenedGram(l.shape, l.precision), floats.Sum(l.products.WhitenedSquares(l.shape))
	if err := l.checkTrace(trace); err != nil {
		return nil, err
	}
	rank := max(1, min(l.spec.FreeRows(l.data), float64(l.data.Features-len(l.shape.Flat))))
	b := &form.Eigenbasis{Typical: trace / rank}
	if trace < moments.Smallest {
		b.Typical = 1
	}
	unexplained := 0 // the eigenvalues near 0 that no row of zeros accounts for
	for i := range gram.Rows {
		gram.Upper(i).Scale(dd.Of(b.Typical).Inv())
		if gram.At(i, i).Hi == 0 {
			unexplained--
		}
	}
	b.Values, b.Vectors = linalg.Tridiagonalize(l.team, gram).Eigen(l.team)

	const margin = 16 // times the rounding, above which an eigenvalue is not 0
	size := 1.0
	for _, e := range b.Values.Hi {
		size = max(size, e)
	}
	if l.shape.Flat != nil { // what the flat columns took was rounded too
		size = rank
	}
	blur := l.precision.Epsilon() * size
	b.Rounding = l.precision.Epsilon()
	for k, e := range b.Values.Hi {
		if e > margin*blur {
			b.Rounding = max(b.Rounding, blur/e)
		} else {
			b.Values.Set(k, dd.Float{})
			unexplained++
		}
	}
	if l.precision == linalg.Float64 && (unexplained > 0 || b.Rounding > form.PenaltyError[linalg.Float64]) {
		return nil, form.ErrTooRough(l.data)
	}
	return b, l.team.Err()
}

func (s *leaveOutSearch) find(target int, m form.Model) (form.Model, error) {
	problem := s.problem(target)
	ratio, bound := problem.Search()
	m = s.at(m, ratio*s.typical)
	m.Bound = bound
	if bound < 0 {
		t := s.products.Target(target, s.shape)
		misfit := t.Square
		for k, c := range problem.Coordinates {
			misfit = misfit.Sub(dd.Product(c, c).Scale(problem.Values[k] / (ratio + problem.Values[k])))
		}
		m.Exact = misfit.Hi <= roundedMisfit*math.Abs(t.Square.Hi)
	}
	if !(m.Penalty > 0) || !check.IsFinite(m.Penalty) || !check.IsFinite(m.Noise.Var) || m.Noise.Var == 0 && !s.spec.Noise.IsIntegrated() {
		return m, form.ErrVarianceRange
	}
	return m, s.team.Err()
}

// roundedMisfit is the share of y's squares that its coordinates, in float64, cannot tell from 0.
const roundedMisfit = 1e-15
