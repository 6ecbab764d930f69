package family

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/regression"
)

// Each round should raise the variational bound on the evidence. A whole step can overshoot where many
// rows decide their own fits, and would then run away, so a step that lowers the bound is halved.

// A round is the sites of one normal fit, at that fit's own means and variances.
type round struct {
	sites       []site
	logEvidence float64
	terms       int // Bounds of other terms are no guide.
}

func (v *variational) newRound(f *regression.Fit, means, variances []float64) *round {
	r := &round{sites: slices.Clone(v.sites), logEvidence: f.LogEvidence(), terms: len(f.Terms)}
	for i := range r.sites {
		r.sites[i].m, r.sites[i].v = means[i], variances[i]
	}
	return r
}

// hasFallen reports whether a round has a lower bound than the one before.
func (v *variational) hasFallen(team *parallel.Team, now *round) bool {
	const slack = 1 // The priors of the variances may pay for so much.
	if v.latest == nil || v.latest.terms != now.terms {
		return false
	}
	before := v.latest.logEvidence + v.evidenceOffset(team, v.latest.sites)
	return !(now.logEvidence+v.evidenceOffset(team, now.sites) > before-slack)
}

// stepBack puts the sites halfway between those of the last good round and those of a fallen one.
func (v *variational) stepBack(fallen *round) {
	for i, s := range v.latest.sites {
		other := &fallen.sites[i]
		s.response = (s.weight*s.response + other.weight*other.response) / (s.weight + other.weight)
		s.weight = (s.weight + other.weight) / 2
		v.sites[i] = s
	}
	v.damping = max(leastDamping, v.damping/2)
}

// leastDamping is the least share of its way that a site moves.
const leastDamping = 0.2

// evidenceOffset corrects the evidence of the fit of some sites to the variational bound.
func (v *variational) evidenceOffset(team *parallel.Team, sites []site) float64 {
	gaps := make([]float64, len(sites))
	team.Split(len(gaps), rowsPerTask, 1e4*float64(len(gaps)), func(_ *parallel.Worker, from, to int) {
		for i := from; i < to; i++ {
			o, s := v.observation(i), &sites[i]
			m, variance := s.own(v.likelihood.rowVariance(o))
			logProb := v.likelihood.logistic(o).expectedLogProb(m, variance)
			if o.Y > 0 {
				logProb += v.likelihood.logWays(o)
			}
			residual := s.response - m
			working := (math.Log(s.weight/(2*math.Pi)) - s.weight*(residual*residual+variance)) / 2
			gaps[i] = o.Weight*logProb - working
		}
	})
	return floats.Sum(gaps)
}
