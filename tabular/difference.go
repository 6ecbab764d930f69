package tabular

import (
	"fmt"
	"slices"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
)

// Difference returns the distribution of the expected target at a, less that at b, in the
// target's units. Without a target part, a field that is equal in both and cancels may be missing or unseen.
// If the training rows cannot tell the effect of the fields that differ, it is [blr.ErrSingular].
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
func (m *Model[T]) difference(rows []T, first int, name func(i int) string) (blr.Dist, error) {
	both := m.together(rows)
	both.Name = name
	d, err := m.core.Difference(both, first)
	return d, exported(err)
}
