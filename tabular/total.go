package tabular

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/tabular/internal/likelihood"
	"github.com/blr/blr/tabular/internal/outcome"
	"github.com/blr/blr/tabular/internal/regression"
)

var errNothingToSum = check.Errorf(blr.ErrNoData, "there are no rows to sum")

// PredictSum returns the distribution of the total of the targets of new rows, which share
// the uncertainty of the model. Under a target part it is [blr.ErrOption]; use [Model.Total].
func (m *Model[T]) PredictSum(rows []T) (blr.Prediction, error) {
	if !m.isFitted() {
		return blr.Prediction{}, check.ErrNotFitted
	}
	if err := requirePlain(m.core.Family.Kind, "PredictSum", "Total"); err != nil {
		return blr.Prediction{}, err
	}
	if len(rows) == 0 {
		return blr.Prediction{}, errNothingToSum
	}
	return m.predictSum(m.newRows(rows))
}

func (m *Model[T]) predictSum(j jointRows[T]) (blr.Prediction, error) {
	var all likelihood.Noise
	latent, err := m.linearSum(j, func(s *regression.Scratch, row []float64) { all = all.Plus(m.core.noiseAt(s, row)) })
	if err != nil {
		return blr.Prediction{}, err
	}
	return m.core.observe(latent, all)
}

// Total returns the distribution of the sum of the targets of new rows, which share the
// uncertainty of the model, and the effect of an unseen level if they have the same one.
// It is unfamiliar as its first such row is. Without a target part it agrees with [Model.PredictSum].
// With one its mean is the sum of the rows' means, and its shape is that of one target with the sum's variance.
func (m *Model[T]) Total(rows []T) (o Outcome, err error) {
	if !m.isFitted() {
		return Outcome{}, check.ErrNotFitted
	}
	c, j := m.core, m.newRows(rows)
	j.read = func(s *regression.Scratch, i int) ([]float64, error) {
		row, err := m.readSized(s, &rows[i])
		if err == nil && o.unfamiliar == "" {
			o.unfamiliar = c.unfamiliar(row)
		}
		return row, err
	}
	switch {
	case len(rows) == 0:
		return Outcome{}, errNothingToSum
	case len(rows) == 1:
		if o, err = m.Outcome(rows[0]); err != nil {
			err = atRow(err, 0)
		}
		return o, err
	case c.Family.Kind == likelihood.Plain:
		pred, err := m.predictSum(j)
		if err != nil {
			return Outcome{}, err
		}
		o.dist, o.absent = outcome.Plain(pred), math.IsInf(pred.Scale, 1)
		return o, nil
	}
	total := likelihood.Total{Family: &c.Family}
	linear, missed, err := m.curvedSum(j, &total)
	if err != nil {
		return Outcome{}, err
	}
	o.dist = total.Outcome(linear, missed)
	if lo, _ := o.dist.MeanInterval(0); math.IsNaN(lo) {
		return Outcome{}, errOverflow
	}
	return o, nil
}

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
		d, missed, err = m.curvedSum(j, &likelihood.Total{Family: &c.Family})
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
