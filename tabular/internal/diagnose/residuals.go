package diagnose

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/tabular/internal/predict"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// Autocorrelation returns the correlation of each weighted residual with the next, over so many pairs.
func Autocorrelation(f *regression.Fit) (correlation float64, pairs int) {
	// A few stretches of the rows show a correlation that matters.
	const stretches, length = 8, 500
	var products, squares float64
	for from := 0; from < len(f.Response); from += max(length, len(f.Response)/stretches) {
		before := 0.0
		f.EachMean(from, min(from+length, len(f.Response)), func(i int, mean float64) {
			residual := (f.Response[i] - mean) * math.Sqrt(f.WeightOf(i))
			products += residual * before
			squares += residual * residual
			before = residual
			pairs += min(1, i-from)
		})
	}
	if f.Observations != nil { // A stretch without a rare event has small residuals, all alike.
		squares = max(squares, float64(pairs))
	}
	if squares > 0 && !f.Exact {
		correlation = products / squares
	}
	return correlation, pairs
}

// TiesOf returns a value that has over half of the rows, or the least value if it has
// over a quarter, as 0 does in revenue. A constant target has no others to discount.
func TiesOf(y []float64) *predict.Ties {
	const leastRows = 5
	sorted := terms.Sorted(y)
	for _, t := range []predict.Ties{{Value: sorted[len(y)/2], Share: 0.5}, {Value: sorted[0], Share: 0.25}} {
		count := floats.Count(func(v float64) bool { return v == t.Value }, y)
		if share := float64(count) / float64(len(y)); share > t.Share && share < 1 && count >= leastRows {
			return &predict.Ties{Value: cmp.Or(t.Value, 0), Share: share}
		}
	}
	return nil
}
