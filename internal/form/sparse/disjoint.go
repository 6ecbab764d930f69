package sparse

import (
	"cmp"
	"slices"

	"github.com/blr/blr/internal/num/linalg"
)

// disjointColumns marks a large set of the candidates in which no two share a row.
//
// Taking the rarest first would let a few rare levels of a small factor shut out
// many of a large one. So it also tries starting from the longest run of
// neighbouring columns, which is how a factor is usually laid out.
func disjointColumns(x *linalg.SparseRows, counts, candidates []int) []bool {
	start := make([]int, len(counts)+1)
	for _, j := range candidates {
		start[j+1] = counts[j]
	}
	for j := range counts {
		start[j+1] += start[j]
	}
	rowsOf, next := make([]int32, start[len(counts)]), slices.Clone(start)
	neighbour := slices.Repeat([]int32{-1}, len(counts)) // the nearest earlier candidate in any row
	for i := range len(x.Start) - 1 {
		before := int32(-1)
		for _, j := range x.Columns[x.Start[i]:x.Start[i+1]] {
			if next[j] < start[j+1] {
				rowsOf[next[j]], neighbour[j], before = int32(i), max(neighbour[j], before), j
				next[j]++
			}
		}
	}

	greedy := func(order ...[]int) (chosen []bool, size int) {
		chosen, taken := make([]bool, len(counts)), make([]bool, len(x.Start)-1)
		for _, j := range slices.Concat(order...) {
			rows := rowsOf[start[j]:start[j+1]]
			if chosen[j] || slices.ContainsFunc(rows, func(i int32) bool { return taken[i] }) {
				continue
			}
			chosen[j], size = true, size+1
			for _, i := range rows {
				taken[i] = true
			}
		}
		return chosen, size
	}
	rarest := slices.Clone(candidates)
	slices.SortFunc(rarest, func(a, b int) int { return cmp.Or(counts[a]-counts[b], a-b) })
	best, size := greedy(longestRun(candidates, neighbour), rarest)
	if other, otherSize := greedy(rarest); otherSize > size {
		return other
	}
	return best
}

// longestRun returns the longest stretch of candidates none of which has a neighbour in it.
func longestRun(candidates []int, neighbour []int32) (longest []int) {
	from := 0
	for k, j := range candidates {
		for candidates[from] <= int(neighbour[j]) {
			from++
		}
		if k+1-from > len(longest) {
			longest = candidates[from : k+1]
		}
	}
	return longest
}
