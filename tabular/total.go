package tabular

import "github.com/blr/blr/internal/check"

// Total returns the distribution of the sum of the targets of new rows, which share the
// uncertainty of the model, and the effect of an unseen level if they have the same one.
// It is unfamiliar as its first such row is. Its mean is the sum of the rows' means.
func (m *Model[T]) Total(rows []T) (Outcome, error) {
	if !m.isFitted() {
		return Outcome{}, check.ErrNotFitted
	}
	o, err := m.core.Total(m.together(rows))
	return Outcome{o}, exported(err)
}
