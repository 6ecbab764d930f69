package fit

import (
	"errors"
	"math"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// rung is one way to solve a problem.
type rung struct {
	form      Form
	precision linalg.Precision
	last      bool
}

// ladder lists the ways to solve a problem, the cheapest first.
func ladder(data *Data, spec *Spec) []rung {
	cost, rungs := gramFlops(data, spec.Forms[0]), make([]rung, 0, 3)
	if spec.AsIfLarge {
		cost = math.Inf(1)
	}
	for _, precision := range linalg.Precisions(cost) {
		rungs = append(rungs, rung{form: spec.Forms[0], precision: precision})
	}
	for _, fallback := range spec.Forms[1:] {
		rungs = append(rungs, rung{form: fallback, precision: linalg.Extended})
	}
	rungs[len(rungs)-1].last = true
	return rungs
}

// accumulate makes the first pass over the data. It may use the memory of the
// system on the rung below.
func (r rung) accumulate(team *parallel.Team, data *Data, spec *Spec, below system) (system, error) {
	if r.form == DualForm {
		return newDualSystem(team, data, spec, r.precision, below)
	}
	if spec.Levels != nil {
		return newEliminatedSystem(team, data, spec, spec.Levels, r.precision)
	}
	return newPrimalSystem(team, data, spec, r.precision)
}

// imprecise is an ErrSingular that more precision may cure. No other error
// sends a fit up the ladder.
type imprecise struct{ cause error }

func (e imprecise) Error() string { return e.cause.Error() }
func (e imprecise) Unwrap() error { return e.cause }

func imprecisef(format string, args ...any) error {
	return imprecise{check.Errorf(check.ErrSingular, format, args...)}
}

func isImprecise(err error) bool { return err != nil && errors.As(err, new(imprecise)) }
