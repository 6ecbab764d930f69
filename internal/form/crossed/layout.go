// Package crossed fits any number of large factors, and the states of Markov chains, at a cost that is linear in their columns.
//
// With S the precision of those sparse columns, C that of the dense ones, and B their products,
//
//	G = S⁻¹B      Schur = C − BᵀG
//
// S is D + E. D is block diagonal: it has a unit for each level of each factor, which is banded for a chain, and
// is held by its envelope. E has what joins different units. With one factor E is empty, and everything is exact.
// Otherwise G comes from conjugate gradients, and what E adds to the variances comes from a few seeded draws.
package crossed

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/blr/blr/internal/num/linalg"
)

// A Factor is some columns that repeat for each of its levels.
type Factor struct {
	Levels int
	Parts  []Part
}

// Columns counts the columns of all its levels.
func (f Factor) Columns() (columns int) {
	for _, p := range f.Parts {
		columns += f.Levels * p.Width
	}
	return columns
}

// HasChain reports whether some part is a chain.
func (f Factor) HasChain() bool {
	return slices.ContainsFunc(f.Parts, func(p Part) bool { return p.Kind.isChain() })
}

// A Part has Width columns for each level, one level after another from First on.
type Part struct {
	First, Width int
	Kind         Kind
	// Times has the rising time of each column of a chain. All the chains of a factor have the same, and the same entries in each row.
	Times []float64
}

// A Kind tells how the columns of one level of a [Part] go together.
type Kind int

// The kinds of part. Their values are saved.
const (
	Whole   Kind = iota // A row may have all of them.
	Cells               // A row has at most one.
	Walk                // They are the states of a random walk, and a row has at most two neighbours.
	Passing             // The same, of a stationary AR(1) process.
)

func (k Kind) isChain() bool { return k == Walk || k == Passing }

// A Layout says where each column lies. The dense side starts with the ones, which the leading columns follow.
type Layout struct {
	Columns int `json:"columns"`
	Leading int `json:"leading"`
	// Thin has the other columns of the dense side, which few rows have.
	Thin []int `json:"thin,omitempty"`
	// Sparse has the columns of S in order, and Reach how many earlier ones lie within the envelope of each.
	Sparse []int `json:"sparse"`
	Reach  []int `json:"reach"`
	// Units has where each unit starts in S, and then where the last one ends.
	Units  []int   `json:"units"`
	Chains []Chain `json:"chains,omitempty"`
	// Border is where the last factor starts in S, if the others are solved directly, and otherwise 0.
	Border int `json:"border"`
}

// mostTwins is the most chains of one factor.
const mostTwins = 3

// A Chain is a Markov process, for each of some levels. Its states lie Stride apart in S, from each of Starts on.
type Chain struct {
	Kind   Kind      `json:"kind"`
	Times  []float64 `json:"times"`
	Starts []int     `json:"starts"`
	Stride int       `json:"stride"`
	// Twin says that each state has the entries of the column before it in S.
	Twin bool `json:"twin"`
}

// NewLayout lays out a sparse view, whose largest factor is the last. A column that no row has gets no place, unless it is the state of a chain.
func NewLayout(x *linalg.View, factors []Factor) *Layout {
	leading := 0
	if x.Leading != nil {
		leading = x.Leading.Cols
	}
	hasRows := make([]bool, x.Cols)
	for _, j := range x.Sparse.Columns {
		hasRows[j] = true
	}
	return newLayout(leading, hasRows, factors)
}

// newLayout takes whether each column beyond the leading ones has rows, which it overwrites.
func newLayout(leading int, isLeft []bool, factors []Factor) *Layout {
	l := &Layout{Columns: len(isLeft), Leading: leading, Units: []int{0}}
	for _, f := range factors {
		l.Border = len(l.Sparse)
		l.addFactor(f, isLeft)
	}
	if !l.suitsBorder() {
		l.Border = 0
	}
	for j, left := range isLeft {
		if left {
			l.Thin = append(l.Thin, j)
		}
	}
	return l
}

