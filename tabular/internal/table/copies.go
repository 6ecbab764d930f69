package table

import (
	"maps"
	"math"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/tabular/internal/fields"
)

// Copies of a row, as from a join or a log that was read twice, are no new evidence. A flexible term would
// take each for proof that its target has no noise. Rows that are equal by chance are evidence, and stay.

// A census says which rows are equal. A point is a row's inputs, without its weight.
type census struct {
	first  []int       // for each row, the first that equals it in point and target
	counts map[int]int // of each such first row
	points map[uint64]*point
}

type point struct{ rows, targets int }

func (t *Table) census() *census {
	c := &census{first: make([]int, len(t.Y)), counts: map[int]int{}, points: map[uint64]*point{}}
	firsts := map[[2]uint64]int{}
	for i, y := range t.Y {
		key := t.pointKey(i)
		p := c.points[key]
		if p == nil {
			p = new(point)
			c.points[key] = p
		}
		first, isCopy := firsts[[2]uint64{key, math.Float64bits(y)}]
		if !isCopy {
			first = i
			firsts[[2]uint64{key, math.Float64bits(y)}] = i
			p.targets++
		}
		p.rows++
		c.first[i] = first
		c.counts[first]++
	}
	return c
}

// pointKey hashes the point of row i.
func (t *Table) pointKey(i int) (key uint64) {
	for at, v := range t.Values.HighRow(i) {
		if at != t.Weight {
			key = fields.Mix(key, v)
		}
	}
	return key
}

// mayHaveCopies spares most tables a census. It counts the distinct hashes, and misses a few in a hundred.
func (t *Table) mayHaveCopies() bool {
	const matters = 0.1
	hasRepeats := func(key func(i int) uint64) bool {
		seen := make([]uint32, len(t.Y))
		repeats := 0
		for i := range seen {
			word, rest := bits.Mul64(key(i), uint64(len(seen)))
			repeats += int(seen[word] >> (rest >> 59) & 1)
			seen[word] |= 1 << (rest >> 59)
		}
		return float64(repeats) >= matters*float64(len(t.Y))
	}
	return hasRepeats(func(i int) uint64 { return fields.Mix(0, t.Y[i]) }) &&
		hasRepeats(func(i int) uint64 { return fields.Mix(t.pointKey(i), t.Y[i]) }) && t.hasFineValues()
}

// fewValues is the most values of a field that is surely discrete.
const fewValues = 10

// hasFineValues reports whether the target or some input has too many values to follow from a simple rule.
func (t *Table) hasFineValues() bool {
	isFine := func(value func(i int) float64) bool {
		seen := map[uint64]bool{}
		for i := 0; i < len(t.Y) && len(seen) <= fewValues; i++ {
			seen[math.Float64bits(value(i))] = true
		}
		return len(seen) > fewValues
	}
	for at := range t.Values.Cols {
		if at != t.Weight && isFine(func(i int) float64 { return t.Values.HighRow(i)[at] }) {
			return true
		}
	}
	return isFine(func(i int) float64 { return t.Y[i] })
}

// targetCounts counts the rows that have each target.
func (t *Table) targetCounts() map[float64]int {
	counts := map[float64]int{}
	for _, y := range t.Y {
		counts[y]++
	}
	return counts
}

// pointsRepeat reports whether the rows of a point agree in their target far more often than chance would have it.
func (t *Table) pointsRepeat(c *census) bool {
	const beyondChance, leastExpected, manyRows = 10, 10, 20
	commonest := slices.Max(slices.Collect(maps.Values(t.targetCounts())))
	var mixed, repeated float64
	for _, p := range c.points {
		if p.rows > 1 {
			repeated++
		}
		if p.targets > 1 {
			mixed++
		}
	}
	expected := repeated * (1 - float64(commonest)/float64(len(t.Y)))
	// Many rows at each of a few labels may follow a sharp rule, and then every one is evidence for it.
	isSharp := !t.Family.Traits().HasNoise && len(t.Y) > manyRows*len(c.points)
	return !isSharp && expected >= leastExpected && beyondChance*mixed <= expected
}

// timesGiven returns how often the whole table was given, which only a target of many values can show.
func (t *Table) timesGiven(c *census) int {
	targets := len(t.targetCounts())
	if !t.Family.Traits().HasNoise || targets <= fewValues || 2*targets <= len(c.counts) {
		return 1
	}
	times := 0
	for _, count := range c.counts {
		for count > 0 {
			times, count = count, times%count
		}
	}
	return times
}

// withoutCopies returns the table with each copied row once. It keeps the share of the weight
// that its copies had, so that the means are still those of the whole table.
func (t *Table) withoutCopies() *Table {
	if !t.mayHaveCopies() {
		return t
	}
	c := t.census()
	times := t.timesGiven(c)
	onlyOnce := t.pointsRepeat(c)
	if times == 1 && !onlyOnce {
		return t
	}
	var kept []int
	seen := map[int]int{}
	weights := make([]float64, len(t.Y))
	for i, first := range c.first {
		if seen[first] == 0 || !onlyOnce && seen[first]%times == 0 {
			kept = append(kept, i)
		}
		seen[first]++
		weights[first] += t.WeightOf(t.Values.HighRow(i))
	}
	fewer := t.Select(kept)
	fewer.Copies = len(t.Y) - len(kept)
	if !onlyOnce || slices.Max(slices.Collect(maps.Values(c.counts))) == times && t.Family.Traits().HasNoise {
		return fewer
	}
	fewer.Weights = pick(weights, kept)
	if t.Family.Traits().HasNoise { // Otherwise they are the weights of a sample.
		floats.Scale(float64(len(kept))/float64(len(t.Y)), fewer.Weights)
	}
	return fewer
}
