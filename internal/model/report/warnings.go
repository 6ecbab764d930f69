package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/blr/blr/internal/form"
)

// Warnings returns the reasons to read a fit with care. It takes a name for each
// column. It reads no option, since a saved model does not hold those.
func Warnings(sol *form.Solution, names []string) []string {
	r := review{Solution: sol, names: names}
	if sol.Penalty > 0 && sol.N > 0 {
		r.sortColumns()
	}
	var warnings []string
	for _, warning := range []string{r.mixedUnits(), r.scaledUp(), r.swamped(), r.unseen(), r.collapsed(), r.noEffect(), r.idleGroups(), r.smallGroups(), r.manyGroups(), r.selection()} {
		if warning != "" {
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

// A review has a method for each warning, which returns "" if it does not apply.
type review struct {
	*form.Solution
	names []string

	// Of the columns that have a proper prior and were not pruned:
	varying  []column // from the least rms to the greatest
	constant []string // but for those whose group learned a variance from other columns

	groupSizes []int // counting the columns that vary
}

type column struct {
	name     string
	rms      float64 // its root mean square, about the mean under an intercept
	priorVar float64 // Sⱼⱼ, before any group's λ went into it
	lopsided bool
}

// priorEffect returns the standard deviation of y that the prior expects from c, over σp.
func (c column) priorEffect() float64 { return c.rms * math.Sqrt(c.priorVar) }

func (r *review) sortColumns() {
	c := r.Form.Columns()
	if r.Groups != nil {
		r.groupSizes = make([]int, len(r.Groups.Labels))
		for j, k := range r.Groups.Of {
			if k >= 0 && c.Varies(j) {
				r.groupSizes[k]++
			}
		}
	}
	for j, name := range r.names {
		switch priorVar := r.Prior.Variance(j); {
		case priorVar == 0 || r.Prior.IsFlat(j):
		case c.Varies(j):
			if r.Groups != nil {
				priorVar *= r.Groups.Penalties[r.Groups.Of[j]]
			}
			r.varying = append(r.varying, column{Printable(name), math.Sqrt(c.Squares[j]) / math.Sqrt(c.Weight.Hi), priorVar, c.IsLopsided(j)})
		case r.Groups == nil || r.groupSizes[r.Groups.Of[j]] == 0:
			r.constant = append(r.constant, Printable(name))
		}
	}
	slices.SortStableFunc(r.varying, func(a, b column) int { return cmp.Compare(a.rms, b.rms) })
}

// veryDifferent is a ratio of scales that one learned variance cannot serve.
const veryDifferent = 100

func (r *review) mixedUnits() string {
	if r.Prior.Diagonal != nil || len(r.varying) == 0 {
		return ""
	}
	small, big := r.varying[0], r.varying[len(r.varying)-1]
	if big.rms <= veryDifferent*small.rms {
		return ""
	}
	return fmt.Sprintf("%s is on %.3g times the scale of %s, yet they share one prior variance; Standardize is right if their units differ, but wrong for a basis such as RBF; Groups gives each kind of column its own variance",
		big.name, big.rms/small.rms, small.name)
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
	const beyondUnits, amongTails, tailGap = 1e6, 1e3, 10
	enormous := beyondUnits
	if next := r.varying[min(1, len(r.varying)-1)]; small.lopsided && next.lopsided && tailGap*next.rms < min(1, big.rms) {
		enormous = amongTails
	}
	standardized := small.priorEffect() > 0.5 && small.priorEffect() < 2 // Online adds rows after S is set
	if !standardized || enormous*small.rms > min(1, big.rms) {
		return ""
	}
	return fmt.Sprintf("Standardize has scaled %s up %.3g times; that is right for small units, but if it is a basis feature that the rows barely reach, predictions that reach it will be wild: drop the column, or fit without Standardize",
		small.name, math.Sqrt(small.priorVar))
}

// swamped looks for a few columns whose prior variances stand far above all the
// others, while the prior outweighs the data for every one of those.
func (r *review) swamped() string {
	if r.Selected || r.Groups != nil || r.Prior.Diagonal == nil {
		return ""
	}
	columns := slices.SortedStableFunc(slices.Values(r.varying), func(a, b column) int { return cmp.Compare(b.priorEffect(), a.priorEffect()) })
	var names []string
	for i := range len(columns) / 2 {
		above, below := columns[i], columns[i+1]
		names = append(names, above.name)
		apart := above.priorEffect() > veryDifferent*below.priorEffect() && above.priorVar > veryDifferent*veryDifferent*below.priorVar
		if held := below.priorEffect()*math.Sqrt(r.Weight.Hi) < math.Sqrt(r.Penalty); apart && held {
			return fmt.Sprintf("the prior variance of %s swamps the rest, whose coefficients are held near the prior mean; name it in Flat instead, or learn each variance with Groups, or give the others room with PriorCov, or use Intercept for an offset", list(names))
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
	switch unbounded := r.groupsWhere(func(k int) bool { return r.Groups.Bounds[k] < 0 }); {
	case unbounded != "":
		return "λ is at the lower bound of its search in " + unbounded + advice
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
	columns, params := float64(len(r.varying)), r.Form.EffectiveParams()-float64(len(r.Prior.Flat))
	wide, dependent := columns >= r.FreeRows(), params < columns-0.5
	restsOnOneRow := params > r.FreeRows()-1.5
	return wide && restsOnOneRow || (wide || dependent) && noise < negligible*r.Total
}

func (r *review) noEffect() string {
	if r.Bound <= 0 {
		return ""
	}
	if r.Prior.Flat != nil {
		return "λ is at the upper bound of its search: no effect was found beyond the flat columns, and the other coefficients are held at the prior mean"
	}
	return "λ is at the upper bound of its search: no effect was found, and the coefficients are held at the prior mean; Flat exempts a column"
}

func (r *review) idleGroups() string {
	idle := r.groupsWhere(func(k int) bool { return r.Groups.Bounds[k] > 0 })
	if idle == "" {
		return ""
	}
	return "the prior variance is at its bound, next to 0, in " + idle + ": no effect was found there, and the intervals take that as certain; fit without MaxEvidence to keep it above 0"
}

// handful is the most columns that leave a learned variance too uncertain to ignore.
const handful = 9

func (r *review) smallGroups() string {
	small := r.groupsWhere(func(k int) bool { return r.Groups.Bounds[k] == 0 && r.groupSizes[k] > 0 && r.groupSizes[k] <= handful })
	if small == "" {
		return ""
	}
	return fmt.Sprintf("the prior variance rests on %d columns or fewer in %s: the intervals take it as known, and may be too narrow, above all for an effect between those levels; name the columns in Flat if they need not pool", handful, small)
}

// groupsWhere names the groups that pass a test, or returns "".
func (r *review) groupsWhere(test func(k int) bool) string {
	var names []string
	for k := range r.groupSizes {
		if test(k) {
			names = append(names, fmt.Sprintf("group %d", r.Groups.Labels[k]))
		}
	}
	return list(names)
}

func (r *review) manyGroups() string {
	const several, rowsForEach = 5, 5
	if r.Groups == nil || len(r.Groups.Labels) < several || rowsForEach*float64(len(r.Groups.Labels)) <= r.FreeRows() {
		return ""
	}
	return fmt.Sprintf("%d variances are learned from %.10g rows, which overfits: the intervals may be far too narrow; merge groups, or use ARD", len(r.Groups.Labels), r.N)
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
