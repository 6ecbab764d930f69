package model

import (
	"math"

	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// StdErrs calls visit, from any goroutine, with [Reader.At] of each of the given
// rows i of x, or of every row if rows is nil.
func (r Reader) StdErrs(team *parallel.Team, x linalg.View, rows []int, precision linalg.Precision, visit func(i int, mean dd.Float, stdErr float64)) {
	chosen := selection{rows, len(rows)}
	if rows == nil {
		chosen.n = x.Rows
	}
	sparse := r.Inverse.Sparse()
	if factor := r.Inverse.Triangle(); factor != nil && x.Sparse != nil && chosen.n >= minColumnSumRows {
		sparse = newColumnSums(r, factor, precision)
	}
	if reducer, ok := sparse.(form.Reducer); ok && precision == linalg.Float64 && chosen.n >= minBlockRows && isMostlyDense(x, reducer) {
		r.reducedStdErrs(team, reducer, x, chosen, visit)
		return
	}
	if sparse != nil {
		r.sparseStdErrs(team, sparse, x, chosen, visit)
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
			visit(chosen.row(from+k), means.At(k), r.stdErrOf(roots.HighRow(k)))
		}
	})
}

// isMostlyDense reports whether the rows of x fill so much of a factor that the tile kernel beats reading their entries.
func isMostlyDense(x linalg.View, reducer form.Reducer) bool {
	const leastColumns, mostRatio = 40, 4
	w := reducer.Reduced()
	return x.Leading != nil && x.Leading.Cols >= leastColumns && w.Rows <= mostRatio*x.Leading.Cols && w.Precision() == linalg.Float64
}

// reducedStdErrs is StdErrs with the levels eliminated row by row, and one product with W for a block of rows.
func (r Reader) reducedStdErrs(team *parallel.Team, reducer form.Reducer, x linalg.View, chosen selection, visit func(i int, mean dd.Float, stdErr float64)) {
	factor, dense := reducer.Reduced(), x.Leading.Cols
	flopsPerRow := float64(factor.Rows) * float64(factor.Rows+100)
	team.Expect(flopsPerRow * float64(chosen.n))
	team.Split(chosen.n, form.MaxBlockRows, flopsPerRow*float64(chosen.n), func(w *parallel.Worker, from, to int) {
		v, roots := linalg.ScratchMatrix(w, to-from, factor.Rows, linalg.Float64), linalg.ScratchMatrix(w, to-from, factor.Rows, linalg.Float64)
		means, owns, k := linalg.ScratchVector(w, to-from, linalg.Extended), w.Floats(to-from), 0
		chosen.eachRun(from, to, func(i0, i1 int) {
			x.EachSparseRow(w, i0, i1, func(_ int, columns []int32, values []float64) {
				means.Set(k, r.sparseMean(columns[dense:], values[dense:]).Add(linalg.Floats(values[:dense]).DotExtended(r.Slope)))
				owns[k] = reducer.Reduce(v.HighRow(k), columns, values)
				k++
			})
		})
		linalg.Multiply(w, roots, 1, linalg.Rows{Matrix: v}, linalg.Rows{Matrix: factor}, linalg.LowerB)
		for k, own := range owns {
			visit(chosen.row(from+k), means.At(k), Hypot(math.Sqrt(own), roots.Row(k).Norm()))
		}
	})
}

// sparseStdErrs is StdErrs for one row at a time, by its non-zeros.
func (r Reader) sparseStdErrs(team *parallel.Team, sparse form.SparseInverse, x linalg.View, chosen selection, visit func(i int, mean dd.Float, stdErr float64)) {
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
					mean, stdErr := r.at(w, row)
					visit(i, mean, stdErr)
				})
				return
			}
			x.EachSparseRow(w, i0, i1, func(i int, columns []int32, values []float64) {
				defer w.Release(w.Mark())
				visit(i, r.sparseMean(columns, values), sparse.SparseStdErr(w, columns, values))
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
