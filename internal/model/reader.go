// Package model reads a solution: its predictions, their standard errors and their
// covariances. A standard error here is unscaled: √(xᵀA⁻¹x), without its factor σn.
package model

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Reader is a solution being read, through the roots of a [form.Inverse].
type Reader struct {
	*form.Solution
	Inverse form.Inverse
}

// NewReader reads sol through its own form.
func NewReader(sol *form.Solution) Reader { return Reader{sol, sol.Form} }

// Inputs sets all of x to centred inputs, from the given one on.
type Inputs func(w *parallel.Worker, x linalg.Matrix, from int)

// Under minBlockRows inputs, packing the factor costs more than it saves (BenchmarkPredictBatch).
// maxBlockValues keeps a block of very wide data within its memory.
const minBlockRows, maxBlockValues = 6, 1 << 19

// rootAt returns the root at x, in the worker's memory.
func (r Reader) rootAt(w *parallel.Worker, x []float64) linalg.Vector {
	both := linalg.ScratchVector(w, len(x)+r.Inverse.RootLen(), r.Precision)
	centered, root := both.Slice(0, len(x)), both.Slice(len(x), both.Len())
	centered.SetDifference(x, r.Center)
	r.Inverse.Root(w, root, centered)
	return root
}

// EachRoot calls visit, from any goroutine, with the root at each of n inputs.
func (r Reader) EachRoot(team *parallel.Team, n int, precision linalg.Precision, inputs Inputs, visit func(i int, root linalg.Vector)) {
	r.eachBlock(team, n, precision,
		func(w *parallel.Worker, x linalg.Matrix, _ linalg.Vector, from int) { inputs(w, x, from) },
		func(roots linalg.Matrix, _ linalg.Vector, from int) {
			for k := range roots.Rows {
				visit(from+k, roots.Row(k))
			}
		})
}

// eachBlock hands visit a block of roots at a time, with the means that inputs has set.
func (r Reader) eachBlock(team *parallel.Team, n int, precision linalg.Precision, inputs func(w *parallel.Worker, x linalg.Matrix, means linalg.Vector, from int), visit func(roots linalg.Matrix, means linalg.Vector, from int)) {
	if n == 0 {
		return
	}
	features, rootLen := r.Slope.Len(), r.Inverse.RootLen()
	var blockRoots func(w *parallel.Worker, dst, x linalg.Matrix)
	size, most := 1, min(n, maxBlockValues/rootLen)
	if batch, ok := r.Inverse.(form.BatchInverse); ok && most >= minBlockRows {
		blockRoots, size = batch.Roots(precision)
		size = min(size, most)
	}
	span := size * (1 + min(15, n/(size*256+1))) // so that a worker knows which block to prefetch
	if size < minBlockRows {
		// Each worker needs the memory of a few rows, so their number is limited too.
		size, span = 1, 1+(n-1)/max(2, int(r.N)/16)
	}
	flops := float64(n) * float64(rootLen) * (min(r.N, float64(features)) + 100) * precision.Cost()
	team.Expect(flops)
	team.Split(n, span, flops, func(w *parallel.Worker, from, to int) {
		for ; from < to && w.Tick(100*float64(size*rootLen)); from += size {
			rows := min(size, to-from)
			x, roots := linalg.RawVector(w, rows*features, precision).Matrix(rows), linalg.ScratchMatrix(w, rows, rootLen, precision)
			means := linalg.ScratchVector(w, rows, linalg.Extended)
			inputs(w, x, means, from)
			if rows >= minBlockRows {
				blockRoots(w, roots, x)
			} else {
				for i := range rows {
					r.Inverse.Root(w, roots.Row(i), x.Row(i))
				}
			}
			visit(roots, means, from)
			w.Release(0)
		}
	})
}

// RowsOf centres the rows of x, and passes on their means while they are in cache.
func (r Reader) RowsOf(x linalg.View, mean func(i int, mean dd.Float)) Inputs {
	return func(w *parallel.Worker, dst linalg.Matrix, from int) {
		x.Announce(w, from+dst.Rows, from+2*dst.Rows, 0, x.Cols)
		x.EachRow(w, from, from+dst.Rows, func(i int, row []float64) {
			mean(i, r.Mean(row))
			dst.SetDifference(i-from, row, &r.Center)
		})
	}
}

