// Package predict holds a fitted model apart from the type of its rows. Its outcomes, totals,
// contrasts and draws all read one expansion of a row, a [terms.Expansion].
package predict

import (
	"cmp"
	"slices"
	"strings"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/table"
	"github.com/blr/blr/tabular/internal/terms"
)

// A Model predicts from the values of a row. Only package online changes one, and then its own copy.
type Model struct {
	table.Layout
	family.Result
	Training Training
	Target   string

	familiar []familiar // for each place
}

// New returns the model of an estimator's result.
func New(layout table.Layout, target string, result family.Result, training Training) *Model {
	m := &Model{Layout: layout, Result: result, Training: training, Target: target}
	m.familiar = m.familiarValues()
	return m
}

// predictors returns the predictor of the mean, and that of the noise if it has one.
func (m *Model) predictors() []*regression.Predictor {
	if m.Noise.LogVariance == nil {
		return []*regression.Predictor{m.Mean}
	}
	return []*regression.Predictor{m.Mean, m.Noise.LogVariance}
}

// CheckInputs refuses the values of a new row, as for a training row, and also a level that a flat prior knows nothing of.
func (m *Model) CheckInputs(row []float64) error {
	if p := m.Noise.LogVariance; p != nil {
		if err := m.checkLevels(p.Design, row); err != nil {
			return err
		}
	}
	return cmp.Or(m.checkLevels(m.Mean.Design, row), m.Layout.CheckInputs(row))
}

// Check is CheckInputs for a row whose trials or exposure matter.
func (m *Model) Check(row []float64) error {
	if m.Family.Traits().HasNoise && m.Noise.TypicalWeight == 0 {
		if err := m.CheckWeight(row); err != nil {
			return err
		}
	}
	return cmp.Or(m.CheckNewSize(row), m.CheckInputs(row))
}

// CheckToLearn refuses a row from which the model cannot go on learning.
func (m *Model) CheckToLearn(s *regression.Scratch, row []float64, y float64) error {
	if err := m.CheckTarget(m.Target, y, row); err != nil {
		return err
	}
	if m.IsAbsent(row) {
		return m.Layout.CheckInputs(row)
	}
	if err := cmp.Or(m.CheckInputs(row), m.CheckEstimable(s, row)); err != nil || m.Family.Traits().HasNoise {
		return err
	}
	if at := m.extremePlace(row); at >= 0 {
		return m.Inputs.ErrorAt(at, blr.ErrOption, "field %q is %v, which is too far beyond the rows so far to learn a rate from; correct it, or drop the row", m.Inputs.NameAt(at), row[at])
	}
	return nil
}

func (m *Model) checkLevels(d *terms.Design, row []float64) error {
	for k := range d.Blocks {
		b := &d.Blocks[k]
		if b.Group != terms.Flat || !d.Traits(k).ReadsLabel || len(b.Inputs) == 0 {
			continue
		}
		if at := b.Inputs[0]; row[at] < 0 {
			return m.Inputs.ErrorAt(at, blr.ErrNoData, "field %q has a level that no training row had, and Fixed gives it no prior; use Factor", m.Inputs.NameAt(at))
		}
	}
	return nil
}

// CheckEstimable refuses a row that the flat columns of the training rows do not span.
func (m *Model) CheckEstimable(s *regression.Scratch, row []float64) error {
	estimability := m.Mean.NewEstimability(s)
	estimability.Add(s, 1, row)
	return m.checkSumEstimable(estimability)
}

func (m *Model) checkSumEstimable(e regression.Estimability) error {
	const most = 10
	places := e.Confounded()
	if places == nil {
		return nil
	}
	var names []string
	for _, at := range places {
		names = append(names, check.Sprintf("%q", m.Inputs.NameAt(at)))
	}
	return check.Errorf(blr.ErrSingular, "the training rows cannot tell apart the effects of %s, and these values need them apart; drop one, or give it a prior with Factor or Linear", strings.Join(fields.Abridged(names, most), ", "))
}

func (m *Model) errAliased(place int) error {
	return check.Errorf(blr.ErrSingular, "the training rows cannot tell the effect of %q from those of other fixed fields and the intercept", m.Inputs.NameAt(place))
}

// IsFixedLabel reports whether a term with no prior reads the input at a place.
func (m *Model) IsFixedLabel(place int) bool {
	return slices.ContainsFunc(m.predictors(), func(p *regression.Predictor) bool { return p.Design.IsFlatInput(place) })
}

// withImputer returns m with another way to fill gaps.
func (m Model) withImputer(imputer *terms.Imputer) *Model {
	mean, design := *m.Mean, *m.Mean.Design
	design.Imputer = imputer
	mean.Design = &design
	m.Mean = &mean
	return &m
}
