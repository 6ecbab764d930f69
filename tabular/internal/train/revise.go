package train

import (
	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/auto"
)

// revise changes the terms of Auto for as long as the residuals ask for it, and the evidence agrees.
func (p *pipeline) revise(progress progress) (err error) {
	const mostRounds = 4
	for round := 0; ; round++ {
		p.fit, err = p.estimator.Steady(progress.steadying(), p.fit)
		if err != nil || round == mostRounds {
			return err
		}
		team := progress.revision()
		revision := auto.Revise(team, p.table, p.choice.Mean, p.fit)
		if revision == nil || !p.try(team, revision) {
			return team.Err()
		}
	}
}

// try fits a revision, and keeps it if it gains. One that cannot be fitted, as for want of room, is not kept.
func (p *pipeline) try(team *parallel.Team, r *auto.Revision) (isKept bool) {
	choice := *p.choice
	choice.Mean = r.Terms
	t, err := p.table.Rereading(choice.All())
	if err != nil {
		return false
	}
	revised := &pipeline{job: &job{p.formula, &choice, t}}
	problem, blocks, err := revised.pose(team, r.Terms, p.estimator.Start())
	if err != nil {
		return false
	}
	problem.Earlier, problem.Penalties = p.fit, r.Penalties
	fitted, err := problem.Fit(team, blocks, p.fit.Response, p.fit.Weights, fit.Coarse)
	if err != nil || !(fitted.LogEvidence()-p.fit.LogEvidence() > r.LeastRise) {
		return false
	}
	p.job, p.fit = revised.job, fitted
	p.inferred = append(p.inferred, r.Reasons...)
	return true
}
