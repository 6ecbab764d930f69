package tabular

import (
	"fmt"
	"math"
	"slices"

	"github.com/blr/blr/internal/model/report"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/likelihood"
	"github.com/blr/blr/tabular/internal/terms"
)

// Damped makes a [Trend] whose slope fades to 0, over about the span of the training rows,
// and which has no flat line. It usually forecasts better. If rows share a time, it also
// learns a shock that they share, and gives each new time a new one. With [Term.By], in
// either order, each level has its own start too. On any other term it is [blr.ErrOption].
func (t Term) Damped() Term {
	t.damped = true
	return t
}

// The groups within a damped trend.
const (
	startGroup = iota
	levelGroup
	slopeGroup
	shockGroup
)

// The knots of a damped trend under By are few, since thousands of levels may have them.
const levelKnotsBy, slopeKnotsBy = 13, 4

// damped returns the blocks of a damped trend.
func (t *table) damped(term Term, all []Term, places []int, slopeKnots int) (blocks []terms.Block) {
	if term.by != nil && !slices.ContainsFunc(all, func(other Term) bool { return t.hasIntercepts(other, term.by[0]) }) {
		blocks = append(blocks, terms.Block{Group: startGroup, Basis: &terms.Dummies{Count: 1}})
	}
	times := slices.Compact(terms.Sorted(t.values.Column(places[0]).Hi))
	if len(times) < 2 {
		return blocks
	}
	// Under Binomial a row is many trials, and no noise stands in for the shock that they share.
	hasShocks := t.sharesTimes(term) || t.Family.Kind == likelihood.Binomial && t.Family.Size > 0
	knots := walkKnots
	switch {
	case term.by != nil:
		if knots = levelKnotsBy; term.size == nil {
			slopeKnots = slopeKnotsBy
		}
		knots = max(knots, slopeKnots)
	case hasShocks:
		knots /= 2 // as each has two columns
	}
	blocks = append(blocks,
		terms.Block{Inputs: places, Group: levelGroup, Basis: terms.NewLevel(times, knots)},
		terms.Block{Inputs: places, Group: slopeGroup, Basis: terms.NewSlope(times, slopeKnots)})
	if hasShocks {
		blocks = append(blocks, terms.Block{Inputs: places, Group: shockGroup, Basis: terms.NewShock(times, knots)})
	}
	return blocks
}

// hasIntercepts reports whether a term gives each level of a field an effect. Fixed and
// Linear do so for a string, but read a numeric ID as a number.
func (t *table) hasIntercepts(term Term, field string) bool {
	if term.kind == correlated {
		return slices.Contains(term.by, field)
	}
	return term.by == nil && slices.Contains(term.fields, field) && t.roleOf(term, field) == fields.AsLabel
}

// sharesTimes reports whether many rows have the time of another, within a level if the trend has By.
func (t *table) sharesTimes(term Term) bool {
	const many = 0.2
	_, places := t.places(term, term.fields[0])
	if term.by != nil {
		_, by := t.places(term, term.by[0])
		places = []int{places[0], by[0]}
	}
	seen, rows := map[[2]float64]struct{}{}, 0
	for i := range t.values.Rows {
		var key [2]float64
		for k, at := range places {
			key[k] = t.values.Row(i).Hi[at]
		}
		if !math.IsNaN(key[0] + key[1]) {
			seen[key], rows = struct{}{}, rows+1
		}
	}
	return float64(rows-len(seen)) > many*float64(rows)
}

// sharedTimeWarnings returns a warning for each plain Trend that would take a shock for a lasting change.
func (t *table) sharedTimeWarnings(list []Term) (warnings []string) {
	for _, term := range list {
		if term.kind != trend || term.damped {
			continue
		}
		hasShocks := func(other Term) bool {
			return (other.kind == factor || other.damped) && other.fields[0] == term.fields[0] && slices.Equal(other.by, term.by)
		}
		if !slices.ContainsFunc(list, hasShocks) && t.sharesTimes(term) {
			warnings = append(warnings, fmt.Sprintf("many rows share a time, and %s takes any shock that they share for a lasting change, so its forecasts may be far too wide; use %s, which learns the shock",
				report.Printable(term.name()), report.Printable(term.Damped().name())))
		}
	}
	return warnings
}

// shockWarnings returns a warning for each damped trend with large shocks, and too few columns for them.
// The noise then takes up the rest, and a forecast counts that part twice.
func (r *review) shockWarnings() (warnings []string) {
	const large = 0.5 // of the noise variance
	d := r.mean.Design
	for k, b := range d.Blocks {
		shock, isShock := b.Basis.(*terms.Shock)
		if !isShock || shock.IsComplete() || !(math.Pow(r.mean.PriorStdDev(d.Start[k]), 2) > large*r.mean.NoiseVar()) {
			continue
		}
		names := r.fieldsOf(&b)
		cure := Term{kind: factor, fields: names[:1], by: names[1:]}.name()
		if !slices.Contains(r.mean.Names, cure) {
			// It names both, since Auto adds no trend for a field that another term names.
			warnings = append(warnings, fmt.Sprintf("%s has too many times to give each its own shock, so the noise takes up part of the shocks, and a forecast counts that part twice; give both %[1]s and %[2]s",
				report.Printable(r.mean.Names[b.Term]), report.Printable(cure)))
		}
	}
	return warnings
}
