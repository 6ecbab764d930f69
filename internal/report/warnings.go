package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/blr/blr/internal/fit"
)

// Warnings returns the reasons to read a fit with care. It takes a name for each
// column. It reads only what a saved model holds, which the options are not.
func Warnings(sol *fit.Solution, names []string) []string {
	r := review{Solution: sol, names: names}
	if sol.Penalty > 0 && sol.N > 0 {
		r.sortColumns()
	}
	var warnings []string
	for _, warning := range []string{r.mixedUnits(), r.scaledUp(), r.swamped(), r.unseen(), r.collapsed(), r.noEffect(), r.selection()} {
		if warning != "" {
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

// A review has a method for each warning, which returns "" if it does not apply.
type review struct {
	*fit.Solution
	names []string

	// Of the columns that have a proper prior and were not pruned:
	varying  []column // from the least spread to the greatest
	constant []string
}

type column struct {
	name     string
	spread   float64 // its root mean square, about the mean under an intercept
	priorVar float64 // Sⱼⱼ
	lopsided bool
}

// reach returns the spread of y that the prior expects from c, over σp.
func (c column) reach() float64 { return c.spread * math.Sqrt(c.priorVar) }

func (r *review) sortColumns() {
	c := r.Factor.Columns()
	for j, name := range r.names {
		switch priorVar := r.Prior.Variance(j); {
		case priorVar == 0:
		case c.Varies(j):
			r.varying = append(r.varying, column{Printable(name), math.Sqrt(c.Squares[j]) / math.Sqrt(c.Weight.Hi), priorVar, c.IsLopsided(j)})
		default:
			r.constant = append(r.constant, Printable(name))
		}
	}
	slices.SortStableFunc(r.varying, func(a, b column) int { return cmp.Compare(a.spread, b.spread) })
}

// veryDifferent is a ratio of scales that one learned variance cannot serve.
const veryDifferent = 100

func (r *review) mixedUnits() string {
	if r.Prior.Diagonal != nil || len(r.varying) == 0 {
		return ""
	}
	small, big := r.varying[0], r.varying[len(r.varying)-1]
	if big.spread <= veryDifferent*small.spread {
		return ""
	}
	return fmt.Sprintf("%s is on %.3g times the scale of %s, yet they share one prior variance; Standardize is right if their units differ, but wrong for a basis such as RBF",
		big.name, big.spread/small.spread, small.name)
}

// scaledUp looks for a standardised column that is tiny both beside the others
// and beside 1, the height of a bump or a sine. Sums cannot tell the tail of a
// bump from small units, so the gap is one that units seldom make, unless the
// column and the next in size both have the shape of tails.
func (r *review) scaledUp() string {
	if r.Selected || len(r.varying) == 0 {
		return ""
	}
	small, big := r.varying[0], r.varying[len(r.varying)-1]
	enormous := 1e6
	if next := r.varying[min(1, len(r.varying)-1)]; small.lopsided && next.lopsided && 10*next.spread < min(1, big.spread) {
		enormous = 1e3
	}
	standardized := small.reach() > 0.5 && small.reach() < 2 // Online adds rows after S is set
	if !standardized || enormous*small.spread > min(1, big.spread) {
		return ""
	}
	return fmt.Sprintf("Standardize has scaled %s up %.3g times; that is right for small units, but if it is a basis feature that the rows barely reach, predictions that reach it will be wild: drop the column, or fit without Standardize",
		small.name, math.Sqrt(small.priorVar))
}

// swamped looks for a few columns whose prior variances stand far above all the
// others, while the prior outweighs the data for every one of those.
func (r *review) swamped() string {
	if r.Selected || r.Prior.Diagonal == nil {
		return ""
	}
	columns := slices.SortedStableFunc(slices.Values(r.varying), func(a, b column) int { return cmp.Compare(b.reach(), a.reach()) })
	var names []string
	for i := range len(columns) / 2 {
		above, below := columns[i], columns[i+1]
		names = append(names, above.name)
		apart := above.reach() > veryDifferent*below.reach() && above.priorVar > veryDifferent*veryDifferent*below.priorVar
		if held := below.reach()*math.Sqrt(r.Weight.Hi) < math.Sqrt(r.Penalty); apart && held {
			return fmt.Sprintf("the prior variance of %s swamps the rest, whose coefficients are held near the prior mean; lower it, or give the others room with PriorCov, or use Intercept for an offset", list(names))
		}
	}
	return ""
}

func (r *review) unseen() string {
	if len(r.constant) == 0 {
		return ""
	}
	return fmt.Sprintf("constant in training: %s; such a column's interval is the prior's alone and depends on its units, as do predictions where it changes", list(r.constant))
}

func (r *review) collapsed() string {
	const advice = ": the intervals may be far too narrow; use Intercept instead of centring by hand, merge repeated rows with Weights, or give a NoisePrior"
	switch {
	case r.Bound < 0:
		return "λ is at the lower bound of its search" + advice
	case r.interpolates():
		return "the model is wide or has dependent columns, and reproduces its rows almost exactly" + advice
	}
	return ""
}

// interpolates reports whether a model that the rows do not determine has
// learned that there is next to no noise.
func (r *review) interpolates() bool {
	// Shares of the variance of y. One row that repeats the others to within ε
	// leaves a share of about ε, not ε², so float32 rounding needs the looser limit.
	const negligible, slight = 1e-8, 1e-4
	noise := r.NoiseVar() * r.FreeRows()
	if len(r.varying) == 0 || !r.Noise.IsIntegrated() || !(noise < slight*r.Total) {
		return false
	}
	columns, params := float64(len(r.varying)), r.Factor.EffectiveParams()
	wide, dependent := columns >= r.FreeRows(), params < columns-0.5
	restsOnOneRow := params > r.FreeRows()-1.5
	return wide && restsOnOneRow || (wide || dependent) && noise < negligible*r.Total
}

func (r *review) noEffect() string {
	if r.Bound <= 0 {
		return ""
	}
	return "λ is at the upper bound of its search: no effect was found, and the coefficients are held at the prior mean"
}

func (r *review) selection() string {
	if !r.Selected {
		return ""
	}
	return "the intervals do not count the uncertainty of ARD's selection; a pruned coefficient is fixed, not known"
}

// list joins the first few names, and counts the rest.
func list(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
