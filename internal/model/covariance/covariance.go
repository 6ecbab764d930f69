// Package covariance reads variances from the inverse of A = XᵀWX + λS⁻¹,
// however that is held. Times σn² it is the covariance of the coefficients.
//
// The root at a centred input x is F·x, where FᵀF = A⁻¹. Every variance and
// covariance is a product of two roots, so that no variance can cancel.
package covariance

import (
	"math/rand/v2"

	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Inverse is A⁻¹.
type Inverse interface {
	// Root sets dst, of RootLen entries, to F·x. It may overwrite x.
	Root(w *parallel.Worker, dst, x linalg.Vector)
	// Roots returns Root for each row of a block x, whose dst must be zero, and
	// the number of rows that suits it.
	Roots(p linalg.Precision) (each func(w *parallel.Worker, dst, x linalg.Matrix), rows int)
	RootLen() int
	// Variances returns the diagonal of A⁻¹, and the entries that need Root instead.
	Variances(team *parallel.Team) (v []float64, unsure []int)
	// Draw sets dst, which must be zero, to a sample of Normal(0, A⁻¹).
	Draw(w *parallel.Worker, dst linalg.Vector, rng *rand.Rand)
}

// FillNormal sets v to standard normal draws.
func FillNormal(v linalg.Vector, rng *rand.Rand) {
	for i := range v.Hi {
		v.Hi[i] = rng.NormFloat64()
	}
}

// SparseInverse is an [Inverse] that does best with the non-zeros of an input alone.
type SparseInverse interface {
	// SparseSpread returns the scale over σn of the fit at an input, intercept and
	// all. The input is not centred, its columns rise, and it may list zeros.
	SparseSpread(w *parallel.Worker, columns []int32, values []float64) float64
}
