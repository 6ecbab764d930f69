package tabular

import (
	"fmt"
	"math"
	"slices"

	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// readCancelling returns the way to read two rows whose linear predictors are to be subtracted.
func (m *Model[T]) readCancelling(j jointRows[T]) (func(*regression.Scratch, int) ([]float64, error), error) {
	var both [2][]float64
	for i := range both {
		both[i] = make([]float64, m.core.mean.Design.Inputs)
		if err := m.reader.Read(both[i], &j.rows[i]); err != nil {
			return nil, fmt.Errorf("%w (row %s)", err, j.name(i))
		}
	}
	read := func(_ *regression.Scratch, i int) ([]float64, error) { return both[i], m.core.checkNew(both[i]) }
	return read, m.cancel(j.rows, both[0], both[1])
}

// cancel finds the values that two rows share and that drop out of their difference.
// Where those are missing or unseen, it puts one that was trained on in both.
func (m *Model[T]) cancel(rows []T, a, b []float64) error {
	c := m.core
	same, unknown := make([]bool, len(a)), make([]bool, len(a))
	for at := range a {
		unknown[at] = math.IsNaN(a[at]) && math.IsNaN(b[at])
		same[at] = unknown[at] || a[at] == b[at]
		if in, _ := inputs(c.Inputs).at(at); in.Role == fields.AsLabel && a[at] < 0 && b[at] < 0 { // all unseen levels read alike
			labels, err := fields.Learn(rows, []fields.Input{{Field: in.Field, Role: fields.AsLabel}})
			if err != nil {
				return err
			}
			same[at] = labels[0] == labels[1]
			unknown[at] = same[at]
		}
	}
	differs := func(at int) bool { return !same[at] }
	for k, block := range c.mean.Design.Blocks {
		traits, hasBy := c.mean.Design.Traits(k), block.Levels > 0
		anyDiffers, byDiffers := slices.ContainsFunc(block.Inputs, differs), hasBy && differs(block.By)
		if byDiffers || anyDiffers && !isAdditive(traits) {
			for _, at := range block.Inputs {
				unknown[at] = false
			}
		}
		if hasBy && anyDiffers {
			unknown[block.By] = false
		}
	}
	for at := range a {
		if unknown[at] && !(c.AllowMissing && math.IsNaN(a[at]) && at != c.Weight) {
			a[at], b[at] = c.Lows[at], c.Lows[at]
		}
	}
	return nil
}

// isAdditive reports whether each column of a basis reads just one input.
func isAdditive(t *terms.Traits) bool { return t.Linear || t.MarksMissing }
