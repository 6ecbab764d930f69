package oracle

// A ridge gives the two parts of the evidence that depend on λ, at O(min(N, D))
// for each λ. With S = LLᵀ, and X and r centred under Intercept, let Z = W^½XL
// and z = W^½r. Then either Gram matrix serves:
//
//	det = det(I + ZᵀZ/λ)                 = det(I + ZZᵀ/λ)
//	Q   = zᵀz − zᵀZ(ZᵀZ + λI)⁻¹Zᵀz       = λzᵀ(ZZᵀ + λI)⁻¹z
//
// The smaller is rotated to a tridiagonal T, in such a way that the vector in
// the quadratic form comes to lie along the first axis.
type ridge struct {
	dual  bool
	total number // zᵀz
	diag  vector // of T
	// links[0] is the vector's squared length; links[i] is T[i−1][i]².
	links vector
}

func (m *model) newRidge() ridge {
	k := m.features()
	r := ridge{dual: m.n < k, total: m.sumSquares(m.target)}
	if r.dual {
		roots := newVector(m.n, func(i int) number { return sqrt(m.w[i]) })
		columns := m.design.transpose(len(m.free))[m.offset:]
		for j := range columns {
			columns[j] = m.centre(columns[j]).times(roots)
		}
		r.diag, r.links = tridiagonalize(columns.transpose(m.n).sandwich(m.shape), m.target.times(roots))
		return r
	}
	// The target is centred already, so centring X would not change the moment.
	upper := m.shapeLow.transpose(k)
	r.diag, r.links = tridiagonalize(upper.sandwich(newSymmetric(k, m.centredGram)), upper.apply(m.moment[m.offset:]))
	return r
}

// at eliminates T + λI from its last row to its first.
func (r ridge) at(lambda number) (q, det number) {
	form, det, inverse := zero, one, quo(one, lambda)
	for i := len(r.diag) - 1; i >= 0; i-- {
		pivot := sub(add(r.diag[i], lambda), form)
		form, det = quo(r.links[i], pivot), mul(det, mul(pivot, inverse))
	}
	if r.dual {
		return mul(lambda, form), det
	}
	return sub(r.total, form), det
}

// tridiagonalize applies Householder's method to A bordered by the column x.
func tridiagonalize(a matrix, x vector) (diag, links vector) {
	for len(a) > 0 {
		links = append(links, dot(x, x))
		a = reflect(a, x)
		diag, x = append(diag, a[0][0]), a[0][1:]
		a = newSymmetric(len(x), func(i, j int) number { return a[i+1][j+1] })
	}
	return diag, links
}

// reflect returns H·A·H, where H = I − 2vvᵀ/vᵀv takes x to the first axis.
func reflect(a matrix, x vector) matrix {
	length := sqrt(dot(x, x))
	if isZero(length) {
		return a
	}
	if x[0].Sign() < 0 {
		length = neg(length)
	}
	v := append(vector{add(x[0], length)}, x[1:]...)
	scale := quo(two, dot(v, v))
	p := a.apply(v).times(repeat(scale, len(v)))
	u := p.minus(v.times(repeat(mul(mul(half, scale), dot(v, p)), len(v))))
	return newSymmetric(len(v), func(i, j int) number {
		return sub(a[i][j], add(mul(v[i], u[j]), mul(u[i], v[j])))
	})
}
