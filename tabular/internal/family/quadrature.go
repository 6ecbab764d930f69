package family

import (
	"math"

	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/stat/distuv"
)

// A hermite rule has the nodes from 0 up, for a standard normal. Each stands for its mirror image too.
type hermite struct{ nodes, weights []float64 }

func newHermite(points int) (h hermite) {
	nodes, weights := make([]float64, points), make([]float64, points)
	quad.Hermite{}.FixedLocations(nodes, weights, math.Inf(-1), math.Inf(1))
	for k, x := range nodes {
		if x > 0 {
			h.nodes = append(h.nodes, math.Sqrt2*x)
			h.weights = append(h.weights, weights[k]/math.SqrtPi)
		}
	}
	return h
}

var hermites = [...]hermite{newHermite(2), newHermite(4), newHermite(8), newHermite(24)}

// hermiteFor returns the shortest rule that has about 7 digits at a variance.
func hermiteFor(v float64) *hermite {
	k := 0
	for _, most := range [...]float64{1e-3, 0.08, 0.7} {
		if v > most {
			k++
		}
	}
	return &hermites[k]
}

// logisticMoments returns the means of σ(t) and σ′(t) over Normal(m, v). It is meant for
// m ≤ 0, where the first keeps its digits.
func logisticMoments(m, v float64) (p, slope float64) {
	const mostLog = 300
	if isBroad(m, v) {
		_, p, slope = broadMoments(m, v)
		return p, slope
	}
	h, s := hermiteFor(v), math.Sqrt(v)
	odds := math.Exp(max(m, -mostLog))
	for k, x := range h.nodes {
		e := math.Exp(min(s*x, mostLog))
		up, down := odds*e, odds/e
		a, b := 1/(1+up), 1/(1+down)
		p += h.weights[k] * (up*a + down*b)
		slope += h.weights[k] * (up*a*a + down*b*b)
	}
	return p, slope
}

func softplus(t float64) float64 { return max(t, 0) + math.Log1p(math.Exp(-math.Abs(t))) }

// meanSoftplus returns the mean of log(1 + eᵗ) over Normal(m, v).
func meanSoftplus(m, v float64) (mean float64) {
	if isBroad(m, v) {
		mean, _, _ = broadMoments(m, v)
		return mean
	}
	h, s := hermiteFor(v), math.Sqrt(v)
	for k, x := range h.nodes {
		mean += h.weights[k] * (softplus(m+s*x) + softplus(m-s*x))
	}
	return mean
}

// isBroad reports whether the bend of a logistic lies within Normal(m, v), but would fall between the nodes of a rule.
func isBroad(m, v float64) bool { return v > 16 && math.Abs(m) < v/2 }

// broadMoments returns the means of log(1 + eᵗ) and of its two derivatives. That function is the
// mean of max(0, t − L) over a logistic L, so the normal can be integrated exactly, and L by a rule.
func broadMoments(m, v float64) (softplus, p, slope float64) {
	const furthest = 30.0
	s := math.Sqrt(v)
	for l := -furthest; l <= furthest; l++ {
		weight := 1 / (2 + 2*math.Cosh(l))
		z := (m - l) / s
		below, density := distuv.UnitNormal.CDF(z), distuv.UnitNormal.Prob(z)
		softplus += weight * s * (z*below + density)
		p += weight * below
		slope += weight * density / s
	}
	return softplus, p, slope
}