// addFactor puts the states of each level first, then its cells, and last the columns that all its rows share. That keeps the envelope small.
func (l *Layout) addFactor(f Factor, isLeft []bool) {
	parts := slices.Clone(f.Parts)
	slices.SortStableFunc(parts, func(a, b Part) int {
		return cmp.Or(cmp.Compare(min(b.Kind, Walk), min(a.Kind, Walk)), cmp.Compare(b.Width, a.Width))
	})
	chains, first := 0, len(l.Chains)
	for chains < len(parts) && parts[chains].Kind.isChain() {
		chains++
	}
	for k, p := range parts[:chains] {
		l.Chains = append(l.Chains, Chain{Kind: p.Kind, Times: p.Times, Stride: chains, Twin: k > 0})
	}
	for level := range f.Levels {
		start := len(l.Sparse)
		add := func(j, reach int) {
			l.Reach = append(l.Reach, min(reach, len(l.Sparse)-start))
			l.Sparse = append(l.Sparse, j)
			isLeft[j] = false
		}
		for k := range chains {
			l.Chains[first+k].Starts = append(l.Chains[first+k].Starts, start+k)
		}
		for t := 0; chains > 0 && t < parts[0].Width; t++ {
			for k, p := range parts[:chains] {
				add(p.First+level*p.Width+t, chains+k)
			}
		}
		for k, p := range parts[chains:] {
			reach := math.MaxInt
			if p.Kind == Cells && chains+k == 0 {
				reach = 0
			}
			for j := p.First + level*p.Width; j < p.First+(level+1)*p.Width; j++ {
				if isLeft[j] {
					add(j, reach)
				}
			}
		}
		if len(l.Sparse) > start {
			l.Units = append(l.Units, len(l.Sparse))
		}
	}
}

// Dense counts the columns of the dense side, with the ones.
func (l *Layout) Dense() int { return 1 + l.Leading + len(l.Thin) }

// denseColumn returns the column at a place of the dense side, other than the ones.
func (l *Layout) denseColumn(place int) int {
	if place <= l.Leading {
		return place - 1
	}
	return l.Thin[place-1-l.Leading]
}

// Nowhere is the place of a column that no row had.
const Nowhere = math.MinInt32

// Places returns for each column its place on the dense side, or the complement of its index in S, or Nowhere.
func (l *Layout) Places() []int32 {
	places := slices.Repeat([]int32{Nowhere}, l.Columns)
	for place := 1; place < l.Dense(); place++ {
		places[l.denseColumn(place)] = int32(place)
	}
	for i, j := range l.Sparse {
		places[j] = int32(^i)
	}
	return places
}

// unitOf returns the range of the unit that has index i of S.
func (l *Layout) unitOf(i int) (from, to int) {
	k := sort.SearchInts(l.Units, i+1)
	return l.Units[k-1], l.Units[k]
}

// eachState visits the index in S of each state of a chain, with its number in its level.
func (c *Chain) eachState(visit func(i, t int)) {
	for _, start := range c.Starts {
		for t := range c.Times {
			visit(start+t*c.Stride, t)
		}
	}
}

// Bytes returns about how much memory a fit of so many rows takes, if they have so many entries beside the leading ones.
func (l *Layout) Bytes(rows, entries int) float64 {
	const denseMatrices, vectors = 6, 2*finalDraws + 6*width + 20
	var envelope float64
	for _, reach := range l.Reach {
		envelope += float64(reach + 1)
	}
	sparse, dense := float64(len(l.Sparse)), float64(l.Dense()+1)
	perRow := float64(entries) / float64(rows)
	perColumn := 2 * dense
	if len(l.Chains) > 0 {
		perColumn = 1.5 * dense
	}
	if perRow > 2 || len(l.Chains) == 0 {
		perColumn += vectors
	}
	joins := min(sparse*sparse, float64(rows)*perRow*max(0, min(perRow, 8)-1))
	return 8 * (sparse*perColumn + 3*envelope + denseMatrices*dense*dense + 3*float64(l.Border*l.Border) + 1.5*joins + 3*float64(entries) + 12*float64(l.Columns))
}

// IsValid checks a saved layout.
func (l *Layout) IsValid() bool {
	isTaken := make([]bool, l.Columns)
	for _, j := range slices.Concat(l.Thin, l.Sparse) {
		if j < l.Leading || j >= l.Columns || isTaken[j] {
			return false
		}
		isTaken[j] = true
	}
	n := len(l.Sparse)
	if l.Leading < 0 || l.Leading > l.Columns || len(l.Reach) != n || len(l.Units) == 0 || l.Units[0] != 0 || l.Units[len(l.Units)-1] != n || !slices.IsSorted(l.Units) {
		return false
	}
	for i, reach := range l.Reach {
		if from, _ := l.unitOf(i); reach < 0 || i-reach < from {
			return false
		}
	}
	if l.Border != 0 && !(l.suitsBorder() && slices.Contains(l.Units, l.Border)) {
		return false
	}
	return !slices.ContainsFunc(l.Chains, func(c Chain) bool { return !l.holds(c) })
}

func (l *Layout) holds(c Chain) (ok bool) {
	ok = c.Kind.isChain() && len(c.Times) > 1 && len(c.Starts) > 0 && c.Stride > 0 && c.Stride <= mostTwins && len(c.Starts) <= len(l.Sparse)/len(c.Times)
	for t := 1; t < len(c.Times); t++ {
		ok = ok && c.Times[t] > c.Times[t-1]
	}
	if ok {
		c.eachState(func(i, t int) { ok = ok && i >= 0 && i < len(l.Reach) && (t == 0 || l.Reach[i] >= c.Stride) })
	}
	return ok
}
