package outcome

import "math"

// A logitBeta is the distribution of T = logit(X) − log(a/b) for X ~ Beta(a, b), which has its mode at 0.
// One shape may be +Inf, which makes T or −T the log of a gamma variable with mean 1.
type logitBeta struct {
	// sign is −1 if the shapes were exchanged to make a ≤ b, which keeps the log density from cancelling.
	sign float64
	a, b float64
	// p is a/(a + b), and q is 1 − p.
	p, q float64
}

func newLogitBeta(a, b float64) logitBeta {
	sign := 1.0
	if a > b {
		a, b, sign = b, a, -1
	}
	odds := a / b
	return logitBeta{sign, a, b, odds / (1 + odds), 1 / (1 + odds)}
}

// logPeak returns the log density at 0. Differences of log gammas would lose the digits of large shapes.
func (k logitBeta) logPeak() float64 {
	return math.Log(k.a*k.q)/2 - logRoot2Pi + stirlingError(k.a+k.b) - stirlingError(k.a) - stirlingError(k.b)
}

// logRatio returns the log density at t, less that at 0.
func (k logitBeta) logRatio(t float64) float64 {
	t *= k.sign
	switch {
	case math.Abs(t) < 1e-3:
		// The closed form cancels here, and its series has the cumulants of one trial.
		pq, skew := k.p*k.q, k.q-k.p
		return -k.a * k.q * t * t / 2 * (1 + t*(skew/3+t*((1-6*pq)/12+t*skew*(1-12*pq)/60)))
	case k.p == 0:
		return k.a * (t - math.Expm1(t))
	case t > 700:
		return -k.b*t - (k.a+k.b)*math.Log(k.p+k.q*math.Exp(-t))
	}
	return k.a*t - (k.a+k.b)*math.Log1p(k.p*math.Expm1(t))
}

// derivatives returns the slope of the log density at t, and its curvature, which is minus the second derivative.
func (k logitBeta) derivatives(t float64) (slope, curvature float64) {
	e := math.Expm1(min(k.sign*t, 700))
	w := 1 / (1 + k.p*e)
	return -k.sign * k.a * k.q * (e * w), k.a * k.q * ((1 + e) * w) * w
}

const logRoot2Pi = 0.918938533204672741780329736406

// stirlingError returns log Γ(x) less Stirling's approximation to it.
func stirlingError(x float64) float64 {
	if x < 15 {
		logGamma, _ := math.Lgamma(x)
		return logGamma - (x-0.5)*math.Log(x) + x - logRoot2Pi
	}
	r := 1 / (x * x)
	return (1.0/12 - r*(1.0/360-r*(1.0/1260-r*(1.0/1680-r/1188)))) / x
}

// isPoint reports whether Normal(c, s²) is so narrow that averaging over it changes no digit.
func (k logitBeta) isPoint(c, s float64) bool {
	slope, curvature := k.derivatives(c)
	return s == 0 || s*(1+math.Abs(slope)+math.Sqrt(curvature)) < 1e-8
}

// logMeanDensity returns the log of the density at η, averaged over η ~ Normal(c, s²).
func (k logitBeta) logMeanDensity(c, s float64) float64 {
	if k.isPoint(c, s) {
		return k.logPeak() + k.logRatio(c)
	}
	f := newIntegrand(k, c, s, false)
	return k.logPeak() + f.logIntegral() - math.Log(s) - logRoot2Pi
}

// logMeanSurvival returns the log probability that T exceeds an independent Normal(c, s²). It needs c ≥ 0.
func (k logitBeta) logMeanSurvival(c, s float64) float64 {
	if k.isPoint(c, s) {
		s = 0
	}
	f := newIntegrand(k, c, s, true)
	return min(k.logPeak()+f.logIntegral(), 0)
}
