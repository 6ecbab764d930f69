package terms

import (
	"math"
	"sort"

	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// PlainColumns returns the number of columns in blocks without levels.
func (d *Design) PlainColumns() int { return d.Start[d.plain] }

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
func (d *Design) Batch(w *parallel.Worker, rows linalg.Matrix) (x linalg.View, plain linalg.Matrix, missed [][]Unresolved) {
	plain = linalg.Matrix{Rows: rows.Rows, Cols: d.PlainColumns(), Stride: d.PlainColumns(), Data: linalg.Floats(w.Floats(rows.Rows * d.PlainColumns()))}
	missed = make([][]Unresolved, rows.Rows)
	d.compute(plain, rows, 0, func(i, k int, share float64) { missed[i] = append(missed[i], Unresolved{Block: k, Share: share}) })
	for i := range missed {
		for k := range d.plain {
			missed[i] = d.AppendBeyond(missed[i], k, rows.HighRow(i))
		}
	}
	return d.withLevels(plain.View(), rows, true, missed), plain, missed
}

// withLevels puts the columns of the levels beside the plain ones. Unless missed is nil, it adds to that.
func (d *Design) withLevels(plain linalg.View, table linalg.Matrix, sparse bool, missed [][]Unresolved) linalg.View {
	if d.plain == len(d.Blocks) {
		return plain
	}
	w := parallel.Borrow()
	defer w.Return()
	var e Entries
	start := make([]int, table.Rows+1)
	for i := range table.Rows {
		d.Append(w, &e, table.HighRow(i), d.plain, len(d.Blocks))
		if start[i+1] = len(e.Columns); missed != nil {
			missed[i] = append(missed[i], e.Unresolved...)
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

// Plain returns the plain columns of a table of rows.
func (d *Design) Plain(team *parallel.Team, table linalg.Matrix) linalg.Matrix {
	const rowsPerTask = 192
	plain := linalg.NewMatrix(table.Rows, d.PlainColumns(), linalg.Float64)
	team.Split(table.Rows, rowsPerTask, float64(plain.Data.Len())*float64(plain.Cols), func(_ *parallel.Worker, from, to int) {
		d.compute(plain.Block(from, to, 0, plain.Cols), table.Block(from, to, 0, table.Cols), 0, nil)
	})
	return plain
}

// BlockOf returns the block that has column j.
func (d *Design) BlockOf(j int) int { return sort.SearchInts(d.Start, j+1) - 1 }

// isScaled spares the engine a second look at the columns of zeros. Only a flat line is in the caller's units.
func (d *Design) isScaled(j int) bool {
	k := d.BlockOf(j)
	return d.Blocks[k].Group != Flat || !d.traits[k].Linear
}

// compute sets dst to the plain columns from j0 on. Unless missed is nil, it gets what [Design.Fill] returns.
func (d *Design) compute(dst, rows linalg.Matrix, j0 int, missed func(i, k int, share float64)) {
	w := parallel.Borrow()
	defer w.Return()
	for k := range d.plain {
		from, to := max(j0, d.Start[k]), min(j0+dst.Cols, d.Start[k+1])
		switch {
		case from >= to:
		case to-from == d.Width(k):
			d.fillRows(w, dst.Block(0, dst.Rows, from-j0, to-j0), k, rows, missed)
		default:
			whole, part := linalg.ScratchMatrix(w, dst.Rows, d.Width(k), linalg.Float64), dst.Block(0, dst.Rows, from-j0, to-j0)
			d.fillRows(w, whole, k, rows, missed)
			part.Copy(whole.Block(0, dst.Rows, from-d.Start[k], to-d.Start[k]))
		}
		w.Release(0)
	}
}

// fillRows is Fill for several rows, which share the whitening.
func (d *Design) fillRows(w *parallel.Worker, dst linalg.Matrix, k int, rows linalg.Matrix, missed func(i, k int, share float64)) {
	const fewRows = 6 // too few to repay packing
	whitener := d.traits[k].Whitener
	if whitener.Rows == 0 || rows.Rows < fewRows {
		b := &d.Blocks[k]
		simple := whitener.Rows == 0 && len(b.Inputs) == 1 && b.Aliased == nil && b.Fences == nil // which most are, and it halves their cost
		for i := range rows.Rows {
			values, row := dst.Data.Hi[i*dst.Stride:][:dst.Cols], rows.Data.Hi[i*rows.Stride:]
			if simple && !math.IsNaN(row[b.Inputs[0]]) {
				b.Basis.Fill(values, row[b.Inputs[0]:][:1])
			} else if share := d.Fill(w, values, k, row); share > 0 && missed != nil {
				missed(i, k, share)
			}
		}
		return
	}
	raw := linalg.ScratchMatrix(w, rows.Rows, dst.Cols, linalg.Float64)
	for i := range rows.Rows {
		dst.Row(i).Clear()
		if !d.fillRaw(w, raw.Row(i).Hi, k, rows.Row(i).Hi) {
			dst.Row(i).Copy(raw.Row(i))
			raw.Row(i).Clear()
		}
	}
	linalg.Multiply(w, dst, 1, linalg.Rows{Matrix: raw}, linalg.Rows{Matrix: whitener}, linalg.LowerB)
	if s := d.Interaction(k); s != nil {
		for i := 0; missed != nil && i < rows.Rows; i++ {
			if share := s.missedShare(dst.HighRow(i), d.Blocks[k].Inputs, rows.HighRow(i)); share > 0 {
				missed(i, k, share)
			}
		}
		d.project(w, dst, k, rows)
	}
}
