package fit

import (
	"math"

	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// rung is one way to solve a problem.
type rung struct {
	kind      form.Kind
	precision linalg.Precision
	last      bool
}

// ladder lists the ways to solve a problem, the cheapest first.
func ladder(data *form.Data, spec *form.Spec) []rung {
	cost, rungs := gramFlops(data, spec.Forms[0]), make([]rung, 0, 3)
	if spec.AsIfLarge {
		cost = math.Inf(1)
	}
	for _, precision := range linalg.Precisions(cost) {
		rungs = append(rungs, rung{kind: spec.Forms[0], precision: precision})
	}
	for _, fallback := range spec.Forms[1:] {
		rungs = append(rungs, rung{kind: fallback, precision: linalg.Extended})
	}
	rungs[len(rungs)-1].last = true
	return rungs
}

// accumulate makes the first pass over the data. It may use the memory of the
// system on the rung below.
func (r rung) accumulate(team *parallel.Team, data *form.Data, spec *form.Spec, below form.System) (form.System, error) {
	if r.kind == form.DualForm {
		return form.NewDualSystem(team, data, spec, r.precision, below)
	}
	if spec.Levels != nil {
		return form.NewEliminatedSystem(team, data, spec, spec.Levels, r.precision)
	}
	return form.NewPrimalSystem(team, data, spec, r.precision)
}
