package gaussian

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
)

// scaledMatrix reads entry i, j of a matrix divided by 2^(rowUnits[i] + columnUnits[j]).
type scaledMatrix struct {
	mat.Matrix
	rowUnits, columnUnits []int // rowUnits is nil for zeros
}

// inUnits returns m in the units that bring the largest entry of each column near 1.
func inUnits(m mat.Matrix, rowUnits []int) *scaledMatrix {
	rows, cols := m.Dims()
	s := &scaledMatrix{m, rowUnits, make([]int, cols)}
	for j := range cols {
		s.columnUnits[j] = math.MinInt16 // below any float64, even in a row's units
		for i := range rows {
			if fraction, exponent := math.Frexp(m.At(i, j)); fraction != 0 {
				s.columnUnits[j] = max(s.columnUnits[j], exponent-s.rowUnit(i))
			}
		}
	}
	return s
}

func (s *scaledMatrix) rowUnit(i int) int {
	if s.rowUnits == nil {
		return 0
	}
	return s.rowUnits[i]
}

func (s *scaledMatrix) At(i, j int) float64 {
	return math.Ldexp(s.Matrix.At(i, j), -s.rowUnit(i)-s.columnUnits[j])
}

func (s *scaledMatrix) T() mat.Matrix { return mat.Transpose{Matrix: s} }

// columns returns a copy with a row for each column.
func (s *scaledMatrix) columns() linalg.Matrix {
	rows, cols := s.Dims()
	columns, view := linalg.NewMatrix(cols, rows, linalg.Extended), linalg.ViewOf(s.T())
	view.Read(columns.Data.Hi, rows, 0, cols, 0, rows)
	return columns
}

func timesPowerOfTwo(v dd.Float, exponent int) dd.Float {
	return dd.Float{Hi: math.Ldexp(v.Hi, exponent), Lo: math.Ldexp(v.Lo, exponent)}
}
