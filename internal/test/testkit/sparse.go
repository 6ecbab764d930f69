package testkit

import "gonum.org/v1/gonum/mat"

// CSR is a sparse matrix that can be read only through DoRowNonZero.
type CSR struct {
	Cols    int
	Ends    []int // of each row in Columns and Values
	Columns []int
	Values  []float64
}

// CSROf returns the non-zeros of m.
func CSROf(m mat.Matrix) *CSR {
	rows, cols := m.Dims()
	s := &CSR{Cols: cols}
	for i := range rows {
		for j := range cols {
			if v := m.At(i, j); v != 0 {
				s.Add(j, v)
			}
		}
		s.EndRow()
	}
	return s
}

// Add appends an entry, unchecked, to the row that [CSR.EndRow] will end.
func (s *CSR) Add(j int, v float64) { s.Columns, s.Values = append(s.Columns, j), append(s.Values, v) }

// EndRow ends a row.
func (s *CSR) EndRow() { s.Ends = append(s.Ends, len(s.Columns)) }

// Dims implements [mat.Matrix].
func (s *CSR) Dims() (rows, cols int) { return len(s.Ends), s.Cols }

// At panics.
func (s *CSR) At(int, int) float64 { panic("a sparse matrix was read through At") }

// T implements [mat.Matrix].
func (s *CSR) T() mat.Matrix { return mat.Transpose{Matrix: s} }

// DoRowNonZero implements [mat.RowNonZeroDoer].
func (s *CSR) DoRowNonZero(i int, visit func(i, j int, v float64)) {
	from := 0
	if i > 0 {
		from = s.Ends[i-1]
	}
	for k := from; k < s.Ends[i]; k++ {
		visit(i, s.Columns[k], s.Values[k])
	}
}

// Dense returns the equal dense matrix.
func (s *CSR) Dense() *mat.Dense {
	dense := mat.NewDense(len(s.Ends), s.Cols, nil)
	for i := range s.Ends {
		s.DoRowNonZero(i, dense.Set)
	}
	return dense
}
