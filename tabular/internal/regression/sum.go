package regression

import (
	"github.com/blr/blr"
	"github.com/blr/blr/internal/num/linalg"
)

// A Sum is a weighted sum of the linear predictors of some new rows.
type Sum struct {
	p          *Predictor
	intercepts float64
	features   linalg.Vector
	effects    effectSum
}

// NewSum starts an empty sum.
func (p *Predictor) NewSum() *Sum {
	return &Sum{p: p, features: linalg.NewVector(p.Design.Columns(), linalg.Extended)}
}

// Add adds the row whose expansion s holds.
func (sum *Sum) Add(s *Scratch, weight float64) {
	sum.intercepts += weight
	for k, j := range s.Columns {
		sum.features.AddAt(int(j), weight*s.Values[k])
	}
	sum.effects.add(s.Effects, weight)
}

// Dist returns the distribution of the sum.
func (sum *Sum) Dist(s *Scratch, isDifference bool) blr.Dist {
	return sum.p.Contrast(s, sum.intercepts, sum.features, sum.effects.scale(isDifference))
}
