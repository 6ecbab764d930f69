package linalg

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/parallel"
)

func randomMatrix(rows, cols int, p Precision) Matrix {
	rng := rand.New(rand.NewPCG(uint64(rows), uint64(cols)))
	m := NewMatrix(rows, cols, p)
	for i := range m.Data.Len() {
		m.Data.Set(i, dd.Of(rng.NormFloat64()).Div(dd.Of(3)))
	}
	return m
}

// naive returns the sum of term(k) over k < n, one at a time in double-double.
func naive(n int, term func(k int) dd.Float) dd.Float {
	var sum dd.Float
	for k := range n {
		sum = sum.Add(term(k))
	}
	return sum
}

// checkEntries compares a spread of entries, the last row and column among them.
func checkEntries(t *testing.T, got Matrix, upper bool, tol float64, want func(i, j int) dd.Float) {
	t.Helper()
	step := 1 + got.Rows/25
	for i := got.Rows - 1; i >= 0; i -= step {
		for j := got.Cols - 1; j >= 0 && (!upper || j >= i); j -= 1 + (step-1)*(j%2) {
			if diff := got.At(i, j).Sub(want(i, j)).Hi; !(math.Abs(diff) <= tol) {
				t.Fatalf("entry (%d, %d) is off by %g, over %g", i, j, diff, tol)
			}
		}
	}
}

func eachSize(t *testing.T, sizes [][2]int, test func(t *testing.T, n, length int, p Precision)) {
	for _, size := range sizes {
		for _, p := range []Precision{Float64, Extended} {
			t.Run(fmt.Sprintf("%dx%d/precision%d", size[0], size[1], p), func(t *testing.T) { test(t, size[0], size[1], p) })
		}
	}
}

var raggedSizes = [][2]int{{1, 1}, {3, 5}, {13, 40_001}, {37, 193}, {101, 130}, {349, 361}}

func TestGram(t *testing.T) {
	eachSize(t, raggedSizes, func(t *testing.T, n, length int, p Precision) {
		tol := 2 * p.Epsilon() * float64(length) * math.Log2(float64(2*length))
		tall, wide := randomMatrix(length, n, p), randomMatrix(n, length, p)
		got := Gram(parallel.NewTeam(3, nil), Columns{tall}, p, Extended)
		checkEntries(t, got, true, tol, func(i, j int) dd.Float {
			return naive(length, func(k int) dd.Float { return tall.At(k, i).Mul(tall.At(k, j)) })
		})
		if alone := Gram(parallel.NewTeam(1, nil), Columns{tall}, p, Extended); !slices.Equal(got.Data.Lo, alone.Data.Lo) {
			t.Error("the number of workers changed the result")
		}
		scale := randomMatrix(1, length, Float64).Data.Hi
		checkEntries(t, Gram(parallel.NewTeam(3, nil), Rows{wide, scale}, p, p), true, tol, func(i, j int) dd.Float {
			return naive(length, func(k int) dd.Float { return wide.At(i, k).Mul(wide.At(j, k)).Scale(scale[k]).Scale(scale[k]) })
		})
	})
}

// positiveDefinite returns a matrix whose eigenvalues lie between about 1 and n.
func positiveDefinite(n int, p Precision) Matrix {
	a := Gram(parallel.NewTeam(0, nil), Columns{randomMatrix(n, n, p)}, p, p)
	for i := range n {
		a.Set(i, i, a.At(i, i).Add(dd.Of(1)))
	}
	a.Mirror()
	return a
}

func identity(i, j int) dd.Float {
	if i == j {
		return dd.Of(1)
	}
	return dd.Float{}
}

func inverseFactor(t *testing.T, team *parallel.Team, a Matrix) (r, w Matrix) {
	t.Helper()
	r, w = a.Clone(a.Precision()), NewMatrix(a.Rows, a.Rows, a.Precision())
	if done := Cholesky(team, r); done != a.Rows {
		t.Fatalf("Cholesky stopped at row %d", done)
	}
	Invert(team, w, r)
	return r, w
}

func TestCholeskyAndItsInverse(t *testing.T) {
	eachSize(t, raggedSizes, func(t *testing.T, n, _ int, p Precision) {
		a, tol := positiveDefinite(n, p), 10*p.Epsilon()*float64(n)
		for _, team := range []*parallel.Team{nil, parallel.NewTeam(3, nil)} {
			r, w := inverseFactor(t, team, a)
			checkEntries(t, a, true, tol, func(i, j int) dd.Float {
				return naive(i+1, func(k int) dd.Float { return r.At(k, i).Mul(r.At(k, j)) })
			})
			whitened, product := NewMatrix(n, n, p), NewMatrix(n, n, p)
			Multiply(parallel.Borrow(), product, 1, Rows{Matrix: a}, Rows{Matrix: w}, LowerB)
			MultiplyOn(parallel.NewTeam(2, nil), whitened, 1, Rows{Matrix: w}, Columns{product}, Full)
			checkEntries(t, whitened, false, tol, identity)

			want, x := randomMatrix(1, n, p), NewMatrix(1, n, p)
			a.SymMulVec(x.Data, want.Data)
			SolveForward(r, x.Data)
			SolveBackward(r, x.Data)
			checkEntries(t, x, false, tol, want.At)
		}
	})
}

