package linalg

import (
	"math"

	"github.com/blr/blr/internal/dd"
)

// Shifted is M = T + λI factorised as LDLᵀ, and solved for one right-hand side b.
type Shifted struct {
	Quadratic dd.Float // bᵀM⁻¹b
	Square    float64  // ‖M⁻¹b‖²
	Trace     float64  // of M⁻¹

	pivots, multipliers, scaled []float64 // D, L and D⁻¹L⁻¹b
}

// Shift factorises T + λI into dst, which can be used again. It reports whether
// that is positive definite.
func (t *Tridiagonal) Shift(dst *Shifted, lambda float64, b Vector) bool {
	n := t.diagonal.Len()
	if dst.pivots == nil {
		values := make([]float64, 3*n)
		dst.pivots, dst.multipliers, dst.scaled = values[:n], values[n:2*n], values[2*n:]
	}
	if t.diagonal.Lo == nil {
		t.eliminate(dst, lambda, b.Hi)
	} else {
		t.eliminateExtended(dst, lambda, b)
	}

	// Nothing cancels from here on. The trace is the derivative of log det M in λ.
	trace, slope := 0.0, 1.0
	for k, pivot := range dst.pivots {
		if !(pivot > 0) {
			return false
		}
		trace += slope / pivot
		slope = 1 + dst.multipliers[k]*dst.multipliers[k]*slope
	}
	var square, x float64
	for k := n - 1; k >= 0; k-- {
		x = dst.scaled[k] - dst.multipliers[k]*x
		square += x * x
	}
	dst.Trace, dst.Square = trace, square
	return true
}

func (t *Tridiagonal) eliminate(dst *Shifted, lambda float64, b []float64) {
	var fromPivot, fromB, quadratic float64
	for k, off := range t.off.Hi {
		pivot, v := t.diagonal.Hi[k]+lambda-fromPivot, b[k]-fromB
		multiplier, scaled := off/pivot, v/pivot
		fromPivot, fromB, quadratic = multiplier*off, multiplier*v, quadratic+v*scaled
		dst.pivots[k], dst.multipliers[k], dst.scaled[k] = pivot, multiplier, scaled
	}
	dst.Quadratic = dd.Of(quadratic)
}

func (t *Tridiagonal) eliminateExtended(dst *Shifted, lambda float64, b Vector) {
	var fromPivot, fromB, quadratic dd.Float
	for k := range dst.pivots {
		off := t.off.At(k)
		pivot, v := t.diagonal.At(k).Add(dd.Of(lambda)).Sub(fromPivot), b.At(k).Sub(fromB)
		multiplier, scaled := off.Div(pivot), v.Div(pivot)
		fromPivot, fromB, quadratic = multiplier.Mul(off), multiplier.Mul(v), quadratic.Add(v.Mul(scaled))
		dst.pivots[k], dst.multipliers[k], dst.scaled[k] = pivot.Hi, multiplier.Hi, scaled.Hi
	}
	dst.Quadratic = quadratic
}

// LogDet returns log det(M/λ).
func (s *Shifted) LogDet(lambda float64) (sum float64) {
	for _, pivot := range s.pivots {
		sum += math.Log(pivot / lambda)
	}
	return sum
}
