package filter

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// A triangle is a lower triangular matrix, row after row.
type triangle []float64

func triangleLen(rows int) int { return rows * (rows + 1) / 2 }

func (t triangle) row(a int) []float64 { return t[triangleLen(a):][:a+1] }

// forward overwrites x with L⁻¹x.
func (t triangle) forward(x []float64) {
	for a := range x {
		row := t.row(a)
		x[a] = (x[a] - dot(row[:a], x)) / row[a]
	}
}

// backward overwrites x with L⁻ᵀx.
func (t triangle) backward(x []float64) {
	for a := len(x) - 1; a >= 0; a-- {
		row := t.row(a)
		x[a] /= row[a]
		axpy(x[:a], -x[a], row)
	}
}

// factorize overwrites t with its Cholesky factor. It raises each pivot to what least allows, and reports whether all were above that.
func (t triangle) factorize(rows int, least func(a int) float64) (ok bool) {
	ok = true
	for a := range rows {
		row := t.row(a)
		t.forward(row[:a])
		pivot := row[a] - dot(row[:a], row)
		ok = ok && pivot > least(a)
		row[a] = math.Sqrt(max(pivot, least(a)))
	}
	return ok
}

// axpy adds a multiple of the start of x to dst.
func axpy(dst []float64, alpha float64, x []float64) { floats.AddScaled(dst, alpha, x[:len(dst)]) }

// dot returns the product of a with the start of b.
func dot(a, b []float64) float64 { return floats.Dot(a, b[:len(a)]) }