func TestCholeskyStopsAtABadPivot(t *testing.T) {
	for _, bad := range []float64{0, -1, math.NaN(), math.Inf(1)} {
		a := positiveDefinite(90, Float64)
		a.Set(70, 70, dd.Of(bad))
		if done := Cholesky(parallel.NewTeam(1, nil), a); done != 70 {
			t.Errorf("with %v on the diagonal of row 70, stopped at %d", bad, done)
		}
	}
}

func TestUpdateInverseEqualsRefactorising(t *testing.T) {
	eachSize(t, raggedSizes[:5], func(t *testing.T, n, _ int, p Precision) {
		a, x, product := positiveDefinite(n, p), randomMatrix(1, n, p).Data, NewVector(n, p)
		_, w := inverseFactor(t, nil, a)
		w.LowerMulVec(product, x)
		UpdateInverse(parallel.Borrow(), &w, product, NewVector(n, p))
		a.AddOuter(parallel.Borrow(), dd.Of(1), x.Clone(Extended))
		_, want := inverseFactor(t, nil, a)
		checkEntries(t, w, false, 10*p.Epsilon()*float64(n), want.At)
	})
}

func TestTridiagonalSolvesEveryShift(t *testing.T) {
	eachSize(t, append(raggedSizes[:5:5], [2]int{211, 0}, [2]int{362, 0}), func(t *testing.T, n, _ int, p Precision) {
		a, b := positiveDefinite(n, p), randomMatrix(1, n, p).Data
		tri, rotated := Tridiagonalize(parallel.NewTeam(3, nil), a.Clone(p)), b.Clone(p)
		tri.Rotate(rotated)
		var got Shifted
		if tri.Shift(&got, -tri.Norm(), rotated) {
			t.Error("positive definite after taking off a bound on the eigenvalues")
		}
		const lambda = 0.375
		for i := range n {
			a.Set(i, i, a.At(i, i).Add(dd.Of(lambda)))
		}
		r, w := inverseFactor(t, nil, a)
		x := b.Clone(p)
		SolveForward(r, x)
		SolveBackward(r, x)
		tri.Shift(&got, lambda, rotated)
		if diff := got.Quadratic.Sub(x.Dot(b)).Hi; !(math.Abs(diff) < 10*p.Epsilon()*float64(n)*got.Quadratic.Hi) {
			t.Errorf("the quadratic form is off by %g", diff)
		}
		for name, pair := range map[string][2]float64{
			"Square": {got.Square.Hi, x.Dot(x).Hi},
			"Trace":  {got.Trace.Hi, w.Data.Dot(w.Data).Hi},
			"LogDet": {got.LogDet(lambda), LogDet(r) - float64(n)*math.Log(lambda)},
		} {
			if !(math.Abs(pair[0]/pair[1]-1) < 1e-13) {
				t.Errorf("%s is %v, want %v", name, pair[0], pair[1])
			}
		}
	})
}

func BenchmarkTridiagonalize(b *testing.B) {
	for _, n := range []int{128, 300, 1000, 2000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			a, work := positiveDefinite(n, Float64), NewMatrix(n, n, Float64)
			for b.Loop() {
				work.Copy(a)
				Tridiagonalize(parallel.NewTeam(0, nil), work)
			}
		})
	}
}

func BenchmarkGram(b *testing.B) {
	for _, size := range [][3]int{{1_000_000, 16, 0}, {100_000, 128, 0}, {20_000, 1000, 0}, {20_000, 128, 1}} {
		p := Precision(size[2])
		b.Run(fmt.Sprintf("%dx%d/precision%d", size[0], size[1], p), func(b *testing.B) {
			x := randomMatrix(size[0], size[1], p)
			for b.Loop() {
				Gram(parallel.NewTeam(0, nil), Columns{x}, p, Extended)
			}
			b.ReportMetric(GramFlops(size[1], size[0], Float64)*float64(b.N)/b.Elapsed().Seconds()/1e9, "GFLOP/s")
		})
	}
}

func BenchmarkCholesky(b *testing.B) {
	for _, n := range []int{128, 500, 1000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			a, r, w := positiveDefinite(n, Float64), NewMatrix(n, n, Float64), NewMatrix(n, n, Float64)
			for b.Loop() {
				team := parallel.NewTeam(0, nil)
				r.Copy(a)
				Cholesky(team, r)
				Invert(team, w, r)
			}
		})
	}
}
