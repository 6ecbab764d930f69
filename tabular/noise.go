package tabular

import (
	"math"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/model"
)

// noiseModel is what Robust and NoiseBy have learned. The noise of a row is a
// Student-t whose squared scale is s²·v/weight.
type noiseModel struct {
	noiseFigures
	logVariance *predictor // under NoiseBy
}

type noiseFigures struct {
	Nu float64 `json:"nu"` // under Robust, or 0
	// log v is the predictor's value less Level, kept within the range that it had in training.
	Level float64 `json:"level"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`

	Settled   bool       `json:"settled"`
	Discounts []discount `json:"discounts,omitempty"`
}

type discount struct {
	Row    int     `json:"row"`
	Weight float64 `json:"weight"`
}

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

// leastNu keeps the variance of a prediction finite.
const leastNu = 2.1

// widening returns the factor by which reweighted least squares understates a
// coefficient's scale: the Fisher information of a Student-t is (ν+1)/(ν+3) of that.
func (m *noiseModel) widening() float64 {
	if m == nil || m.Nu == 0 {
		return 1
	}
	return math.Sqrt((m.Nu + 3) / (m.Nu + 1))
}

// rowNoise is the noise of one new row, or of a total.
type rowNoise struct {
	variance float64 // over s²
	doubt    float64 // that, times the variance of its log
}

func (n rowNoise) plus(other rowNoise) rowNoise {
	return rowNoise{n.variance + other.variance, n.doubt + other.doubt}
}

func (c *core) noiseAt(s *scratch, row []float64) rowNoise {
	variance := 1 / c.weightOf(row)
	if c.noise == nil || c.noise.logVariance == nil {
		return rowNoise{variance: variance}
	}
	logV := c.noise.logVariance.at(s, row)
	variance *= math.Exp(min(c.noise.High, max(c.noise.Low, logV.Mean-c.noise.Level)))
	return rowNoise{variance, variance * logV.Scale * logV.Scale}
}

// observe adds noise to the distribution of an expected target.
func (c *core) observe(latent blr.Dist, n rowNoise) (blr.Prediction, error) {
	latent, err := finite(latent)
	if err != nil || math.IsNaN(n.variance) {
		return blr.Prediction{}, errOverflow
	}
	pred := blr.Prediction{Dist: latent, LatentScale: latent.Scale}
	if c.noise != nil {
		pred.DoF = c.noise.dof(latent.DoF, n)
		pred.LatentScale *= radius(latent.DoF) / radius(pred.DoF)
	}
	pred.Scale = math.Inf(1)
	if check.IsFinite(n.variance) {
		pred.Scale = model.Hypot(pred.LatentScale, math.Sqrt(c.mean.NoiseVar())*math.Sqrt(n.variance))
	}
	return pred, nil
}

// dof returns the degrees of freedom of the noise. A variance with ν of them has
// a log whose own variance is about 2/ν, so each source of doubt adds to 1/ν: that
// of s², the tails, and that of v.
func (m *noiseModel) dof(ofScale float64, n rowNoise) float64 {
	var inverse float64
	for _, nu := range [...]float64{ofScale, m.Nu} {
		if nu > 0 {
			inverse += 1 / nu
		}
	}
	if doubt := n.doubt / n.variance; doubt > 0 {
		inverse += doubt / 2
	}
	if inverse == 0 {
		return 0
	}
	return max(leastNu, 1/inverse)
}

// radius returns half the width of a standard 95% interval.
func radius(dof float64) float64 { return blr.Dist{Scale: 1, DoF: dof}.Quantile(0.975) }
