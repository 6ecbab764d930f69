package tabular

import (
	"math"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/covariance"
)

// noise is that of one new row, or of a total.
type noise struct {
	variance float64 // over that of a row of weight 1
}

func (n noise) plus(other noise) noise { return noise{n.variance + other.variance} }

func (c *core) noiseAt(_ *scratch, row []float64) noise { return noise{1 / c.weightOf(row)} }

// observe adds noise to the distribution of an expected target.
func (c *core) observe(latent blr.Dist, n noise) (blr.Prediction, error) {
	latent, err := finite(latent)
	if err != nil {
		return blr.Prediction{}, err
	}
	pred := blr.Prediction{Dist: latent, LatentScale: latent.Scale}
	if pred.Scale = math.Inf(1); check.IsFinite(n.variance) {
		pred.Scale = covariance.Hypot(latent.Scale, math.Sqrt(c.mean.NoiseVar())*math.Sqrt(n.variance))
	}
	return pred, nil
}
