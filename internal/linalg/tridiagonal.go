package linalg

import (
	"math"

	"github.com/blr/blr/internal/dd"
	"github.com/blr/blr/internal/kernel"
	"github.com/blr/blr/internal/parallel"
)

// Tridiagonal is T = QᵀAQ for a symmetric A and an orthogonal Q. It lets A + λI
// be solved in O(n) for any λ.
type Tridiagonal struct {
	diagonal, off Vector // off[k] joins k and k+1
	reflectors    Matrix // row k has u after its diagonal, and Q is the product of the I − uuᵀ
}

// Tridiagonalize reduces a, whose entries must be of moderate size, and keeps its memory.
func Tridiagonalize(team *parallel.Team, a Matrix) *Tridiagonal {
	n, p := a.Rows, a.Precision()
	t := &Tridiagonal{NewVector(n, p), NewVector(n, p), a}
	// Reflection k takes vwᵀ + wvᵀ from the rows after k. That is put off until
	// step k+1 reads them anyway, so each step is one pass over the matrix.
	s := sweep{a: a, v: NewVector(n, p), w: NewVector(n, p), u: NewVector(n, p)}
	product := NewVector(n, p)
	for k := range n {
		row := a.Upper(k)
		s.settle(row, k, k)
		t.diagonal.Set(k, row.At(0))
		t.off.Set(k, householder(row.Slice(1, n-k)))

		u, next := s.u.Slice(k+1, n), product.Slice(k+1, n)
		u.Copy(row.Slice(1, n-k))
		if !s.run(team, product, k+1) {
			break
		}
		next.AddScaled(u.Dot(next).Scale(-0.5), u)
		s.v, s.w, s.u, product = s.u, product, s.v, s.w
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

// sweep is one pass over the trailing rows: a −= vwᵀ + wvᵀ, and then a·u.
type sweep struct {
	a       Matrix
	v, w, u Vector
}

// settle applies the pending reflection to row i, from column j on.
func (s *sweep) settle(row Vector, i, j int) {
	row.AddScaled(s.v.At(i).Neg(), s.w.Slice(j, j+row.Len()))
	row.AddScaled(s.w.At(i).Neg(), s.v.Slice(j, j+row.Len()))
}

// A task of a sweep takes about this many entries in float64, 30 µs of work
// (BenchmarkTridiagonalize).
const sweepEntries = 100_000

// run sets product to a·u over the rows from first on, and reports whether to go on.
func (s *sweep) run(team *parallel.Team, product Vector, first int) bool {
	const flopsPerEntry = 20 // bound by the caches
	n, p := s.a.Rows, s.a.Precision()
	size := float64(n - first)
	entries := size * size / 2 * p.Cost()
	product.Slice(first, n).Clear()
	if tasks := 2 * int(min(entries/(2*sweepEntries), 32)); tasks == 0 {
		s.rows(product, first, n)
	} else {
		var turns parallel.Turns
		border := func(task int) int { return n - int(size*math.Sqrt(1-float64(task)/float64(tasks))) }
		team.Run(tasks, flopsPerEntry*entries, func(w *parallel.Worker, task int) {
			partial, from := ScratchVector(w, n, p), border(task)
			defer turns.Take(task, func() { product.Slice(from, n).Add(partial.Slice(from, n)) })
			s.rows(partial, from, border(task+1))
		})
	}
	return team.Tick(flopsPerEntry * entries)
}

func (s *sweep) rows(product Vector, from, to int) {
	n := s.a.Rows
	if product.Lo == nil {
		v, w, u, p := s.v.Hi, s.w.Hi, s.u.Hi, product.Hi
		for i := from; i < to; i++ {
			row := s.a.Data.Hi[i*s.a.Stride+i : i*s.a.Stride+n]
			row[0] -= 2 * v[i] * w[i]
			p[i] += row[0]*u[i] + kernel.ReflectRow(row[1:], v[i+1:], w[i+1:], u[i+1:], p[i+1:], v[i], w[i], u[i])
		}
		return
	}
	for i := from; i < to; i++ {
		row := s.a.Upper(i)
		s.settle(row, i, i)
		product.Set(i, product.At(i).Add(row.Dot(s.u.Slice(i, n))))
		product.Slice(i+1, n).AddScaled(s.u.At(i), row.Slice(1, n-i))
	}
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
