package main

import "gonum.org/v1/gonum/mat"

// csr is a matrix of compressed sparse rows.
type csr struct {
	cols           int
	start, columns []int32 // row i has the entries from start[i] to start[i+1]
	values         []float64
}

var _ mat.RowNonZeroDoer = (*csr)(nil)

func (m *csr) Dims() (r, c int) { return len(m.start) - 1, m.cols }

func (m *csr) T() mat.Matrix { return mat.Transpose{Matrix: m} }

func (m *csr) At(i, j int) float64 {
	for k := m.start[i]; k < m.start[i+1]; k++ {
		if int(m.columns[k]) == j {
			return m.values[k]
		}
	}
	return 0
}

func (m *csr) DoRowNonZero(i int, f func(i, j int, v float64)) {
	for k := m.start[i]; k < m.start[i+1]; k++ {
		f(i, int(m.columns[k]), m.values[k])
	}
}

// add appends an entry to the row that endRow will end.
func (m *csr) add(j int, v float64) {
	if v != 0 {
		m.columns, m.values = append(m.columns, int32(j)), append(m.values, v)
	}
}

func (m *csr) endRow() { m.start = append(m.start, int32(len(m.values))) }
