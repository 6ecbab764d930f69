package form

import (
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/form/normaleq"
	"github.com/blr/blr/internal/form/sparse"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Eliminated is the primal form of sparse rows, with many columns that share no
// row taken out first.
type Eliminated struct {
	*sparse.Schur
	Model normaleq.Model
}

// NewEliminated completes a factor from its saved parts.
func NewEliminated(team *parallel.Team, b *sparse.Sums, m normaleq.Model, invFactor linalg.Matrix) *Eliminated {
	f := sparse.NewSchur(b, m.Centered, columnPenalties(m, b.Features()), invFactor)
	f.Complete(team)
	return &Eliminated{f, m}
}

// columnPenalties returns the diagonal of λS⁻¹.
func columnPenalties(m normaleq.Model, d int) []float64 {
	penalties := make([]float64, d)
	for j := range penalties {
		penalties[j] = m.Penalty / m.Prior.Variance(j)
	}
	return penalties
}

func (e *Eliminated) Precision() linalg.Precision { return e.InvFactor.Precision() }

func (e *Eliminated) Columns() Columns { return columnsOfSparse(e.Sums, e.Centered) }

// Center returns the mean of x under an intercept.
func (e *Eliminated) Center() linalg.Vector { return e.Columns().mean }

func (e *Eliminated) CopySums(team *parallel.Team) *moments.Sums {
	return e.DenseSums(team, e.Model.Prior.Mean)
}

func (e *Eliminated) EffectiveParams() float64 { return effectiveParams(e, e.Model) }

// effectiveParams takes the prior's share from the number of columns, for a diagonal prior.
func effectiveParams(inverse Inverse, m normaleq.Model) (params float64) {
	variances, _ := inverse.Variances(parallel.NewTeam(1, nil))
	for j, penalty := range columnPenalties(m, len(variances)) {
		params += 1 - penalty*variances[j]
	}
	return max(0, params)
}

func (e *Eliminated) Kind() Kind { return PrimalForm }

func (e *Eliminated) Save(s Saver) { s.Eliminated(e) }

func (e *Eliminated) Triangle() *linalg.Matrix { return nil }

func (e *Eliminated) Sparse() SparseInverse { return e.Schur }

func (e *Eliminated) LeftOut(_ *parallel.Team, r FittedRows) []float64 {
	slacks, _ := r.subtractLeverages()
	return slacks
}

func (e *Eliminated) shrinker(*parallel.Team) func(v linalg.Vector) linalg.Vector {
	return shrinkerOf(e.Model, e.Solve)
}

func columnsOfSparse(b *sparse.Sums, centered bool) Columns {
	c := Columns{Count: b.Count, Squares: make([]float64, b.Features()), Underflow: -1}
	if centered {
		c.mean = linalg.NewVector(b.Features(), linalg.Extended)
	}
	for j := range c.Squares {
		mean, squares := b.Moments(j, centered)
		if c.Squares[j] = max(0, squares); centered {
			c.mean.Set(j, mean)
		}
		if c.Underflow < 0 && b.HasTiny[j] && squares < moments.Smallest {
			c.Underflow = j
		}
	}
	return c
}
