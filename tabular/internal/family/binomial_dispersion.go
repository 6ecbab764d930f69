package family

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/regression"
)

// update learns the dispersion by restricted maximum likelihood, once the rows have shown that there is any.
// So rows of independent trials give just what those trials would give one by one.
func (b *binomial) update(_ *parallel.Team, v *variational, moved float64) (change float64) {
	const steady = 1 // Before that, the residuals are those of the start.
	switch {
	case b.Binary:
		return 0
	case b.dispersion > 0:
	case moved > steady || !isOverdispersed(v):
		return 0
	}
	rows := heldOutSites(v)
	before := b.dispersion
	b.dispersion = likeliestDispersion(rows)
	var slack, information float64
	for _, r := range rows {
		share := b.dispersion / (b.dispersion + r.noise)
		slack += r.slack * share
		information += r.slack * share * share
	}
	// These are Satterthwaite's degrees of freedom.
	b.dof = max(regression.LeastDoF, slack*slack/max(information, math.SmallestNonzeroFloat64))
	return min(1, math.Abs(math.Log(b.dispersion/before)))
}

// A heldOutSite is a row of several trials, at weight 1.
type heldOutSite struct {
	square float64 // of its residual
	noise  float64 // the variance that its trials explain
	slack  float64 // 1 less its leverage
}

func heldOutSites(v *variational) (rows []heldOutSite) {
	for i, s := range v.sites {
		o := v.observation(i)
		_, weight := v.Working(i)
		if slack := 1 - weight*s.v; o.Size > 1 && slack > 0 {
			rows = append(rows, heldOutSite{math.Pow(s.response-s.m, 2), o.Weight / s.weight, slack})
		}
	}
	return rows
}

// isOverdispersed is the score test of a dispersion of 0, with a chi-square of the same mean and variance.
func isOverdispersed(v *variational) bool {
	const level, leastDoF = 0.02, 0.9
	var score, mean, variance, dof float64
	for _, r := range heldOutSites(v) {
		information := 1 / r.noise
		score += information * information * r.square
		mean += information * r.slack
		variance += information * (2*information + 1) * r.slack // The 1 is for the kurtosis of rare events.
		dof += r.slack
	}
	k := 2 * mean * mean / variance
	return dof > leastDoF && k > 0 && distuv.ChiSquared{K: k}.Survival(k*score/mean) < level
}

// likeliestDispersion finds where the squared residuals are as large as their variances, at the leverages of the last fit.
func likeliestDispersion(rows []heldOutSite) float64 {
	const bisections = 30
	low, high := 1e-12, 100.0
	for range bisections {
		middle := math.Sqrt(low * high)
		var slope float64
		for _, r := range rows {
			precision := 1 / (r.noise + middle)
			slope += precision * (precision*r.square - r.slack)
		}
		if slope > 0 {
			low = middle
		} else {
			high = middle
		}
	}
	return low
}
