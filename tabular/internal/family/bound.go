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

// judge reports whether the rounds may go on from the latest, and keeps it if it is the best. Rounds
// whose rows are well known and whose steps shrink are spared the cost of their bounds.
func (v *variational) judge(team *parallel.Team, now *round, change float64) (goesOn bool) {
	const (
		slack     = 1 // The priors of the variances may pay for so much.
		uncertain = 4
	)
	isSafe := change <= v.change*v.damping && !slices.ContainsFunc(now.sites, func(s site) bool { return s.v > uncertain })
	if v.best == nil || v.best.terms != now.terms || isSafe && v.setbacks == 0 {
		v.best, v.setbacks = now, 0
		return true
	}
	rise := now.logEvidence + v.evidenceOffset(team, now.sites) - v.best.logEvidence - v.evidenceOffset(team, v.best.sites)
	if rise >= 0 {
		v.best, v.setbacks = now, 0
	}
	return rise > -slack
}

// stepBack puts the sites halfway between those of the best round and those of a fallen one. After
// a few tries it returns to the best, and ends the rounds with a change of 0.
func (v *variational) stepBack(fallen *round) (change float64) {
	const mostSetbacks = 6
	copy(v.sites, v.best.sites)
	v.setbacks++
	if v.setbacks > mostSetbacks {
		return 0
	}
	for i := range v.sites {
		s, other := &v.sites[i], &fallen.sites[i]
		s.response = (s.weight*s.response + other.weight*other.response) / (s.weight + other.weight)
		s.weight = (s.weight + other.weight) / 2
	}
	v.damping = max(leastDamping, v.damping/2)
	return math.Inf(1)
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
