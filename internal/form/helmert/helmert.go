// Package helmert weights rows and removes their mean without losing rank.
//
// Subtracting the mean from N rows leaves N rows that sum to zero, and so a
// singular N×N Gram matrix. The weighted Helmert transform H is orthogonal and
// gives N−1 independent rows with the same sums of products instead:
//
//	zₖ = √(wₖ·Wₖ₋₁/Wₖ)·(xₖ − mₖ₋₁)
//
// where Wₖ and mₖ are the total weight and the mean of rows 0 to k. The heaviest
// row goes first, so that each zₖ has the size of its own weight.
package helmert

import (
	"math"

	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
)

// Transform maps the rows of a data set to rows of weight 1.
type Transform struct {
	moments.Count
	Scales []float64 // the square root above, for each row of the result

	sources []int      // the row behind each row of the result
	shares  []dd.Float // wₖ/Wₖ; 0 if the mean stays in
	first   int        // the row that starts the mean, or −1
}

// New returns the transform for data. Unless centered it only weights the rows.
func New(data *moments.Data, centered bool) *Transform {
	t := &Transform{Count: moments.Count{N: data.N, LogWeight: data.LogWeight}, first: -1}
	if centered {
		t.first, t.Weight = data.Heaviest, dd.Of(data.WeightOf(data.Heaviest))
	}
	for i := range data.X.Rows {
		weight, before := data.WeightOf(i), t.Weight
		if weight == 0 || i == t.first {
			continue
		}
		t.Weight = t.Weight.Add(dd.Of(weight))
		var share dd.Float
		if centered {
			share, weight = dd.Of(weight).Div(t.Weight), weight*before.Div(t.Weight).Hi
		}
		t.sources, t.shares, t.Scales = append(t.sources, i), append(t.shares, share), append(t.Scales, math.Sqrt(weight))
	}
	return t
}

// Len returns the number of rows in the result.
func (t *Transform) Len() int { return len(t.sources) }

// Transposed calls visit with each entry of Hᵀv, for the rows of positive weight.
func (t *Transform) Transposed(v linalg.Vector, visit func(row int, value float64)) {
	t.TransposedExtended(v, func(row int, value dd.Float) { visit(row, value.Hi) })
}

// TransposedExtended is Transposed in double-double.
func (t *Transform) TransposedExtended(v linalg.Vector, visit func(row int, value dd.Float)) {
	var later dd.Float // what the rows after k take from the mean that includes k
	for k := t.Len() - 1; k >= 0; k-- {
		value := v.At(k).Scale(t.Scales[k]).Sub(later.Mul(t.shares[k]))
		later = later.Add(value)
		visit(t.sources[k], value)
	}
	if t.first >= 0 {
		visit(t.first, later.Neg())
	}
}
