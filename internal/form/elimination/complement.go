package elimination

import (
	"math"
	"math/rand/v2"

	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// A Complement holds Σ = WᵀW, the inverse of a Schur complement. Times σn², that is the
// covariance of the kept columns' coefficients.
//
// There are two ways to a variance vᵀΣv. The sum over Σ is cheap when v has few entries, but
// cancels when columns are nearly collinear. The sum of squares ‖W·v‖² cannot go negative, and
// loses only half as many digits. [KeepsDigits] says when the first will do.
type Complement struct {
	InvFactor linalg.Matrix // W, lower triangular
	Inverse   linalg.Matrix // both triangles of Σ, once Complete has been called
	Scales    []float64     // the roots of its diagonal
}

// Complete prepares c for reading variances.
func (c *Complement) Complete(team *parallel.Team) {
	n := c.InvFactor.Rows
	c.CompleteIn(team, linalg.NewMatrix(n, n, c.InvFactor.Precision()))
}

// CompleteIn is Complete with the caller's memory for Σ.
func (c *Complement) CompleteIn(team *parallel.Team, memory linalg.Matrix) {
	c.Inverse = memory
	linalg.InverseOf(team, c.Inverse, c.InvFactor)
	c.Scales = c.Inverse.Diagonal()
	for place, variance := range c.Scales {
		c.Scales[place] = math.Sqrt(variance)
	}
}

// mostLoss is the most by which a sum over Σ may be smaller than its terms, so 12 digits are left.
const mostLoss = 1e4

// KeepsDigits reports whether a variance that was summed over Σ is safe from cancellation.
// size is the sum of |vᵢ|·Scales[i], whose square bounds the terms of vᵀΣv all together.
func KeepsDigits(variance, size float64) bool { return size*size <= mostLoss*variance }

// KeptVariances sets the entry of dst for each kept column to its variance.
func (c *Complement) KeptVariances(dst []float64, m *ColumnMap) {
	for _, j := range m.Kept() {
		place := m.Place(j)
		dst[j] = c.Inverse.HighRow(place)[place]
	}
}

// DrawKept sets dst, which must be zero, to a sample of Normal(0, Σ). It overwrites spare, which is as long.
func (c *Complement) DrawKept(dst, spare linalg.Vector, rng *rand.Rand) {
	spare.FillNormal(rng)
	c.InvFactor.AddRows(dst, 1, spare)
}
