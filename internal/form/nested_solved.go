package form

import (
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/form/nested"
	"github.com/blr/blr/internal/form/normaleq"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Nested is the primal form with a block of columns eliminated for each level.
type Nested struct {
	byLevels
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
	return &Nested{Factorization: f, Model: m}, -1
}

// Center returns the mean of x.
func (n *Nested) Center() linalg.Vector { return n.Columns().mean }

func (n *Nested) Precision() linalg.Precision           { return linalg.Float64 }
func (n *Nested) Columns() Columns                      { return columnsOfNested(n.Sums, n.Layout) }
func (n *Nested) CopySums(*parallel.Team) *moments.Sums { return n.DenseSums(n.Sums) }
func (n *Nested) Save(s Saver)                          { s.Nested(n) }
func (n *Nested) Sparse() SparseInverse                 { return n.Factorization }
func (n *Nested) EffectiveParams() float64              { return effectiveParams(n, n.Model) }

func (n *Nested) shrinker(*parallel.Team) func(v linalg.Vector) linalg.Vector {
	return shrinkerOf(n.Model, n.Solve)
}

func nestedMoments(s *nested.Sums, l *nested.Layout) columnMoments {
	return func(j int) (dd.Float, float64) { return l.Moments(s, j) }
}

func columnsOfNested(s *nested.Sums, l *nested.Layout) Columns {
	return nestedMoments(s, l).columns(s.Count, l.Features(), true, nil)
}
