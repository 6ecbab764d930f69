package diagnose

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/blr/blr/internal/model/report"
	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/fields"
)

// Warnings returns the reasons to read a model with care.
func (r *Review) Warnings() (warnings []string) {
	warn := func(format string, names []string) {
		const most = 10
		if len(names) > 0 {
			warnings = append(warnings, fmt.Sprintf(format, strings.Join(fields.Abridged(names, most), ", ")))
		}
	}
	warnings = slices.Clone(r.Training.Warnings)
	if r.isCorrelated() {
		warnings = append(warnings, fmt.Sprintf("each residual is correlated with the next (%.2f), so the intervals may be too narrow; add a Trend, Seasonal or Factor for what orders the rows, unless that is the target itself", r.Training.Autocorrelation))
	}
	warnings = append(warnings, r.cycleWarnings()...)
	warn("left out, since the intercept and earlier fixed columns span them: %s; the coefficients of those include their effect", r.aliased())
	warn("constant in training, so that no effect can be learned: %s", r.constantFields())
	warn("a variance is at its bound, next to 0, in %s: no such effect was found, and the intervals take that as certain; fit without MaxEvidence to keep it above 0", r.termsWhere(r.hasNoEffect))
	warn("the variance of %s rests on a handful of levels, and so does the prediction for an unseen one; use Fixed if there are no others", r.termsWhere(r.hasFewLevels))
	if t := r.Training.Ties; t != nil { // They would set off each of the rest.
		return append(warnings, fmt.Sprintf("%s is %v in %.0f%% of the rows, so Robust takes the others for outliers, and its means and intervals are not to be trusted; leave Robust out", report.Printable(r.Target), t.Value, 100*t.Share))
	}
	if r.Quality.Unsettled && !r.Noise.Reweighted {
		warnings = append(warnings, "the rounds of the fit did not settle, so it and its intervals are approximate; check whether a field tells the target exactly; if the model is from Sums, make another pass")
	} else if r.Quality.Unsettled {
		warnings = append(warnings, "the weights of the rows did not settle, so the fit and its intervals are approximate; check whether many rows have the same target, or a term is missing")
	}
	warnings = append(warnings, r.targetWarnings()...)
	warn("the Size is used up in %s, so the data may hold more detail than the term can show; raise the Size, and compare the log evidence", r.termsWhere(r.isUsedUp))
	if !r.Mean.Design.HasStates() { // They can stand in for the noise.
		warn("a variance is at its upper bound in %s, which leaves next to nothing to the noise: the intervals may be far too narrow", r.termsWhere(func(k int) bool { return r.bound(k) < 0 }))
	}
	if r.isNoiseless() {
		warnings = append(warnings, fmt.Sprintf("%s is fitted with next to no noise, so the intervals may be far too narrow; check that no field is made from it", report.Printable(r.Target)))
	}
	return warnings
}

// termsWhere names the terms with a block that has a prior, varies, and passes a test.
func (r *Review) termsWhere(test func(block int) bool) (names []string) {
	for k, b := range r.Mean.Design.Blocks {
		if !r.uses[k].varies {
			continue
		}
		if name := r.Mean.Terms[b.Term].String(); !slices.Contains(names, name) && test(k) {
			names = append(names, name)
		}
	}
	return names
}

// isCorrelated asks for a correlation that both matters and is beyond chance.
func (r *Review) isCorrelated() bool {
	const matters, standardErrors = 0.2, 3
	return r.Training.Autocorrelation > matters && r.Training.Autocorrelation*math.Sqrt(float64(r.Training.Pairs)) > standardErrors
}

func (r *Review) aliased() (names []string) {
	r.eachFixed(func(name string, _ int, aliased bool) {
		if aliased {
			names = append(names, report.Printable(name))
		}
	})
	return names
}

// constantFields looks at the columns too, since a later posterior may have seen other values.
func (r *Review) constantFields() (names []string) {
	for k, in := range r.Inputs {
		from, name := r.Inputs.Start(k), report.Printable(in.Field)
		varies := !slices.Equal(r.Training.Lows[from:from+in.Width], r.Training.Highs[from:from+in.Width]) ||
			slices.ContainsFunc(r.BlocksOn(in.Field), func(block int) bool { return r.uses[block].varies })
		if !varies && from != r.Weight && from != r.Size && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// bound returns the side on which the search for a block's λ ended, or 0.
func (r *Review) bound(k int) int {
	groups := r.Mean.Groups
	if groups == nil {
		return r.Mean.Bound
	}
	if group := groups.Of[r.Mean.Design.Start[k]]; group >= 0 {
		return groups.Bounds[group]
	}
	return 0
}

// hasNoEffect leaves out an axis of a covariance, which has a warning of its own.
func (r *Review) hasNoEffect(k int) bool {
	return !r.Mean.Design.IsCovarianceAxis(k) && r.bound(k) > 0
}

func (r *Review) hasFewLevels(k int) bool {
	const handful = 4
	b := &r.Mean.Design.Blocks[k]
	// Auto's factors are often plain yes or no, with no other level to come.
	term := r.Mean.Terms[b.Term]
	return (len(b.Inputs) == 0 || r.Mean.Design.IsCovarianceAxis(k)) && r.uses[k].size <= handful && !term.Auto && term.IsRandom()
}

func (r *Review) isNoiseless() bool {
	const negligible = 1e-10 // of the target's variance
	// Robust shrinks Total with the noise when most targets are equal. The other rows' weights then vanish.
	const vanished = 1e-150
	p := r.Mean
	collapsed := len(r.Noise.Discounts) > 0 && r.Noise.Discounts[0].Weight < vanished
	return p.Noise.IsIntegrated() && (collapsed || p.NoiseVar()*p.FreeRows() <= negligible*p.Total)
}

// targetWarnings returns the warnings that only a target part can bring.
func (r *Review) targetWarnings() (warnings []string) {
	const uncertainSmearing = 0.3 // one row that makes up the whole mean gives about 1
	if smeared, ok := r.Likelihood.(family.Smeared); ok && smeared.SmearingStdDev() > uncertainSmearing {
		warnings = append(warnings, "a few very large values of "+report.Printable(r.Target)+" decide every Mean and Total, though not the quantiles; correct them if they are mistakes")
	}
	if r.Weight >= 0 && r.Weight == r.Size { // as R's glm wants for proportions
		warnings = append(warnings, "Weight names "+report.Printable(r.Inputs.NameAt(r.Weight))+", which already counts as the trials or the exposure, so it counts twice and the intervals are wrong; leave Weight out")
	}
	return warnings
}
