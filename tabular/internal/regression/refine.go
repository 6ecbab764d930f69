package regression

import (
	"maps"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/terms"
)

// Refined returns the fit of more rows, on blocks that differ from those of f only in their states. The plain columns keep
// the coefficients and the variances that f gave them, and the sparse ones are fitted to what those leave.
func (f *Fit) Refined(team *parallel.Team, values linalg.Matrix, blocks []terms.Block, response, weights []float64) (*Fit, error) {
	all := *f
	all.Values, all.Response, all.Weights = values, response, weights
	joint, err := all.plan(team, blocks)
	if err != nil {
		return nil, err
	}
	plain := joint.Design.PlainColumns()
	known := f.Slope.Hi[:plain]
	all.Response = joint.lessPlain(team.Part(0, 0.1), known)
	all.accuracy = fit.Full
	rest, err := all.plan(team, blocks[slices.IndexFunc(blocks, func(b terms.Block) bool { return b.IsSparse() }):])
	if err == nil {
		rest, err = rest.solveFrom(team.Part(0.1, 0.5), nil)
	}
	if err != nil {
		return nil, err
	}

	start := fit.StartOf(f.Posterior)
	for group := range start {
		start[group] *= rest.NoiseVar() / f.NoiseVar()
	}
	maps.Copy(start, fit.StartOf(rest.Posterior))
	joint.accuracy = fit.Held
	joint, err = joint.solveFrom(team.Part(0.5, 1), start)
	if err != nil {
		return nil, err
	}
	sol := *joint.Solution
	sol.Form = form.NewCrossed(joint.Crossed().Posterior)
	sol.Slope = linalg.Floats(slices.Concat(known, rest.Slope.Hi)).Clone(linalg.Extended)
	sol.Offset, sol.Misfit, sol.PriorMisfit = rest.Offset, rest.Misfit, rest.PriorMisfit
	joint.Posterior, err = model.New(&sol, joint.Workers)
	return joint, err
}

// lessPlain returns the response, less the plain columns times some coefficients.
func (f *Fit) lessPlain(team *parallel.Team, coefficients []float64) []float64 {
	const rowsPerTask = 1024
	left := slices.Clone(f.Response)
	team.Split(len(left), rowsPerTask, 100*float64(len(left)*len(coefficients)), func(w *parallel.Worker, from, to int) {
		f.planned.X.Leading.EachRow(w, from, to, func(i int, row []float64) { left[i] -= floats.Dot(row, coefficients) })
	})
	return left
}
