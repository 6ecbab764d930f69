package train

import (
	"slices"

	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/auto"
	"github.com/blr/blr/tabular/internal/formula"
	"github.com/blr/blr/tabular/internal/terms"
)

// revise changes the terms of Auto, and notes why.
func (p *pipeline) revise(progress progress) error {
	err := p.reviseInRounds(progress)
	for _, term := range p.choice.Mean {
		if term.Why != "" {
			p.inferred = append(p.inferred, term.Why)
		}
	}
	return err
}

// reviseInRounds goes on for as long as the residuals ask for a change, and the evidence agrees.
func (p *pipeline) reviseInRounds(progress progress) (err error) {
	const mostRounds = 4
	triedStates := false
	for round := 0; ; round++ {
		p.fit, err = p.estimator.Steady(progress.steadying(), p.fit)
		if err != nil || round == mostRounds {
			return err
		}
		team := progress.revision()
		if more := auto.MoreStates(p.choice.Mean, p.fit); more != nil && !triedStates {
			triedStates = true
			if p.try(team, more) {
				continue
			}
		}
		revision := auto.Revise(team, p.table, p.choice.Mean, p.fit)
		if revision == nil || !p.try(team, revision) {
			return team.Err()
		}
	}
}

// variesByLevel reports whether Auto gave each level of some label its own slope on a number. The common slope then
// needs a variance of its own, since lines with no effect would pull a shared one to 0, and leave it all to the levels.
func (b *builder) variesByLevel(field string) bool {
	return slices.ContainsFunc(b.list, func(term formula.Term) bool {
		return term.Auto && term.By != nil && term.Is(terms.KindLinear, terms.KindTrend) && term.Fields[0] == field
	})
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
	return true
}
