package linalg

import (
	"math"

	"github.com/blr/blr/internal/num/dd"
)

// Shifted is M = T + λI factorised as LDLᵀ, and solved for one right-hand side b.
type Shifted struct {
	Quadratic dd.Float // bᵀM⁻¹b
	Square    dd.Float // ‖M⁻¹b‖²
	Trace     dd.Float // of M⁻¹, found as the derivative of log det M in λ

	pivots              []float64 // D
	multipliers, scaled Vector    // L and D⁻¹L⁻¹b
}

// Shift factorises T + λI into dst, which can be used again. It reports whether
// that is positive definite.
func (t *Tridiagonal) Shift(dst *Shifted, lambda float64, b Vector) bool {
	n, p := t.diagonal.Len(), t.diagonal.Precision()
	if dst.pivots == nil {
		dst.pivots, dst.multipliers, dst.scaled = make([]float64, n), NewVector(n, p), NewVector(n, p)
	}
	if p == Extended {
		return t.shiftExtended(dst, lambda, b)
	}
	var fromPivot, fromB, quadratic, trace, square, x float64
	slope := 1.0
	for k, off := range t.off.Hi {
		pivot, v := t.diagonal.Hi[k]+lambda-fromPivot, b.Hi[k]-fromB
		if !(pivot > 0) {
			return false
		}
		inverse := 1 / pivot
		multiplier, scaled := off*inverse, v*inverse
		quadratic, trace = quadratic+v*scaled, trace+slope*inverse
		fromPivot, fromB, slope = multiplier*off, multiplier*v, 1+multiplier*multiplier*slope
		dst.pivots[k], dst.multipliers.Hi[k], dst.scaled.Hi[k] = pivot, multiplier, scaled
	}
	for k := n - 1; k >= 0; k-- {
		x = dst.scaled.Hi[k] - dst.multipliers.Hi[k]*x
		square += x * x
	}
	dst.Quadratic, dst.Square, dst.Trace = dd.Of(quadratic), dd.Of(square), dd.Of(trace)
	return true
}

// shiftExtended is the twin of Shift's own loops, which are ten times faster.
func (t *Tridiagonal) shiftExtended(dst *Shifted, lambda float64, b Vector) bool {
	var fromPivot, fromB, quadratic, trace, square, x dd.Float
	slope := dd.Of(1)
	for k := range dst.pivots {
		off := t.off.At(k)
		pivot, v := t.diagonal.At(k).Add(dd.Of(lambda)).Sub(fromPivot), b.At(k).Sub(fromB)
		if !(pivot.Hi > 0) {
			return false
		}
		inverse := pivot.Inv()
		multiplier, scaled := off.Mul(inverse), v.Mul(inverse)
		quadratic, trace = quadratic.Add(v.Mul(scaled)), trace.Add(slope.Mul(inverse))
		fromPivot, fromB, slope = multiplier.Mul(off), multiplier.Mul(v), dd.Of(1).Add(multiplier.Mul(multiplier).Mul(slope))
		dst.pivots[k] = pivot.Hi
		dst.multipliers.Set(k, multiplier)
		dst.scaled.Set(k, scaled)
	}
	for k := len(dst.pivots) - 1; k >= 0; k-- {
		x = dst.scaled.At(k).Sub(dst.multipliers.At(k).Mul(x))
		square = square.Add(x.Mul(x))
	}
	dst.Quadratic, dst.Square, dst.Trace = quadratic, square, trace
	return true
}

// LogDet returns log det(M/λ).
func (s *Shifted) LogDet(lambda float64) (sum float64) {
	for _, pivot := range s.pivots {
		sum += math.Log(pivot / lambda)
	}
	return sum
}

// Solution sets dst to M⁻¹b, in float64.
func (s *Shifted) Solution(dst []float64) {
	var x float64
	for k := len(dst) - 1; k >= 0; k-- {
		x = s.scaled.Hi[k] - s.multipliers.Hi[k]*x
		dst[k] = x
	}
}
