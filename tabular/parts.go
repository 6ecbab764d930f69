package tabular

import (
	"fmt"
	"slices"
	"strings"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/model/report"
)

// A Part of a model is a [Term] or a setting.
type Part interface{ addTo(f *formula) error }

// A Term is one way in which the target depends on some fields.
type Term struct {
	kind   kind
	fields []string
	period float64
	size   *int
	by     []string
	damped bool
	auto   bool // Auto chose it
}

type kind string

const (
	fixed    kind = "Fixed"
	linear   kind = "Linear"
	factor   kind = "Factor"
	smooth   kind = "Smooth"
	surface  kind = "Surface"
	seasonal kind = "Seasonal"
	trend    kind = "Trend"

	correlated kind = "Correlated"
)

// Fixed gives each field a coefficient with a flat prior, as in R's lm: use it for
// an effect that you want to measure. A label's levels are set against the first in
// sorted order. A column that earlier ones span is left out, with a warning.
func Fixed(fields ...string) Term { return Term{kind: fixed, fields: slices.Clone(fields)} }

// Linear centres and scales numbers, and gives their coefficients one learned
// variance. The entries of a slice share one scale, as a spectrum needs.
func Linear(fields ...string) Term { return Term{kind: linear, fields: slices.Clone(fields)} }

// Factor gives each level of a field an effect, with a learned variance, so that
// levels with few rows are pooled with the rest. An unseen level has the prior.
func Factor(field string) Term { return Term{kind: factor, fields: []string{field}} }

// Smooth is a natural cubic spline whose smoothness is learned. It has 20 knots, at
// evenly spaced quantiles of the distinct values. Beyond their range its mean is a
// line, and its band keeps widening. The straight lines of all smooths share one
// learned variance, unless the field is also [Fixed]. A value far from all the others, such
// as a sentinel of 9999, is taken for missing unless it fits the curve, and [Model.Summary] names it.
func Smooth(field string) Term { return Term{kind: smooth, fields: []string{field}} }

// Surface is a smooth function of several numbers together: a Gaussian process on up to
// 300 centres, whose width is chosen by the evidence.
func Surface(fields ...string) Term { return Term{kind: surface, fields: slices.Clone(fields)} }

// Seasonal is a smooth cycle of 10 harmonics. A time.Time is read by its own wall
// clock, and its period is in seconds.
func Seasonal(field string, period float64) Term {
	return Term{kind: seasonal, fields: []string{field}, period: period}
}

// Trend is for forecasts: a line with a flat prior, and a level and a slope that
// wander by learned amounts, and go on doing so beyond the last row. It carries its
// slope on for ever, so most series are better forecast with [Term.Damped].
func Trend(field string) Term { return Term{kind: trend, fields: []string{field}} }

// Size sets the knots of a [Smooth] or of a [Trend]'s slope, the centres of a
// [Surface], or the harmonics of [Seasonal].
func (t Term) Size(n int) Term {
	t.size = &n
	return t
}

// By makes the term each level's own departure, with learned variances. Add the
// common term too: Linear("x").By("g") beside Fixed("x") is a random slope on the
// centred x. An unseen level has the prior.
func (t Term) By(field string) Term {
	t.by = append(slices.Clip(t.by), field)
	return t
}

// name returns the term as it was written, but for its size.
func (t Term) name() string {
	arguments := t.fields
	if t.kind == correlated { // whose first argument is held as a By
		arguments, t.by = slices.Concat(t.by[:1], t.fields), t.by[1:]
	}
	if t.kind == seasonal {
		arguments = append(slices.Clip(arguments), fmt.Sprint(t.period))
	}
	name := fmt.Sprintf("%s(%s)", t.kind, strings.Join(arguments, ", "))
	if t.damped {
		name += ".Damped()"
	}
	for _, field := range t.by {
		name += ".By(" + field + ")"
	}
	return name
}

// kindOf returns the kind of a term from its name, which is all that a fitted model keeps of it.
func kindOf(name string) kind {
	before, _, _ := strings.Cut(name, "(")
	return kind(before)
}

// sizes has an entry for each kind that takes a Size.
var sizes = map[kind]struct{ byDefault, least int }{smooth: {20, 3}, trend: {20, 3}, surface: {300, 2}, seasonal: {10, 1}}

func (t Term) sizeOrDefault() int {
	if t.size != nil {
		return *t.size
	}
	return sizes[t.kind].byDefault
}

func (t Term) addTo(f *formula) error {
	refuse := func(format string, args ...any) error {
		return check.Errorf(blr.ErrOption, "%s %s", report.Printable(t.name()), fmt.Sprintf(format, args...))
	}
	named := slices.Concat(t.fields, t.by)
	switch limits, sized := sizes[t.kind]; {
	case t.kind == "":
		return check.Errorf(blr.ErrOption, "a part is the zero Term; make one with Fixed, Smooth or the like")
	case len(t.fields) == 0:
		return refuse("names no field")
	case len(slices.Compact(slices.Sorted(slices.Values(named)))) < len(named):
		return refuse("names a field twice")
	case len(t.by) > 1 && t.kind == correlated:
		return refuse("takes no By; join the two fields in one")
	case len(t.by) > 1:
		return refuse("has By twice; join the two fields in one")
	case t.damped && t.kind != trend:
		return refuse("is no Trend, and so cannot be Damped")
	case t.size != nil && !sized:
		return refuse("takes no Size")
	case t.sizeOrDefault() < limits.least:
		return refuse("has Size %d, want at least %d", *t.size, limits.least)
	case t.kind == seasonal && !(t.period > 0 && check.IsFinite(t.period)):
		return refuse("needs a finite period above 0")
	case slices.ContainsFunc(f.terms, func(other Term) bool { return other.name() == t.name() }):
		return refuse("is given twice")
	}
	f.terms = append(f.terms, t)
	return nil
}
