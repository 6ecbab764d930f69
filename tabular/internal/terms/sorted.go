package terms

import (
	"math"
	"slices"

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
