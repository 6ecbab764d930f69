package linalg

import (
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/num/kernel"
	"github.com/blr/blr/internal/num/parallel"
)

// View reads any gonum matrix a block at a time, so that none is copied whole.
type View struct {
	Rows, Cols int
	// Sparse is not nil if most entries are zero; see [SparseView]. Such a view
	// can be read by blocks too, at the cost of a dense one.
	Sparse *SparseRows
	// Leading, if not nil, holds the first columns of a sparse view, in which Sparse has no entry.
	Leading *View
	// IsScaled, if not nil, reports whether column j is either 0 or large enough to square.
	IsScaled func(j int) bool
	// IsCostly says that some columns take as long to compute as all. A reader does well to [View.Hold] its rows.
	IsCostly bool
	// Cubics lists, in order, some runs of columns that have a shorter description.
	Cubics []Cubic

	data       []float64
	stride     int
	transposed bool

	compute func(dst Matrix, i0, j0 int) // if there is no data
	first   int                          // column of compute
}

// A Cubic is a run of columns that are piecewise cubics in one input, as those of a spline are.
type Cubic struct {
	First int
	// Coefficients has a column for each of the run, and four rows for each piece, in rising powers of h.
	Coefficients Matrix
	// Locate sets the piece and the h ≥ 0 of each row from the given one on, from any goroutine.
	Locate func(pieces []int32, h []float64, from int)
}

// ViewOf returns a view of m, which must not be nil.
func ViewOf(m mat.Matrix) View {
	if sparse, ok := m.(*SparseMatrix); ok {
		return sparse.view()
	}
	if viewed, ok := m.(Viewed); ok {
		return *viewed.View
	}
	var v View
	v.Rows, v.Cols = m.Dims()
	for inner := m; ; v.transposed = !v.transposed {
		// Concrete types only: one that embeds them may have its own At.
		switch known := inner.(type) {
		case *mat.Dense:
			v.data, v.stride = known.RawMatrix().Data, known.RawMatrix().Stride
			return v
		case *mat.VecDense:
			v.data, v.stride = known.RawVector().Data, known.RawVector().Inc
			return v
		case mat.Transpose:
			inner = known.Matrix
		case mat.TransposeVec:
			inner = known.Vector
		default:
			return viewThroughAt(m, v.Rows, v.Cols)
		}
	}
}

// Viewed is a view as a gonum matrix, for [ViewOf] to take back.
type Viewed struct{ View *View }

func (v Viewed) Dims() (rows, cols int) { return v.View.Rows, v.View.Cols }

func (v Viewed) T() mat.Matrix { return mat.Transpose{Matrix: v} }

// At implements [mat.Matrix], slowly.
func (v Viewed) At(i, j int) float64 {
	var value [1]float64
	v.View.Read(value[:], 1, i, i+1, j, j+1)
	return value[0]
}

func viewThroughAt(m mat.Matrix, rows, cols int) View {
	var mu sync.Mutex // because nothing says that At is safe for concurrent use
	return ComputedView(rows, cols, func(dst Matrix, i0, j0 int) {
		mu.Lock()
		defer mu.Unlock()
		for i := range dst.Rows {
			for j := range dst.Cols {
				dst.Data.Hi[i*dst.Stride+j] = m.At(i0+i, j0+j)
			}
		}
	})
}

// ComputedView returns a view whose blocks come from compute, which sets all of
// dst to the block that starts at row i0 and column j0, from any goroutine.
func ComputedView(rows, cols int, compute func(dst Matrix, i0, j0 int)) View {
	return View{Rows: rows, Cols: cols, compute: compute}
}

// View returns a view of the high parts of m, sharing memory.
func (m *Matrix) View() View {
	return View{Rows: m.Rows, Cols: m.Cols, data: m.Data.Hi, stride: m.Stride}
}

// ColumnView returns a view of values as one column.
func ColumnView(values []float64) View {
	return View{Rows: len(values), Cols: 1, data: values, stride: 1}
}

