package tabular

import (
	"math"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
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
	linear, missed, err := m.linearisedSum(j, &total)
	if err != nil {
		return Outcome{}, err
	}
	o.dist = total.Outcome(linear, missed)
	if lo, _ := o.dist.MeanInterval(0); math.IsNaN(lo) {
		return Outcome{}, errOverflow
	}
	return o, nil
}
