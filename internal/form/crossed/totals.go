package crossed

import (
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Totals are the weighted products of some rows that are no longer at hand.
type Totals struct {
	Count moments.Count
	// Full has the products among the ones, the leading columns and y, each less its Shift.
	Full  linalg.Matrix
	Shift []float64
	// Columns has an entry for every column. Those of the leading ones, and of any that no row has, are empty.
	Columns []ColumnTotals
	// ColumnOf has the column that each number in Others stands for.
	ColumnOf []int32
	// Step is nil unless the rows are the linearisation of a likelihood.
	Step *Step
}

// ColumnTotals are the products of one column beyond the leading ones.
type ColumnTotals struct {
	Full []float64
	// Others has the columns with which it has Products, itself among them. Only one of two columns lists the other.
	Others   []int32
	Products []float64
}

// Layout lays the totals out, as [NewLayout] does a view.
func (t *Totals) Layout(factors []Factor) *Layout {
	hasRows := make([]bool, len(t.Columns))
	for j, c := range t.Columns {
		hasRows[j] = c.Full != nil
	}
	return newLayout(len(t.Shift)-2, hasRows, factors)
}

// Fit is [Design.Fit] for the totals. It lets go of their columns, which may take as much memory as the fit.
func (t *Totals) Fit(team *parallel.Team, l *Layout, problem Problem) (_ *Fit, bad int) {
	Reclaim(len(l.Sparse) * l.Dense())
	s := t.sumsFor(l)
	t.Columns = nil
	Reclaim(len(s.cross.values))
	if t.Step == nil {
		return s.fit(team, problem)
	}
	return t.Step.take(team, s, problem)
}

func (t *Totals) sumsFor(l *Layout) *sums {
	d := &Design{Layout: l, places: l.Places(), crossRows: l.twinRows()}
	s := d.newSums()
	s.count = t.Count
	spread := func(dst, full []float64) {
		copy(dst, full[:1+l.Leading])
		dst[l.Dense()] = full[1+l.Leading]
	}
	spread(s.shift, t.Shift)
	for place := range 1 + l.Leading {
		spread(s.dense.HighRow(place), t.Full.HighRow(place))
	}
	spread(s.dense.HighRow(l.Dense()), t.Full.HighRow(1+l.Leading))
	for j, c := range t.Columns {
		switch place := int(d.places[j]); {
		case c.Full == nil:
		case place >= 0:
			spread(s.dense.HighRow(place), c.Full)
		default:
			spread(s.crossOf(^place), c.Full)
		}
	}
	s.addProducts(t)
	s.mirrorThin()
	return s
}

// addProducts puts each product of two columns beyond the leading ones in its place.
func (s *sums) addProducts(t *Totals) {
	s.joins = newJoins(len(s.Sparse), func(join func(i, j int, v float64)) {
		for j, c := range t.Columns {
			for k, other := range c.Others {
				other = t.ColumnOf[other]
				a, b := int(min(s.places[j], s.places[other])), int(max(s.places[j], s.places[other]))
				switch v := c.Products[k]; {
				case a >= 0:
					s.dense.HighRow(a)[b], s.dense.HighRow(b)[a] = v, v
				case b >= 0:
					s.crossOf(^a)[b] = v
				case s.inside.at(^a, ^b) != nil:
					*s.inside.at(^a, ^b) = v
				default:
					join(^a, ^b, v)
				}
			}
		}
	})
}
