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

// mostExact is the most columns that the factors beside the largest may have on the dense side.
const mostExact = 700

// chooseFactors returns the factors to eliminate in the crossed form, and reports false if an exact form suits the design. Chains always
// need the crossed form. Otherwise it is taken once the factors beside the largest would make the dense part too slow, or the design is to be light.
func chooseFactors(d Design, suitsDual bool) (chosen []crossed.Factor, ok bool) {
	const mostDualRows, leastLight = 1000, 200
	factors := bySize(d.Factors)
	others := columnsBesideLargest(factors)
	isWide := suitsDual && d.Rows <= mostDualRows
	isLight := d.Light && len(d.Groups) > leastLight && !isWide
	if !isLight && (others <= mostExact || isWide) && !slices.ContainsFunc(factors, crossed.Factor.HasChain) && !d.hasManyCells(mostExact) {
		return nil, false
	}
	return sparseFactors(factors, isLight), true
}

// sparseFactors takes factors from the largest on, and returns those to eliminate, with the largest last. The small ones go to the
// dense side, where they are exact, and do not slow the iterations. A light design counts more of them as small.
func sparseFactors(factors []crossed.Factor, isLight bool) (chosen []crossed.Factor) {
	const mostThin = 150
	thin, others := 0, columnsBesideLargest(factors)
	for k, f := range slices.Backward(factors) {
		thin += f.Columns()
		isSmall := thin <= mostThin || isLight && k > 0 && others <= mostExact
		if f.HasChain() || !isSmall {
			chosen = append(chosen, f)
		}
	}
	return chosen
}

func bySize(factors []crossed.Factor) []crossed.Factor {
	return slices.SortedStableFunc(slices.Values(factors), func(a, b crossed.Factor) int { return b.Columns() - a.Columns() })
}

func columnsBesideLargest(factors []crossed.Factor) (columns int) {
	for _, f := range factors[min(1, len(factors)):] {
		columns += f.Columns()
	}
	return columns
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
	problem := newProblem(spec, r.rivals, start)
	problem.Held = accuracy == Held
	defer team.KeepAwake()()
	sol, err := form.SolveCrossed(team, data, spec, problem, func(p crossed.Problem) (*crossed.Fit, int) { return r.crossed.Fit(team, data.Rows, p) })
	if err != nil {
		return nil, err
	}
	return model.New(sol, r.config.Workers)
}

func newProblem(spec *form.Spec, rivals []int, start Start) crossed.Problem {
	problem := crossed.Problem{LinkScale: learn.LinkScale}
	for g, label := range spec.Groups.Labels {
		if slices.Contains(rivals, label) {
			problem.Rivals = append(problem.Rivals, g)
		}
		problem.Penalties = append(problem.Penalties, start[label])
	}
	for k := 0; start[^k] > 0; k++ {
		problem.TimeConstants = append(problem.TimeConstants, start[^k])
	}
	return problem
}
