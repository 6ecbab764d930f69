package tabular

import (
	"iter"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// StudentT returns the parameters of an outcome whose target has no part.
func StudentT(o Outcome) blr.Prediction {
	return blr.Prediction{Dist: o.outcome.Target, LatentScale: o.outcome.Eta.Scale}
}

// Posterior returns that of the model's columns, at the learned variances.
func (m *Model[T]) Posterior() *blr.Posterior {
	return model.Wrap[blr.Posterior](m.core.Mean.Posterior)
}

// IsCrossed reports whether the model has the crossed form.
func (m *Model[T]) IsCrossed() bool { return m.core.Mean.Crossed() != nil }

// Options returns the priors of the model's columns, by which the root package can fit them.
func (m *Model[T]) Options() []blr.Option {
	flat, groups := m.core.Mean.Design.Priors()
	return []blr.Option{blr.Intercept(), blr.Flat(flat...), blr.Groups(groups)}
}

// Features returns the row of the design matrix.
func (m *Model[T]) Features(row T) []float64 {
	s := regression.Borrow()
	defer s.Return()
	d := m.core.Mean.Design
	features := make([]float64, d.Columns())
	m.core.Mean.Expand(s, testkit.Must(m.read(s, &row)))
	for k, j := range s.Columns {
		features[j] = s.Values[k]
	}
	for _, e := range s.Effects {
		if e.Kind == terms.UnseenLevel {
			j, _ := d.Column(e.Key)
			features[j] = e.Loading
		}
	}
	return features
}

// FitSeqBy is FitSeq with a sample of another size.
func FitSeqBy[T any](sampleRows int, rows iter.Seq2[T, error], target string, parts ...Part) (*Model[T], error) {
	return fitSeq(rows, target, sampleRows, parts)
}
