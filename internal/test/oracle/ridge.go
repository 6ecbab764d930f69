package oracle

import "fmt"

// A ridge gives the two parts of the evidence that depend on λ, at O(min(N, D))
// for each λ. With S = LLᵀ, and X and r centred under Intercept, let Z = W^½XL
// and z = W^½r. Then either Gram matrix serves:
//
//	det = det(I + ZᵀZ/λ)                 = det(I + ZZᵀ/λ)
//	Q   = zᵀz − zᵀZ(ZᵀZ + λI)⁻¹Zᵀz       = λzᵀ(ZZᵀ + λI)⁻¹z
//
// It takes the smaller, unless there are flat columns: those are projected out
// of Z and z, and ZᵀZ is used. The matrix is rotated to a tridiagonal T, so
// that the vector in the quadratic form lies along the first axis.
type ridge struct {
	dual  bool
	total number // zᵀz
	diag  vector // of T
	// links[0] is the vector's squared length; links[i] is T[i−1][i]².
	links vector
}

func (m *model) newRidge() (ridge, error) {
	k := m.features()
	r := ridge{dual: m.n < k && m.flat == m.offset, total: m.sumSquares(m.target)}
	if r.dual {
		roots := newVector(m.n, func(i int) number { return sqrt(m.w[i]) })
		columns := m.design.transpose(len(m.free))[m.offset:]
		for j := range columns {
			columns[j] = m.centre(columns[j]).times(roots)
		}
		r.diag, r.links = tridiagonalize(columns.transpose(m.n).sandwich(m.shape), m.target.times(roots))
		return r, nil
	}
	// The Gram matrix of the features and the target, less what the flat parameters explain.
	gram := newSymmetric(len(m.free)+1, func(i, j int) number {
		switch len(m.free) {
		case i:
			return r.total
		case j:
			return m.moment[i]
		}
		return m.gram[i][j]
	})
	for f := range m.flat {
		if !exceeds(gram[0][0], mul(negligible, m.gram[f][f])) {
			return r, fmt.Errorf("%w: the flat columns are dependent", ErrSingular)
		}
		gram = eliminateFirst(gram)
	}
	upper := m.shapeLow.transpose(k)
	r.total = gram[k][k]
	r.diag, r.links = tridiagonalize(upper.sandwich(newSymmetric(k, func(i, j int) number { return gram[i][j] })), upper.apply(gram[k][:k]))
	return r, nil
}

// eliminateFirst returns the Schur complement of A₀₀.
func eliminateFirst(a matrix) matrix {
	return newSymmetric(len(a)-1, func(i, j int) number { return sub(a[i+1][j+1], mul(quo(a[0][i+1], a[0][0]), a[0][j+1])) })
}

// at eliminates T + λI from its last row to its first.
func (r ridge) at(lambda number) (q, det number) {
	quadratic, det, inverse := zero, one, quo(one, lambda)
	for i := len(r.diag) - 1; i >= 0; i-- {
		pivot := sub(add(r.diag[i], lambda), quadratic)
		quadratic, det = quo(r.links[i], pivot), mul(det, mul(pivot, inverse))
	}
	if r.dual {
		return mul(lambda, quadratic), det
	}
	return sub(r.total, quadratic), det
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
