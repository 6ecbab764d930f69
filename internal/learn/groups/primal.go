package groups

import (
	"math"

	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// PrimalGram is the [Regression] of a D×D Gram matrix.
type PrimalGram struct {
	Team *parallel.Team
	Of   []int // the group of each column, or −1 if it takes no part
	// The whitened products, and the error in each sum of squares, the last being y's.
	Gram   linalg.Matrix
	Cross  linalg.Vector
	Square dd.Float
	Errors []float64

	penalties         []float64 // of each column
	factor, invFactor linalg.Matrix
	slope             linalg.Vector
}

func (f *PrimalGram) At(penalties []float64) (p Point, ok bool) {
	d, precision := f.Gram.Rows, f.Gram.Precision()
	if f.penalties == nil {
		f.penalties, f.factor, f.invFactor = make([]float64, d), linalg.NewMatrix(d, d, precision), linalg.NewMatrix(d, d, precision)
	}
	errs := make([]float64, d)
	f.factor.Copy(f.Gram)
	for j, k := range f.Of {
		if f.penalties[j] = 1; k >= 0 {
			f.penalties[j], errs[j] = penalties[k], f.Errors[j]+precision.Epsilon()*penalties[k]
		}
		f.factor.Set(j, j, f.factor.At(j, j).Add(dd.Of(f.penalties[j])))
	}
	if linalg.Cholesky(f.Team, f.factor) < d || f.Team.Err() != nil {
		return p, false
	}
	linalg.Invert(f.Team, f.invFactor, f.factor)
	p.Error, _ = linalg.Sensitivity(f.invFactor, errs, 0)

	f.slope = f.Cross.Clone(precision)
	linalg.SolveForward(f.factor, f.slope)
	p.Misfit, p.MisfitError = max(0, f.Square.Sub(f.slope.DotExtended(f.slope)).Hi), f.Errors[d]
	linalg.SolveBackward(f.factor, f.slope)
	for j, v := range f.slope.Hi {
		p.MisfitError += errs[j] * v * v
		p.LogDet += 2 * math.Log(f.factor.At(j, j).Hi/math.Sqrt(f.penalties[j]))
	}
	return p, true
}

func (f *PrimalGram) Derivatives(dst *Derivatives) {
	inverse := f.factor // which has done its work
	linalg.InverseOf(f.Team, inverse, f.invFactor)
	dst.AddBlock(inverse, f.Gram, f.penalties, f.Of)

	forces := linalg.NewMatrix(len(dst.Params), f.Gram.Rows, f.Gram.Precision())
	for j, k := range f.Of {
		if k >= 0 {
			forces.Set(k, j, f.slope.At(j).Scale(f.penalties[j]))
			dst.PriorMisfit[k] += forces.At(k, j).Hi * f.slope.Hi[j]
		}
	}
	dst.AddCoupling(f.Team, 1, forces, f.invFactor)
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
