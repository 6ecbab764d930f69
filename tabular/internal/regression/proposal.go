package regression

import (
	"errors"
	"slices"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/terms"
)

// A Proposal is a term that may improve a fit.
type Proposal struct {
	Term terms.Term
	// Block has the term's columns. It goes before all others, and gets a group of its own.
	Block terms.Block
	// Penalty is a guess at the λ of that group.
	Penalty float64
}

// Try returns a coarse fit with the proposed term if that raises the evidence, and otherwise f itself.
func (f *Fit) Try(team *parallel.Team, p *Proposal) (*Fit, error) {
	const leastRise = 1 // Less is not worth the columns.
	block := p.Block
	block.Term = len(f.Terms)
	block.Group = len(f.Design.Blocks)
	richer := *f
	richer.Terms = append(slices.Clip(f.Terms), p.Term)
	richer.accuracy = fit.Coarse
	richer.aliases = shifted(f.aliases)
	planned, err := richer.plan(team.Part(0, 0), slices.Concat([]terms.Block{block}, f.Design.Blocks))
	if err != nil {
		return f, nil // There is no room for it.
	}
	start := fit.StartOf(f.Posterior)
	if start != nil {
		start[block.Group] = p.Penalty
	}
	solved, err := planned.solveFrom(team, start)
	if errors.Is(err, check.ErrSingular) || err == nil && solved.LogEvidence() <= f.LogEvidence()+leastRise {
		return f, team.Err()
	}
	return solved, err
}

// shifted returns aliases for a design that has one more block in front.
func shifted(aliases []Alias) (moved []Alias) {
	for _, a := range aliases {
		parts := slices.Clone(a.Parts)
		for k := range parts {
			parts[k].Block++
		}
		moved = append(moved, Alias{parts})
	}
	return moved
}

// startFromEarlier gives each block the penalty of the one that had its place in a term of the same name.
func (f *Fit) startFromEarlier() fit.Start {
	if f.Earlier == nil {
		return nil
	}
	before, start := fit.StartOf(f.Earlier.Posterior), fit.Start{}
	left := map[string][]float64{}
	for _, b := range f.Earlier.Design.Blocks {
		name := f.Earlier.Terms[b.Term].Name
		left[name] = append(left[name], before[b.Group])
	}
	for _, b := range f.Design.Blocks {
		name := f.Terms[b.Term].Name
		penalty := f.Penalties[name]
		if own := left[name]; len(own) > 0 {
			penalty, left[name] = own[0], own[1:]
		}
		if b.Group != terms.Flat && penalty > 0 {
			start[b.Group] = penalty
		}
	}
	return start
}
