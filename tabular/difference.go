package tabular

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/likelihood"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// Difference returns the distribution of the expected target at a, less that at b, in the
// target's units. Without a target part, a field that is equal in both and cancels may be missing or unseen.
// If the training rows cannot tell the effect of the [Fixed] fields that differ, it is [blr.ErrSingular].
func (m *Model[T]) Difference(a, b T) (blr.Dist, error) {
	if !m.isFitted() {
		return blr.Dist{}, check.ErrNotFitted
	}
	return m.difference([]T{a, b}, 1, func(i int) string { return "ab"[i : i+1] })
}

// MeanDifference returns the distribution of the mean expected target over the rows a, less that
// over the rows b, in the target's units. For the average effect of a treatment, give the same
// rows with it and without. Of one row each it is [Model.Difference].
func (m *Model[T]) MeanDifference(a, b []T) (blr.Dist, error) {
	if !m.isFitted() {
		return blr.Dist{}, check.ErrNotFitted
	}
	if len(a) == 0 || len(b) == 0 {
		return blr.Dist{}, check.Errorf(blr.ErrNoData, "a has %d rows and b has %d, want at least one in each", len(a), len(b))
	}
	return m.difference(slices.Concat(a, b), len(a), func(i int) string {
		if i < len(a) {
			return fmt.Sprintf("a[%d]", i)
		}
		return fmt.Sprintf("b[%d]", i-len(a))
	})
}

// difference compares the first so many rows with the rest.
func (m *Model[T]) difference(rows []T, first int, name func(i int) string) (d blr.Dist, err error) {
	c, j, rest := m.core, m.newRows(rows), len(rows)-first
	j.name, j.isDifference = name, true
	j.weight = func(i int) float64 { // whole numbers, so that the intercept cancels exactly
		if i < first {
			return float64(rest)
		}
		return -float64(first)
	}
	if c.Family.Kind != likelihood.Plain {
		var missed float64
		d, missed, err = m.linearisedSum(j, &likelihood.Total{Family: &c.Family})
		d.Scale = model.Hypot(d.Scale, missed)
	} else {
		if len(rows) == 2 {
			j.read, err = m.readCancelling(j)
		}
		if err == nil {
			d, err = m.linearSum(j, func(*regression.Scratch, []float64) {})
		}
	}
	if err == nil && d.Scale == 0 && first == rest {
		err = m.checkAliased(j)
	}
	if err != nil {
		return blr.Dist{}, err
	}
	pairs := float64(first) * float64(rest)
	d.Mean, d.Scale = d.Mean/pairs, d.Scale/pairs
	return finite(d)
}

// checkAliased refuses a difference of exactly 0 between paired rows, if it is so only because a column is held at 0.
func (m *Model[T]) checkAliased(j jointRows[T]) error {
	s, half := regression.Borrow(), len(j.rows)/2
	defer s.Return()
	for i := range half {
		s.Release(0)
		a, errA := j.read(s, i)
		b, errB := j.read(s, half+i)
		if err := cmp.Or(errA, errB); err != nil {
			return err
		}
		for _, block := range m.core.mean.Design.Blocks {
			for _, at := range block.Inputs {
				if block.Aliased != nil && cmp.Compare(a[at], b[at]) != 0 {
					return m.core.errAliased(at)
				}
			}
		}
	}
	return nil
}

func (c *core) errAliased(place int) error {
	return check.Errorf(blr.ErrSingular, "the training rows cannot tell the effect of %q from those of other fixed fields and the intercept", inputs(c.Inputs).nameAt(place))
}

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
