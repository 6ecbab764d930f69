package tabular

import (
	"math"

	"github.com/blr/blr"
	"github.com/blr/blr/tabular/internal/likelihood"
	"github.com/blr/blr/tabular/internal/regression"
)

// A Discount is a training row that [Robust] counted for less than half.
type Discount struct {
	// Row is its index in the slice that was fitted.
	Row int
	// Weight is the share of an ordinary row that it counted for.
	Weight float64
}

// Discounted returns the training rows that [Robust] counted for less than half, the
// most discounted first. Gross outliers have weights near 0; heavy tails add a tenth
// of the rows with weights up to a half.
func (m *Model[T]) Discounted() (rows []Discount) {
	if !m.isFitted() || m.core.noise == nil {
		return nil
	}
	for _, d := range m.core.noise.Discounts {
		rows = append(rows, Discount(d))
	}
	return rows
}

func (c *core) noiseAt(s *regression.Scratch, row []float64) likelihood.Noise {
	return c.Missing.adjust(c.likelihood.Noise(s, row).AtWeight(c.weightOf(row)), row, c.mean.NoiseVar())
}

// observe adds noise to the distribution of an expected target.
func (c *core) observe(latent blr.Dist, n likelihood.Noise) (blr.Prediction, error) {
	pred := n.AddTo(latent, c.mean.NoiseVar())
	if _, err := finite(latent); err != nil || math.IsNaN(pred.Scale) {
		return blr.Prediction{}, errOverflow
	}
	return pred, nil
}
