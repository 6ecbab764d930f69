package blr

import (
	"math"

	"github.com/blr/blr/internal/linalg"
	"github.com/blr/blr/internal/moments"
)

// columns holds the weighted sum of squares of each column of x.
type columns struct {
	moments.Count
	squares   []float64
	mean      linalg.Vector // if the squares are about it
	underflow int           // a column whose squares underflow, or −1
}

func columnsOfSums(sums *moments.Sums, centered bool) columns {
	c := columns{Count: sums.Count, squares: make([]float64, sums.Features()), underflow: -1}
	for j := range c.squares {
		c.squares[j] = max(0, sums.Squares(j, centered))
		if c.underflow < 0 && sums.Underflows(j, centered) {
			c.underflow = j
		}
	}
	if centered {
		c.mean = sums.XMean
	}
	return c
}

func (r *dualRows) columns() columns {
	c := columns{Count: r.Count, squares: r.z.ColumnSquares(), mean: r.xMean, underflow: -1}
	for j, squares := range c.squares {
		if underflows(squares, &r.z, j) {
			c.underflow = j
			break
		}
	}
	return c
}

// underflows reports whether column j of z is not zero, though its squares nearly are.
func underflows(squares float64, z *linalg.Matrix, j int) bool {
	return squares < moments.Smallest && z.Column(j).Norm() > 0
}

// roundingSpread is the standard deviation, against a column's own size, that
// a few roundings of a constant would explain.
const roundingSpread = 0x1p-50

// varies reports whether column j is more than zeros, or under Intercept, more
// than a rounded constant.
func (c *columns) varies(j int) bool {
	if c.mean.Len() == 0 {
		return c.squares[j] > 0
	}
	return math.Sqrt(c.squares[j]/c.Weight.Hi) > roundingSpread*math.Abs(c.mean.Hi[j])
}

// largest returns the index of the greatest value, or of a NaN.
func largest(values []float64) (index int) {
	for i, v := range values {
		if v > values[index] || math.IsNaN(v) {
			index = i
		}
	}
	return index
}
