package fit

import (
	"slices"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/crossed"
	"github.com/blr/blr/internal/learn"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// MaxBytes bounds the memory that the fit of a [Design] may take, beside its rows.
const MaxBytes = 6 << 30

// chooseFactors returns the factors to eliminate in the crossed form, and reports false if an exact form suits the design. Chains always
// need the crossed form. Otherwise it is taken once the factors beside the largest would make the dense part too slow, or the design is to be light.
func chooseFactors(d Design, suitsDual bool) (chosen []crossed.Factor, ok bool) {
	const mostExact, mostDualRows, mostThin, leastLight = 700, 1000, 150, 200
	factors := slices.SortedStableFunc(slices.Values(d.Factors), func(a, b crossed.Factor) int { return b.Columns() - a.Columns() })
	others := 0
	for _, f := range factors[min(1, len(factors)):] {
		others += f.Columns()
	}
	isWide := suitsDual && d.Rows <= mostDualRows
	isLight := d.Light && len(d.Groups) > leastLight && !isWide
	if !isLight && (others <= mostExact || isWide) && !slices.ContainsFunc(factors, crossed.Factor.HasChain) && !d.hasManyCells(mostExact) {
		return nil, false
	}
	// Small factors go to the dense side, where they are exact, and do not slow the iterations.
	thin := 0
	for k, f := range slices.Backward(factors) {
		thin += f.Columns()
		isSmall := thin <= mostThin || isLight && k > 0 && others <= mostExact
		if f.HasChain() || !isSmall {
			chosen = append(chosen, f)
		}
	}
	return chosen, true
}

// hasManyCells reports whether the exact forms would hold a large dense block for each level of a factor, for cells that a row has only one of.
func (d Design) hasManyCells(most int) bool {
	const wide = 12
	return slices.ContainsFunc(d.Factors, func(f crossed.Factor) bool {
		return slices.ContainsFunc(f.Parts, func(p crossed.Part) bool { return p.Kind == crossed.Cells && p.Width > wide && f.Levels*p.Width > most })
	})
}

// cross plans the crossed form. It refuses one that is too large before it takes the memory.
func (r *PlannedDesign) cross(team *parallel.Team, d Design, factors []crossed.Factor) error {
	if LeastBytes(d.Rows, len(d.Groups), factors) > Room {
		return check.ErrTooLarge
	}
	r.X = d.View(true)
	if err := team.Err(); err != nil {
		return err
	}
	if r.X.Sparse == nil {
		plain := r.X
		r.X = linalg.SparseView(&linalg.SparseRows{Start: make([]int, d.Rows+1)}, plain.Cols, &plain)
	}
	layout := crossed.NewLayout(&r.X, factors)
	if layout.Bytes(d.Rows, len(r.X.Sparse.Columns)) > Room || layout.Dense() > MaxDenseColumns {
		return check.ErrTooLarge
	}
	r.crossed = crossed.NewDesign(team, &r.X, layout)
	return team.Err()
}

func (r *PlannedDesign) fitCrossed(team *parallel.Team, data *form.Data, spec *form.Spec, start Start, accuracy Accuracy) (*model.Posterior, error) {
	problem := crossed.Problem{LinkScale: learn.LinkScale, Held: accuracy == Held}
	for g, label := range spec.Groups.Labels {
		if slices.Contains(r.rivals, label) {
			problem.Rivals = append(problem.Rivals, g)
		}
		problem.Penalties = append(problem.Penalties, start[label])
	}
	for k := 0; start[^k] > 0; k++ {
		problem.TimeConstants = append(problem.TimeConstants, start[^k])
	}
	defer team.KeepAwake()()
	sol, err := form.SolveCrossed(team, r.crossed, data, spec, problem)
	if err != nil {
		return nil, err
	}
	return model.New(sol, r.config.Workers)
}
