package form

import (
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/form/normaleq"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// byLevels has the methods of a [Form] that are the same for [Eliminated] and [Nested].
type byLevels struct{}

func (byLevels) Kind() Kind               { return PrimalForm }
func (byLevels) Triangle() *linalg.Matrix { return nil }

func (byLevels) LeftOut(_ *parallel.Team, r FittedRows) []float64 {
	slacks, _ := r.subtractLeverages()
	return slacks
}

// columnMoments returns the mean and the sum of squares of column j, or of y if j is D.
type columnMoments func(j int) (mean dd.Float, squares float64)

// columns returns the moments of the d columns of x. hasTiny marks those
// whose squares may have underflowed, and is nil if the sums keep no such record.
func (of columnMoments) columns(count moments.Count, d int, centered bool, hasTiny []bool) Columns {
	c := Columns{Count: count, Squares: make([]float64, d), Underflow: -1}
	if centered {
		c.mean = linalg.NewVector(d, linalg.Extended)
	}
	for j := range c.Squares {
		mean, squares := of(j)
		c.Squares[j] = max(0, squares)
		if centered {
			c.mean.Set(j, mean)
		}
		if c.Underflow < 0 && hasTiny != nil && hasTiny[j] && squares < moments.Smallest {
			c.Underflow = j
		}
	}
	return c
}

// checkOverflow blames the first column of x, or y, whose squares overflow.
func (of columnMoments) checkOverflow(team *parallel.Team, data *Data) error {
	for j := 0; j <= data.Features && team.Err() == nil; j++ {
		if _, squares := of(j); !(squares <= moments.Largest) {
			return data.Blame(check.Overflow(j, data.Features))
		}
	}
	return team.Err()
}

// columnPenalties returns the diagonal of λS⁻¹.
func columnPenalties(m normaleq.Model, d int) []float64 {
	penalties := make([]float64, d)
	for j := range penalties {
		penalties[j] = m.Penalty / m.Prior.Variance(j)
	}
	return penalties
}

// effectiveParams takes the prior's share from the number of columns, for a diagonal prior.
func effectiveParams(inverse Inverse, m normaleq.Model) (params float64) {
	variances, _ := inverse.Variances(parallel.NewTeam(1, nil))
	for j, penalty := range columnPenalties(m, len(variances)) {
		params += 1 - penalty*variances[j]
	}
	return max(0, params)
}
