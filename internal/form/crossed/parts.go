package crossed

import (
	"slices"

	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Parts are the rest of a saved [Posterior], beside its [Stored].
type Parts struct {
	Inside []float64 // the sums within the envelope, row after row
	// Joins has the entries of E below its diagonal, row after row, and Counts how many each row has.
	Counts, Columns []int
	Joins           []float64
	Regression      []float64 // G, row after row
}

// Parts returns the rest of p, which may share memory with it.
func (p *Posterior) Parts() (parts Parts) {
	parts.Inside = p.inside.values
	for i := 0; i < len(p.Sparse) && !p.joins.isEmpty(); i++ {
		before := len(parts.Columns)
		for k := p.joins.starts[i]; k < p.joins.starts[i+1] && int(p.joins.columns[k]) < i; k++ {
			parts.Columns = append(parts.Columns, int(p.joins.columns[k]))
			parts.Joins = append(parts.Joins, p.joins.values[k])
		}
		parts.Counts = append(parts.Counts, len(parts.Columns)-before)
	}
	rows := len(p.Sparse)
	if p.RowOf != nil {
		rows = 1 + slices.Max(p.RowOf)
	}
	for i := range rows {
		parts.Regression = append(parts.Regression, p.regression.row(i)...)
	}
	return parts
}

// Assemble returns the posterior that has some parts, given the λ of each column. It returns nil if they do not fit together.
func Assemble(team *parallel.Team, stored Stored, parts Parts, penalties []float64) *Posterior {
	p := &Posterior{Stored: stored, penalties: penalties}
	if !p.isValid(parts) {
		return nil
	}
	p.inside = newEnvelope(p.Reach)
	p.inside.values = parts.Inside
	p.regression = block{values: parts.Regression, cols: p.Dense(), stride: p.Dense()}
	if !p.setJoins(parts) {
		return nil
	}
	p.solver = newSolver(team, &p.Layout, p.inside, &p.joins, Prior{penalties, p.TimeConstants})
	if p.solver == nil {
		return nil
	}
	if !p.joins.isEmpty() {
		p.draws = p.draw(team, finalDraws, p.keys(), nil)
		if !linalg.Floats(p.draws.products.values).IsFinite() {
			return nil
		}
	}
	p.complete(team)
	return p
}

func (p *Posterior) isValid(parts Parts) bool {
	if p.Columns != len(p.penalties) || !p.Layout.IsValid() {
		return false
	}
	size := len(p.Reach)
	for _, reach := range p.Reach {
		size += reach
	}
	rows := len(p.Sparse)
	if p.RowOf != nil {
		if len(p.RowOf) != rows || rows == 0 || slices.Min(p.RowOf) < 0 || slices.Max(p.RowOf) >= rows {
			return false
		}
		rows = 1 + slices.Max(p.RowOf)
	}
	for j, place := range p.Places() {
		if place < 0 && !(p.penalties[j] > 0) {
			return false
		}
	}
	return len(parts.Inside) == size && int64(len(parts.Regression)) == int64(rows)*int64(p.Dense()) && len(p.Shift) == p.Dense() &&
		p.Whitener.Rows == p.Dense() && len(p.Means) == p.Columns && len(p.Squares) == p.Columns && len(p.TimeConstants) == len(p.Chains) &&
		!slices.ContainsFunc(p.TimeConstants, func(v float64) bool { return !(v > 0) })
}

// setJoins makes E of its lower triangle, and reports whether that lies outside the envelope.
func (p *Posterior) setJoins(parts Parts) bool {
	if len(parts.Columns) != len(parts.Joins) || len(parts.Counts) != len(p.Sparse) && len(parts.Counts) > 0 {
		return false
	}
	eachEntry := func(visit func(i, j int, v float64)) bool {
		k := 0
		for i, count := range parts.Counts {
			for before := -1; count > 0; count, k = count-1, k+1 {
				if k >= len(parts.Columns) || parts.Columns[k] <= before || parts.Columns[k] >= i-p.Reach[i] {
					return false
				}
				before = parts.Columns[k]
				visit(i, before, parts.Joins[k])
			}
		}
		return k == len(parts.Columns)
	}
	if !eachEntry(func(int, int, float64) {}) {
		return false
	}
	p.joins = newJoins(len(p.Sparse), func(visit func(i, j int, v float64)) { eachEntry(visit) })
	return true
}
