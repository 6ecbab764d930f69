package linalg

import (
	"math"

	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/parallel"
)

// Tridiagonal is T = QᵀAQ for a symmetric A and an orthogonal Q. It lets A + λI
// be solved in O(n) for any λ.
type Tridiagonal struct {
	diagonal, off Vector // off[k] joins k and k+1
	reflectors    Matrix // row k has u after its diagonal, and Q is the product of the I − uuᵀ
}

// Tridiagonalize reduces a, whose entries must be of moderate size, and keeps its memory.
func Tridiagonalize(team *parallel.Team, a Matrix) *Tridiagonal {
	defer team.KeepAwake()()
	n, p := a.Rows, a.Precision()
	t := &Tridiagonal{NewVector(n, p), NewVector(n, p), a}
	r, product := newReflected(a), NewVector(n, p)
	for k := range n {
		row := r.settledRow(k)
		u, w := row.Slice(1, n-k), product.Slice(k+1, n)
		t.diagonal.Set(k, row.At(0))
		t.off.Set(k, householder(u))
		if !r.mulVec(team, w, u) {
			break
		}
		w.AddScaled(u.Dot(w).Scale(-0.5), u)
		r.subtract(team, u, w)
	}
	return t
}

// householder overwrites x with u, where (I − uuᵀ)x has only its first entry
// left, and returns that entry.
func householder(x Vector) dd.Float {
	square := x.Dot(x)
	if square.Hi < 1e-200 { // nothing beside entries of moderate size
		x.Clear()
		return dd.Float{}
	}
	norm := square.Sqrt()
	if x.Hi[0] < 0 {
		norm = norm.Neg()
	}
	x.Set(0, x.At(0).Add(norm))
	x.Scale(norm.Mul(x.At(0)).Sqrt().Inv())
	return norm.Neg()
}

// Rotate overwrites b with Qᵀb.
func (t *Tridiagonal) Rotate(b Vector) {
	for k := range b.Len() - 1 {
		reflectBy(t.reflectors.Segment(k, k+1, b.Len()), b.Slice(k+1, b.Len()))
	}
}

// Norm returns a bound on the largest eigenvalue, within a factor of 3.
func (t *Tridiagonal) Norm() (norm float64) {
	before := 0.0
	for k, off := range t.off.Hi {
		norm, before = max(norm, before+math.Abs(t.diagonal.Hi[k])+math.Abs(off)), math.Abs(off)
	}
	return norm
}

// CountAbove returns the number of eigenvalues over bound. By Sylvester's law of
// inertia, that is the number of positive pivots of T − bound·I.
func (t *Tridiagonal) CountAbove(bound float64) (count int) {
	var fromPivot dd.Float
	for k := range t.diagonal.Len() {
		pivot := t.diagonal.At(k).Sub(dd.Of(bound)).Sub(fromPivot)
		if pivot.Hi > 0 {
			count++
		} else if pivot.Hi == 0 {
			pivot = dd.Of(-Extended.Epsilon() * bound)
		}
		fromPivot = t.off.At(k).Div(pivot).Mul(t.off.At(k))
	}
	return count
}
