package oracle

import "math"

// λ is searched for as g = λ/ē, with ē the mean eigenvalue of S·G.
const (
	leastExponent = -24
	mostExponent  = 12
	// Each eigenvalue bends the objective over a decade or so of g, so the
	// grid leaves no room for a peak of any height to hide between its points.
	stepsPerDecade = 6
	bisections     = 64 // 19 digits
)

// nudge is the relative step that tells which way the objective slopes: far
// below the last bit of a float64, and far above the rounding error here.
var nudge = add(one, num(0x1p-80))

// A search maximises the evidence, times √g/(1+g) unless MaxEvidence is set.
type search struct {
	*model
	ridge
	unit number // ē
}

// learnPenalty returns the best of the local maxima and the two bounds, and of
// equally good ones the smallest.
func (m *model) learnPenalty(r ridge) number {
	s := search{m, r, m.meanEigenvalue()}
	best := s.try(num(math.Pow10(leastExponent)))
	if isZero(best.noise) {
		return mul(best.g, s.unit) // Q + 2b is 0, and the evidence infinite, at every λ
	}
	for _, g := range append(s.peaks(), num(math.Pow10(mostExponent))) {
		if t := s.try(g); s.improves(best, t) {
			best = t
		}
	}
	return mul(best.g, s.unit)
}

// meanEigenvalue returns ē = trace(S·G)/min(N − F, D), or 1 where that is 0.
// The flat columns are in neither D nor G, and are not projected out of G.
func (m *model) meanEigenvalue() number {
	trace := traceProduct(m.shape, newSymmetric(m.features(), m.centredGram))
	rank := min(m.n-m.flat, m.d+m.offset-m.flat)
	if rank == 0 || trace.Sign() <= 0 {
		return one
	}
	return quo(trace, count(rank))
}

// peaks returns each g at which the objective stops rising.
func (s search) peaks() (found vector) {
	lo, wasRising := zero, false
	for step := leastExponent * stepsPerDecade; step <= mostExponent*stepsPerDecade; step++ {
		hi := num(math.Pow(10, float64(step)/stepsPerDecade))
		isRising := s.rising(hi)
		if wasRising && !isRising {
			found = append(found, s.bisect(lo, hi))
		}
		lo, wasRising = hi, isRising
	}
	return found
}

func (s search) bisect(lo, hi number) number {
	for range bisections {
		if mid := mul(half, add(lo, hi)); s.rising(mid) {
			lo = mid
		} else {
			hi = mid
		}
	}
	return hi
}

func (s search) rising(g number) bool { return s.improves(s.try(g), s.try(mul(g, nudge))) }

// A trial holds what the objective needs at one g.
type trial struct{ g, q, det, noise number }

func (s search) try(g number) trial {
	lambda := mul(g, s.unit)
	q, det := s.at(lambda)
	if !s.opts.MaxEvidence {
		det = mul(det, quo(mul(add(one, g), add(one, g)), g)) // the objective has 1/√det
	}
	return trial{g, q, det, s.noiseVar(lambda, q)}
}

// improves reports whether the objective is higher at b than at a. It takes
// logarithms of ratios, in which the constants of logEvidence cancel.
func (s search) improves(a, b trial) bool {
	gain := add(log(quo(a.det, b.det)), mul(s.dof(nil), log(quo(a.noise, b.noise))))
	if !s.opts.integratesNoise() {
		gain = add(gain, sub(quo(a.q, a.noise), quo(b.q, b.noise)))
	}
	return exceeds(gain, negligible)
}
