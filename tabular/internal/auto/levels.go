package auto

import (
	"github.com/blr/blr/tabular/internal/table"
	"github.com/blr/blr/tabular/internal/terms"
)

// canGroup reports whether a field is a label, or a whole number with few enough values to be one of several.
func (f *reading) canGroup() bool {
	const mostValues = 60
	return f.levels != nil && f.levels.count > 1 && (f.standard == nil || f.levels.count <= mostValues)
}

// pairsOfLabels offers an effect for each pair of levels of two labels.
func pairsOfLabels(_ *table.Table, fields []*reading) (all []*candidate) {
	for k, a := range fields {
		for _, b := range fields[:k] {
			if !a.canGroup() || !b.canGroup() || a.field == b.field {
				continue
			}
			if min(a.levels.count, b.levels.count) == 2 && a.standard != nil && b.standard != nil { // A surface serves two numbers better.
				continue
			}
			outer, inner := a, b
			if inner.levels.count > outer.levels.count { // The fit eliminates the By first.
				outer, inner = b, a
			}
			term := because(termOf(terms.KindFactor, inner.field, outer.field), "each pair of %s and %s has an effect of its own", b.field, a.field)
			all = append(all, &candidate{term: term, cells: cells{outer: outer.levels, inner: inner.levels}})
		}
	}
	return all
}

// slopesByLevel offers each level of a label its own slope on a number.
func slopesByLevel(_ *table.Table, fields []*reading) (all []*candidate) {
	for _, by := range fields {
		for _, f := range fields {
			if by.term.Is(terms.KindFactor) && f.standard != nil && f.field != by.field {
				term := because(termOf(terms.KindLinear, f.field, by.field), "the slope on %s differs by %s", f.field, by.field)
				all = append(all, &candidate{term: term, cells: cells{outer: by.levels, x: f.standard, penalty: by.penalty}})
			}
		}
	}
	return all
}
