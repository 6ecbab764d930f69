package groups

import (
	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Derivatives holds e, p, T and U of the package comment.
type Derivatives struct {
	Params, PriorMisfit []float64
	Overlap, Coupling   *mat.Dense
}

// AddBlock adds the shares of e and T that lie within some columns, given their
// block of A⁻¹ and their Gram matrix once any others are eliminated. Both are whole,
// not triangles.
func (s *Derivatives) AddBlock(inverse, gram linalg.Matrix, penalties []float64, of []int) {
	const cancelsUnder = 1e-2
	ends := make([]int, len(of)) // of the run that each column is in
	for j := len(of) - 1; j >= 0; j-- {
		if ends[j] = j + 1; j+1 < len(of) && of[j+1] == of[j] {
			ends[j] = ends[j+1]
		}
	}
	for i, k := range of {
		if k < 0 {
			continue
		}
		params := dd.Of(1).Sub(inverse.At(i, i).Scale(penalties[i])).Hi
		if params < cancelsUnder { // the diagonal of A⁻¹G needs no subtraction
			params = inverse.Row(i).Dot(gram.Row(i)).Hi
		}
		s.Params[k] += params
		overlap := s.Overlap.RawRowView(k)
		overlap[k] += params * params
		// The matrix is symmetric, so each run of later columns in one group counts both ways.
		row := inverse.HighRow(i)
		for from := i + 1; from < len(of); from = ends[from] {
			if l := of[from]; l >= 0 {
				sum := penalties[i] * linalg.WeightedSquares(row[from:ends[from]], penalties[from:])
				overlap[l] += sum
				s.Overlap.RawRowView(l)[k] += sum
			}
		}
	}
}

// AddCoupling adds to U sign times the products of the rows of v, each
// multiplied by a lower triangular factor.
func (s *Derivatives) AddCoupling(team *parallel.Team, sign float64, v, factor linalg.Matrix) {
	roots := linalg.NewMatrix(v.Rows, factor.Rows, v.Precision())
	linalg.MultiplyOn(team, roots, 1, linalg.Rows{Matrix: v}, linalg.Rows{Matrix: factor}, linalg.LowerB)
	for k := range v.Rows {
		for l := range v.Rows {
			s.Coupling.RawRowView(k)[l] += sign * roots.Row(k).Dot(roots.Row(l)).Hi
		}
	}
}
