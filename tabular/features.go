package tabular

import (
	"slices"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/tabular/internal/likelihood"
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
	s := regression.Borrow()
	defer s.Return()
	values, err := m.readAll(s, &row)
	if err != nil {
		return nil, err
	}
	m.core.mean.Expand(s, values)
	if !linalg.Floats(s.Values).IsFinite() {
		return nil, errOverflow
	}
	d := m.core.mean.Design.Columns()
	dst = slices.Grow(dst[:0], d)[:d]
	clear(dst)
	for k, j := range s.Columns {
		dst[j] = s.Values[k]
	}
	return dst, nil
}

// Options returns the intercept, flat columns and groups of [Model.Features].
func (m *Model[T]) Options() []blr.Option {
	if !m.isFitted() {
		return nil
	}
	flat, groups := m.core.mean.Design.Priors()
	return []blr.Option{blr.Intercept(), blr.Flat(flat...), blr.Groups(groups)}
}

// Posterior returns the posterior of the coefficients of [Model.Features]. It takes the
// learned variances as known.
func (m *Model[T]) Posterior() *blr.Posterior {
	if !m.isFitted() {
		return nil
	}
	return m.core.posterior()
}

func (c *core) posterior() *blr.Posterior { return model.Wrap[blr.Posterior](c.mean.Posterior) }

// WithPosterior returns the model with another posterior over the same features,
// from [blr.Stats] or Beam. It takes the variances as known. Under [Robust], [NoiseBy] or a
// target part it is [blr.ErrOption]. To keep a model current, use [Model.Online].
func (m *Model[T]) WithPosterior(p *blr.Posterior) (*Model[T], error) {
	features, params := p.Dims()
	if !m.isFitted() || features == 0 {
		return nil, check.ErrNotFitted
	}
	c := *m.core
	if kind := c.Family.Kind; kind != likelihood.Plain {
		return nil, check.Errorf(blr.ErrOption, "WithPosterior cannot go with %s, which learns more than a posterior holds; use Fit on all the rows", partsOfKind[kind])
	}
	if c.noise != nil {
		return nil, check.Errorf(blr.ErrOption, "WithPosterior cannot go with Robust or NoiseBy, whose weights belong to the rows that were fitted")
	}
	if want := c.mean.Design.Columns(); features != want || params == features {
		return nil, check.Errorf(blr.ErrShape, "the posterior has %d features and %d parameters, want %d and an intercept; fit it with the model's Features and Options", features, params, want)
	}
	c.mean, c.Pairs = regression.NewPredictor(c.mean.Names, c.mean.Design, model.Unwrap(p), linalg.Matrix{}, p.DoF()), 0
	c.mean.Aliases = m.core.mean.Aliases // Features holds their columns at 0, so no later row can teach them
	return &Model[T]{&c, m.reader}, nil
}
