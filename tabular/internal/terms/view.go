package terms

import (
	"sync"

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
	plain.IsCostly = d.traits[0].Whitener.Rows > 0
	const mostHeld = 1 << 25 // values
	if hold && plain.Cols > 0 && table.Rows <= mostHeld/plain.Cols {
		held := d.Plain(team, table)
		plain = held.View()
	}
	plain.IsScaled, plain.Cubics = d.isScaled, d.cubics(table)
	return d.withLevels(team, plain, table, sparse, nil)
}

// Batch is [Design.Expand] for some new rows. It returns their design matrix, its plain columns in the worker's memory, and each row's effects.
func (d *Design) Batch(w *parallel.Worker, rows linalg.Matrix) (x linalg.View, plain linalg.Matrix, effects [][]Effect) {
	plain = linalg.Matrix{Rows: rows.Rows, Cols: d.PlainColumns(), Stride: d.PlainColumns(), Data: linalg.Floats(w.Floats(rows.Rows * d.PlainColumns()))}
	effects = make([][]Effect, rows.Rows)
	d.compute(plain, rows, 0, func(i, k int, share float64) {
		effects[i] = append(effects[i], d.offCentres(k, share, rows.HighRow(i)))
	})
	for i := range effects {
		for k := range d.plain {
			effects[i] = d.appendRest(effects[i], k, rows.HighRow(i))
		}
	}
	return d.withLevels(parallel.NewTeam(1, nil), plain.View(), rows, true, effects), plain, effects
}

// withLevels puts the columns of the levels beside the plain ones. Unless effects is nil, it appends those of each row.
func (d *Design) withLevels(team *parallel.Team, plain linalg.View, table linalg.Matrix, sparse bool, effects [][]Effect) linalg.View {
	if d.plain == len(d.Blocks) {
		return plain
	}
	var leading *linalg.View
	if plain.Cols > 0 {
		leading = &plain
	}
	view := linalg.SparseView(d.levelEntries(team, table, effects), d.Columns(), leading)
	view.IsScaled = d.isScaled
	if !sparse {
		view.Sparse, view.Leading = nil, nil
	}
	return view
}

// levelEntries returns the columns of the blocks with levels.
func (d *Design) levelEntries(team *parallel.Team, table linalg.Matrix, effects [][]Effect) *linalg.SparseRows {
	const rowsPerTask, flopsPerBlock = 2048, 1000
	all, parts := &linalg.SparseRows{Start: make([]int, table.Rows+1)}, sync.Pool{New: func() any { return new(Expansion) }}
	var turns parallel.Turns
	team.Split(table.Rows, rowsPerTask, flopsPerBlock*float64(table.Rows)*float64(len(d.Blocks)-d.plain), func(w *parallel.Worker, from, to int) {
		e := parts.Get().(*Expansion)
		defer parts.Put(e)
		e.Reset()
		defer turns.Take(from/rowsPerTask, func() {
			if from == 0 { // later rows are likely to have as many entries
				size := len(e.Columns) * (table.Rows/to + min(1, table.Rows%to))
				all.Columns = make([]int32, 0, size)
				all.Values.Hi = make([]float64, 0, size)
			}
			for i := from; i < to; i++ {
				all.Start[i+1] += len(all.Columns)
			}
			all.Columns = append(all.Columns, e.Columns...)
			all.Values.Hi = append(all.Values.Hi, e.Values...)
		})
		for i := from; i < to; i++ {
			d.Expand(w, e, d, table.HighRow(i), d.plain, len(d.Blocks))
			all.Start[i+1] = len(e.Columns)
			if effects != nil {
				effects[i] = append(effects[i], e.Effects...)
			}
			e.Effects = e.Effects[:0]
		}
	})
	for i := 0; team.Err() != nil && i < table.Rows; i++ { // the rows that a stopped team left out are empty
		all.Start[i+1] = max(all.Start[i+1], all.Start[i])
	}
	return all
}

// isScaled spares the engine a second look at the columns of zeros. Only a flat line is in the caller's units.
func (d *Design) isScaled(j int) bool {
	k := d.BlockOf(j)
	return d.Blocks[k].Group != Flat || !d.traits[k].Linear
}
