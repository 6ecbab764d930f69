package linalg

import "github.com/blr/blr/internal/num/dd"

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
