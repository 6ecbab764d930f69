// Package studentt computes the Student-t distribution and its limit, the
// normal, with a small relative error for every ν > 0 and in the farthest tails.
//
// Probabilities pass in and out as the logarithm of P(|T| > t), the two tails
// together. That one number keeps the digits of a tail that would underflow,
// and also those of a tiny central probability, since log(1−p) ≈ −p.
//
// Throughout, for a standardised distance t ≥ 0,
//
//	a = ν/2    x = ν/(ν+t²)    y = 1 − x    u = −log x    C = 1/(a·B(a, ½))
//
// so that the density is ½·C·√ν·x^(a+½), and the tails tend to C·xᵃ as t grows.
package studentt

import "math"

// normalFrom is the ν from which every probability that a float64 can hold
// equals the normal's: they differ by a factor of about 1 + t⁴/4ν, and t < 39.
const normalFrom = 1e23

// epsilon is the relative size at which a term no longer changes a sum.
const epsilon = 0x1p-54

// Dist is a Student-t distribution with a location and a scale.
type Dist struct {
	mean, scale float64
	nu, rootNu  float64
	logC        float64 // unset from normalFrom up
}

// New returns the distribution of mean + scale·T, where T has nu > 0 degrees of
// freedom, or +Inf for the normal. The mean and scale > 0 must be finite.
func New(mean, scale, nu float64) Dist {
	d := Dist{mean: mean, scale: scale, nu: nu, rootNu: math.Sqrt(nu)}
	switch a := nu / 2; {
	case a < 0.5:
		// log C vanishes with a, and this form keeps its digits.
		d.logC = LogGammaRatio(0.5, a) - LogGammaRatio(1, a)
	case nu < normalFrom:
		d.logC = -LogGammaRatio(a+0.5, 0.5) - logRootPi
	}
	return d
}

// LogProb returns the logarithm of the density at a finite value.
func (d Dist) LogProb(value float64) float64 {
	t := d.standardize(value)
	logPeak := -logRootTwoPi
	if d.nu < normalFrom {
		logPeak = d.logC + Log(d.rootNu/2)
	}
	fall := t / 2 * t
	if !math.IsInf(d.nu, 1) {
		fall = (d.nu + 1) / 2 * d.pointOf(value).u
	}
	return logPeak - Log(d.scale) - fall
}

// LogTails returns the logarithm of the probability of lying farther from
// the mean, on either side, than a finite value does. Where that probability
// underflows, the result is only sure to be below log(2⁻¹⁰⁷⁴).
func (d Dist) LogTails(value float64) float64 {
	if d.nu >= normalFrom {
		return normalLogTails(d.standardize(value))
	}
	return d.logTails(d.pointOf(value))
}

// point is a standardised distance t, with the package comment's functions of it.
type point struct{ t, x, y, u float64 }

// pointAt returns the point at t. Its u is +Inf, and y NaN, if t²/ν overflows.
func (d Dist) pointAt(t float64) point {
	r := t / d.rootNu
	x := 1 / (1 + r*r)
	return point{t: t, x: x, y: r * r * x, u: math.Log1p(r * r)}
}

// pointOf returns the point of a finite value. Its u is finite even where t
// is not, because a heavy tail still holds much probability out there.
func (d Dist) pointOf(value float64) point {
	p := d.pointAt(d.standardize(value))
	if math.IsInf(p.u, 1) {
		gap, factor := d.gap(value)
		p.y, p.u = 1, 2*(Log(gap)-Log(d.scale)+Log(factor/d.rootNu))
	}
	return p
}

func (d Dist) standardize(value float64) float64 {
	gap, factor := d.gap(value)
	return gap / d.scale * factor
}

// gap returns |value − mean| as a product of two finite numbers.
func (d Dist) gap(value float64) (gap, factor float64) {
	if gap = math.Abs(value - d.mean); math.IsInf(gap, 1) {
		return math.Abs(value/2 - d.mean/2), 2
	}
	return gap, 1
}

// Log is math.Log made right for subnormal numbers, which it is not on amd64.
func Log(x float64) float64 {
	if x < 0x1p-1022 {
		return math.Log(x*0x1p54) - 54*math.Ln2
	}
	return math.Log(x)
}
