package terms

import (
	"math"
	"slices"
	"sort"

	"github.com/blr/blr/internal/check"
)

// withoutMissing returns a copy of the values that are not missing.
func withoutMissing(values []float64) []float64 {
	return slices.DeleteFunc(slices.Clone(values), math.IsNaN)
}

// rangeOf returns the least and the greatest of the values that are not missing.
func rangeOf(values []float64) (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for _, v := range values { // min and max are several times slower, as they must mind NaN
		if v < low {
			low = v
		}
		if v > high {
			high = v
		}
	}
	return low, high
}

// Sorted returns the values that are not missing, in order. Dealing them into
// buckets first makes that several times faster (BenchmarkFit in tabular).
func Sorted(values []float64) []float64 {
	const crowded = 12 // values in a bucket
	low, high := rangeOf(values)
	scale := float64(len(values)) / (high - low)
	if !(scale > 0 && check.IsFinite(scale)) {
		present := withoutMissing(values)
		slices.Sort(present)
		return present
	}
	ends := make([]int32, len(values)+2)
	for _, v := range values {
		if !math.IsNaN(v) {
			ends[int((v-low)*scale)+1]++
		}
	}
	var large [][2]int32
	for k, size := range ends[1:] {
		if ends[k+1] += ends[k]; size > crowded {
			large = append(large, [2]int32{ends[k], ends[k+1]})
		}
	}
	sorted := make([]float64, ends[len(ends)-1])
	for _, v := range values {
		if !math.IsNaN(v) {
			end := &ends[int((v-low)*scale)]
			sorted[*end] = v
			*end++
		}
	}
	for _, bucket := range large {
		slices.Sort(sorted[bucket[0]:bucket[1]])
	}
	for i, v := range sorted { // an insertion sort, in which no value leaves its bucket
		for ; i > 0 && sorted[i-1] > v; i-- {
			sorted[i], sorted[i-1] = sorted[i-1], v
		}
	}
	return sorted
}

// distinctOf returns the distinct ones of some sorted values, in their own memory if none repeats.
func distinctOf(sorted []float64) []float64 {
	for i := 1; i < len(sorted); i++ {
		if sorted[i] == sorted[i-1] {
			return slices.Compact(slices.Clone(sorted))
		}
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
