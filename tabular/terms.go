package tabular

import (
	"slices"

	"github.com/blr/blr/tabular/internal/formula"
	"github.com/blr/blr/tabular/internal/terms"
)

// A Term is one way in which the target depends on some fields.
type Term struct{ term formula.Term }

func (t Term) addTo(f *formula.Formula) error { return f.AddTerm(t.term) }

func newTerm(kind terms.Kind, fields ...string) Term {
	return Term{formula.Term{Kind: kind, Fields: slices.Clone(fields)}}
}

// Fixed gives each field a coefficient with a flat prior, as in R's lm: use it for
// an effect that you want to measure. A label's levels are set against the first in
// sorted order, and a decimal is a number. A column that earlier ones span is left
// out, with a warning.
func Fixed(fields ...string) Term { return newTerm(terms.KindFixed, fields...) }

// Linear centres and scales numbers, and gives their coefficients one learned
// variance. The entries of a slice share one scale, as a spectrum needs.
func Linear(fields ...string) Term { return newTerm(terms.KindLinear, fields...) }

// Factor gives each level of a field an effect, with a learned variance, so that
// levels with few rows are pooled with the rest. An unseen level has the prior.
func Factor(field string) Term { return newTerm(terms.KindFactor, field) }

// Smooth is a natural cubic spline whose smoothness is learned. It has 20 knots, at
// evenly spaced quantiles of the distinct values. Beyond their range its mean is a
// line, and its band keeps widening; in [Auto], [Counts] and [Positive] the mean levels off. The straight lines of all smooths share one
// learned variance, unless the field is also [Fixed]. A value far from all the others, such
// as a sentinel of 9999, is taken for missing unless it fits the curve, and [Model.Summary] names it.
func Smooth(field string) Term { return newTerm(terms.KindSmooth, field) }

// Surface is a smooth function of several numbers together: a Gaussian process on up to
// 300 centres, whose width is chosen by the evidence.
func Surface(fields ...string) Term { return newTerm(terms.KindSurface, fields...) }

// Trend is for forecasts: a line with a flat prior, and a level and a slope that
// wander by learned amounts, and go on doing so beyond the last row. It carries its
// slope on for ever, so most series are better forecast with [Term.Damped].
func Trend(field string) Term { return newTerm(terms.KindTrend, field) }

// Seasonal is a smooth cycle of 10 harmonics. A time.Time is read by its own wall
// clock, and its period is in seconds.
func Seasonal(field string, period float64) Term {
	t := newTerm(terms.KindSeasonal, field)
	t.term.Period = period
	return t
}

// Calendar is the cycles of the day, the week, the month and the year that the rows can show, by the wall
// clock of a time.Time. That takes one and a half of each. It knows that months and years differ in length, and that
// weekends and seasons have daily cycles of their own. With [Term.By] it has the day, the week and the year alone.
func Calendar(field string) Term { return newTerm(terms.KindCalendar, field) }

// Correlated gives each level of by an intercept and a slope on each number, with a
// learned covariance: lme4's (1 + fields | by). Add the common slopes too, with [Fixed].
// [Summary] has the standard deviations and correlations. The fit does not depend on the
// fields' origins or units. An unseen level has the prior. With no fields it is [Factor].
// [Model.Effect] leaves it out, as it does a term with [Term.By].
func Correlated(by string, fields ...string) Term {
	if len(fields) == 0 {
		return Factor(by)
	}
	return newTerm(terms.KindCorrelated, fields...).By(by)
}

// Size sets the knots of a [Smooth] or of a [Trend]'s slope, the centres of a
// [Surface], the harmonics of [Seasonal], or those of the daily cycle of [Calendar], whose others follow in proportion.
func (t Term) Size(n int) Term {
	t.term.Size = &n
	return t
}

// By makes the term each level's own departure, with learned variances. Add the
// common term too: Linear("x").By("g") beside Fixed("x") is a random slope on the
// centred x. An unseen level has the prior.
func (t Term) By(field string) Term {
	t.term.By = append(slices.Clip(t.term.By), field)
	return t
}

// Damped makes a [Trend] whose slope fades to 0, over about the span of the training rows,
// and which has no flat line. It also has deviations that pass, such as a warm spell or the shock that the rows
// of one day share, and learns how long they last. It usually forecasts better. With [Term.By], in
// either order, each level has its own start too. On any other term it is [blr.ErrOption].
func (t Term) Damped() Term {
	t.term.Damped = true
	return t
}
