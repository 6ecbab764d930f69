package auto

import (
	"fmt"
	"slices"

	"github.com/blr/blr/tabular/internal/formula"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/table"
	"github.com/blr/blr/tabular/internal/terms"
)

// finerTerms offers more knots for a curve, and more harmonics for a daily cycle, where finer bins than they can follow have effects.
func finerTerms(t *table.Table, fields []*reading) (all []*candidate) {
	const growth, mostSize, rowsForEach = 3, 200, 4
	for _, f := range fields {
		size := growth * f.size
		if !f.isUsedUp || size > mostSize || rowsForEach*size > len(t.Y) {
			continue
		}
		var bins *grouping
		switch {
		case f.term.Is(terms.KindSmooth) && (f.levels == nil || f.levels.count > size):
			bins = binned(t.Column(f.place), size)
		case f.term.Is(terms.KindCalendar) && terms.Shown(terms.Sorted(t.Column(f.place)))[terms.Day] > size:
			bins = phased(t.Column(f.place), terms.Day, 2*size)
		default:
			continue
		}
		term := sized(f.term, size)
		term.Why = fmt.Sprintf("%v has a Size of %d, since the rows show finer detail", term, size)
		all = append(all, &candidate{term: term, cells: cells{outer: bins}})
	}
	return all
}

// firstStates is the number of states with which a trend of Auto's starts.
const firstStates = 150

// WithAllStates returns a copy of some terms, in which a trend has a state at every time.
func WithAllStates(list []formula.Term) []formula.Term {
	list = slices.Clone(list)
	for k := range list {
		list[k].States = 0
	}
	return list
}

// MoreStates gives a state at every time to a trend that is short of them, and makes much use of those that it has. It is nil if there is none.
func MoreStates(list []formula.Term, latest *regression.Fit) *Revision {
	const much, leastRise = 0.15 * firstStates, 3
	isShort := func(term formula.Term) bool {
		var params float64
		for _, k := range blocksOf(latest, term) {
			if states := latest.Design.States(k); states != nil && term.States > 0 && states.IsThinned() {
				params += latest.Params(k)
			}
		}
		return params > much
	}
	if latest.Exact || !slices.ContainsFunc(list, isShort) {
		return nil
	}
	return &Revision{Terms: WithAllStates(list), LeastRise: leastRise}
}

// isUsedUp reports whether the prior holds back little of some curve or cycle of a term.
func isUsedUp(latest *regression.Fit, term formula.Term) bool {
	const most, fewest = 0.5, 6
	return slices.ContainsFunc(blocksOf(latest, term), func(k int) bool {
		width := latest.Design.Width(k)
		return width >= fewest && latest.Params(k) > most*float64(width)
	})
}

// blocksOf returns the blocks of a term.
func blocksOf(f *regression.Fit, term formula.Term) (blocks []int) {
	name := term.Name()
	for k, b := range f.Design.Blocks {
		if f.Terms[b.Term].Name == name {
			blocks = append(blocks, k)
		}
	}
	return blocks
}
