package studentt

import "math"

const (
	logRootPi    = 0.572364942924700087071713675676529356
	logRootTwoPi = logRootPi + math.Ln2/2
)

// normalLogTails returns log P(|Z| > t) for a standard normal Z.
func normalLogTails(t float64) float64 {
	switch w := t / math.Sqrt2; {
	case w < 0.5:
		return math.Log1p(-math.Erf(w))
	case w < asymptoticFrom:
		return math.Log(math.Erfc(w))
	default:
		return Log(scaledErfc(w)) - t/2*t
	}
}

// asymptoticFrom is the w from which the series in scaledErfc reaches full
// precision before it diverges: its least term is about e^(−w²).
const asymptoticFrom = 7

// scaledErfc returns e^(w²)·erfc(w) for w ≥ 0.
func scaledErfc(w float64) float64 {
	if w < asymptoticFrom {
		return math.Exp(w*w) * math.Erfc(w)
	}
	ratio := -0.5 / (w * w)
	sum, term := 1.0, 1.0
	for k := 1.0; math.Abs(term) > epsilon; k += 2 {
		term *= k * ratio
		sum += term
	}
	return sum / (w * math.SqrtPi)
}

// normalGuess inverts normalLogTails to five digits or more.
func normalGuess(logTails float64) float64 {
	if logTails > -20 {
		return math.Sqrt2 * math.Erfinv(-math.Expm1(logTails))
	}
	// Erfinv's argument would round to 1. Solve e^(−w²)/√(π(w²+1)) = tails instead.
	square := -logTails
	for range 2 {
		square = -logTails - math.Log(math.Pi*(square+1))/2
	}
	return math.Sqrt(2 * square)
}

// normalRadius inverts normalLogTails.
func normalRadius(logTails float64) float64 {
	if logTails > -1e-9 {
		return -math.Expm1(logTails) * (math.SqrtPi / math.Sqrt2) // the density is flat
	}
	return refine(normalGuess(logTails), logTails, func(t float64) (value, slope, decay float64) {
		value = normalLogTails(t)
		return value, 2 * t * math.Exp(-t/2*t-logRootTwoPi-value), t * t
	})
}
