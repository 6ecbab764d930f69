package likelihood

import (
	"math"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/tabular/internal/outcome"
)

// A Row is what a new target depends on, besides its linear predictor.
type Row struct {
	Size     float64 // its trials or exposure
	Noise    Noise
	NoiseVar float64 // the unit of Noise
}

// Outcome returns the distribution of a new target, given that of its linear predictor.
func (f *Family) Outcome(eta blr.Dist, r Row) outcome.Dist {
	switch f.Kind {
	case Binomial:
		return outcome.Binomial(f.onLink(eta, r), r.Size)
	case Counts:
		return outcome.Counts(f.onLink(eta, r), f.Dispersion, f.MaxVariance)
	case Positive:
		return outcome.Positive(r.Noise.AddTo(eta, r.NoiseVar).Dist, f.onLink(eta, r), f.meanUnderLog(eta, r))
	}
	return outcome.Plain(r.Noise.AddTo(eta, r.NoiseVar))
}

// Expected returns the expected target at a known linear predictor.
func (f *Family) Expected(eta float64, r Row) float64 {
	switch f.Kind {
	case Plain:
		return eta
	case Binomial:
		return r.Size / (1 + math.Exp(-eta))
	}
	return finiteExp(eta + f.offset(r))
}

// offset returns what the link of the expected target has besides the linear predictor.
func (f *Family) offset(r Row) float64 {
	switch f.Kind {
	case Counts:
		return math.Log(r.Size)
	case Positive:
		return f.NoiseShift(r) + f.LogSmearing
	}
	return 0
}

// NoiseShift returns how far the noise of a [Positive] target lifts the log of its mean.
// That is also the derivative of this log by the log of the noise variance.
func (f *Family) NoiseShift(r Row) float64 {
	if !(r.NoiseVar > 0) {
		return 0
	}
	return min(r.NoiseVar*r.Noise.variance, f.MaxNoise) / 2
}

// onLink returns the distribution of the link of the expected target.
func (f *Family) onLink(eta blr.Dist, r Row) blr.Dist {
	if eta.Mean += f.offset(r); f.IsDiscrete() {
		eta.DoF = 0
		return eta
	}
	eta.Scale = model.Hypot(eta.Scale, f.SmearingStdDev)
	if ofLog := r.Noise.uncertainty / r.Noise.variance; ofLog > 0 {
		eta.Scale = model.Hypot(eta.Scale, f.NoiseShift(r)*math.Sqrt(ofLog))
	}
	return eta
}

// capped returns the variance that a mean under a log link counts, of a linear predictor with the given scale.
func (f *Family) capped(scale float64) float64 { return min(scale*scale, f.MaxVariance) }

// Drift returns what to take off a linear predictor so that a part of its variance does not raise
// its mean under a log link.
func (f *Family) Drift(scale, part float64) float64 {
	return (f.capped(scale) - min(scale*scale-part, f.MaxVariance)) / 2
}

func (f *Family) meanUnderLog(eta blr.Dist, r Row) float64 {
	return finiteExp(eta.Mean + f.offset(r) + f.capped(eta.Scale)/2)
}

func finiteExp(x float64) float64 { return min(math.Exp(x), math.MaxFloat64) }

// A Linearisation has the means of an expected target and of its first two derivatives
// by the linear predictor. Slope is also that of the line that fits it best.
type Linearisation struct{ Mean, Slope, Curvature float64 }

// Linearise returns the statistical linearisation of the expected target, for any kind but [Plain].
func (f *Family) Linearise(eta blr.Dist, r Row) Linearisation {
	if f.Kind == Binomial {
		return lineariseLogistic(f.onLink(eta, r), r.Size)
	}
	mean := f.meanUnderLog(eta, r)
	return Linearisation{mean, mean, mean}
}

// lineariseLogistic reads the derivatives off three trials, as they are pq² + p²q and pq² − p²q.
func lineariseLogistic(eta blr.Dist, trials float64) Linearisation {
	three := outcome.Binomial(eta, 3)
	one, two := math.Exp(three.LogProb(1))/3, math.Exp(three.LogProb(2))/3
	return Linearisation{trials * (three.Mean() / 3), trials * (one + two), trials * (one - two)}
}

// Remainder returns the variance that a linearisation misses, over the square of its curvature,
// when the linear predictor has the variance v. Under a logit it is the term of second order.
func (f *Family) Remainder(v float64) float64 {
	if f.Kind == Binomial {
		return v * v / 2
	}
	return max(0, math.Expm1(v)-v)
}

// MaxOwnVariance returns the most variance that [Family.Remainder] is to be given.
func (f *Family) MaxOwnVariance() float64 {
	if f.Kind == Binomial { // whose curvature falls as the variance grows
		return math.Inf(1)
	}
	return f.MaxVariance
}
