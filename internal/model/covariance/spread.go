package covariance

import (
	"math"
	"sync"

	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/kernel"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// At returns the fit at x, and its spread: its scale over σn. It does not allocate.
func (r Reader) At(x []float64) (mean dd.Float, spread float64) {
	if p, ok := r.Inverse.(Primal); ok && len(x) <= stackFeatures && r.Precision == linalg.Float64 {
		if mean, square := r.Mean(x), r.squareOnStack(&p.InvFactor, x); isSafeSquare(square) {
			return mean, math.Sqrt(square)
		}
	}
	w := parallel.Borrow()
	defer w.Return()
	return r.at(w, x)
}

// Up to stackFeatures, borrowing memory and calling through [Inverse] would be
// a large part of a prediction (BenchmarkPredict).
const stackFeatures = 64

// squareOnStack returns the square of the spread at x, for a primal factor in float64.
func (r Reader) squareOnStack(factor *linalg.Matrix, x []float64) float64 {
	var centered, root [stackFeatures]float64
	if r.Centered {
		kernel.Difference(centered[:len(x)], x, r.Center.Hi, r.Center.Lo)
		x = centered[:len(x)]
	}
	kernel.Dots(root[:len(x)], factor.Data.Hi, factor.Stride, x, true)
	return r.squareOf(root[:len(x)])
}

func (r Reader) at(w *parallel.Worker, x []float64) (mean dd.Float, spread float64) {
	defer w.Release(w.Mark())
	if _, ok := r.Inverse.(SparseInverse); !ok {
		return r.Mean(x), r.spreadOf(r.RootAt(w, x).Hi)
	}
	list := columnLists.Get().(*[]int32)
	defer columnLists.Put(list)
	columns := (*list)[:0]
	for j, v := range x {
		if v != 0 {
			columns = append(columns, int32(j))
		}
	}
	*list = columns
	values := w.Floats(len(columns))
	for k, j := range columns {
		values[k] = x[j]
	}
	return r.SparseAt(w, columns, values)
}

var columnLists = sync.Pool{New: func() any { return new([]int32) }}

// SparseAt is [Reader.At] for an input given by its non-zeros, whose columns rise.
func (r Reader) SparseAt(w *parallel.Worker, columns []int32, values []float64) (mean dd.Float, spread float64) {
	defer w.Release(w.Mark())
	if sparse, ok := r.Inverse.(SparseInverse); ok {
		return r.sparseMean(columns, values), sparse.SparseSpread(w, columns, values)
	}
	x := linalg.ScratchVector(w, r.Slope.Len(), linalg.Float64).Hi
	for k, j := range columns {
		x[j] = values[k]
	}
	return r.at(w, x)
}

func (r Reader) sparseMean(columns []int32, values []float64) dd.Float {
	return r.Offset.Add(r.Slope.DotSparse(columns, values))
}

func (r Reader) spreadOf(root []float64) float64 {
	if square := r.squareOf(root); isSafeSquare(square) {
		return math.Sqrt(square)
	}
	return Hypot(linalg.Floats(root).Norm(), r.CenterSpread())
}

// squareOf returns the square of the spread that goes with a root.
func (r Reader) squareOf(root []float64) float64 {
	if r.Centered {
		return kernel.Dot(root, root) + 1/r.Weight.Hi
	}
	return kernel.Dot(root, root)
}

// isSafeSquare reports whether a sum of squares has lost nothing to its range.
func isSafeSquare(square float64) bool { return square > 1e-290 && square < 1e290 }

// Hypot is math.Hypot without its division, for all but extreme arguments.
func Hypot(a, b float64) float64 {
	if square := a*a + b*b; isSafeSquare(square) {
		return math.Sqrt(square)
	}
	return math.Hypot(a, b)
}

// Spreads calls visit, from any goroutine, with [Reader.At] of each of the given
// rows i of x, or of every row if rows is nil.
func (r Reader) Spreads(team *parallel.Team, x linalg.View, rows []int, precision linalg.Precision, visit func(i int, mean dd.Float, spread float64)) {
	chosen := selection{rows, len(rows)}
	if rows == nil {
		chosen.n = x.Rows
	}
	sparse, isSparse := r.Inverse.(SparseInverse)
	if primal, ok := r.Inverse.(Primal); ok && x.Sparse != nil && chosen.n >= minColumnSumRows {
		sparse, isSparse = newColumnSums(r, primal, precision), true
	}
	if isSparse {
		r.sparseSpreads(team, sparse, x, chosen, visit)
		return
	}
	r.eachBlock(team, chosen.n, precision, func(w *parallel.Worker, dst linalg.Matrix, means linalg.Vector, from int) {
		if rows == nil {
			x.Announce(w, from+dst.Rows, from+2*dst.Rows, 0, x.Cols)
		}
		k := 0
		chosen.eachRun(from, from+dst.Rows, func(i0, i1 int) {
			x.EachRow(w, i0, i1, func(_ int, row []float64) {
				means.Set(k, r.Mean(row))
				dst.SetDifference(k, row, &r.Center)
				k++
			})
		})
	}, func(roots linalg.Matrix, means linalg.Vector, from int) {
		for k := range roots.Rows {
			visit(chosen.row(from+k), means.At(k), r.spreadOf(roots.HighRow(k)))
		}
	})
}

func (r Reader) sparseSpreads(team *parallel.Team, sparse SparseInverse, x linalg.View, chosen selection, visit func(i int, mean dd.Float, spread float64)) {
	const rowsPerTask, flopsPerRow = 64, 1e4 // a guess, as only the inverse knows
	flops := flopsPerRow * float64(chosen.n)
	team.Expect(flops)
	team.Split(chosen.n, rowsPerTask, flops, func(w *parallel.Worker, from, to int) {
		if !w.Tick(flopsPerRow * float64(to-from)) {
			return
		}
		chosen.eachRun(from, to, func(i0, i1 int) {
			if x.Sparse == nil {
				x.EachRow(w, i0, i1, func(i int, row []float64) {
					mean, spread := r.at(w, row)
					visit(i, mean, spread)
				})
				return
			}
			x.EachSparseRow(w, i0, i1, func(i int, columns []int32, values []float64) {
				defer w.Release(w.Mark())
				visit(i, r.sparseMean(columns, values), sparse.SparseSpread(w, columns, values))
			})
		})
	})
}

// selection is n rows of a matrix: those listed, or all if the list is nil.
type selection struct {
	rows []int
	n    int
}

func (s selection) row(k int) int {
	if s.rows == nil {
		return k
	}
	return s.rows[k]
}

// eachRun passes on members from up to to as ranges of rows.
func (s selection) eachRun(from, to int, do func(i0, i1 int)) {
	if s.rows == nil {
		do(from, to)
		return
	}
	for _, i := range s.rows[from:to] {
		do(i, i+1)
	}
}
