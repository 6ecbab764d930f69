// Package train is the one pipeline from rows to a model, for every kind of target.
package train

import (
	"cmp"

	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/auto"
	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/formula"
	"github.com/blr/blr/tabular/internal/predict"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/table"
	"github.com/blr/blr/tabular/internal/terms"
)

// A job is the rows of one fit, and the terms that were chosen for them.
type job struct {
	formula *formula.Formula
	choice  *auto.Choice
	table   *table.Table
}

// A pipeline is a job on its way to a model.
type pipeline struct {
	*job
	throughFar []int // the places whose far values its terms go through
	// whole has all the rows while the table has only some, and is otherwise nil.
	whole *table.Table
	step  float64 // One in so many rows is then in the table.
	// inferred says in plain words what Auto has chosen.
	inferred  []string
	estimator family.Estimator
	fit       *regression.Fit // the latest
}

// run is the pipeline.
func (p *pipeline) run(team *parallel.Team) (_ *predict.Model, err error) {
	progress := newProgress(p, team)
	if err := p.start(); err != nil {
		return nil, err
	}
	if err := p.thin(progress.steps.Take(0)); err != nil {
		return nil, err
	}
	if err := p.fitKind(progress.firstFit()); err != nil {
		return nil, err
	}
	if p.formula.Auto {
		if err := p.revise(progress); err != nil {
			return nil, err
		}
	}
	if p.fit.Design.Fences() != nil {
		if err := p.chooseFar(progress.farValues()); err != nil {
			return nil, err
		}
	}
	if p.formula.Auto {
		if err := p.propose(progress); err != nil {
			return nil, err
		}
	}
	p.fit, err = p.estimator.Converge(progress.convergence(), p.fit)
	if err != nil {
		return nil, err
	}
	if p.whole != nil {
		if err := p.refine(progress.steps.Take(0.8)); err != nil {
			return nil, err
		}
	}
	return p.finish(progress.finishing())
}

// start refuses targets that, taken together, cannot be fitted.
func (p *pipeline) start() (err error) {
	t := p.table
	data := &family.Data{Target: t.Target, Y: t.Y, Sizes: t.Sizes, Weights: t.Weights, Weight: t.Weight, Offset: t.Offset, Config: p.formula.Config, Robust: p.formula.Robust}
	if p.choice.Noise != nil {
		data.FitLogVariance = func(team *parallel.Team, start family.Start) (*regression.Fit, error) {
			return p.regress(team, p.choice.Noise, start, fit.Coarse)
		}
	}
	p.estimator, err = t.Family.NewEstimator(data)
	return err
}

// fitTerms makes the first fit of the chosen terms.
func (p *pipeline) fitTerms(team *parallel.Team) (err error) {
	start := p.estimator.Start()
	accuracy := fit.Full
	if start.Iterates || p.formula.Auto {
		accuracy = fit.Coarse
	}
	p.fit, err = p.regress(team, p.choice.Mean, start, accuracy)
	return err
}

// propose asks each proposer for more terms, and keeps those by which the fit gains.
func (p *pipeline) propose(progress progress) (err error) {
	p.fit, err = p.estimator.Steady(progress.steadying(), p.fit)
	for _, proposer := range auto.Proposers(p.table, p.choice.Mean) {
		for err == nil {
			team, outlook := progress.search()
			var proposal *regression.Proposal
			proposal, err = proposer.Propose(team, p.fit, outlook)
			if proposal == nil || err != nil {
				break
			}
			p.fit, err = p.fit.Try(progress.trial(), proposal)
		}
	}
	return err
}

// finish learns what the last fit shows of the noise and of the rows, and makes the model.
func (p *pipeline) finish(team *parallel.Team) (*predict.Model, error) {
	m, err := p.model(team.Part(0, 0.5))
	if err != nil {
		return nil, err
	}
	return m, p.learnShape(team.Part(0.5, 1), m)
}

// model is finish, without the shape.
func (p *pipeline) model(team *parallel.Team) (*predict.Model, error) {
	result, err := p.estimator.Finish(team, p.fit)
	if err = cmp.Or(team.Err(), err); err != nil {
		return nil, err
	}
	for k, discount := range result.Noise.Discounts {
		result.Noise.Discounts[k].Row = p.table.Index(discount.Row)
	}
	return predict.New(p.table.Layout, p.table.Target, *result, p.training()), nil
}

// regress fits some terms to a response under normal noise.
func (p *pipeline) regress(team *parallel.Team, list []formula.Term, start family.Start, accuracy fit.Accuracy) (*regression.Fit, error) {
	problem, blocks, err := p.pose(team, list, start)
	if err != nil {
		return nil, err
	}
	return problem.Fit(team, blocks, start.Response, start.Weights, accuracy)
}

// pose builds the blocks of some terms.
func (p *pipeline) pose(team *parallel.Team, list []formula.Term, start family.Start) (*regression.Problem, []terms.Block, error) {
	t := p.table
	for _, term := range list {
		// Few rows bound knots, but not harmonics.
		if term.SizeOrDefault() > terms.MaxSize && (len(t.Y) > terms.MaxSize || term.Is(terms.KindSeasonal, terms.KindCalendar)) {
			return nil, nil, regression.ErrTooLarge(term.Name())
		}
	}
	b := &builder{Table: t, list: list, throughFar: p.throughFar}
	if t.Weights != nil || t.Sizes != nil {
		b.frequencies = start.Observations
	}
	blocks, fitted := b.blocks(team)
	if err := team.Report(0); err != nil { // A stopped team leaves some terms without blocks.
		return nil, nil, err
	}
	problem := &regression.Problem{Config: start.Config, Values: t.Values, Inputs: t.Inputs, AllowMissing: t.AllowMissing, Terms: fitted, Observations: start.Observations}
	return problem, blocks, nil
}
