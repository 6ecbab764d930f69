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
	inverse := f.factor // The Cholesky factor is no longer needed, so the inverse takes its memory.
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