// LeftOut is [form.Form.LeftOut], given each training row's standard error and residual.
func (r Reader) LeftOut(team *parallel.Team, data *moments.Data, stdErrs, residuals []float64) (slacks []float64) {
	eachRoot := func(team *parallel.Team, rows []int, visit func(k int, root linalg.Vector)) {
		r.EachRoot(team, len(rows), r.Form.Precision(), func(w *parallel.Worker, dst linalg.Matrix, from int) {
			for k, i := range rows[from : from+dst.Rows] {
				data.X.EachRow(w, i, i+1, func(_ int, row []float64) { dst.Row(k).SetDifference(row, r.Center) })
			}
		}, visit)
	}
	return r.Form.LeftOut(team, form.FittedRows{Solution: r.Solution, Data: data, StdErrs: stdErrs, Residuals: residuals, EachRoot: eachRoot})
}

// Directions makes input i the one at which the fit, apart from its value at the
// centre, equals the coefficient of column(i). Column −1 is the intercept.
func (r Reader) Directions(column func(i int) int) Inputs {
	return func(_ *parallel.Worker, dst linalg.Matrix, from int) {
		dst.Data.Clear()
		for i := range dst.Rows {
			if j := column(from + i); j >= 0 {
				dst.Row(i).Hi[j] = 1
			} else { // the intercept is the fit at 0
				dst.Row(i).Sub(r.Center)
			}
		}
	}
}

// Combination returns the mean of intercepts·φ₀ + slopes·φ, and its standard error.
// slopes is centred in double-double, where a column's offset cancels.
func (r Reader) Combination(w *parallel.Worker, intercepts float64, slopes linalg.Vector) (mean, stdErr float64) {
	mean = r.Offset.Scale(intercepts).Add(r.Slope.DotExtended(slopes)).Hi
	if combiner, ok := r.Inverse.(form.Combiner); ok {
		return mean, combiner.CombinationStdErr(w, intercepts, slopes.Hi)
	}
	centered := linalg.ScratchVector(w, slopes.Len(), linalg.Extended)
	centered.Copy(slopes)
	if r.Centered {
		centered.AddScaled(dd.Of(-intercepts), r.Center)
	}
	x, root := linalg.ScratchVector(w, slopes.Len(), r.Form.Precision()), linalg.ScratchVector(w, r.Inverse.RootLen(), r.Form.Precision())
	x.Copy(centered)
	r.Inverse.Root(w, root, x)
	return mean, math.Hypot(root.Norm(), intercepts*r.CenterStdErr())
}

// CenterStdErr returns the standard error of the fit at the mean of x. Centring
// makes that value independent of the slopes.
func (r Reader) CenterStdErr() float64 {
	if !r.Centered {
		return 0
	}
	return 1 / math.Sqrt(r.Weight.Hi)
}

// ScaleMatrix returns variance times the products of the roots at n inputs. The
// first withIntercept inputs also share the uncertainty at the centre.
func (r Reader) ScaleMatrix(team *parallel.Team, name string, n, withIntercept int, variance float64, precision linalg.Precision, inputs Inputs) (*mat.SymDense, error) {
	width, sigma := r.Inverse.RootLen()+1, math.Sqrt(variance)
	if err := cmp.Or(check.Size(name, n, n), check.Size("the workspace for "+name, n, width)); err != nil {
		return nil, err
	}
	roots := linalg.NewMatrix(n, width, linalg.Float64)
	r.EachRoot(team, n, precision, inputs, func(i int, root linalg.Vector) {
		row := roots.Row(i).Hi
		floats.ScaleTo(row[:root.Len()], sigma, root.Hi)
		if i < withIntercept {
			row[width-1] = sigma * r.CenterStdErr()
		}
	})
	products := linalg.Gram(team, linalg.Rows{Matrix: roots}, linalg.Float64, linalg.Float64)
	if !linalg.Floats(products.Diagonal()).IsFinite() {
		return nil, check.Errorf(check.ErrNotFinite, "%s overflows; rescale x or y", name)
	}
	return mat.NewSymDense(n, products.Data.Hi), nil
}

// Covariances calls visit, from any goroutine, with the block of A⁻¹ of each set of width columns.
func (r Reader) Covariances(team *parallel.Team, width int, columns []int, visit func(set int, unscaled []float64)) {
	if blocks, ok := r.Inverse.(form.BlockReader); ok && blocks.Covariances(team, width, columns, visit) {
		return
	}
	length := r.Inverse.RootLen()
	team.Run(len(columns)/width, 100*float64(len(columns))*float64(length), func(w *parallel.Worker, set int) {
		roots, block := linalg.ScratchMatrix(w, width, length, r.Precision), w.Floats(width*width)
		for a, j := range columns[set*width:][:width] {
			unit := linalg.ScratchVector(w, r.Slope.Len(), r.Precision)
			unit.Hi[j] = 1
			r.Inverse.Root(w, roots.Row(a), unit)
		}
		for k := range block {
			block[k] = roots.Row(k / width).Dot(roots.Row(k % width)).Hi
		}
		visit(set, block)
	})
}
