package terms

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Plain returns the plain columns of a table of rows.
func (d *Design) Plain(team *parallel.Team, table linalg.Matrix) linalg.Matrix {
	const rowsPerTask = 192
	plain := linalg.NewMatrix(table.Rows, d.PlainColumns(), linalg.Float64)
	team.Split(table.Rows, rowsPerTask, float64(plain.Data.Len())*float64(plain.Cols), func(_ *parallel.Worker, from, to int) {
		d.compute(plain.Block(from, to, 0, plain.Cols), table.Block(from, to, 0, table.Cols), 0, nil)
	})
	return plain
}

// FillPlain is Plain on one worker, in given memory.
func (d *Design) FillPlain(dst, rows linalg.Matrix) { d.compute(dst, rows, 0, nil) }

// compute sets dst to the plain columns from j0 on. Unless unresolved is nil, it is given each share above 0 that [Design.Fill] returns.
func (d *Design) compute(dst, rows linalg.Matrix, j0 int, unresolved func(i, k int, share float64)) {
	w := parallel.Borrow()
	defer w.Return()
	for k := range d.plain {
		from, to := max(j0, d.Start[k]), min(j0+dst.Cols, d.Start[k+1])
		switch {
		case from >= to:
		case to-from == d.Width(k):
			d.fillRows(w, dst.Block(0, dst.Rows, from-j0, to-j0), k, rows, unresolved)
		default:
			whole, part := linalg.ScratchMatrix(w, dst.Rows, d.Width(k), linalg.Float64), dst.Block(0, dst.Rows, from-j0, to-j0)
			d.fillRows(w, whole, k, rows, unresolved)
			part.Copy(whole.Block(0, dst.Rows, from-d.Start[k], to-d.Start[k]))
		}
		w.Release(0)
	}
}

// fillRows is Fill for several rows, which share the whitening.
func (d *Design) fillRows(w *parallel.Worker, dst linalg.Matrix, k int, rows linalg.Matrix, unresolved func(i, k int, share float64)) {
	const fewRows = 6 // too few to repay packing
	whitener := d.traits[k].Whitener
	if whitener.Rows == 0 || rows.Rows < fewRows {
		b := &d.Blocks[k]
		simple := whitener.Rows == 0 && len(b.Inputs) == 1 && b.Aliased == nil && b.Fences == nil // most blocks are, and skipping Fill halves their cost
		low, high := math.Inf(-1), math.Inf(1)
		if b.Levelling != nil {
			low, high = b.Levelling.Low, b.Levelling.High
		}
		for i := range rows.Rows {
			values, row := dst.Data.Hi[i*dst.Stride:][:dst.Cols], rows.Data.Hi[i*rows.Stride:]
			if simple && low <= row[b.Inputs[0]] && row[b.Inputs[0]] <= high {
				b.Basis.Fill(values, row[b.Inputs[0]:][:1])
			} else if share := d.Fill(w, values, k, row); share > 0 && unresolved != nil {
				unresolved(i, k, share)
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
		for i := 0; unresolved != nil && i < rows.Rows; i++ {
			if share := s.unresolvedShare(dst.HighRow(i), d.Blocks[k].Inputs, rows.HighRow(i)); share > 0 {
				unresolved(i, k, share)
			}
		}
		d.project(w, dst, k, rows)
	}
}

// WithMeans returns d with what stands in for missing inputs, from a table of rows.
func (d Design) WithMeans(table linalg.Matrix) *Design {
	// Beyond this many levels their mean effect is next to 0, and a row with a
	// share of each would keep them from being eliminated.
	const mostShares = 64
	w := parallel.Borrow()
	defer w.Return()
	d.Blocks = slices.Clone(d.Blocks)
	for k := range d.Blocks {
		b := &d.Blocks[k]
		b.Means, b.Shares = nil, nil
		width := d.Width(k)
		switch {
		case d.States(k) != nil: // It needs only the shares of its levels.
			width = 0
		case d.traits[k].Imputes:
			continue
		}
		values, means, counts := make([]float64, width), make([]float64, width), make([]float64, width)
		shares := make([]float64, min(b.Levels, mostShares))
		for i := range table.Rows {
			row := table.Row(i).Hi
			if width > 0 {
				d.Fill(w, values, k, row)
			}
			for j, v := range values {
				if !math.IsNaN(v) {
					counts[j]++
					means[j] += (v - means[j]) / counts[j]
				}
			}
			if b.Levels > 0 && b.Levels <= mostShares && !math.IsNaN(row[b.By]) {
				shares[levelOf(int(row[b.By]), b.Levels)]++
			}
		}
		// Rows that lack the label have an indicator to learn from, and shares would tie all the levels together.
		if total := floats.Sum(shares); int(total) == table.Rows {
			floats.Scale(1/total, shares)
			b.Shares = shares
		}
		if len(means) > 0 {
			b.Means = means
		}
	}
	return &d
}
