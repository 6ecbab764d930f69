package report

import (
	"fmt"
	"math"

	"github.com/blr/blr/internal/fit"
)

// Warnings returns the reasons to read a fit with care. It takes a name for each column.
func Warnings(sol *fit.Solution, names []string) (warnings []string) {
	if sol.Penalty > 0 && sol.Prior.Diagonal == nil {
		const veryDifferent = 100
		c, small := sol.Factor.Columns(), -1
		for j := range names {
			if c.Varies(j) && (small < 0 || c.Squares[j] < c.Squares[small]) {
				small = j
			}
		}
		if big := fit.Largest(c.Squares); small >= 0 && c.Squares[big] > veryDifferent*veryDifferent*c.Squares[small] {
			warnings = append(warnings, fmt.Sprintf("%s is on %.3g times the scale of %s, yet they share one prior variance; consider Standardize",
				Printable(names[big]), math.Sqrt(c.Squares[big])/math.Sqrt(c.Squares[small]), Printable(names[small])))
		}
	}
	switch sol.Bound {
	case -1:
		warnings = append(warnings, "λ is at the lower bound of its search: the intervals may be far too narrow; look for repeated rows or very different units, or give a NoisePrior")
	case +1:
		warnings = append(warnings, "λ is at the upper bound of its search: no effect was found, and the coefficients are held at the prior mean")
	}
	if sol.Selected {
		warnings = append(warnings, "the intervals do not count the uncertainty of ARD's selection; a pruned coefficient is fixed, not known")
	}
	return warnings
}
