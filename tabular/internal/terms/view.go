package terms

import (
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// View returns the design matrix of a table of rows. The plain columns are
// computed whenever they are read, unless they are costly and there is room to hold
// them. If sparse, the engine is told so.
func (d *Design) View(team *parallel.Team, table linalg.Matrix, sparse bool) linalg.View {
	return d.view(team, table, sparse, d.traits[0].Whitener.Rows > 0)
}

// HeldView is View for a design that many fits will read, so that any plain columns are worth holding.
func (d *Design) HeldView(team *parallel.Team, table linalg.Matrix, sparse bool) linalg.View {
	return d.view(team, table, sparse, true)
}

func (d *Design) view(team *parallel.Team, table linalg.Matrix, sparse, hold bool) linalg.View {
	plain := linalg.ComputedView(table.Rows, d.PlainColumns(), func(dst linalg.Matrix, i0, j0 int) {
		d.compute(dst, table.Block(i0, i0+dst.Rows, 0, table.Cols), j0, nil)
	})
	const mostHeld = 1 << 25 // values
	if hold && plain.Cols > 0 && table.Rows <= mostHeld/plain.Cols {
		held := d.Plain(team, table)
		plain = held.View()
	}
	plain.IsScaled, plain.Cubics = d.isScaled, d.cubics(table)
	return d.withLevels(plain, table, sparse, nil)
}

// Batch returns the design matrix of some new rows, its plain columns in the worker's memory, and what each row's columns miss.
func (d *Design) Batch(w *parallel.Worker, rows linalg.Matrix) (x linalg.View, plain linalg.Matrix, unresolved [][]Unresolved) {
	plain = linalg.Matrix{Rows: rows.Rows, Cols: d.PlainColumns(), Stride: d.PlainColumns(), Data: linalg.Floats(w.Floats(rows.Rows * d.PlainColumns()))}
	unresolved = make([][]Unresolved, rows.Rows)
	d.compute(plain, rows, 0, func(i, k int, share float64) {
		unresolved[i] = append(unresolved[i], Unresolved{Block: k, Share: share})
	})
	for i := range unresolved {
		for k := range d.plain {
			unresolved[i] = d.appendBeyond(unresolved[i], k, rows.HighRow(i))
		}
	}
	return d.withLevels(plain.View(), rows, true, unresolved), plain, unresolved
}

// withLevels puts the columns of the levels beside the plain ones. Unless unresolved is nil, it appends what they miss of each row.
func (d *Design) withLevels(plain linalg.View, table linalg.Matrix, sparse bool, unresolved [][]Unresolved) linalg.View {
	if d.plain == len(d.Blocks) {
		return plain
	}
	w := parallel.Borrow()
	defer w.Return()
	var e Entries
	start := make([]int, table.Rows+1)
	for i := range table.Rows {
		d.Append(w, &e, table.HighRow(i), d.plain, len(d.Blocks))
		if start[i+1] = len(e.Columns); unresolved != nil {
			unresolved[i] = append(unresolved[i], e.Unresolved...)
		}
		e.Unresolved = e.Unresolved[:0]
	}
	var leading *linalg.View
	if plain.Cols > 0 {
		leading = &plain
	}
	view := linalg.SparseView(&linalg.SparseRows{Start: start, Columns: e.Columns, Values: linalg.Floats(e.Values)}, d.Columns(), leading)
	view.IsScaled = d.isScaled
	if !sparse {
		view.Sparse, view.Leading = nil, nil
	}
	return view
}

// isScaled spares the engine a second look at the columns of zeros. Only a flat line is in the caller's units.
func (d *Design) isScaled(j int) bool {
	k := d.BlockOf(j)
	return d.Blocks[k].Group != Flat || !d.traits[k].Linear
}
