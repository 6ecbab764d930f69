package regression

import (
	"maps"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/terms"
)

// Rows are some rows of a problem, with blocks whose states suit them.
type Rows struct {
	Values            linalg.Matrix
	Blocks            []terms.Block
	Response, Weights []float64
}

// Refined returns the fit of all the rows, of which f had only some that lie far apart. The variances of the states and the
// daily cycles are learned again from rows that include neighbours. The other plain columns keep what f gave them.
func (f *Fit) Refined(team *parallel.Team, neighbours, all Rows) (*Fit, error) {
	known := slices.Clone(f.Slope.Hi[:f.Design.PlainColumns()])
	isQuick := func(b terms.Block) bool {
		c, ok := b.Basis.(*terms.Calendar)
		return b.IsSparse() || ok && c.Season == terms.Day
	}
	var daily []int
	for j := range known {
		if isQuick(f.Design.Blocks[f.Design.BlockOf(j)]) {
			daily = append(daily, j)
			known[j] = 0
		}
	}
	_, quick, err := f.fitRest(team.Part(0, 0.4), neighbours, known, isQuick, nil)
	if err != nil {
		return nil, err
	}
	for k, j := range daily {
		known[j] = quick.Slope.Hi[k]
	}
	learned := fit.StartOf(quick.Posterior)
	joint, rest, err := f.fitRest(team.Part(0.4, 0.6), all, known, func(b terms.Block) bool { return b.IsSparse() }, learned)
	if err != nil {
		return nil, err
	}

	// The joint fit gives the covariance, and the two before it the means.
	start := fit.StartOf(f.Posterior)
	for group := range start {
		start[group] *= rest.NoiseVar() / f.NoiseVar()
	}
	maps.Copy(start, learned)
	maps.Copy(start, fit.StartOf(rest.Posterior))
	rest.stretch(start, f)
	joint.accuracy = fit.Held
	joint, err = joint.solveFrom(team.Part(0.6, 1), start)
	if err != nil {
		return nil, err
	}
	for _, earlier := range []*Fit{f, quick, rest} {
		for g, label := range earlier.Groups.Labels {
			if k := slices.Index(joint.Groups.Labels, label); k >= 0 {
				joint.Crossed().Params[k] = earlier.Crossed().Params[g]
			}
		}
	}
	sol := *joint.Solution
	sol.Slope = linalg.Floats(slices.Concat(known, rest.Slope.Hi)).Clone(linalg.Extended)
	sol.Offset, sol.Misfit, sol.PriorMisfit = rest.Offset, rest.Misfit, rest.PriorMisfit
	joint.Posterior, err = model.New(&sol, joint.Workers)
	return joint, err
}

// passingVariance returns the variance of the noise and of the passing deviations of a common trend.
func (f *Fit) passingVariance() float64 {
	variance := f.NoiseVar()
	for k, b := range f.Design.Blocks {
		if s := f.Design.States(k); s != nil && !s.IsWalk() && b.Levels == 0 {
			variance += f.NoiseVar() / f.PenaltyOf(f.Design.Start[k])
		}
	}
	return variance
}

// stretch lets the common trend of a start go as far as in a fit to rows that lie apart, which show that better than
// neighbours do. Those show how fast it moves, and so a passing deviation that grows larger grows as much slower.
func (f *Fit) stretch(start fit.Start, apart *Fit) {
	ratio := max(1, apart.passingVariance()/f.passingVariance())
	ofApart := fit.StartOf(apart.Posterior)
	for chain, j := range f.Crossed().FirstStates() {
		k := f.Design.BlockOf(j)
		switch b := f.Design.Blocks[k]; {
		case b.Levels > 0:
		case f.Design.States(k).IsWalk():
			start[b.Group] = min(start[b.Group], ofApart[b.Group]*f.NoiseVar()/apart.NoiseVar())
		default:
			start[b.Group] /= ratio
			start[^chain] *= ratio
		}
	}
}

// fitRest plans all the blocks of some rows, and fits those that are free to what known plain coefficients leave.
func (f Fit) fitRest(team *parallel.Team, rows Rows, known []float64, isFree func(terms.Block) bool, start fit.Start) (joint, rest *Fit, err error) {
	const rowsPerTask = 1024
	f.Values, f.Response, f.Weights = rows.Values, rows.Response, rows.Weights
	joint, err = f.plan(team, rows.Blocks)
	if err != nil {
		return nil, nil, err
	}
	f.Response, f.accuracy = slices.Clone(f.Response), fit.Coarse
	team.Split(f.Values.Rows, rowsPerTask, 100*float64(f.Values.Rows*len(known)), func(w *parallel.Worker, from, to int) {
		joint.planned.X.Leading.EachRow(w, from, to, func(i int, row []float64) { f.Response[i] -= floats.Dot(row, known) })
	})
	rest, err = f.plan(team, slices.DeleteFunc(slices.Clone(rows.Blocks), func(b terms.Block) bool { return !isFree(b) }))
	if err == nil {
		rest, err = rest.solveFrom(team, start)
	}
	return joint, rest, err
}
