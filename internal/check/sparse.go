package check

import (
	"slices"
	"sort"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/num/linalg"
)

// Readable returns m, which has passed [Dims], or a checked copy of its non-zeros
// if it can list them.
func Readable(name string, m mat.Matrix) (mat.Matrix, error) {
	each := nonZerosOf(m)
	if each == nil {
		return m, nil
	}
	rows, cols := m.Dims()
	if rows >= MaxValues || cols >= MaxValues {
		return nil, Errorf(ErrTooLarge, "%s is %d×%d, want under %d rows and columns", name, rows, cols, MaxValues)
	}
	s := &linalg.SparseMatrix{SparseRows: linalg.SparseRows{Start: make([]int, rows+1)}, Cols: cols}
	if err := countEntries(name, s, each); err != nil {
		return nil, err
	}
	if err := placeEntries(name, s, each); err != nil {
		return nil, err
	}
	return s, tidyRows(name, s)
}

// View is the view of [Readable].
func View(name string, m mat.Matrix) (linalg.View, error) {
	m, err := Readable(name, m)
	if err != nil {
		return linalg.View{}, err
	}
	return linalg.ViewOf(m), nil
}

// countEntries sets where each row starts, so that nothing has to grow.
func countEntries(name string, s *linalg.SparseMatrix, each nonZeros) (err error) {
	counts, cols := s.Start[1:], s.Cols
	each(func(i, j int, _ float64) {
		if uint(i) < uint(len(counts)) && uint(j) < uint(cols) {
			counts[i]++
		} else if err == nil {
			err = Errorf(ErrShape, "%s[%d][%d] is out of range: %[1]s is %[4]d×%[5]d", name, i, j, len(counts), cols)
		}
	})
	for i := range counts {
		if counts[i] > MaxValues-s.Start[i] {
			return Errorf(ErrTooLarge, "%s has over %d non-zeros", name, MaxValues)
		}
		counts[i] += s.Start[i]
	}
	return err
}

// placeEntries puts each entry in its row, in the order in which they come.
func placeEntries(name string, s *linalg.SparseMatrix, each nonZeros) error {
	next, ends := slices.Clone(s.Start[:len(s.Start)-1]), s.Start[1:]
	total, changed := ends[len(ends)-1], false
	columns, values := make([]int32, total), make([]float64, total)
	each(func(i, j int, v float64) {
		if uint(i) >= uint(len(next)) || uint(j) >= uint(s.Cols) || next[i] == ends[i] {
			changed = true
			return
		}
		k := next[i]
		columns[k], values[k], next[i] = int32(j), v, k+1
	})
	if changed || !slices.Equal(next, ends) {
		return Errorf(ErrShape, "the non-zeros of %s changed while they were read", name)
	}
	s.Columns, s.Values = columns, linalg.Floats(values)
	return nil
}

// tidyRows sorts and checks each row, and drops its zeros.
func tidyRows(name string, s *linalg.SparseMatrix) error {
	columns, values := s.Columns, s.Values.Hi
	row, from, kept := new(byColumn), 0, 0
	for i, to := range s.Start[1:] {
		if !slices.IsSorted(columns[from:to]) {
			row.columns, row.values = columns[from:to], values[from:to]
			sort.Sort(row)
		}
		for last := int32(-1); from < to; from++ {
			j, v := columns[from], values[from]
			switch {
			case !IsFinite(v):
				return Errorf(ErrNotFinite, "%s[%d][%d] is %v", name, i, j, v)
			case j == last:
				return Errorf(ErrShape, "%s[%d][%d] is given twice; merge the two entries", name, i, j)
			case v != 0:
				columns[kept], values[kept] = j, v
				kept++
			}
			last = j
		}
		s.Start[i+1] = kept
	}
	s.Columns, s.Values.Hi = columns[:kept], values[:kept]
	return nil
}

// byColumn sorts the entries of a row.
type byColumn struct {
	columns []int32
	values  []float64
}

func (r *byColumn) Len() int           { return len(r.columns) }
func (r *byColumn) Less(a, b int) bool { return r.columns[a] < r.columns[b] }
func (r *byColumn) Swap(a, b int) {
	r.columns[a], r.columns[b] = r.columns[b], r.columns[a]
	r.values[a], r.values[b] = r.values[b], r.values[a]
}
