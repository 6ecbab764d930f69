package fit

import (
	"math"

	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/learn"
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
	precisions := linalg.Precisions(cost)
	if spec.Forms[0] == form.NestedForm {
		precisions = []linalg.Precision{linalg.Float64}
	}
	for _, precision := range precisions {
		rungs = append(rungs, rung{kind: spec.Forms[0], precision: precision})
	}
	for _, fallback := range spec.Forms[1:] {
		rungs = append(rungs, rung{kind: fallback, precision: linalg.Extended})
	}
	rungs[len(rungs)-1].last = true
	return rungs
}

// accumulate makes the first pass over the data, and chooses how to learn from it. A
// dual system is returned too, so that the next rung can use its memory again.
func (r rung) accumulate(team *parallel.Team, data *form.Data, spec *form.Spec, below *form.DualSystem) (*learn.Learner, *form.DualSystem, error) {
	run := learn.Run{Team: team, Data: data, Spec: spec, Precision: r.precision, IsLast: r.last, SpectrumFlops: reductionFlops(data, spec.Forms[0])}
	if r.kind == form.DualForm {
		sys, err := form.NewDualSystem(team, data, spec, r.precision, below)
		return learn.Global(run, sys), sys, err
	}
	if r.kind == form.NestedForm {
		run.MaxError = form.NestedError / 2
		sys, err := form.NewNestedSystem(team, data, spec)
		return learn.Local(run, sys), nil, err
	}
	if spec.Levels != nil {
		sys, err := form.NewEliminatedSystem(team, data, spec, r.precision)
		return learn.Local(run, sys), nil, err
	}
	sys, err := form.NewPrimalSystem(team, data, spec, r.precision)
	return learn.Global(run, sys), nil, err
}
