// Package auto chooses the terms of Auto: first from the values of the fields, and then from the residuals of a fit.
package auto

import (
	"slices"

	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/formula"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/table"
)

// A Proposer offers terms, given the residuals of a fit. Each is kept only if the fit gains by it.
type Proposer interface {
	// Propose returns the next term to try beside those of the latest fit, or nil if it has no more.
	Propose(team *parallel.Team, latest *regression.Fit, outlook Outlook) (*regression.Proposal, error)
}

// An Outlook hears what share of a search is done, and how many proposals now look likely. Its error stops the search.
type Outlook func(done float64, likely int) error

// Proposers returns those that suit some terms, in the order in which to ask them. Terms that the caller named get none.
func Proposers(t *table.Table, list []formula.Term) []Proposer {
	all := []Proposer{newSurface(t, list)}
	return slices.DeleteFunc(all, func(p Proposer) bool { return p == nil })
}