// Columns returns a view of columns from up to to.
func (v View) Columns(from, to int) View {
	if to-from < v.Cols {
		v.Cols, v.Sparse, v.Leading, v.IsScaled, v.Cubics = to-from, nil, nil, nil, nil
	}
	switch {
	case v.compute != nil:
		v.first += from
	case v.transposed:
		v.data = v.data[from*v.stride:]
	default:
		v.data = v.data[from:]
	}
	return v
}

// Select returns a view of a copy of the given columns.
func (v *View) Select(columns []int) View {
	w := parallel.Borrow()
	defer w.Return()
	chosen := NewMatrix(v.Rows, len(columns), Float64)
	v.EachRow(w, 0, v.Rows, func(i int, row []float64) { chosen.Row(i).Gather(Floats(row), columns) })
	return chosen.View()
}

// Hold copies as many rows as dst has, from some row on.
func (v *View) Hold(team *parallel.Team, dst Matrix, first int) {
	const rowsPerTask = 192
	team.Split(dst.Rows, rowsPerTask, float64(dst.Rows)*float64(v.Cols*v.Cols), func(_ *parallel.Worker, from, to int) {
		v.Read(dst.Data.Hi[from*dst.Stride:], dst.Stride, first+from, first+to, 0, v.Cols)
	})
}

// Block returns rows i0 up to i1 and columns j0 up to j1, for reading. It is
// the matrix's own memory where possible, and otherwise the worker's.
func (v *View) Block(w *parallel.Worker, i0, i1, j0, j1 int) Matrix {
	rows, cols := i1-i0, j1-j0
	if v.compute == nil && !v.transposed {
		return Matrix{rows, cols, v.stride, Floats(v.data[i0*v.stride+j0:])}
	}
	values := w.Floats(rows * cols)
	v.Read(values, cols, i0, i1, j0, j1)
	return Matrix{rows, cols, cols, Floats(values)}
}

// RowStep returns how far apart the rows of a [View.Block] lie, if they are the
// matrix's own memory, and otherwise 0.
func (v *View) RowStep() int {
	if v.transposed {
		return 0
	}
	return v.stride
}

// Announce says that w will soon read rows i0 up to i1, as far as they go, and
// columns j0 up to j1.
func (v *View) Announce(w *parallel.Worker, i0, i1, j0, j1 int) {
	i1 = min(i1, v.Rows)
	if v.compute != nil || i0 >= i1 || j0 >= j1 {
		return
	}
	if v.transposed {
		w.Ahead.Add(v.data[j0*v.stride+i0:], j1-j0, i1-i0, v.stride)
	} else {
		w.Ahead.Add(v.data[i0*v.stride+j0:], i1-i0, j1-j0, v.stride)
	}
}

// EachRow calls visit, which must not keep or change row, for rows from up to to.
func (v *View) EachRow(w *parallel.Worker, from, to int, visit func(i int, row []float64)) {
	mark, step := w.Mark(), max(1, 1<<14/v.Cols)
	for i0 := from; i0 < to; i0 += step {
		block := v.Block(w, i0, min(i0+step, to), 0, v.Cols)
		for i := range block.Rows {
			visit(i0+i, block.HighRow(i))
		}
		w.Release(mark)
	}
}

// Read copies rows i0 up to i1 and columns j0 up to j1 into dst.
func (v *View) Read(dst []float64, stride, i0, i1, j0, j1 int) {
	switch {
	case v.compute != nil:
		v.compute(Matrix{i1 - i0, j1 - j0, stride, Floats(dst)}, i0, v.first+j0)
	case v.transposed:
		j := j0
		for ; j+kernel.Width <= j1; j += kernel.Width {
			kernel.Transpose4(i1-i0, dst[j-j0:], stride, v.data[j*v.stride+i0:], v.stride)
		}
		for ; j < j1; j++ {
			for i, value := range v.data[j*v.stride+i0:][:i1-i0] {
				dst[i*stride+j-j0] = value
			}
		}
	default:
		for i := i0; i < i1; i++ {
			copy(dst[(i-i0)*stride:], v.data[i*v.stride+j0:i*v.stride+j1])
		}
	}
}
