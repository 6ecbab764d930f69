package terms

import (
	"slices"

	"gonum.org/v1/gonum/floats"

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

// LargestBeside returns the block that has the most columns beside those of [Design.LevelColumns].
func (d *Design) LargestBeside(levels []int) int {
	sizes := make([]float64, len(d.Blocks))
	for k := range sizes {
		sizes[k] = float64(d.Start[k+1] - d.Start[k])
	}
	if len(levels) > 0 {
		sizes[d.BlockOf(levels[0])] -= float64(len(levels))
	}
	return floats.MaxIdx(sizes)
}
