package helmert

import (
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
)

// H is applied here in double-double, to values that are never all in memory as a matrix.

// MulVec sets dst to Hv.
func (t *Transform) MulVec(dst, v linalg.Vector) {
	var mean dd.Float
	if t.first >= 0 {
		mean = v.At(t.first)
	}
	for k, i := range t.sources {
		deviation := v.At(i).Sub(mean)
		mean = mean.Add(deviation.Mul(t.shares[k]))
		dst.Set(k, deviation.Scale(t.Scales[k]))
	}
}

// Stream passes each row of H·x to visit, until that returns false. read adds
// row i of x, which has the given width, to a zero dst.
func (t *Transform) Stream(width int, read func(dst linalg.Vector, i int), visit func(k int, row linalg.Vector) bool) {
	mean, row := linalg.NewVector(width, linalg.Extended), linalg.NewVector(width, linalg.Extended)
	if t.first >= 0 {
		read(mean, t.first)
	}
	for k, i := range t.sources {
		row.Clear()
		read(row, i)
		row.Sub(mean)
		mean.AddScaled(t.shares[k], row)
		row.Scale(dd.Of(t.Scales[k]))
		if !visit(k, row) {
			return
		}
	}
}
