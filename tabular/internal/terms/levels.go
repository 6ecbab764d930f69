package terms

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/form/crossed"
	"github.com/blr/blr/internal/num/linalg"
)

// LevelColumns returns the most columns of one block no two of which share a row of
// the table, for the engine to eliminate. A missing input spreads a row over several.
func (d *Design) LevelColumns(table linalg.Matrix) (columns []int) {
	hasMissing := func(at int) bool { return floats.HasNaN(table.Column(at).Hi) }
	for k, b := range d.Blocks[d.plain:] {
		k += d.plain
		step := max(1, d.Width(k))
		if d.Traits(k).ReadsLabel && !slices.ContainsFunc(b.Inputs, hasMissing) {
			step = 1 // a row has only one of the dummies
		}
		if b.Shares != nil && hasMissing(b.By) || (d.Start[k+1]-d.Start[k])/step <= len(columns) {
			continue
		}
		columns = columns[:0]
		for j := d.Start[k]; j < d.Start[k+1]; j += step {
			columns = append(columns, j)
		}
	}
	return columns
}

// Costliest returns the block that adds the most to the memory of a fit to so many rows.
func (d *Design) Costliest(rows int) int {
	plain := d.PlainColumns()
	costs := make([]float64, len(d.Blocks))
	for k := range costs {
		columns := d.Start[k+1] - d.Start[k]
		switch {
		case k < d.plain:
			withLevels := fit.BlockBytes(d.Columns()-plain, 0, columns) - fit.BlockBytes(d.Columns()-plain, 0, 0)
			costs[k] = fit.DenseBytes(plain) - fit.DenseBytes(plain-columns) + withLevels
		case d.States(k) != nil:
			costs[k] = fit.BlockBytes(columns, 1, plain)
		case d.HasCells(k):
			costs[k] = fit.BlockBytes(columns, 1, 0)
		default:
			own := crossed.Factor{Parts: []crossed.Part{{Width: d.Width(k)}}}
			costs[k] = fit.BlockBytes(columns, d.Width(k), 0) + fit.LeastBytes(rows, 0, []crossed.Factor{own})
		}
	}
	return floats.MaxIdx(costs)
}

// LargestFactor returns the place of the label whose levels have the most columns, of those that
// accept lets through, and how many each level has. It returns a width of 0 if there is none.
func (d *Design) LargestFactor(accept func(b *Block) bool) (by, width int) {
	widths, most := map[int]int{}, 0
	for k := d.plain; k < len(d.Blocks); k++ {
		if b := &d.Blocks[k]; b.Levels > 0 && accept(b) {
			if widths[b.By] += d.Width(k); widths[b.By]*b.Levels > most {
				by, most = b.By, widths[b.By]*b.Levels
			}
		}
	}
	return by, widths[by]
}

// blocksBy returns the columns of each level of a label, one level after another.
func (d *Design) blocksBy(by int) (columns []int) {
	for level, more := 0, true; more; level++ {
		more = false
		for k := d.plain; k < len(d.Blocks); k++ {
			if b := &d.Blocks[k]; b.By == by && level < b.Levels {
				for j := range d.Width(k) {
					columns = append(columns, d.Start[k]+level*d.Width(k)+j)
				}
				more = true
			}
		}
	}
	return columns
}

// Eliminated is [Design.LargestFactor] of the labels that put each row of a table in one level.
func (d *Design) Eliminated(table linalg.Matrix) (by, width int) {
	return d.LargestFactor(func(b *Block) bool { return b.Shares == nil || !floats.HasNaN(table.Column(b.By).Hi) })
}

// LevelBlocks is [Design.LevelColumns] for all the columns of each level of one label.
func (d *Design) LevelBlocks(table linalg.Matrix) (columns []int, width int) {
	by, width := d.Eliminated(table)
	// Listing the columns takes seconds where the engine has no room for them.
	if width < 2 || fit.BlockBytes(d.Columns()-fit.MaxDenseColumns, width, 0) > fit.Room {
		return nil, 0
	}
	return d.blocksBy(by), width
}

// Factors returns the sparse blocks, by their label. A label's first trend lies with its other blocks, and any other trend apart.
func (d *Design) Factors() (factors []crossed.Factor) {
	type owner struct{ by, trend int }
	const none = -1
	var owners []owner
	firstTrend := map[int]int{}
	for k := d.plain; k < len(d.Blocks); k++ {
		b, states := &d.Blocks[k], d.States(k)
		own, part := owner{b.By, none}, crossed.Part{First: d.Start[k], Width: d.Width(k)}
		if b.Levels == 0 {
			own.by = none
		}
		if d.HasCells(k) {
			part.Kind = crossed.Cells
		}
		if states != nil {
			part.Kind, part.Times = states.kind, states.knots
			if _, ok := firstTrend[own.by]; !ok {
				firstTrend[own.by] = b.Term
			}
			if b.Term != firstTrend[own.by] {
				own.trend = b.Term
			}
		}
		at := slices.Index(owners, own)
		if at < 0 {
			at = len(owners)
			owners = append(owners, own)
			factors = append(factors, crossed.Factor{Levels: max(1, b.Levels-1)}) // No row has the unseen level.
		}
		factors[at].Parts = append(factors[at].Parts, part)
	}
	return factors
}
