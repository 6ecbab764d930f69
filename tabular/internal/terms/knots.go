package terms

import (
	"math"
	"slices"
	"sort"
)

// leastKnots is the fewest that can bend.
const leastKnots = 3

// grid is some rising knots, on a scale that takes low to 0 and high to 1.
type grid struct {
	low, high float64
	knots     []float64
}

func (g *grid) unit(x float64) float64 { return (x - g.low) / (g.high - g.low) }

// newGrid spans some sorted values with up to count knots, at evenly spaced
// quantiles of those that differ.
func newGrid(sorted []float64, count int) (g grid) {
	distinct := distinctOf(sorted)
	if len(distinct) < 2 {
		return g
	}
	g.low, g.high, count = distinct[0], distinct[len(distinct)-1], min(count, len(distinct))
	for k := range count {
		at := float64(k) * float64(len(distinct)-1) / float64(count-1)
		below := min(int(at), len(distinct)-2)
		g.knots = append(g.knots, g.unit(distinct[below])+(at-float64(below))*(g.unit(distinct[below+1])-g.unit(distinct[below])))
	}
	g.knots[count-1] = 1
	const leastGap = 1e-12 // values that only rounding tells apart
	g.knots = slices.CompactFunc(g.knots, func(a, b float64) bool { return math.Abs(a-b) < leastGap })
	return g
}

// countUpTo returns the number of knots that are at most u. Among a few, counting
// beats a search, whose branches cannot be foreseen.
func countUpTo(knots []float64, u float64) (count int) {
	const few = 32
	if len(knots) > few {
		return sort.Search(len(knots), func(k int) bool { return knots[k] > u })
	}
	for _, knot := range knots {
		count += int(^math.Float64bits(u-knot) >> 63) // 1 if the sign bit is clear
	}
	return count
}

// gapAt returns the gap between knots that has u, which is within their range, and how far through it u is.
func (g *grid) gapAt(u float64) (k int, share float64) {
	const rounding = 1e-9
	k = min(countUpTo(g.knots, u), len(g.knots)-1) - 1
	share = (u - g.knots[k]) / (g.knots[k+1] - g.knots[k])
	if nearest := math.Round(share); math.Abs(share-nearest) < rounding {
		share = nearest
	}
	return k, share
}
