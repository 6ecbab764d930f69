package regression

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/tabular/internal/terms"
)

// weakPriors returns the prior variance of each flat column, so that a level with no
// success has a finite effect. In the design that it returns, constant ones are held at 0.
func (f *Fit) weakPriors() (_ *terms.Design, variances []float64) {
	const stdDev = 2.5 // of a level's contrast with the first, or for each spread of a number
	d := *f.Design
	d.Blocks = slices.Clone(d.Blocks)
	for k := range d.Blocks {
		b := &d.Blocks[k]
		for j := 0; j < d.Width(k) && b.Group == terms.Flat; j++ {
			unit := 1.0
			if d.Traits(k).Linear {
				unit = spreadOf(b.Values(f.Values, j), f.Observations)
			}
			switch variance := stdDev * stdDev / (unit * unit); {
			case slices.Contains(b.Aliased, j):
			case check.IsFinite(variance) && variance > 0:
				variances = append(variances, variance)
			default:
				b.Aliased = append(slices.Clip(b.Aliased), j)
			}
		}
	}
	return &d, variances
}

// spreadOf returns the standard deviation of the values that are not missing, which it overwrites. A long
// tail would set that, and hold the slope among the other rows near 0, so it is at most 3 median deviations.
func spreadOf(values, weights []float64) float64 {
	const mostDeviations = 3 // A normal's standard deviation is 1.5 of them.
	weights = slices.Clone(weights)
	first := values[max(0, slices.IndexFunc(values, check.IsFinite))]
	for i, v := range values {
		values[i] = v - first // This leaves exact zeros of a constant.
		if math.IsNaN(v) {
			values[i], weights[i] = 0, 0
		}
	}
	stdDev := stat.PopStdDev(values, weights)
	if !(stdDev > 0) {
		return stdDev
	}
	center := median(values, weights)
	for i, v := range values {
		values[i] = math.Abs(v - center)
		if v == center { // A value that most rows have, such as 0, says nothing of the spread.
			weights[i] = 0
		}
	}
	return min(stdDev, mostDeviations*median(values, weights))
}

// median returns the weighted median. It selects, since a sort would cost as much as a small fit.
func median(values, weights []float64) float64 {
	values, weights = slices.Clone(values), slices.Clone(weights)
	half := floats.Sum(weights) / 2
	for pivot := 0.0; ; {
		if len(values) == 0 {
			return pivot
		}
		pivot = values[len(values)/2]
		var below, equal float64
		for i, v := range values {
			if v < pivot {
				below += weights[i]
			} else if v == pivot {
				equal += weights[i]
			}
		}
		if below < half && half <= below+equal {
			return pivot
		}
		isLower := half <= below
		if !isLower {
			half -= below + equal
		}
		kept := 0
		for i, v := range values {
			if v != pivot && v < pivot == isLower {
				values[kept], weights[kept] = v, weights[i]
				kept++
			}
		}
		values, weights = values[:kept], weights[:kept]
	}
}
