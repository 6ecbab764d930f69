package terms

import (
	"github.com/blr/blr/internal/linalg"
	"github.com/blr/blr/internal/parallel"
)

// PlainColumns returns the number of columns in blocks without levels.
func (d *Design) PlainColumns() int { return d.Start[d.plain] }

// View returns the design matrix of a table of rows. The plain columns are
// computed whenever they are read; only the entries of the levels are held. If
// sparse, the engine is told so.
func (d *Design) View(table linalg.Matrix, sparse bool) linalg.View {
	plain := linalg.ComputedView(table.Rows, d.PlainColumns(), func(dst linalg.Matrix, i0, j0 int) {
		d.compute(dst, table.Block(i0, i0+dst.Rows, 0, table.Cols), j0)
	})
	if d.plain == len(d.Blocks) {
		return plain
	}
	w := parallel.Borrow()
	defer w.Return()
	var e Entries
	start := make([]int, table.Rows+1)
	for i := range table.Rows {
		d.Append(w, &e, table.Row(i).Hi, d.plain, len(d.Blocks))
		start[i+1] = len(e.Columns)
	}
	var leading *linalg.View
	if plain.Cols > 0 {
		leading = &plain
	}
	view := linalg.SparseView(&linalg.SparseRows{Start: start, Columns: e.Columns, Values: linalg.Floats(e.Values)}, d.Columns(), leading)
	if !sparse {
		view.Sparse, view.Leading = nil, nil
	}
	return view
}

// compute sets dst to the plain columns from j0 on.
func (d *Design) compute(dst, rows linalg.Matrix, j0 int) {
	w := parallel.Borrow()
	defer w.Return()
	for k := range d.plain {
		from, to := max(j0, d.Start[k]), min(j0+dst.Cols, d.Start[k+1])
		switch {
		case from >= to:
		case to-from == d.Width(k):
			d.fillRows(w, dst.Block(0, dst.Rows, from-j0, to-j0), k, rows)
		default:
			whole, part := linalg.ScratchMatrix(w, dst.Rows, d.Width(k), linalg.Float64), dst.Block(0, dst.Rows, from-j0, to-j0)
			d.fillRows(w, whole, k, rows)
			part.Copy(whole.Block(0, dst.Rows, from-d.Start[k], to-d.Start[k]))
		}
		w.Release(0)
	}
}

// fillRows is Fill for several rows, which share the whitening.
func (d *Design) fillRows(w *parallel.Worker, dst linalg.Matrix, k int, rows linalg.Matrix) {
	const fewRows = 6 // too few to repay packing
	whitener := d.bases[k].whitener
	if whitener.Rows == 0 || rows.Rows < fewRows {
		for i := range rows.Rows {
			d.Fill(w, dst.Row(i).Hi, k, rows.Row(i).Hi)
		}
		return
	}
	raw := linalg.ScratchMatrix(w, rows.Rows, dst.Cols, linalg.Float64)
	for i := range rows.Rows {
		if dst.Row(i).Clear(); !d.fillRaw(w, raw.Row(i).Hi, k, rows.Row(i).Hi) {
			dst.Row(i).Copy(raw.Row(i))
			raw.Row(i).Clear()
		}
	}
	linalg.Multiply(w, dst, 1, linalg.Rows{Matrix: raw}, linalg.Rows{Matrix: whitener}, linalg.LowerB)
}
