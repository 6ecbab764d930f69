package outcome

import "math"

// logConditional returns the textbook log probability of y as a function of η.
func logConditional(d Dist, y float64) func(eta float64) float64 {
	softplus := func(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) }
	alpha, n := d.Dispersion, d.Trials
	if d.isBounded() {
		choose := logProduct(min(y, n-y), func(i float64) float64 { return (n - i) / (i + 1) })
		return func(eta float64) float64 { return choose - y*softplus(-eta) - (n-y)*softplus(eta) }
	}
	rising := logProduct(y, func(i float64) float64 { return (1 + i*alpha) / (i + 1) })
	if alpha == 0 {
		return func(eta float64) float64 { return rising + y*eta - math.Exp(eta) }
	}
	return func(eta float64) float64 { return rising + y*eta - (y+1/alpha)*softplus(eta+math.Log(alpha)) }
}

// logProduct returns the log of the product of n factors.
func logProduct(n float64, factor func(i float64) float64) float64 {
	product, exponent := 1.0, 0
	for i := 0.0; i < n; i++ {
		fraction, e := math.Frexp(product * factor(i))
		product, exponent = fraction, exponent+e
	}
	return math.Log(product) + float64(exponent)*math.Ln2
}

// bruteLogProb averages the textbook probability over a fine grid, which a ternary search centres on the peak.
func bruteLogProb(d Dist, y float64) float64 {
	conditional := logConditional(d, y)
	m, s := d.Eta.Mean, d.Eta.Scale
	if s == 0 {
		return conditional(m)
	}
	f := func(z float64) float64 { return conditional(m+s*z) - z*z/2 }
	lo, hi := -100/s, 100/s
	for range 120 {
		if a, b := lo+(hi-lo)/3, hi-(hi-lo)/3; f(a) < f(b) {
			lo = a
		} else {
			hi = b
		}
	}
	mode, peak := lo, f(lo)
	reach := func(step float64) float64 {
		for f(mode+step) > peak-40 {
			step *= 1.5
		}
		return mode + step
	}
	lo, hi = reach(-1e-8), reach(1e-8)
	n := 300 + 8*math.Ceil((hi-lo)*s)
	h, sum := (hi-lo)/n, 0.0
	for i := 0.0; i <= n; i++ {
		sum += math.Exp(f(lo+i*h) - peak)
	}
	return peak + math.Log(sum*h/math.Sqrt(2*math.Pi))
}
