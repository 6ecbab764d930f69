package form

import (
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/form/nested"
	"github.com/blr/blr/internal/form/normaleq"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Nested is the primal form with a block of columns eliminated for each level.
type Nested struct {
	*nested.Factorization
	Model normaleq.Model
}

// NewNested factorises sums, or returns nil and the column at fault.
func NewNested(team *parallel.Team, s *nested.Sums, l *nested.Layout, m normaleq.Model, tolerance float64) (_ *Nested, bad int) {
	f, bad := nested.Factorize(team, s, l, func(j int) float64 { return m.Penalty / m.Prior.Variance(j) }, tolerance)
	if f == nil {
		return nil, bad
	}
	f.Complete(team)
	return &Nested{f, m}, -1
}

// Center returns the mean of x.
func (n *Nested) Center() linalg.Vector { return n.Columns().mean }

func (n *Nested) Kind() Kind                            { return PrimalForm }
func (n *Nested) Precision() linalg.Precision           { return linalg.Float64 }
func (n *Nested) Columns() Columns                      { return columnsOfNested(n.Sums, n.Layout) }
func (n *Nested) CopySums(*parallel.Team) *moments.Sums { return n.DenseSums(n.Sums) }
func (n *Nested) Save(s Saver)                          { s.Nested(n) }
func (n *Nested) Triangle() *linalg.Matrix              { return nil }
func (n *Nested) Sparse() SparseInverse                 { return n.Factorization }
func (n *Nested) EffectiveParams() float64              { return effectiveParams(n, n.Model) }

func (n *Nested) LeftOut(_ *parallel.Team, r FittedRows) []float64 {
	slacks, _ := r.subtractLeverages()
	return slacks
}

func (n *Nested) shrinker(*parallel.Team) func(v linalg.Vector) linalg.Vector {
	return shrinkerOf(n.Model, n.Solve)
}

func columnsOfNested(s *nested.Sums, l *nested.Layout) Columns {
	c := Columns{Count: s.Count, Squares: make([]float64, l.Features()), mean: linalg.NewVector(l.Features(), linalg.Extended), Underflow: -1}
	for j := range c.Squares {
		mean, squares := l.Moments(s, j)
		c.mean.Set(j, mean)
		c.Squares[j] = squares
	}
	return c
}
