package form

import (
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/form/normaleq"
	"github.com/blr/blr/internal/form/sparse"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Eliminated is the primal form of sparse rows, with many columns that share no
// row taken out first.
type Eliminated struct {
	byLevels
	*sparse.Schur
	Model normaleq.Model
}

// NewEliminated completes a factor from its saved parts.
func NewEliminated(team *parallel.Team, b *sparse.Sums, m normaleq.Model, invFactor linalg.Matrix) *Eliminated {
	f := sparse.NewSchur(b, m.Centered, columnPenalties(m, b.Features()), invFactor)
	f.Complete(team)
	return &Eliminated{Schur: f, Model: m}
}

func (e *Eliminated) Precision() linalg.Precision { return e.InvFactor.Precision() }

func (e *Eliminated) Columns() Columns { return columnsOfSparse(e.Sums, e.Centered) }

// Center returns the mean of x under an intercept.
func (e *Eliminated) Center() linalg.Vector { return e.Columns().mean }

func (e *Eliminated) CopySums(team *parallel.Team) *moments.Sums {
	return e.DenseSums(team, e.Model.Prior.Mean)
}

func (e *Eliminated) EffectiveParams() float64 { return effectiveParams(e, e.Model) }

func (e *Eliminated) Save(s Saver) { s.Eliminated(e) }

func (e *Eliminated) Sparse() SparseInverse { return e.Schur }

func (e *Eliminated) shrinker(*parallel.Team) func(v linalg.Vector) linalg.Vector {
	return shrinkerOf(e.Model, e.Solve)
}

func sparseMoments(b *sparse.Sums, centered bool) columnMoments {
	return func(j int) (dd.Float, float64) { return b.Moments(j, centered) }
}

func columnsOfSparse(b *sparse.Sums, centered bool) Columns {
	return sparseMoments(b, centered).columns(b.Count, b.Features(), centered, b.HasTiny)
}
