// Package fit is the engine of package blr. [Solve] takes data and a plain
// specification, and returns plain solutions; it knows no public type.
//
// Neither the data nor the specification is ever changed, so a refit is another
// call: with [Data.Reweighted] for other weights, [Spec.At] for the prior of an
// earlier answer, and [Spec.From] to learn it again from there.
package fit

import (
	"cmp"

	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/num/parallel"
)

// Solve fits each target of data. It starts with the fastest way, and climbs to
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
	var sys form.System
	for _, rung := range ladder(data, spec) {
		team.ExpectShare(rung.share(), rung.flops(data, spec))
		if sys, err = rung.accumulate(team, data, spec, sys); err == nil {
			err = rung.solveTargets(sys, newLearner(team, data, spec, sys, rung.precision), solutions)
		}
		if !form.IsImprecise(err) || team.Err() != nil {
			break
		}
	}
	return solutions, cmp.Or(team.Err(), err)
}

// solveTargets fills in the missing solutions: for each it learns the prior, and
// then factorises.
func (r rung) solveTargets(sys form.System, l *learner, solutions []*form.Solution) error {
	for target, done := range solutions {
		if done != nil {
			continue
		}
		if lazy, ok := sys.(*form.EliminatedSystem); ok {
			if err := lazy.Prepare(target); err != nil {
				return l.data.AtTarget(target, err)
			}
		}
		model, peak, err := l.learn(target)
		switch {
		case peak.isDoubtful():
			model, err = confirm(sys, target, model, peak)
		case peak.isRough():
			model, err = polish(sys, l.data, target, model, peak)
		}
		if err == nil {
			solutions[target], err = sys.Solve(target, model, l.spec.Loosened(form.Tolerance(r.precision, model)))
			if r.last && l.spec.LearnsPenalties() && form.IsImprecise(err) {
				solutions[target], err = solveRaised(sys, l, target, model, err)
			}
		}
		if err != nil {
			return l.data.AtTarget(target, err)
		}
		if !l.team.Tick(r.targetFlops(l.data)) {
			break
		}
	}
	return nil
}

// solveRaised moves the lower bound of the search up to a λ that can be solved.
// Data without noise on dependent columns asks for a smaller one.
func solveRaised(sys form.System, l *learner, target int, m form.Model, failure error) (*form.Solution, error) {
	for range form.MaxRaises {
		m = l.raised(m)
		if sol, err := sys.Solve(target, m, form.Tolerance(l.precision, m)); !form.IsImprecise(err) || l.team.Err() != nil {
			return sol, err
		}
	}
	return nil, failure
}
