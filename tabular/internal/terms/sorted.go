package terms

import (
	"math"
	"slices"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/num/linalg"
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

// Ranges is rangeOf for every column of a table, in one pass. Unless fences is nil, it leaves out the values beyond them.
func Ranges(table linalg.Matrix, fences []Fences) (lows, highs []float64) {
	lows = slices.Repeat([]float64{math.Inf(1)}, table.Cols)
	highs = slices.Repeat([]float64{math.Inf(-1)}, table.Cols)
	for i := range table.Rows {
		for at, v := range table.HighRow(i) {
			if fences != nil && fences[at].Excludes(v) {
				continue
			}
			if v < lows[at] {
				lows[at] = v
			}
			if v > highs[at] {
				highs[at] = v
			}
		}
	}
	return lows, highs
}

// Sorted returns the values that are not missing, in order. Dealing them into
// buckets first makes that several times faster (BenchmarkFit in tabular).
func Sorted(values []float64) []float64 {
	const cached, perBucket = 1 << 17, 1 << 12 // values
	sorted := make([]float64, len(values))
	if len(values) <= cached {
		return sortInto(sorted, values, make([]int32, len(values)+2))
	}
	// So many buckets would miss the cache, so a few large ones come first.
	ends := make([]int32, len(values)/perBucket+2)
	sorted = deal(sorted, values, ends)
	var own []float64
	var fine []int32
	from := int32(0)
	for _, to := range ends[:len(ends)-1] {
		own, fine = append(own[:0], sorted[from:to]...), append(fine[:0], make([]int32, to-from+2)...)
		sortInto(sorted[from:to], own, fine)
		from = to
	}
	return sorted
}

// deal puts the values that are not missing in dst, by buckets of even width. It sets
// ends, which is zero, to where each bucket ends; its last entry is spare.
func deal(dst, values []float64, ends []int32) []float64 {
	low, high := rangeOf(values)
	scale := float64(len(ends)-2) / (high - low)
	if !(scale > 0 && check.IsFinite(scale)) { // one bucket has them all
		dst = slices.DeleteFunc(append(dst[:0], values...), math.IsNaN)
		for k := range ends {
			ends[k] = int32(len(dst))
		}
		return dst
	}
	for _, v := range values {
		if !math.IsNaN(v) {
			ends[int((v-low)*scale)+1]++
		}
	}
	for k := range len(ends) - 1 {
		ends[k+1] += ends[k]
	}
	for _, v := range values {
		if !math.IsNaN(v) {
			end := &ends[int((v-low)*scale)]
			dst[*end] = v
			*end++
		}
	}
	return dst[:ends[len(ends)-1]]
}

// sortInto is [deal], and then sorts each bucket.
func sortInto(dst, values []float64, ends []int32) []float64 {
	const crowded = 12 // values in a bucket
	dst = deal(dst, values, ends)
	from := int32(0)
	for _, to := range ends[:len(ends)-1] {
		if to-from > crowded {
			slices.Sort(dst[from:to])
		}
		from = to
	}
	for i, v := range dst { // an insertion sort, in which no value leaves its bucket
		for ; i > 0 && dst[i-1] > v; i-- {
			dst[i], dst[i-1] = dst[i-1], v
		}
	}
	return dst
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
