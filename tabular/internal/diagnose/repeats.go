package diagnose

import (
	"fmt"
	"hash/maphash"
	"math"
	"math/bits"
	"slices"
)

// repeats warns of rows that are copies of others, in inputs and target alike. Rows
// of a few discrete values are equal by chance, and get no warning.
func (t trainingRows) repeats() []string {
	const matters, beyondChance = 0.1, 10
	n := len(t.Y)
	if float64(n-leastDistinct(t.Y)) < matters*float64(n) {
		return nil
	}
	targets, targetsDiffer := countDistinct(t.Y)
	seed, inputKeys, rowKeys := maphash.MakeSeed(), make([]uint64, n), make([]uint64, n)
	with := func(key uint64, v float64) uint64 {
		return maphash.Comparable(seed, [2]uint64{key, math.Float64bits(v)})
	}
	for i, y := range t.Y {
		for _, v := range t.Values.HighRow(i) {
			inputKeys[i] = with(inputKeys[i], v)
		}
		rowKeys[i] = with(inputKeys[i], y)
	}
	rows, _ := countDistinct(rowKeys)
	copies := float64(n - rows)
	if copies < matters*float64(n) {
		return nil
	}
	// If chance made rows agree in both inputs and target, it would also make some agree in only one.
	points, pointsDiffer := countDistinct(inputKeys)
	if copies*targetsDiffer < beyondChance*float64(rows-points+1) && copies*pointsDiffer < beyondChance*float64(rows-targets+1) {
		return nil
	}
	// A discrete target may also just follow from discrete inputs.
	const fewValues = 10
	isFine := func(values int) bool { return values > fewValues && 2*values > rows }
	hasFine := isFine(targets)
	for j := 0; j < t.Values.Cols && !hasFine; j++ {
		values, _ := countDistinct(slices.DeleteFunc(t.Values.Column(j).Hi, math.IsNaN))
		hasFine = isFine(values)
	}
	if !hasFine {
		return nil
	}
	return []string{fmt.Sprintf("rows are repeated: only %d of the %d differ in their inputs or target, and each copy counts as new evidence, so the fit may follow the noise and the intervals be far too narrow; drop the copies", rows, n)}
}

// leastDistinct counts the distinct hashes of some values, which spares a sort. It misses a few in a hundred.
func leastDistinct(values []float64) (count int) {
	const mixer = 0x9e3779b97f4a7c15
	seen := make([]uint32, len(values))
	for _, v := range values {
		word, rest := bits.Mul64(math.Float64bits(v)*mixer, uint64(len(seen)))
		count += int(^seen[word] >> (rest >> 59) & 1)
		seen[word] |= 1 << (rest >> 59)
	}
	return count
}

// countDistinct also returns the chance that two values drawn at random differ.
func countDistinct[T uint64 | float64](values []T) (count int, differ float64) {
	sorted := slices.Sorted(slices.Values(values))
	differ = 1
	for from, to := 0, 1; to <= len(sorted); to++ {
		if to == len(sorted) || sorted[to] != sorted[from] {
			share := float64(to-from) / float64(len(sorted))
			count, differ, from = count+1, differ-share*share, to
		}
	}
	return count, differ
}
