package tabular

import (
	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/tabular/internal/regression"
)

// Features returns the columns that the terms make of a row, in dst if it has
// room. With [Model.Options] they let [blr.Stats] or Beam sum more rows than one fit can hold.
//
// All levels that were not seen in training share one column, so those sums take
// them for one level. To learn from new rows and new levels, use [Model.Online].
func (m *Model[T]) Features(dst []float64, row T) ([]float64, error) {
	if !m.isFitted() {
		return nil, check.ErrNotFitted
	}
	if m.core.Mean.Design.HasStates() {
		return nil, check.Errorf(blr.ErrOption, "a model with a Trend has no plain matrix of features")
	}
	s := regression.Borrow()
	defer s.Return()
	values, err := m.read(s, &row)
	if err != nil {
		return nil, ofOneRow(err)
	}
	dst, err = m.core.Features(s, dst, values)
	return dst, ofOneRow(err)
}

// Options returns the intercept, flat columns and groups of [Model.Features].
func (m *Model[T]) Options() []blr.Option {
	if !m.isFitted() {
		return nil
	}
	flat, groups := m.core.Mean.Design.Priors()
	return []blr.Option{blr.Intercept(), blr.Flat(flat...), blr.Groups(groups)}
}

// Posterior returns the posterior of the coefficients of [Model.Features]. It takes the
// learned variances as known. It is nil for a model of several large factors.
func (m *Model[T]) Posterior() *blr.Posterior {
	if !m.isFitted() || m.core.Mean.Crossed() != nil {
		return nil
	}
	return model.Wrap[blr.Posterior](m.core.Mean.Posterior)
}

// WithPosterior returns the model with another posterior over the same features,
// from [blr.Stats] or Beam. It takes the variances as known. Under [Robust], [NoiseBy] or a
// target part it is [blr.ErrOption]. To keep a model current, use [Model.Online].
func (m *Model[T]) WithPosterior(p *blr.Posterior) (*Model[T], error) {
	if features, _ := p.Dims(); !m.isFitted() || features == 0 {
		return nil, check.ErrNotFitted
	}
	core, err := m.core.WithPosterior(p)
	if err != nil {
		return nil, err
	}
	return &Model[T]{core, m.reader}, nil
}
