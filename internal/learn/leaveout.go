package learn

import (
	"cmp"
	"math"

	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
)

// minimizeLeaveOneOut returns m at the λ with the least leave-one-out error.
func (l *Learner) minimizeLeaveOneOut(target int, m form.Model) (form.Model, error) {
	if l.leaveOut == nil {
		basis, err := l.diagonalize()
		if err != nil {
			return m, err
		}
		l.leaveOut, l.leaveOutUnit = l.dense.LeaveOut(l.shape, basis), basis.MeanEigenvalue
	}
	problem := l.leaveOut(target)
	ratio, bound := problem.Search()
	m = l.at(m, ratio*l.leaveOutUnit)
	m.Bound = bound
	if bound < 0 {
		t := l.sys.Target(target, l.shape)
		misfit := t.Square
		for k, c := range problem.Coordinates {
			misfit = misfit.Sub(dd.Product(c, c).Scale(problem.Values[k] / (ratio + problem.Values[k])))
		}
		m.Exact = misfit.Hi <= roundedMisfit*math.Abs(t.Square.Hi)
	}
	if !(m.Penalty > 0) {
		return m, form.ErrVarianceRange
	}
	return m, cmp.Or(l.checkVariances(m), l.Team.Err())
}

// roundedMisfit is the share of y's squares that its coordinates, in float64, cannot tell from 0.
const roundedMisfit = 1e-15

// diagonalize works in the precision of the sums. The leverages need every
// eigenvalue, so float64 gives way if it cannot tell one from 0.
func (l *Learner) diagonalize() (*form.Eigenbasis, error) {
	gram, trace := l.dense.WhitenedGram(l.shape, l.Precision), l.trace()
	if err := l.checkTrace(trace); err != nil {
		return nil, err
	}
	rank := max(1, l.rank())
	b := &form.Eigenbasis{MeanEigenvalue: trace / rank}
	if trace < moments.Smallest {
		b.MeanEigenvalue = 1
	}
	unexplained := 0 // the eigenvalues near 0 that no row of zeros accounts for
	for i := range gram.Rows {
		gram.Upper(i).Scale(dd.Of(b.MeanEigenvalue).Inv())
		if gram.At(i, i).Hi == 0 {
			unexplained--
		}
	}
	b.Values, b.Vectors = linalg.Tridiagonalize(l.Team, gram).Eigen(l.Team)

	const margin = 16 // times the rounding, above which an eigenvalue is not 0
	size := 1.0
	for _, e := range b.Values.Hi {
		size = max(size, e)
	}
	if l.shape.Flat != nil { // what the flat columns took was rounded too
		size = rank
	}
	rounding := l.Precision.Epsilon() * size
	b.Rounding = l.Precision.Epsilon()
	for k, e := range b.Values.Hi {
		if e > margin*rounding {
			b.Rounding = max(b.Rounding, rounding/e)
		} else {
			b.Values.Set(k, dd.Float{})
			unexplained++
		}
	}
	if l.Precision == linalg.Float64 && (unexplained > 0 || b.Rounding > penaltyError[linalg.Float64]) {
		return nil, form.ErrTooFewDigits(l.Data)
	}
	return b, l.Team.Err()
}
