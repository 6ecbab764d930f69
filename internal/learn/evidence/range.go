package evidence

import (
	"math"
	"sort"

	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
)

// Dependent columns, such as a full set of dummies beside an intercept, leave
// float64 no digits at the bottom of the range. That does no harm if no peak can
// lie there.

// firstSureStep returns the least step of the grid at which the objective holds,
// or one beyond the last.
func (c *curve) firstSureStep() int {
	if c.precision == linalg.Extended || c.holds(LeastRatio, RangeTolerance) {
		return 0
	}
	return sort.Search(gridSteps+1, func(i int) bool { return c.holds(LeastRatio*math.Pow(gridFactor, float64(i)), RangeTolerance) })
}

// ceilingBelow returns a value that the objective does not reach under g.
//
// The log determinant only grows there. For any φ, with r = Xᵀ(y − Xφ), the misfit
// at λ is at least yᵀy − yᵀXφ + rᵀφ − ‖r‖²/λ. Ridge fits to each other's residuals give
// a φ that leaves in r only what lies along the eigenvalues under g.
func (c *curve) ceilingBelow(g float64) float64 {
	const refits = 4
	if c.Dual || !c.reduced.Shift(&c.shifted, c.shift(g), c.Vector) {
		return math.Inf(1)
	}
	logDet, least, r := c.shifted.LogDet(c.shift(g)), c.Square.Hi, c.Vector.Clone(c.precision)
	for range refits {
		c.reduced.Shift(&c.shifted, c.shift(g), r)
		c.shifted.Solution(r.Hi)
		least -= c.Vector.Dot(r).Hi
		r.Scale(dd.Of(c.shift(g)))
	}
	left := 2*r.Norm() + c.precision.Epsilon()*c.Vector.Norm() // r is as much rounding as truth
	least = max(0, least-left*left/c.shift(LeastRatio)) * c.yUnit

	noise := c.Noise.At(g * c.meanEigenvalue)
	if c.Noise.Var == 0 && !noise.IsIntegrated() { // σn² shrinks with λ
		noise.Var = min(noise.Var, max(zeroMisfit, least/c.FreeRows))
	}
	return c.objective(g, noise, dd.Of(least), logDet)
}
