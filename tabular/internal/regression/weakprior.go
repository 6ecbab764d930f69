package regression

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/tabular/internal/terms"
)

// weakPriors returns the prior variance of each flat column, so that a level with no
// success has a finite effect. In the design that it returns, constant ones are held at 0.
func (f *Fit) weakPriors() (_ *terms.Design, variances []float64) {
	const stdDev = 2.5 // of a level's contrast with the first, or for each standard deviation of a number
	d := *f.Design
	d.Blocks = slices.Clone(d.Blocks)
	for k := range d.Blocks {
		b := &d.Blocks[k]
		for j := 0; j < d.Width(k) && b.Group == terms.Flat; j++ {
			unit := 1.0
			if d.Traits(k).Linear {
				unit = presentStdDev(f.Values.Column(b.Inputs[j]).Hi, f.Observations)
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

// presentStdDev returns the standard deviation of the values that are not missing, which it overwrites.
func presentStdDev(values, weights []float64) float64 {
	weights = slices.Clone(weights)
	first := values[max(0, slices.IndexFunc(values, check.IsFinite))]
	for i, v := range values {
		if values[i] = v - first; math.IsNaN(v) { // which leaves exact zeros of a constant
			values[i], weights[i] = 0, 0
		}
	}
	return stat.PopStdDev(values, weights)
}
