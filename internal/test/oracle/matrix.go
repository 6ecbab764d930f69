package oracle

import (
	"fmt"
	"slices"
)

type (
	vector []number
	matrix []vector // rows
)

func newVector(n int, entry func(i int) number) vector {
	v := make(vector, n)
	for i := range v {
		v[i] = entry(i)
	}
	return v
}

func newMatrix(rows, cols int, entry func(i, j int) number) matrix {
	a := make(matrix, rows)
	for i := range a {
		a[i] = newVector(cols, func(j int) number { return entry(i, j) })
	}
	return a
}

// newSymmetric calls entry only for i ≤ j.
func newSymmetric(n int, entry func(i, j int) number) matrix {
	a := newMatrix(n, n, func(int, int) number { return nil })
	for i := range n {
		for j := i; j < n; j++ {
			a[i][j] = entry(i, j)
			a[j][i] = a[i][j]
		}
	}
	return a
}

func diagonal(v vector) matrix {
	return newSymmetric(len(v), func(i, j int) number {
		if i == j {
			return v[i]
		}
		return zero
	})
}

func nums(x []float64) vector {
	return newVector(len(x), func(i int) number { return num(x[i]) })
}

func repeat(x number, n int) vector { return slices.Repeat(vector{x}, n) }

// dot is the inner loop of everything here. It sums over the length of x.
func dot(x, y vector) number {
	// big.Float allocates when a sum overwrites its operand, so two take turns.
	sum, next, term := fresh(), fresh(), fresh()
	for i := range x {
		if !isZero(x[i]) && !isZero(y[i]) {
			sum, next = next.Add(sum, term.Mul(x[i], y[i])), sum
		}
	}
	return sum
}

// times returns the entrywise product.
func (v vector) times(w vector) vector {
	return newVector(len(v), func(i int) number { return mul(v[i], w[i]) })
}

func (v vector) minus(w vector) vector {
	return newVector(len(v), func(i int) number { return sub(v[i], w[i]) })
}

func (v vector) product() number {
	p := one
	for _, x := range v {
		p = mul(p, x)
	}
	return p
}

func (v vector) round() []float64 {
	f := make([]float64, len(v))
	for i, x := range v {
		f[i] = round(x)
	}
	return f
}

func (a matrix) round() [][]float64 {
	f := make([][]float64, len(a))
	for i, row := range a {
		f[i] = row.round()
	}
	return f
}

func (a matrix) transpose(cols int) matrix {
	return newMatrix(cols, len(a), func(i, j int) number { return a[j][i] })
}

// apply returns A·x.
func (a matrix) apply(x vector) vector {
	return newVector(len(a), func(i int) number { return dot(a[i], x) })
}

// sandwich returns A·S·Aᵀ for a symmetric S.
func (a matrix) sandwich(s matrix) matrix {
	as := newMatrix(len(a), len(s), func(i, j int) number { return dot(a[i], s[j]) })
	return newSymmetric(len(a), func(i, j int) number { return dot(as[i], a[j]) })
}

// traceProduct returns trace(A·B) for symmetric matrices.
func traceProduct(a, b matrix) number {
	return dot(slices.Concat(a...), slices.Concat(b...))
}

// cholesky returns the lower triangular L with L·Lᵀ = A.
func cholesky(a matrix) (matrix, error) {
	l := diagonal(repeat(zero, len(a)))
	for i := range a {
		for j := range i {
			l[i][j] = quo(sub(a[i][j], dot(l[i][:j], l[j])), l[j][j])
		}
		pivot := sub(a[i][i], dot(l[i][:i], l[i]))
		if !exceeds(pivot, mul(negligible, a[i][i])) {
			return nil, fmt.Errorf("%w: pivot %d", ErrSingular, i)
		}
		l[i][i] = sqrt(pivot)
	}
	return l, nil
}

// invert returns A⁻¹ and det A, given the Cholesky factor of A.
func invert(l matrix) (inverse matrix, det number) {
	n := len(l)
	u := diagonal(newVector(n, func(i int) number { return quo(one, l[i][i]) })) // becomes L⁻ᵀ
	for i := range n {
		for j := i + 1; j < n; j++ {
			u[i][j] = neg(quo(dot(l[j][i:j], u[i][i:j]), l[j][j]))
		}
	}
	inverse = newSymmetric(n, func(i, j int) number { return dot(u[i][j:], u[j][j:]) })
	root := newVector(n, func(i int) number { return l[i][i] }).product()
	return inverse, mul(root, root)
}
