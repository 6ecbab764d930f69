package regression

import (
	"slices"

	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/terms"
)

// Fit fits blocks to a response. It chooses among the candidates of each tunable
// basis in turn, by the evidence; if there is one, the result is coarse.
func (p Problem) Fit(team *parallel.Team, blocks []terms.Block, response, weights []float64, accuracy fit.Accuracy) (best *Fit, err error) {
	var tuned []int
	done, fits := 0.0, 1.0
	for k, b := range blocks {
		if basis, ok := b.Basis.(terms.Tunable); ok {
			const slowToBuild = 1000 // columns; a smaller basis can wait for the planner to judge it
			if width := basis.Traits().Width; width > slowToBuild && float64(b.Levels)*fit.BlockBytes(width, width, 0) > fit.Room {
				return nil, p.errNoRoom(&b)
			}
			tuned, fits, blocks[k].Basis = append(tuned, k), fits+float64(basis.Candidates()-1), basis.Candidate(team, 0)
			accuracy = fit.Coarse
		}
	}
	next := func() *parallel.Team {
		done++
		return team.Part((done-1)/fits, done/fits)
	}
	if best, err = (Fit{Problem: p, Response: response, Weights: weights, accuracy: accuracy}).plan(team, blocks); err != nil {
		return nil, err
	}
	if err := p.checkLevels(team, blocks); err != nil {
		return nil, err
	}
	if best, err = best.solveFirst(next()); err != nil {
		return nil, err
	}
	for _, k := range tuned {
		basis := blocks[k].Basis.(terms.Tunable)
		for c := 1; c < basis.Candidates(); c++ {
			blocks = slices.Clone(best.Design.Blocks)
			blocks[k].Basis = basis.Candidate(team, c)
			other, err := best.plan(team, blocks)
			if err == nil {
				other, err = other.solve(next())
			}
			if err != nil {
				return nil, err
			}
			if other.LogEvidence() > best.LogEvidence() {
				best = other
			}
		}
	}
	return best.learnAxes(team.Part(1, 1))
}
