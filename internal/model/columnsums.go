package model

import (
	"math"

	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// minColumnSumRows is the number of inputs that repays transposing W.
const minColumnSumRows = 32

// columnSums is the [form.SparseInverse] of a triangular factor W. The root at x is the root at 0
// plus the columns of W at which x is not zero. A column with a large mean would
// cancel in that sum, so it is left out of the root at 0 and centred in each input.
type columnSums struct {
	Reader
	columns linalg.Matrix // Wᵀ
	origin  linalg.Vector // the root at 0, but at the centre of the far columns
	far     []int32       // rising
}

func newColumnSums(r Reader, factor *linalg.Matrix, precision linalg.Precision) *columnSums {
	// No standard error is less than the one at the centre, so this bounds the digits lost.
	const mostCancelled = 1e3
	rounded := factor.In(precision)
	c := &columnSums{Reader: r, columns: rounded.Transposed(), origin: linalg.NewVector(factor.Rows, precision)}
	for j, center := range r.Center.Hi {
		if math.Abs(center)*c.columns.Upper(j).Norm() > mostCancelled*r.CenterStdErr() {
			c.far = append(c.far, int32(j))
		} else {
			c.addColumn(c.origin, j, r.Center.At(j).Neg())
		}
	}
	return c
}

func (c *columnSums) addColumn(root linalg.Vector, j int, times dd.Float) {
	root.Slice(j, root.Len()).AddScaled(times, c.columns.Upper(j))
}

func (c *columnSums) SparseStdErr(w *parallel.Worker, columns []int32, values []float64) float64 {
	root, k := linalg.ScratchVector(w, c.origin.Len(), c.origin.Precision()), 0
	root.Copy(c.origin)
	for _, j := range c.far {
		for ; k < len(columns) && columns[k] < j; k++ {
			c.addColumn(root, int(columns[k]), dd.Of(values[k]))
		}
		centered := c.Center.At(int(j)).Neg()
		if k < len(columns) && columns[k] == j {
			centered = centered.Add(dd.Of(values[k]))
			k++
		}
		c.addColumn(root, int(j), centered)
	}
	for ; k < len(columns); k++ {
		c.addColumn(root, int(columns[k]), dd.Of(values[k]))
	}
	return c.stdErrOf(root.Hi)
}
