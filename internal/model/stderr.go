package model

import (
	"math"
	"sync"

	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/kernel"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// At returns the fit at x, and its standard error. It does not allocate.
func (r Reader) At(x []float64) (mean dd.Float, stdErr float64) {
	if factor := r.Inverse.Triangle(); factor != nil && len(x) <= stackFeatures && r.Precision == linalg.Float64 {
		if mean, square := r.Mean(x), r.squareOnStack(factor, x); isSafeSquare(square) {
			return mean, math.Sqrt(square)
		}
	}
	w := parallel.Borrow()
	defer w.Return()
	return r.at(w, x)
}

// Up to stackFeatures, borrowing memory and calling through [form.Inverse] would be
// a large part of a prediction (BenchmarkPredict). An x that is passed to an
// interface would also have to be on the heap.
const stackFeatures = 64

// squareOnStack returns the square of the standard error at x, for a triangular factor in float64.
func (r Reader) squareOnStack(factor *linalg.Matrix, x []float64) float64 {
	var centered, root [stackFeatures]float64
	if r.Centered {
		kernel.Difference(centered[:len(x)], x, r.Center.Hi, r.Center.Lo)
		x = centered[:len(x)]
	}
	kernel.Dots(root[:len(x)], factor.Data.Hi, factor.Stride, x, true)
	return r.squareOf(root[:len(x)])
}

func (r Reader) at(w *parallel.Worker, x []float64) (mean dd.Float, stdErr float64) {
	defer w.Release(w.Mark())
	if r.Inverse.Sparse() == nil {
		return r.Mean(x), r.stdErrOf(r.rootAt(w, x).Hi)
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
func (r Reader) SparseAt(w *parallel.Worker, columns []int32, values []float64) (mean dd.Float, stdErr float64) {
	defer w.Release(w.Mark())
	if sparse := r.Inverse.Sparse(); sparse != nil {
		return r.sparseMean(columns, values), sparse.SparseStdErr(w, columns, values)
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

func (r Reader) stdErrOf(root []float64) float64 {
	if square := r.squareOf(root); isSafeSquare(square) {
		return math.Sqrt(square)
	}
	return Hypot(linalg.Floats(root).Norm(), r.CenterStdErr())
}

// squareOf returns the square of the standard error that goes with a root.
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
