package linalg

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/parallel"
)

// SparseRows is the entries of a matrix that are not zero, row after row. Within
// a row the columns rise strictly.
type SparseRows struct {
	Start   []int // of each row, and then the end of the last
	Columns []int32
	Values  Vector
}

// Row returns the entries of row i, sharing memory.
func (s *SparseRows) Row(i int) (columns []int32, values Vector) {
	from, to := s.Start[i], s.Start[i+1]
	return s.Columns[from:to], s.Values.Slice(from, to)
}

// SparseView returns a view of s, which has the given number of columns. If
// leading is not nil, that holds the first columns, and s has no entry in them.
func SparseView(s *SparseRows, cols int, leading *View) View {
	v := ComputedView(len(s.Start)-1, cols, func(dst Matrix, i0, j0 int) {
		for i := range dst.Rows {
			row := dst.Row(i).Hi
			clear(row)
			columns, values := s.Row(i0 + i)
			from, _ := slices.BinarySearch(columns, int32(j0))
			for k := from; k < len(columns) && int(columns[k]) < j0+len(row); k++ {
				row[int(columns[k])-j0] = values.Hi[k]
			}
		}
		if leading != nil && j0 < leading.Cols {
			leading.Read(dst.Data.Hi, dst.Stride, i0, i0+dst.Rows, j0, min(j0+dst.Cols, leading.Cols))
		}
	})
	v.Sparse, v.Leading = s, leading
	return v
}

// EachSparseRow calls visit with the entries of rows from up to to of a sparse
// view, the leading ones first. visit must not keep or change them.
func (v *View) EachSparseRow(w *parallel.Worker, from, to int, visit func(i int, columns []int32, values []float64)) {
	if v.Leading == nil {
		for i := from; i < to; i++ {
			columns, values := v.Sparse.Row(i)
			visit(i, columns, values.Hi)
		}
		return
	}
	allColumns, allValues := make([]int32, v.Leading.Cols), []float64(nil)
	for j := range allColumns {
		allColumns[j] = int32(j)
	}
	v.Leading.EachRow(w, from, to, func(i int, row []float64) {
		columns, values := v.Sparse.Row(i)
		allColumns, allValues = append(allColumns[:len(row)], columns...), append(append(allValues[:0], row...), values.Hi...)
		visit(i, allColumns, allValues)
	})
}

// SparseMatrix is finite sparse rows as a gonum matrix.
type SparseMatrix struct {
	SparseRows
	Cols int
}

func (s *SparseMatrix) Dims() (rows, cols int) { return len(s.Start) - 1, s.Cols }

func (s *SparseMatrix) T() mat.Matrix { return mat.Transpose{Matrix: s} }

func (s *SparseMatrix) At(i, j int) float64 {
	columns, values := s.Row(i)
	if k, ok := slices.BinarySearch(columns, int32(j)); ok {
		return values.Hi[k]
	}
	return 0
}

// view is a dense one if s is small or over a third full, where sparse
// arithmetic saves little. Results then have the bits of the equal dense matrix.
func (s *SparseMatrix) view() View {
	const smallValues = 1 << 14
	v := SparseView(&s.SparseRows, s.Cols, nil)
	if values := float64(v.Rows) * float64(v.Cols); values <= smallValues || 3*float64(len(s.Columns)) > values {
		v.Sparse = nil
	}
	return v
}

// DotSparse returns, in double-double, vᵀx for the x that has the given non-zeros.
func (v Vector) DotSparse(columns []int32, values []float64) (sum dd.Float) {
	const longRun = 8 // of neighbouring columns, which repays a kernel
	for from := 0; from < len(columns); {
		to := from + 1
		for to < len(columns) && columns[to] == columns[to-1]+1 {
			to++
		}
		if j := int(columns[from]); to-from >= longRun {
			sum = sum.Add(v.Slice(j, j+to-from).DotExtended(Floats(values[from:to])))
			from = to
		}
		for ; from < to; from++ {
			sum = sum.Add(v.At(int(columns[from])).Scale(values[from]))
		}
	}
	return sum
}

// AddRowsTo adds every row of v to total.
func (v *View) AddRowsTo(w *parallel.Worker, total Vector) {
	if v.Sparse == nil {
		v.EachRow(w, 0, v.Rows, func(_ int, row []float64) { total.Add(Floats(row)) })
		return
	}
	v.EachSparseRow(w, 0, v.Rows, func(_ int, columns []int32, values []float64) {
		for k, j := range columns {
			total.Set(int(j), total.At(int(j)).Add(dd.Of(values[k])))
		}
	})
}
