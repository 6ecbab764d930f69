package tabular

import (
	"math"
	"slices"

	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/terms"
)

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
