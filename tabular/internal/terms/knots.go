package terms

import (
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/check"
)

// withoutMissing returns a copy of the values that are not missing.
func withoutMissing(values []float64) []float64 {
	return slices.DeleteFunc(slices.Clone(values), math.IsNaN)
}

// Sorted returns the values that are not missing, in order. Dealing them into
// buckets first makes that three times faster (BenchmarkFit in tabular).
func Sorted(values []float64) []float64 {
	present := withoutMissing(values)
	if len(present) == 0 {
		return nil
	}
	buckets, low := len(present)/4+1, floats.Min(present)
	scale := float64(buckets-1) / (floats.Max(present) - low)
	if !(scale > 0 && check.IsFinite(scale)) {
		slices.Sort(present)
		return present
	}
	ends, sorted := make([]int32, buckets+1), make([]float64, len(present))
	for _, v := range present {
		ends[int((v-low)*scale)+1]++
	}
	for k := range buckets {
		ends[k+1] += ends[k]
	}
	for _, v := range present {
		end := &ends[int((v-low)*scale)]
		sorted[*end] = v
		*end++
	}
	from := int32(0)
	for _, to := range ends[:buckets] {
		slices.Sort(sorted[from:to])
		from = to
	}
	return sorted
}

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
	distinct := slices.Compact(slices.Clone(sorted))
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
