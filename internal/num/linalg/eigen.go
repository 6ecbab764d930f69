package linalg

import (
	"math"

	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/parallel"
)

// Eigen returns the eigenvalues of A, in no order, and a row with the eigenvector
// of each. Unlike gonum's, it works in double-double too, and can be stopped.
func (t *Tridiagonal) Eigen(team *parallel.Team) (values Vector, vectors Matrix) {
	const maxSweeps = 60 // each triples the digits
	n, p := t.diagonal.Len(), t.diagonal.Precision()
	vectors = NewMatrix(n, n, p)
	for i := 0; i < n && team.Tick(2*float64(n)*float64(n)*p.Cost()); i++ {
		vectors.Set(i, i, dd.Of(1))
		t.Rotate(vectors.Row(i))
	}
	values, vectors = t.diagonal.Clone(Extended), vectors.Transposed()
	off, spare, negligible := t.off.Clone(Extended), NewVector(n, p), p.Epsilon()*t.Norm()/16
	for last := n - 1; last > 0 && team.Err() == nil; last-- {
		for range maxSweeps {
			first := last
			for first > 0 && math.Abs(off.Hi[first-1]) > negligible {
				first--
			}
			if first == last {
				break
			}
			chaseBulge(values, off, first, last, func(k int, cos, sin dd.Float) {
				upper, lower := vectors.Row(k), vectors.Row(k+1)
				spare.Copy(upper)
				upper.Scale(cos)
				upper.AddScaled(sin, lower)
				lower.Scale(cos)
				lower.AddScaled(sin.Neg(), spare)
			})
			team.Tick(6 * float64(n) * float64(last-first) * p.Cost())
		}
	}
	return values, vectors
}

// chaseBulge is one implicit QR step, with Wilkinson's shift, on the rows from first
// to last of a tridiagonal matrix. It reports each rotation of rows k and k+1.
func chaseBulge(diagonal, off Vector, first, last int, rotated func(k int, cos, sin dd.Float)) {
	half, corner := diagonal.At(last-1).Sub(diagonal.At(last)).Scale(0.5), off.At(last-1)
	root := half.Mul(half).Add(corner.Mul(corner)).Sqrt().Scale(math.Copysign(1, half.Hi))
	shift := diagonal.At(last).Sub(corner.Mul(corner).Div(half.Add(root)))
	x, bulge := diagonal.At(first).Sub(shift), off.At(first)
	for k := first; k < last; k++ {
		cos, sin, length := dd.Of(1), dd.Float{}, x
		if square := x.Mul(x).Add(bulge.Mul(bulge)); square.Hi > 1e-250 {
			length = square.Sqrt()
			cos, sin = x.Div(length), bulge.Div(length)
		}
		if k > first {
			off.Set(k-1, length)
		}
		turn := sin.Mul(diagonal.At(k + 1).Sub(diagonal.At(k))).Add(cos.Mul(off.At(k)).Scale(2))
		diagonal.Set(k, diagonal.At(k).Add(sin.Mul(turn)))
		diagonal.Set(k+1, diagonal.At(k+1).Sub(sin.Mul(turn)))
		off.Set(k, cos.Mul(turn).Sub(off.At(k)))
		x, bulge = off.At(k), sin.Mul(off.At(k+1))
		off.Set(k+1, cos.Mul(off.At(k+1)))
		rotated(k, cos, sin)
	}
}
