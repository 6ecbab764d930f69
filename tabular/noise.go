package tabular

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/model/report"
	"github.com/blr/blr/tabular/internal/likelihood"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// A Discount is a training row that [Robust] counted for less than half.
type Discount struct {
	// Row is the row's index in the slice that was fitted.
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

// logVariance returns the model of NoiseBy, or nil if there is none.
func (c *core) logVariance() *regression.Predictor {
	if c.noise == nil {
		return nil
	}
	return c.noise.LogVariance
}

// noiseAt returns the noise of a new row, with what its missing and far values add.
func (c *core) noiseAt(s *regression.Scratch, row []float64) likelihood.Noise {
	return c.Missing.adjust(c.ownNoise(s, row), row, c.mean.NoiseVar())
}

// ownNoise returns the noise by which a row is learned, whatever values it lacks.
func (c *core) ownNoise(s *regression.Scratch, row []float64) likelihood.Noise {
	return c.likelihood.Noise(s, row).AtWeight(c.weightOf(row))
}

// observe adds noise to the distribution of an expected target.
func (c *core) observe(latent blr.Dist, n likelihood.Noise) (blr.Prediction, error) {
	pred := n.AddTo(latent, c.mean.NoiseVar())
	if _, err := finite(latent); err != nil || math.IsNaN(pred.Scale) {
		return blr.Prediction{}, errOverflow
	}
	return pred, nil
}

// ties is a value that many targets have.
type ties struct {
	Value float64 `json:"value"`
	Share float64 `json:"share"`
}

// tiesOf returns a value that has over half of the rows, or the least value if it has
// over a quarter, as 0 does in revenue. A constant target has no others to discount.
func tiesOf(y []float64) *ties {
	const leastRows = 5
	sorted := terms.Sorted(y)
	for _, t := range []ties{{sorted[len(y)/2], 0.5}, {sorted[0], 0.25}} {
		count := floats.Count(func(v float64) bool { return v == t.Value }, y)
		if share := float64(count) / float64(len(y)); share > t.Share && share < 1 && count >= leastRows {
			return &ties{cmp.Or(t.Value, 0), share}
		}
	}
	return nil
}

func (t *ties) warning(target string) string {
	return fmt.Sprintf("%s is %v in %.0f%% of the rows, so Robust takes the others for outliers, and its means and intervals are not to be trusted; leave Robust out", report.Printable(target), t.Value, 100*t.Share)
}

// isZeroOrOne reports whether y has both 0 and 1, and nothing else.
func isZeroOrOne(y []float64) bool {
	return slices.Contains(y, 0) && slices.Contains(y, 1) && !slices.ContainsFunc(y, func(v float64) bool { return v != 0 && v != 1 })
}
