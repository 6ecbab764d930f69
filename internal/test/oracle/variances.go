package oracle

import (
	"fmt"
	"math"
)

func (o Options) integratesNoise() bool { return o.NoiseVar == nil && o.PriorVar == nil }

// noisePrior returns the parameters of σn² ~ InvGamma(a, b).
func (o Options) noisePrior() (a, b number) {
	if o.NoisePrior == nil {
		return zero, zero
	}
	return num(o.NoisePrior[0]), num(o.NoisePrior[1])
}

// givenPenalty returns λ, or nil if it is to be learned.
func (m *model) givenPenalty() number {
	switch o := m.opts; {
	case o.Penalty != nil:
		return num(*o.Penalty)
	case o.NoiseVar != nil && o.PriorVar != nil:
		return quo(num(*o.NoiseVar), num(*o.PriorVar))
	}
	return nil
}

// spareRows returns N − F, F being the number of parameters with a flat prior.
// A nil λ is one yet to be learned, and so positive.
func (m *model) spareRows(lambda number) int {
	if lambda != nil && isZero(lambda) {
		return m.n - len(m.free)
	}
	return m.n - m.flat
}

// dof returns ν = N − F + 2a.
func (m *model) dof(lambda number) number {
	a, _ := m.opts.noisePrior()
	return add(count(m.spareRows(lambda)), mul(two, a))
}

func (m *model) checkDoF(lambda number) error {
	if m.spareRows(lambda) < 0 {
		return fmt.Errorf("%w: %d rows for %d parameters with a flat prior", ErrSingular, m.n, m.n-m.spareRows(lambda))
	}
	if m.opts.integratesNoise() && isZero(m.dof(lambda)) {
		return fmt.Errorf("%w: no degrees of freedom", ErrNoData)
	}
	return nil
}

// noiseVar returns σn², or s² = (Q + 2b)/ν when σn² is integrated out.
func (m *model) noiseVar(lambda, q number) number {
	switch o := m.opts; {
	case o.NoiseVar != nil:
		return num(*o.NoiseVar)
	case o.PriorVar != nil:
		return mul(lambda, num(*o.PriorVar))
	}
	_, b := m.opts.noisePrior()
	return quo(add(q, mul(two, b)), m.dof(lambda))
}

// logEvidence returns log p(y | X), given det = det A / det(λS⁻¹). Integrating
// φ out leaves
//
//	p(y | X, σn²) = √(Πw / det) · (2πσn²)^(−(N−F)/2) · exp(−Q/2σn²),
//
// and integrating σn² out in turn gives
//
//	p(y | X) = √(Πw / det) · (2π)^(−(N−F)/2) · Γ(ν/2) · (νs²/2)^(−ν/2) · bᵃ/Γ(a).
func (m *model) logEvidence(lambda, q, det number) float64 {
	noise := m.noiseVar(lambda, q)
	if isZero(noise) {
		return math.Inf(1)
	}
	halfSpare := mul(half, count(m.spareRows(lambda)))
	sum := sub(mul(half, log(quo(m.w.product(), det))), mul(halfSpare, logTwoPi))
	if !m.opts.integratesNoise() {
		return round(sub(sum, add(mul(halfSpare, log(noise)), quo(q, mul(two, noise)))))
	}
	halfDoF := mul(half, m.dof(lambda))
	sum = add(sum, sub(logGamma(halfDoF), mul(halfDoF, log(mul(halfDoF, noise)))))
	if a, b := m.opts.noisePrior(); !isZero(a) && !isZero(b) {
		sum = add(sum, sub(mul(a, log(b)), logGamma(a)))
	}
	return round(sum)
}
