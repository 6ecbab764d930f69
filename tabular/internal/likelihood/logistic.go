package likelihood

import (
	"math"

	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/mathext"
)

// Both discrete kinds have the log likelihood yt − n·log(1 + eᵗ), up to a constant:
//
//	Binomial   t = η                      n = trials
//	Counts     t = η + log(α·exposure)    n = y + 1/α
//
// A row enters a normal fit by its expected slope and curvature over Normal(m, v), which is
// Gaussian variational inference. Taking them at m alone, as penalised quasi-likelihood
// does, can halve the standard deviation of levels that have few rows.

// An Observation is the target of one row, with its trials or exposure, and its weight.
type Observation struct{ Y, Size, Weight float64 }

// logit returns t − η, and n.
func (f *Family) logit(o Observation) (shift, n float64) {
	if f.Kind == Binomial {
		return 0, o.Size
	}
	return math.Log(f.Dispersion * o.Size), o.Y + 1/f.Dispersion
}

// A hermite rule has the nodes from 0 up, for a standard normal. Each stands for its mirror image too.
type hermite struct{ nodes, weights []float64 }

func newHermite(points int) (h hermite) {
	nodes, weights := make([]float64, points), make([]float64, points)
	quad.Hermite{}.FixedLocations(nodes, weights, math.Inf(-1), math.Inf(1))
	for k, x := range nodes {
		if x > 0 {
			h.nodes, h.weights = append(h.nodes, math.Sqrt2*x), append(h.weights, weights[k]/math.SqrtPi)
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
	h, odds, s := hermiteFor(v), math.Exp(max(m, -mostLog)), math.Sqrt(v)
	for k, x := range h.nodes {
		e := math.Exp(min(s*x, mostLog))
		up, down := odds*e, odds/e
		a, b := 1/(1+up), 1/(1+down)
		p += h.weights[k] * (up*a + down*b)
		slope += h.weights[k] * (up*a*a + down*b*b)
	}
	return p, slope
}

// meanSoftplus returns the mean of log(1 + eᵗ) over Normal(m, v).
func meanSoftplus(m, v float64) (mean float64) {
	softplus := func(t float64) float64 { return max(t, 0) + math.Log1p(math.Exp(-math.Abs(t))) }
	h, s := hermiteFor(v), math.Sqrt(v)
	for k, x := range h.nodes {
		mean += h.weights[k] * (softplus(m+s*x) + softplus(m-s*x))
	}
	return mean
}

// derivatives returns the expected slope of a row's log likelihood, and minus its expected curvature.
func (f *Family) derivatives(o Observation, m, v float64) (slope, weight float64) {
	// A row far from its fit has next to no curvature, and its working response would have no bound.
	const furthest, leastWeight = 1e6, 1e-100
	shift, n := f.logit(o)
	t := m + shift
	p, bend := logisticMoments(-math.Abs(t), v)
	if slope = o.Y - n*p; t > 0 {
		slope = n*p - (n - o.Y)
	}
	return o.Weight * slope, o.Weight * max(n*bend, math.Abs(slope)/furthest, leastWeight)
}

// Absorb returns the working response and weight of a row, given the normal
// distribution of its linear predictor without it.
func (f *Family) Absorb(o Observation, mean, variance float64) (response, weight float64) {
	const mostSteps, settled, longestStep = 100, 1e-8, 2
	m, v := mean, min(variance, 1)
	var slope, before float64
	for step, share := 0, 1.0; step < mostSteps; step++ {
		slope, weight = f.derivatives(o, m, v)
		response = m + slope/weight
		next := variance / (1 + weight*variance)
		move := (slope*variance - (m - mean)) / (1 + weight*variance)
		if move*move <= settled*settled*next && math.Abs(next-v) <= settled*next {
			break
		}
		if move*before < 0 && math.Abs(move) > math.Abs(before)/2 { // it swings to and fro
			share *= 0.7
		}
		before = move
		reach := longestStep + math.Sqrt(v)
		m, v = m+share*max(-reach, min(reach, move)), v+share*(next-v)
	}
	return response, weight
}

// expectedLogProb returns the mean of a row's log likelihood over Normal(m, v), at weight 1.
func (f *Family) expectedLogProb(o Observation, m, v float64) float64 {
	lgamma := func(x float64) float64 { y, _ := math.Lgamma(x); return y }
	shift, n := f.logit(o)
	ways := 0.0
	switch {
	case o.Y == 0:
	case f.Kind == Binomial:
		ways = lgamma(n+1) - lgamma(o.Y+1) - lgamma(n-o.Y+1)
	default:
		ways = lgamma(n) - lgamma(o.Y+1) - lgamma(1/f.Dispersion)
	}
	return ways + o.Y*(m+shift) - n*meanSoftplus(m+shift, v)
}

// dispersionSlope returns the derivative of expectedLogProb in log α.
func (f *Family) dispersionSlope(o Observation, m, v float64) float64 {
	shift, n := f.logit(o)
	slope, _ := f.derivatives(Observation{o.Y, o.Size, 1}, m, v)
	gap := meanSoftplus(m+shift, v)
	if o.Y > 0 {
		gap -= mathext.Digamma(n) - mathext.Digamma(1/f.Dispersion)
	}
	return slope + gap/f.Dispersion
}
