// Package fit is the engine of package blr. [Solve] takes data and a plain
// specification, and returns plain solutions; it knows no public type.
//
// Neither the data nor the specification is ever changed, so a refit is another
// call: with [form.Data.Reweighted] for other weights, [form.Spec.At] for the prior of an
// earlier answer, and a [Start] to learn it again from there.
package fit

import (
	"cmp"
	"fmt"

	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/learn"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/parallel"
)

// Solve fits each target of data. It starts with the fastest way, and moves on to
// a more precise one for the targets that lose too many digits.
//
// The team is the run: its workers, and its reports of progress. If it was
// stopped, the results are junk.
func Solve(team *parallel.Team, data *form.Data, spec *form.Spec) (solutions []*form.Solution, err error) {
	if err := form.CheckDetermined(data, spec); err != nil {
		return nil, err
	}
	defer team.KeepAwake()()
	solutions = make([]*form.Solution, data.Targets)
	var dual *form.DualSystem
	for _, rung := range ladder(data, spec) {
		team.ExpectShare(rung.share(), rung.flops(data, spec))
		var learner *learn.Learner
		if learner, dual, err = rung.accumulate(team, data, spec, dual); err == nil {
			err = rung.solveTargets(learner, solutions)
		}
		if !form.IsImprecise(err) || team.Err() != nil {
			break
		}
	}
	return solutions, cmp.Or(team.Err(), err)
}

// solveTargets fills in the missing solutions.
func (r rung) solveTargets(l *learn.Learner, solutions []*form.Solution) (err error) {
	for target, done := range solutions {
		if done != nil {
			continue
		}
		if solutions[target], err = l.Solve(target); err != nil {
			return l.Data.AtTarget(target, err)
		}
		if !l.Team.Tick(r.targetFlops(l.Data)) {
			break
		}
	}
	return nil
}

// NewTeam starts a call, with its first report of progress.
func (c *Config) NewTeam() (*parallel.Team, error) {
	team := parallel.NewTeam(c.Workers, c.Progress)
	if err := team.Report(0); err != nil {
		return Finish(team, team, err)
	}
	return team, nil
}

// Posteriors fits every target of data.
func (c *Config) Posteriors(team *parallel.Team, data *form.Data, spec *form.Spec) ([]*model.Posterior, error) {
	if err := form.CheckDoF(data, spec); err != nil {
		return nil, err
	}
	solutions, err := Solve(team, data, spec)
	if err != nil {
		return nil, err
	}
	posteriors := make([]*model.Posterior, len(solutions))
	for target, sol := range solutions {
		if posteriors[target], err = model.New(sol, c.Workers); err != nil {
			return nil, err
		}
	}
	return posteriors, nil
}

// Finish ends the reports of progress. Results from a stopped team are junk, so
// its error comes before any other.
func Finish[T any](team *parallel.Team, result T, err error) (none T, _ error) {
	if err == nil {
		team.Report(1)
	}
	if stopped := team.Err(); stopped != nil {
		return none, fmt.Errorf("blr: stopped by Progress: %w", stopped)
	}
	if err != nil {
		return none, err
	}
	return result, nil
}
