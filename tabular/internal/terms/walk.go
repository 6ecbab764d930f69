package terms

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Walk is a random walk: a ramp between each pair of knots, times the root of its
// width. Its last two columns hold the root of the distance beyond the range.
type Walk struct {
	grid
	roots []float64 // of the widths of the ramps
}

// NewWalk returns the walk over some sorted values, or nil if they take too few. It
// strays from a line as far as a [Spline] with the same prior does.
func NewWalk(sorted []float64, knots int) *Walk {
	g := newGrid(sorted, knots)
	if len(g.knots) < leastKnots {
		return nil
	}
	// About their lines, a walk over 0 to 1 has the variance 1/15, and its integral 1/420.
	const stretch = 420 / 15
	g.high = g.low + stretch*(g.high-g.low)
	floats.Scale(1.0/stretch, g.knots)
	return walkOn(g)
}

func walkOn(g grid) *Walk {
	roots := make([]float64, len(g.knots)-1)
	for k := range roots {
		roots[k] = math.Sqrt(g.knots[k+1] - g.knots[k])
	}
	return &Walk{g, roots}
}

func (w *Walk) Traits() Traits { return Traits{Width: len(w.roots) + 2} }

func (w *Walk) Fill(dst, in []float64) {
	u, roots := w.unit(in[0]), w.roots
	clear(dst)
	passed := max(0, countUpTo(w.knots, u)-1)
	copy(dst, roots[:passed])
	if passed < len(roots) && u > 0 {
		dst[passed] = (u - w.knots[passed]) / roots[passed]
	}
	dst[len(roots)], dst[len(roots)+1] = math.Sqrt(max(0, -u)), math.Sqrt(max(0, u-w.knots[len(roots)]))
}
