package tabular

import (
	"slices"

	"github.com/blr/blr/tabular/internal/terms"
)

// Correlated gives each level of by an intercept and a slope on each number, with a
// learned covariance: lme4's (1 + fields | by). Add the common slopes too, with [Fixed].
// The fit does not depend on the fields' origins or units. An unseen level has the
// prior. With no fields it is [Factor].
func Correlated(by string, fields ...string) Term {
	if len(fields) == 0 {
		return Factor(by)
	}
	return Term{kind: correlated, fields: slices.Clone(fields), by: []string{by}}
}

// mixtures returns the blocks of Correlated, which start with no correlation.
func (t *table) mixtures(term Term) (blocks []terms.Block) {
	var places []int
	for _, name := range term.fields {
		_, more := t.places(term, name)
		places = append(places, more...)
	}
	for group, mixture := range terms.NewMixtures(t.counts(), t.columns(places)) {
		blocks = append(blocks, terms.Block{Inputs: places, Group: group, Basis: mixture})
	}
	return blocks
}
