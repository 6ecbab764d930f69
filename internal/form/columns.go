package form

import (
	"math"

	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/num/linalg"
)

// Columns holds the weighted sum of squares of each column of x.
type Columns struct {
	moments.Count
	Squares   []float64
	mean      linalg.Vector // empty unless the squares are about the mean
	Underflow int           // a column whose squares underflow, or −1
}

func columnsOfSums(sums *moments.Sums, centered bool) Columns {
	c := Columns{Count: sums.Count, Squares: make([]float64, sums.Features()), Underflow: -1}
	for j := range c.Squares {
		c.Squares[j] = max(0, sums.Squares(j, centered))
		if c.Underflow < 0 && sums.Underflows(j, centered) {
			c.Underflow = j
		}
	}
	if centered {
		c.mean = sums.XMean
	}
	return c
}

// ForgetDecayed takes out of sums what has decayed away, where spec would scale
// it up again: Standardize, ARD and Groups do so to each column, and a learned λ to all
// of them together. Under any other prior it fades by itself.
func ForgetDecayed(sums *moments.Sums, spec *Spec) {
	scalesEach := spec.Standardize && !spec.IsFlat() || spec.Learn == Relevance || spec.Learn == Grouped
	if scalesEach || spec.Learn == Penalty && sums.IsSpent(spec.Centered) {
		sums.ForgetColumns(spec.Centered)
	}
	sums.ForgetTarget(spec.Centered)
}

func (r *DualRows) Columns() Columns {
	c := Columns{Count: r.Count, Squares: r.Z.ColumnSquares(), mean: r.XMean, Underflow: -1}
	for j, squares := range c.Squares {
		if squares < moments.Smallest && !r.Z.IsZeroColumn(j) {
			c.Underflow = j
			break
		}
	}
	return c
}

// roundingStdDev is the standard deviation, against a column's own size, that
// a few roundings of a constant would explain.
const roundingStdDev = 0x1p-50

// Varies reports whether column j is more than zeros, or under Intercept, more
// than a rounded constant.
func (c *Columns) Varies(j int) bool {
	if c.mean.Len() == 0 {
		return c.Squares[j] > 0
	}
	return math.Sqrt(c.Squares[j]/c.Weight.Hi) > roundingStdDev*math.Abs(c.mean.Hi[j])
}

// MeanSquare returns the mean square of column j about 0. It needs an intercept.
func (c *Columns) MeanSquare(j int) float64 {
	return c.Squares[j]/c.Weight.Hi + c.mean.Hi[j]*c.mean.Hi[j]
}

// IsLopsided reports whether column j has the mean and variance of a few rows that
// stand above zeros. It needs an intercept to tell.
func (c *Columns) IsLopsided(j int) bool {
	stdDev := math.Sqrt(c.Squares[j] / c.Weight.Hi)
	return c.mean.Len() > 0 && c.mean.Hi[j] < stdDev && c.mean.Hi[j] > stdDev/math.Sqrt(c.N)
}

// argMax returns the index of the greatest value, or of a NaN.
func argMax(values []float64) (index int) {
	for i, v := range values {
		if v > values[index] || math.IsNaN(v) {
			index = i
		}
	}
	return index
}
