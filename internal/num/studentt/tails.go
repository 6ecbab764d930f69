package studentt

import "math"

// The two tails hold the incomplete beta function
//
//	I(a) = a·C·∫ e^(−as)·(1 − e^(−s))^(−½) ds,  from s = u to ∞.
//
// Three series share the work. None cancels, and none takes more than
// about 55 terms, where the usual continued fraction needs some √ν.

// logTails returns log P(|T| > t), for ν below normalFrom.
func (d Dist) logTails(p point) float64 {
	switch {
	case p.x <= 0.5:
		return d.farLogTails(p)
	case p.t <= 1:
		return math.Log1p(-d.centralProb(p))
	}
	return d.shoulderLogTails(p)
}

// farLogTails expands the integrand in e^(−s):
//
//	I(a) = C·xᵃ·(1 + a·Σ (½)ₖ/k! · xᵏ/(a+k)),  k ≥ 1.
//
// The logarithm of each factor is of order a, so a tiny ν loses nothing.
func (d Dist) farLogTails(p point) float64 {
	a := d.nu / 2
	sum, power := 0.0, 1.0
	for k := 1.0; power > epsilon; k++ {
		power *= (k - 0.5) / k * p.x
		sum += power / (a + k)
	}
	return d.logC - a*p.u + math.Log1p(a*sum)
}

// centralProb returns P(|T| ≤ t) = 2t·density(t)·Σ (a+½)ₖ/(3/2)ₖ · yᵏ.
func (d Dist) centralProb(p point) float64 {
	a := d.nu / 2
	sum, term := 1.0, 1.0
	for k := 0.5; term > epsilon; k++ {
		term *= (a + k) / (k + 1) * p.y
		sum += term
	}
	return p.t * (d.rootNu * math.Exp(d.logC-(a+0.5)*p.u) * sum)
}

// expansionFrom is the a from which shoulderLogTails's expansion reaches full precision.
const expansionFrom = 10

// shoulderLogTails serves 1 < t < √ν. With b = a − ¼ the integrand is
// e^(−bs)·s^(−½)·(sinh(s/2)/(s/2))^(−½), and expanding the last factor gives
//
//	I(a) ~ a·C·Σ cₖ·Γ(2k+½, bu)/b^(2k+½).
//
// A small a is first raised by I(a) = C·xᵃ·√y + I(a+1).
func (d Dist) shoulderLogTails(p point) float64 {
	a := d.nu / 2
	logLead := d.logC - a*p.u
	steps, lead := 0.0, 1.0 // lead is C·xᵃ over its first value
	for ; a < expansionFrom; a++ {
		steps += lead
		lead *= (a + 0.5) / (a + 1) * p.x
	}

	// gamma is e^(bu)·Γ(s, bu)/bˢ, and power is uˢ.
	b := a - 0.25
	s, gamma, power := 0.5, math.SqrtPi*scaledErfc(math.Sqrt(b*p.u))/math.Sqrt(b), math.Sqrt(p.u)
	sum := gamma
	for _, c := range sinhSeries[1:] {
		for range 2 {
			gamma = (s*gamma + power) * (1 / b)
			power *= p.u
			s++
		}
		sum += c * gamma
		if math.Abs(c*gamma) < epsilon*sum {
			break
		}
	}
	return logLead + math.Log(steps*math.Sqrt(p.y)+lead*a*sum/math.Sqrt(math.Sqrt(p.x)))
}

// sinhSeries holds cₖ, the coefficient of s²ᵏ in (sinh(s/2)/(s/2))^(−½).
var sinhSeries = func() (c [16]float64) {
	// For c = f^(−½), equate coefficients in f·c′ = −½·f′·c.
	f := [len(c)]float64{1}
	c[0] = 1
	for k := 1; k < len(c); k++ {
		f[k] = f[k-1] / float64(8*k*(2*k+1))
		for j := 1; j <= k; j++ {
			c[k] += (float64(j)/float64(2*k) - 1) * f[j] * c[k-j]
		}
	}
	return c
}()
