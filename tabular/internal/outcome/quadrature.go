package outcome

import (
	"math"

	"gonum.org/v1/gonum/integrate/quad"
)

// An integrand is the log-concave function of u that multiplies a logit-beta density at t + u, over its peak,
// by exp(−z²/2) or by Φ(z), at z = (x + u)/s. With s = 0, Φ is a step.
type integrand struct {
	logitBeta
	t, x, s    float64
	cumulative bool
}

const (
	// negligible is the fraction of its peak at which an integrand is cut off.
	negligible = 1e-13
	// Above saturated, Φ is 1 to 13 digits.
	saturated = 7.5
)

// newIntegrand centres the normal factor at c. The origin of u is at the narrower factor, which needs the digits.
func newIntegrand(k logitBeta, c, s float64, cumulative bool) integrand {
	if s*s*k.a*k.q > 1 {
		return integrand{k, 0, -c, s, cumulative}
	}
	return integrand{k, c, 0, s, cumulative}
}

// log returns the log of the integrand. It is not asked for the zero side of a step.
func (f *integrand) log(u float64) float64 {
	logRatio, z := f.logRatio(f.t+u), (f.x+u)/f.s
	switch {
	case !f.cumulative:
		return logRatio - z*z/2
	case f.s == 0 || z > saturated:
		return logRatio
	case z < -30:
		return logRatio - z*z/2 - logRoot2Pi - math.Log(millsExcess(z)-z)
	}
	return logRatio + math.Log(math.Erfc(-z/math.Sqrt2)/2)
}

// millsExcess returns φ(z)/Φ(z) + z for z < −30, by Laplace's continued fraction.
func millsExcess(z float64) float64 { return 1 / (-z + 2/(-z+3/(-z+4/(-z+5/-z)))) }

// derivatives returns the slope and the curvature of the log of the integrand.
func (f *integrand) derivatives(u float64) (slope, curvature float64) {
	slope, curvature = f.logitBeta.derivatives(f.t + u)
	z := (f.x + u) / f.s
	switch {
	case !f.cumulative:
		return slope - z/f.s, curvature + 1/(f.s*f.s)
	case f.s == 0:
		return slope, curvature
	}
	var hazard, excess float64
	if z < -30 {
		excess = millsExcess(z)
		hazard = excess - z
	} else {
		hazard = 2 * math.Exp(-z*z/2-logRoot2Pi) / math.Erfc(-z/math.Sqrt2)
		excess = hazard + z
	}
	return slope + hazard/f.s, curvature + hazard*excess/(f.s*f.s)
}

// mode returns a point close to the peak, by Newton's steps within a bracket, and the integrand's width there.
func (f *integrand) mode() (u, width float64) {
	if f.s == 0 {
		slope, curvature := f.derivatives(0)
		return 0, 1 / (math.Abs(slope) + math.Sqrt(curvature))
	}
	// The peak lies between those of the factors, and Φ has no slope left 40 deviations up.
	lo, hi := min(-f.t, -f.x), max(-f.t, -f.x)
	if f.cumulative {
		hi += 40 * f.s
	}
	ratio := f.s * f.s * f.a * f.q
	u = -f.x/(1+ratio) - f.t/(1+1/ratio)
	last := math.Inf(1)
	for {
		slope, curvature := f.derivatives(u)
		width = 1 / math.Sqrt(curvature)
		step := slope / curvature
		if math.Abs(slope)*width < 0.2 && math.Abs(step) < 0.5 && width > 0 {
			return u, width
		}
		if slope > 0 {
			lo = u
		} else {
			hi = u
		}
		next := u + step
		if !(lo < next && next < hi && math.Abs(step) < 0.7*last) {
			next = lo/2 + hi/2
		}
		if !(lo < next && next < hi) {
			return u, width
		}
		u, last = next, math.Abs(next-u)
	}
}

// logIntegral returns the log of the integral over all u.
func (f *integrand) logIntegral() float64 {
	mode, width := f.mode()
	peak := f.log(mode)
	switch {
	case !(peak > math.Inf(-1)) || width == 0:
		return math.Inf(-1)
	case peak < -1e11:
		// Rounding hides the integrand's shape here, and the shape no longer shows in the log's leading digits.
		return peak + math.Log(min(width, 1))
	case !f.cumulative && (f.s < 4 || f.a >= 1 && width < 4):
		return peak + math.Log(f.trapezoid(mode, peak, width))
	}
	sum := f.panels(mode, peak, min(4*width, 4), 0)
	if f.s > 0 {
		sum = f.panels(mode, peak, -min(4*width, 4), sum)
	}
	return peak + math.Log(sum)
}

// trapezoid integrates over exp(peak) with equal steps, which converges geometrically for a smooth bell.
// The step is short beside the width, and beside the distance π/2 from the real line at which the density blows up.
func (f *integrand) trapezoid(mode, peak, width float64) float64 {
	h := width / math.Sqrt(1.5+10*width*width)
	sum := 1.0
	for _, step := range [...]float64{h, -h} {
		for i, v := 1.0, 1.0; v > negligible; i++ {
			v = math.Exp(f.log(mode+i*step) - peak)
			sum += v
		}
	}
	return sum * h
}

// panels adds to sum the integral over exp(peak) from u outwards, in the direction of the first step.
// Each Gauss–Legendre panel is as long as its error allows, so a cliff and a long tail cost little.
func (f *integrand) panels(u, peak, step, sum float64) float64 {
	tolerance := 1e-8 - 1e-12*peak // The second term is the rounding error of the integrand.
	edge := saturated*f.s - f.x
	for {
		end := u + step
		if f.cumulative && f.s > 0 {
			// Φ may rise between two nodes unseen, so panels stop at its edge and are short beyond it.
			switch {
			case u > edge:
				end = max(end, edge)
			case u < edge || step < 0:
				end = u + math.Copysign(min(math.Abs(step), 8*f.s), step)
			}
		}
		if end == u {
			return sum
		}
		var area, even, odd, v float64
		for _, node := range &legendre {
			v = math.Exp(f.log(u+node.x*(end-u)) - peak)
			area, even, odd = area+node.weight*v, even+node.even*v, odd+node.odd*v
		}
		length := math.Abs(end - u)
		estimatedError, allowed := (math.Abs(even)+math.Abs(odd))*length, tolerance*(sum+area*length)
		if estimatedError > allowed {
			step = (end - u) / 2
			continue
		}
		sum, u = sum+area*length, end
		if !(v > negligible) {
			return sum
		}
		if estimatedError < allowed/100 {
			step *= 2
		}
	}
}

// A node belongs to a Gauss–Legendre rule on [0, 1]. The weights even and odd give the last two coefficients
// of the integrand's Legendre series, which are small only if the rule resolves it.
type node struct{ x, weight, even, odd float64 }

// legendre has its nodes in increasing order.
var legendre = func() (rule [20]node) {
	const n = len(rule)
	for i := range rule {
		x, weight := quad.Legendre{}.FixedLocationSingle(n, n-1-i, -1, 1)
		even, odd := 1.0, x
		for k := 2.0; k < float64(n); k++ {
			even, odd = odd, ((2*k-1)*x*odd-(k-1)*even)/k
		}
		rule[i] = node{(1 + x) / 2, weight / 2, weight * even, weight * odd}
	}
	return rule
}()
