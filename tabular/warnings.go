package tabular

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/model/report"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// warnings returns the reasons to read a model with care.
func (r *review) warnings() (warnings []string) {
	warn := func(format string, names []string) {
		const most = 10
		if len(names) > 0 {
			warnings = append(warnings, fmt.Sprintf(format, strings.Join(abridged(names, most), ", ")))
		}
	}
	warnings = slices.Clone(r.Warnings)
	if shocks := r.shockWarnings(); shocks != nil { // which correlate the residuals too
		warnings = append(warnings, shocks...)
	} else if r.isCorrelated() {
		warnings = append(warnings, fmt.Sprintf("each residual is correlated with the next (%.2f), so the intervals may be too narrow; add a Trend, Seasonal or Factor for what orders the rows, unless that is the target itself", r.Autocorrelation))
	}
	warnings = append(warnings, r.cycleWarnings()...)
	warn("left out, since the intercept and earlier fixed columns span them: %s; the coefficients of those include their effect", r.aliased())
	warn("constant in training, so that no effect can be learned: %s", r.constantFields())
	warn("a variance is at its bound, next to 0, in %s: no such effect was found, and the intervals take that as certain; fit without MaxEvidence to keep it above 0", r.termsWhere(r.hasNoEffect))
	warn("the variance of %s rests on a handful of levels, and so does the prediction for an unseen one; use Fixed if there are no others", r.termsWhere(r.hasFewLevels))
	if r.Ties != nil { // which would set off each of the rest
		return append(warnings, r.Ties.warning(r.target))
	}
	if r.Family.IsDiscrete() && !r.noise.Settled {
		warnings = append(warnings, "the rounds of the fit did not settle, so it and its intervals are approximate; check whether a field tells the target exactly")
	} else if r.noise != nil && !r.noise.Settled {
		warnings = append(warnings, "the weights of the rows did not settle, so the fit and its intervals are approximate; check whether many rows have the same target, or a term is missing")
	}
	warnings = append(warnings, r.targetWarnings()...)
	warn("the Size is used up in %s, so the data may hold more detail than the term can show; raise the Size, and compare the log evidence", r.termsWhere(r.isUsedUp))
	warn("a variance is at its upper bound in %s, which leaves next to nothing to the noise: the intervals may be far too narrow", r.termsWhere(func(k int) bool { return r.bound(k) < 0 }))
	if r.isNoiseless() {
		warnings = append(warnings, fmt.Sprintf("%s is fitted with next to no noise, so the intervals may be far too narrow; check that no field is made from it, and that rows are not repeated", report.Printable(r.target)))
	}
	return warnings
}

// abridged returns up to most names, and then a count of the others. It may overwrite names.
func abridged(names []string, most int) []string {
	if len(names) <= most {
		return names
	}
	return append(names[:most], fmt.Sprintf("and %d more", len(names)-most))
}

// termsWhere names the terms with a block that has a prior, varies, and passes a test.
func (r *review) termsWhere(test func(block int) bool) (names []string) {
	for k, b := range r.mean.Design.Blocks {
		if !r.uses[k].varies {
			continue
		}
		if name := report.Printable(r.mean.Names[b.Term]); !slices.Contains(names, name) && test(k) {
			names = append(names, name)
		}
	}
	return names
}

// isUsedUp reports whether the prior holds next to nothing of a block back, while
// a greater Size could still add to it.
func (r *review) isUsedUp(k int) bool {
	const nearlyAll, rowsForEach = 0.9, 2
	b, u := &r.mean.Design.Blocks[k], r.uses[k]
	if u.params < nearlyAll*float64(u.size) || r.mean.N < rowsForEach*float64(u.size) {
		return false
	}
	switch basis := b.Basis.(type) {
	case terms.Knotted:
		return kindOf(r.mean.Names[b.Term]) == smooth && !r.liesOnKnots(k, basis.Knots())
	case terms.Truncated:
		return basis.CanRefine(r.Lows[b.Inputs[0]], r.Highs[b.Inputs[0]])
	}
	return false
}

