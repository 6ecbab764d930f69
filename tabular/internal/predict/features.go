package predict

import (
	"slices"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// Features returns the row of the design matrix that a new row would have, in dst if it has room.
func (m *Model) Features(s *regression.Scratch, dst, row []float64) ([]float64, error) {
	if err := m.CheckInputs(row); err != nil {
		return nil, err
	}
	d := m.Mean.Design
	dst = slices.Grow(dst[:0], d.Columns())[:d.Columns()]
	clear(dst)
	m.Mean.Expand(s, row)
	for k, j := range s.Columns {
		dst[j] = s.Values[k]
	}
	for _, e := range s.Effects {
		if e.Kind == terms.UnseenLevel {
			j, _ := d.Column(e.Key)
			dst[j] = e.Loading
		}
	}
	if !linalg.Floats(dst).IsFinite() {
		return nil, regression.ErrOverflow
	}
	return dst, nil
}

// WithPosterior returns m with another posterior over the same features.
func (m Model) WithPosterior(p *blr.Posterior) (*Model, error) {
	features, params := p.Dims()
	switch part, want := m.Family.Traits().Name, m.Mean.Design.Columns(); {
	case part != "":
		return nil, check.Errorf(blr.ErrOption, "WithPosterior cannot go with %s, which learns more than a posterior holds; use Fit on all the rows", part)
	case m.Noise.Reweighted:
		return nil, check.Errorf(blr.ErrOption, "WithPosterior cannot go with Robust or NoiseBy, whose weights belong to the rows that were fitted")
	case features != want || params == features:
		return nil, check.Errorf(blr.ErrShape, "the posterior has %d features and %d parameters, want %d and an intercept; fit it with the model's Features and Options", features, params, want)
	}
	m.Mean = m.Mean.WithPosterior(model.Unwrap(p))
	m.Training.Pairs = 0
	return &m, nil
}
