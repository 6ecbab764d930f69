package auto

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/blr/blr/internal/model/report"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/formula"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/table"
	"github.com/blr/blr/tabular/internal/terms"
)

// A Revision is Auto's terms, changed for what the residuals of a fit show.
type Revision struct {
	Terms []formula.Term
	// Penalties has a guess at the λ of each new term, by its name.
	Penalties map[string]float64
	// LeastRise is how far the log evidence must rise for the revision to be kept.
	LeastRise float64

	isChanged bool
}

// A candidate is a term that a screen can judge by some cells.
type candidate struct {
	term formula.Term
	cells
	// charge is the gain that it must show, as the best of many.
	charge float64
	verdict
}

// A candidateSource is a proposer of terms that the residuals can show in one pass.
type candidateSource func(t *table.Table, fields []*reading) []*candidate

var candidateSources = []candidateSource{labelsBesideCurves, finerTerms, pairsOfLabels, slopesByLevel, seriesOfPanels}

// Revise screens every candidate, and takes the best in turn, each on what the earlier ones leave. It returns nil if none gains.
func Revise(team *parallel.Team, t *table.Table, list []formula.Term, latest *regression.Fit) *Revision {
	const mostTerms, leastRows = 6, 30
	if latest.Exact || len(t.Y) < leastRows {
		return nil
	}
	r := &Revision{Terms: slices.Clone(list), Penalties: map[string]float64{}}
	s, fields := newScreen(team, latest), readingsOf(team, t, list, latest)
	if team.Err() != nil {
		return nil
	}
	r.findIdentifiers(s, latest, fields)
	if r.isChanged && latest.Observations != nil { // The weights of the rows will change with their rates.
		return r
	}
	candidates := candidatesOf(t, fields)
	for range mostTerms {
		candidates = slices.DeleteFunc(candidates, func(c *candidate) bool { return r.has(c.term) })
		team.Run(len(candidates), 20*float64(len(candidates)*len(t.Y)), func(_ *parallel.Worker, k int) {
			candidates[k].verdict = s.judge(&candidates[k].cells)
		})
		candidates = slices.DeleteFunc(candidates, func(c *candidate) bool { return !(c.gain > c.charge) })
		if len(candidates) == 0 {
			break
		}
		best := slices.MaxFunc(candidates, func(a, b *candidate) int { return cmp.Compare(a.gain-a.charge, b.gain-b.charge) })
		s.take(&best.cells, best.variance)
		r.put(best.term, best.variance)
		r.LeastRise += best.charge / 2
	}
	if !r.isChanged {
		return nil
	}
	return r
}

// candidatesOf charges each candidate for the number of its kind, and for the time and the memory that a term takes.
func candidatesOf(t *table.Table, fields []*reading) (all []*candidate) {
	const byChance, perRow, perCell = 6, 1e-3, 2e-3
	rows := float64(len(t.Y))
	for _, source := range candidateSources {
		own := source(t, fields)
		for _, c := range own {
			const alwaysAffordable = 20_000
			if c.count() <= max(alwaysAffordable, 3*len(t.Y)) {
				c.charge = byChance + 2*math.Log(float64(len(own))) + perRow*rows + perCell*float64(c.count())
				all = append(all, c)
			}
		}
	}
	return all
}

// has reports whether a term is among those of r, at its size.
func (r *Revision) has(term formula.Term) bool {
	return slices.ContainsFunc(r.Terms, func(other formula.Term) bool {
		return isAlike(other, term) && (term.Size == nil || other.Size != nil && *other.Size >= *term.Size)
	})
}

// isAlike takes no notice of which of two fields is the By. Of the two whole numbers of a panel, only one is its time.
func isAlike(a, b formula.Term) bool {
	if a.Kind == b.Kind && a.Is(terms.KindFactor, terms.KindTrend) && a.By != nil && slices.Equal(a.By, b.Fields) && slices.Equal(a.Fields, b.By) {
		return true
	}
	return a.Kind == b.Kind && slices.Equal(a.Fields, b.Fields) && slices.Equal(a.By, b.By)
}

// put adds a term, or replaces a smaller one.
func (r *Revision) put(term formula.Term, variance float64) {
	r.isChanged = true
	if k := slices.IndexFunc(r.Terms, func(other formula.Term) bool { return isAlike(other, term) }); k >= 0 {
		r.Terms[k] = term
		return
	}
	r.Terms = append(r.Terms, term)
	if term.Is(terms.KindFactor, terms.KindLinear) {
		r.Penalties[term.Name()] = 1 / variance
	}
}

// termOf returns a term of Auto's on one field, for each level of any other.
func termOf(kind terms.Kind, field string, by ...string) formula.Term {
	return formula.Term{Kind: kind, Fields: []string{field}, By: by, Damped: kind == terms.KindTrend, Auto: true}
}

// because gives a term its reason, with the names of some fields in the place of each %s.
func because(term formula.Term, format string, names ...string) formula.Term {
	var printable []any
	for _, name := range names {
		printable = append(printable, report.Printable(name))
	}
	term.Why = fmt.Sprintf(format, printable...)
	return term
}

func sized(term formula.Term, size int) formula.Term {
	term.Size = &size
	return term
}
