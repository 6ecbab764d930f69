package noise

import (
	"github.com/blr/blr"
	"github.com/blr/blr/internal/model"
)

// Noise is the distribution of a new target, or of a total, about its expected value.
type Noise struct {
	variance    float64 // in units of the fit's noise variance
	uncertainty float64 // the sum over the rows of each variance times the variance of its log
	nu          float64 // of its tails, or 0
}

// Variance returns the variance of the noise, in units of the fit's.
func (n Noise) Variance() float64 { return n.variance }

// LogUncertainty returns the variance of the log of that variance.
func (n Noise) LogUncertainty() float64 { return n.uncertainty / n.variance }

// Unit returns noise with the tails of n and a variance of 1.
func (n Noise) Unit() Noise { return Noise{1, n.LogUncertainty(), n.nu} }

// Plus returns the noise of a total.
func (n Noise) Plus(other Noise) Noise {
	return Noise{n.variance + other.variance, n.uncertainty + other.uncertainty, other.nu}
}

// AddTo returns the distribution of a new target, given that of its expected value.
func (n Noise) AddTo(latent blr.Dist, noiseVar float64) blr.Prediction {
	pred := blr.Prediction{Dist: latent, LatentScale: latent.Scale}
	if n.nu > 0 || n.uncertainty > 0 {
		pred.DoF = n.dof(latent.DoF)
		pred.LatentScale *= radius(latent.DoF) / radius(pred.DoF)
	}
	pred.Scale = model.AddNoise(pred.LatentScale, noiseVar, 1/n.variance)
	return pred
}

// dof returns the degrees of freedom of the noise. A variance with ν of them has a
// log whose own variance is about 2/ν, so the fit's scale, the tails and v each add to 1/ν.
func (n Noise) dof(ofScale float64) float64 {
	var inverse float64
	for _, nu := range [...]float64{ofScale, n.nu} {
		if nu > 0 {
			inverse += 1 / nu
		}
	}
	if ofLog := n.LogUncertainty(); ofLog > 0 {
		inverse += ofLog / 2
	}
	if inverse == 0 {
		return 0
	}
	return max(leastNu, 1/inverse)
}

// radius returns half the width of a standard 95% interval.
func radius(dof float64) float64 { return blr.Dist{Scale: 1, DoF: dof}.Quantile(0.975) }

// Weight returns the precision with which a new row is learned, given its residual, and the
// variance of its fit over noiseVar. Under heavy tails that takes the steps of EM on the one row.
func (n Noise) Weight(residual, variance, noiseVar float64) float64 {
	const steps, leastU = 20, 1e-200
	if n.nu == 0 || noiseVar == 0 {
		return 1 / n.variance
	}
	square, latent := residual*residual/(noiseVar*n.variance), variance/n.variance
	u := (n.nu + 1) / (n.nu + square/(1+latent))
	for range steps {
		left := 1 / (1 + u*latent)
		u = max(leastU, (n.nu+1)/(n.nu+left*(left*square+latent)))
	}
	return u / n.variance
}

// Scaled returns the noise with its standard deviation times a factor.
func (n Noise) Scaled(factor float64) Noise {
	return Noise{n.variance * factor * factor, n.uncertainty * factor * factor, n.nu}
}

// Of returns noise with a known variance, in units of the fit's, and tails of ν degrees of freedom, or normal ones for 0.
func Of(variance, nu float64) Noise { return Noise{variance: variance, nu: nu} }