// liesOnKnots reports whether a spline has a knot at every distinct value. If so,
// some shares of the rows at the knots give each column its mean and mean square.
func (r *review) liesOnKnots(k int, points []float64) bool {
	const mostKnots, rounding = 200, 1e-6 // the cost is cubic in the knots
	d := r.mean.Design
	b, width := &d.Blocks[k], d.Width(k)
	if len(points) > mostKnots {
		return false
	}
	means, squares := make([]float64, width), make([]float64, width)
	for j := range d.Start[k+1] - d.Start[k] { // pooled over the levels of a By
		means[j%width] += r.mean.Center.Hi[d.Start[k]+j]
		squares[j%width] += r.meanSquare(d.Start[k] + j)
	}
	if r.AllowMissing {
		points = append(points, math.NaN())
	}

	s := regression.Borrow()
	defer s.Return()
	row, values := make([]float64, d.Inputs), make([]float64, width)
	moments, want := mat.NewDense(2*width+1, len(points), nil), mat.NewVecDense(2*width+1, nil)
	for i, point := range points {
		row[b.Inputs[0]] = point
		d.Fill(&s.Worker, values, k, row)
		for j, v := range values {
			if squares[j] > 0 {
				moments.Set(2*j, i, (v-means[j])/math.Sqrt(squares[j]))
				moments.Set(2*j+1, i, v*v/squares[j]-1)
			}
		}
		moments.Set(2*width, i, 1)
	}
	want.SetVec(2*width, 1)
	var shares, got mat.VecDense
	if shares.SolveVec(moments, want) != nil {
		return true // too few knots to tell
	}
	got.MulVec(moments, &shares)
	return mat.EqualApprox(&got, want, rounding)
}

// isCorrelated asks for a correlation that both matters and is beyond chance.
func (r *review) isCorrelated() bool {
	const matters, standardErrors = 0.2, 3
	return r.Autocorrelation > matters && r.Autocorrelation*math.Sqrt(float64(r.Pairs)) > standardErrors
}

func (r *review) aliased() (names []string) {
	r.eachFixed(func(name string, _ int, aliased bool) {
		if aliased {
			names = append(names, report.Printable(name))
		}
	})
	return names
}

// constantFields looks at the columns too, since a later posterior may have seen other values.
func (r *review) constantFields() (names []string) {
	for k, in := range r.Inputs {
		from, name := inputs(r.Inputs).start(k), report.Printable(in.Field)
		varies := !slices.Equal(r.Lows[from:from+in.Width], r.Highs[from:from+in.Width]) ||
			slices.ContainsFunc(r.blocksOn(in.Field), func(block int) bool { return r.uses[block].varies })
		if !varies && from != r.Weight && from != r.Family.Size-1 && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// bound returns the side on which the search for a block's λ ended, or 0.
func (r *review) bound(k int) int {
	groups := r.mean.Groups
	if groups == nil {
		return r.mean.Bound
	}
	if group := groups.Of[r.mean.Design.Start[k]]; group >= 0 {
		return groups.Bounds[group]
	}
	return 0
}

// hasNoEffect leaves out a mixture, which is one axis of a covariance: that has a warning of its own.
func (r *review) hasNoEffect(k int) bool {
	return !r.mean.Design.IsMixture(k) && r.bound(k) > 0
}

func (r *review) hasFewLevels(k int) bool {
	const handful = 4
	b := &r.mean.Design.Blocks[k]
	// Auto's factors are often plain yes or no, with no other level to come.
	return (len(b.Inputs) == 0 || r.mean.Design.IsMixture(k)) && r.uses[k].size <= handful && !slices.Contains(r.AutoFactors, b.Term)
}

func (r *review) isNoiseless() bool {
	const negligible = 1e-10 // of the target's variance
	// Robust shrinks Total with the noise when most targets are equal. The other rows' weights then vanish.
	const vanished = 1e-150
	p := r.mean
	collapsed := r.noise != nil && len(r.noise.Discounts) > 0 && r.noise.Discounts[0].Weight < vanished
	return p.Noise.IsIntegrated() && (collapsed || p.NoiseVar()*p.FreeRows() <= negligible*p.Total)
}

// targetWarnings returns the warnings that only a target part can bring.
func (r *review) targetWarnings() (warnings []string) {
	const uncertainSmearing = 0.3 // one row that makes up the whole mean gives about 1
	if r.Family.SmearingStdDev > uncertainSmearing {
		warnings = append(warnings, "a few very large values of "+report.Printable(r.target)+" decide every Mean and Total, though not the quantiles; correct them if they are mistakes")
	}
	if r.Weight >= 0 && r.Weight == r.Family.Size-1 { // as R's glm wants for proportions
		warnings = append(warnings, "Weight names "+report.Printable(inputs(r.Inputs).nameAt(r.Weight))+", which already counts as the trials or the exposure, so it counts twice and the intervals are wrong; leave Weight out")
	}
	return warnings
}
