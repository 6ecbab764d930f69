package outcome

import (
	"math"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/mathext"
)

// A curve gives a quantile for each normal score. It is a line between its points, and never falls.
type curve struct{ scores, values []float64 }

// grid has the scores at which a curve is tabulated.
var grid = floats.Span(make([]float64, 97), -6, 6)

// fineGrid has those of a sum, which bends sharply where one part overtakes the other.
var fineGrid = floats.Span(make([]float64, 385), -6, 6)

// curveOf tabulates a quantile function.
func curveOf(quantile func(p float64) float64) curve {
	const largest = 1e300 // Sums of these stay finite.
	c := curve{scores: grid}
	for _, z := range grid {
		c.values = append(c.values, min(largest, quantile(normalCDF(z))))
	}
	return c
}

// at returns the value at a score. Beyond its points a curve is constant.
func (c curve) at(z float64) float64 {
	k := firstAbove(c.scores, z)
	if k == 0 || k == len(c.scores) {
		return c.values[max(0, k-1)]
	}
	low, high := c.values[k-1], c.values[k]
	share := (z - c.scores[k-1]) / (c.scores[k] - c.scores[k-1])
	if isSteep(low, high) {
		return math.Exp(math.Log(low) + share*(math.Log(high)-math.Log(low)))
	}
	return low + share*(high-low)
}

// isSteep reports whether a curve is taken to be geometric between two values.
func isSteep(low, high float64) bool { return low > 0 && high > 2*low }

// score returns the greatest score whose value is at most y.
func (c curve) score(y float64) float64 {
	k := firstAbove(c.values, y)
	if k == 0 || k == len(c.values) {
		return math.Inf(k - 1)
	}
	low, high := c.values[k-1], c.values[k]
	share := (y - low) / (high - low)
	if isSteep(low, high) {
		share = (math.Log(y) - math.Log(low)) / (math.Log(high) - math.Log(low))
	}
	return c.scores[k-1] + share*(c.scores[k]-c.scores[k-1])
}

func firstAbove(sorted []float64, x float64) int {
	return sort.Search(len(sorted), func(k int) bool { return sorted[k] > x })
}

func normalCDF(z float64) float64 { return math.Erfc(-z/math.Sqrt2) / 2 }

// plus returns the curve of the sum of two variables whose scores have some correlation.
//
// Their scores are c·s ± d·t for independent normal s and t. At each t the sum rises with s, so its
// distribution is a mixture over t of curves, which is smooth in t however unlike the two variables are.
func (a curve) plus(b curve, correlation float64) (sum curve) {
	const nodes = 16
	c, d := math.Sqrt((1+correlation)/2), math.Sqrt((1-correlation)/2)
	given := func(t float64) curve {
		own := curve{scores: fineGrid}
		for _, s := range fineGrid {
			own.values = append(own.values, a.at(c*s+d*t)+b.at(c*s-d*t))
		}
		return own
	}
	places, weights := make([]float64, nodes), make([]float64, nodes)
	quad.Hermite{}.FixedLocations(places, weights, math.Inf(-1), math.Inf(1))
	var mixture []curve
	for _, x := range places {
		mixture = append(mixture, given(math.Sqrt2*x))
	}
	for _, z := range fineGrid {
		// At equal scores the two are at their extremes together, so these values span the sum's.
		y := a.at(z) + b.at(z)
		var below, above float64
		for node, own := range mixture {
			below += weights[node] * normalCDF(own.score(y))
			above += weights[node] * normalCDF(-own.score(y))
		}
		sum.scores = append(sum.scores, scoreOf(below, above))
		sum.values = append(sum.values, y)
	}
	return sum
}

// scoreOf returns the normal score that parts two masses. The smaller has the digits.
func scoreOf(below, above float64) float64 {
	const least = 1e-300
	score := mathext.NormalQuantile(max(least, min(below, above)/(below+above)))
	if below > above {
		return -score
	}
	return score
}
