package nested

import (
	"math"
)

// A pivot is the lower triangular W, by rows, for which WᵀW = (Aₗ + Λ)⁻¹.
type pivot []float64

// factorize sets w, and returns log det(Aₗ + Λ) and the factor by which its rounding is
// magnified. That is +Inf if it is not positive definite.
func (s *Sums) factorize(w pivot, l *Level, penalties []float64) (logDet, loss float64) {
	k, stride := s.Width, s.Width+len(s.Shift)
	clear(w)
	for a := range k {
		// Row a of the Cholesky factor is W times the products with the earlier columns.
		row, own := w[a*k:][:a+1], l.Products[a*stride:]
		for b := range a {
			row[b] = dot(w[b*k:][:b+1], own)
		}
		size := own[a] + penalties[a]
		square := size - dot(row[:a], row)
		if !(square > 0) {
			return 0, math.Inf(1)
		}
		row[a] = 1 / math.Sqrt(square)
		for b := range a {
			v := row[b]
			row[b] = 0
			axpy(row[:b+1], -v*row[a], w[b*k:])
		}
		logDet, loss = logDet+math.Log(square), loss+size/square
	}
	return logDet, loss
}

// forward overwrites x with W·x.
func (w pivot) forward(x []float64) {
	for a := len(x) - 1; a >= 0; a-- {
		x[a] = dot(x[:a+1], w[a*len(x):])
	}
}

// backward overwrites x with Wᵀx.
func (w pivot) backward(x []float64) {
	for a, v := range x {
		x[a] = 0
		axpy(x[:a+1], v, w[a*len(x):])
	}
}
