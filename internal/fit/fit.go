// Package fit is the engine of package blr. [Solve] takes data and a plain
// specification, and returns plain solutions; it knows no public type.
//
// Neither the data nor the specification is ever changed, so a refit is another
// call: with [Data.Reweighted] for other weights, [Spec.At] for the prior of an
// earlier answer, and [Spec.From] to learn it again from there.
package fit

import (
	"cmp"

	"github.com/blr/blr/internal/num/parallel"
)

// Solve fits each target of data. It starts with the fastest way, and climbs to
// a more precise one for the targets that lose too many digits.
//
// The team is the run: its workers, and its reports of progress. If it was
// stopped, the results are junk.
func Solve(team *parallel.Team, data *Data, spec *Spec) (solutions []*Solution, err error) {
	if err := checkDetermined(data, spec); err != nil {
		return nil, err
	}
	defer team.KeepAwake()()
	solutions = make([]*Solution, data.Targets)
	var sys system
	for _, rung := range ladder(data, spec) {
		team.ExpectShare(rung.share(), rung.flops(data, spec))
		if sys, err = rung.accumulate(team, data, spec, sys); err == nil {
			err = rung.solveTargets(sys, newLearner(team, data, spec, sys, rung.precision), solutions)
		}
		if !isImprecise(err) || team.Err() != nil {
			break
		}
	}
	return solutions, cmp.Or(team.Err(), err)
}

// solveTargets fills in the missing solutions: for each it learns the prior, and
// then factorises.
func (r rung) solveTargets(sys system, l *learner, solutions []*Solution) error {
	for target, done := range solutions {
		if done != nil {
			continue
		}
		if lazy, ok := sys.(*eliminatedSystem); ok {
			if err := lazy.prepare(target); err != nil {
				return l.data.atTarget(target, err)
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
			solutions[target], err = sys.solve(target, model, l.spec.loosened(Tolerance(r.precision, model)))
			if r.last && l.spec.LearnsPenalties() && isImprecise(err) {
				solutions[target], err = solveRaised(sys, l, target, model, err)
			}
		}
		if err != nil {
			return l.data.atTarget(target, err)
		}
		if !l.team.Tick(r.targetFlops(l.data)) {
			break
		}
	}
	return nil
}

// solveRaised moves the lower bound of the search up to a λ that can be solved.
// Data without noise on dependent columns asks for a smaller one.
func solveRaised(sys system, l *learner, target int, m Model, failure error) (*Solution, error) {
	for range maxRaises {
		m = l.raised(m)
		if sol, err := sys.solve(target, m, Tolerance(l.precision, m)); !isImprecise(err) || l.team.Err() != nil {
			return sol, err
		}
	}
	return nil, failure
}

// system is the data, accumulated in one of the forms. Under an intercept it is
// centred, which eliminates the intercept.
type system interface {
	products
	// solve fails with an imprecise error if it cannot reach the tolerance.
	solve(target int, m Model, tolerance float64) (*Solution, error)
}
