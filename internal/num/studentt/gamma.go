package studentt

import "math"

// stirlingFrom is where the terms of stirlingSeries reach full precision.
const stirlingFrom = 10

// stirlingSeries holds B₂ₖ/(2k(2k−1)), the coefficient of x^(1−2k) in log Γ(x).
var stirlingSeries = [...]float64{
	1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680, 1.0 / 1188, -691.0 / 360360, 1.0 / 156, -3617.0 / 122400,
}

// LogGammaRatio returns log Γ(a+h) − log Γ(a), or NaN unless a > 0 and a+h > 0.
// Subtracting two values of math.Lgamma would lose every digit once a ≫ |h|.
func LogGammaRatio(a, h float64) float64 {
	switch {
	case !(a > 0 && a+h > 0):
		return math.NaN()
	case h < 0:
		return -LogGammaRatio(a+h, -h)
	case a < stirlingFrom && h > stirlingFrom, h > 1e100*a:
		// The two are too far apart to cancel, and h/a might overflow.
		return logGamma(a+h) - logGamma(a)
	}
	// Γ(x+1) = xΓ(x) carries a up to Stirling's range. The factors multiply
	// to 1 + excess, which is kept apart from the 1 in case h is tiny.
	excess := 0.0
	for ; a < stirlingFrom; a++ {
		excess += h / a * (1 + excess)
	}
	r := h / a
	logRatio := math.Log1p(r)
	return h*math.Log(a+h) + a*(logRatio-r) - logRatio/2 + stirlingDifference(a, h) - math.Log1p(excess)
}

// logGamma is math.Lgamma for x > 0, made right for subnormal numbers as Log is.
func logGamma(x float64) float64 {
	if x < epsilon {
		return -Log(x)
	}
	value, _ := math.Lgamma(x)
	return value
}

// stirlingDifference returns the change in Stirling's series from a to a+h.
func stirlingDifference(a, h float64) float64 {
	u, v := 1/a, 1/(a+h)
	// quotient is (uⁿ − vⁿ)/(u − v) for n = 1, 3, 5, …, built as a sum of positive terms.
	sum, quotient, power := 0.0, 1.0, v
	for _, c := range stirlingSeries {
		sum += c * quotient
		quotient = u*u*quotient + (u+v)*power
		power *= v * v
	}
	return -h * v * u * sum
}
