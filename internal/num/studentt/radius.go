package studentt

import "math"

// Radius inverts LogTails: it returns the distance from the mean beyond which
// the two tails hold exp(logTails), for log(2⁻¹⁰⁷⁴) ≤ logTails < 0.
func (d Dist) Radius(logTails float64) float64 {
	if d.nu >= normalFrom {
		return d.scale * normalRadius(logTails)
	}
	var t float64
	// Far out the tails are C·xᵃ, which can be solved for u.
	switch u := 2 * (d.logC - logTails) / d.nu; {
	case u > 38: // the next term, of order x, is below rounding
		return d.farRadius(u)
	case logTails > -1e-18: // the guess is exact, and refining it could underflow
		return d.scale * d.centralGuess(logTails)
	case u > 1:
		t = d.rootNu * math.Sqrt(math.Expm1(u))
	case d.nu > 1 && logTails < -0.1:
		// The first term of the expansion in shoulderLogTails.
		z := normalGuess(logTails)
		t = d.rootNu * math.Sqrt(math.Expm1(z*z/(d.nu-0.5)))
	default:
		t = d.centralGuess(logTails)
	}
	return d.scale * refine(t, logTails, func(t float64) (value, slope, decay float64) {
		p := d.pointAt(t)
		value = d.logTails(p)
		return value, t * d.rootNu * math.Exp(d.logC-(d.nu+1)/2*p.u-value), (d.nu + 1) * p.y
	})
}

// centralGuess inverts logTails where the density of θ = asinh(t/√ν), which is
// ½·C·ν·cosh(θ)^(−ν), is nearly flat. The relative error is of order ν·log cosh θ.
func (d Dist) centralGuess(logTails float64) float64 {
	t := -math.Expm1(logTails) / (math.Exp(d.logC) * d.rootNu)
	if theta := t / d.rootNu; theta > 1e-8 {
		return d.rootNu * math.Sinh(theta)
	}
	return t
}

// farRadius returns scale·√ν·e^(u/2), which may be finite when t is not.
func (d Dist) farRadius(u float64) float64 {
	if u < 1400 {
		return d.scale * (d.rootNu * math.Exp(u/2))
	}
	root := math.Exp((u/2 + Log(d.scale) + Log(d.rootNu)) / 2)
	return root * root
}

// maxSteps bounds refine, which takes at most three from this package's guesses.
const maxSteps = 8

// refine solves log P(|T| > t) = target by Halley's method in log t, from a guess t.
// The function at returns that logarithm, and the rates at which it and the log
// density fall with log t.
func refine(t, target float64, at func(t float64) (value, slope, decay float64)) float64 {
	for range maxSteps {
		value, slope, decay := at(t)
		step := (value - target) / slope
		step /= 1 + step*(1+slope-decay)/2
		t += t * math.Expm1(step)
		if math.Abs(step) < 5e-6 { // what is left is of the order of its cube
			break
		}
	}
	return t
}
