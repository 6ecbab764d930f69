// Package sparse sums and factorises the primal form of sparse rows.
//
// Columns that never share a row, such as the levels of one factor, have a
// diagonal block in XᵀWX as long as nobody centres them. With N that diagonal, B
// their products with the other columns and C those columns' own,
//
//	A = [ N + Λ   B     ]      Schur = C + Λ − Bᵀ(N + Λ)⁻¹B
//	    [ Bᵀ      C + Λ ]
//
// and only the Schur complement is dense. The intercept is one of its columns.
package sparse

import (
	"math"
	"slices"

	"github.com/blr/blr/internal/num/linalg"
)

// Layout sorts the columns into three kinds, each list in rising order.
type Layout struct {
	Levels []int // no two share a row
	Thin   []int // mostly zero
	Dense  []int

	place []int32 // of a column among Thin and then Dense, or the complement of that among Levels
}

// denseShare is the share of the rows from which a column is dense. Products by
// tiles are then the faster, and centring a thin column costs it no digit.
const denseShare = 0.25

// LayoutOf sorts the columns of a sparse view, given some no two of which share a row.
func LayoutOf(x *linalg.View, levels []int) *Layout {
	isLevel := make([]bool, x.Cols)
	for _, j := range levels {
		isLevel[j] = true
	}
	return sortColumns(x, func(_, _ []int) []bool { return isLevel })
}

// FindLayout is [LayoutOf] for a view whose levels are not known.
func FindLayout(x *linalg.View) *Layout {
	return sortColumns(x, func(counts, thin []int) []bool { return disjointColumns(x.Sparse, counts, thin) })
}

func sortColumns(x *linalg.View, markLevels func(counts, thin []int) []bool) *Layout {
	counts := make([]int, x.Cols)
	for _, j := range x.Sparse.Columns {
		counts[j]++
	}
	var thin, dense []int
	for j, count := range counts {
		if x.Leading != nil && j < x.Leading.Cols || float64(count) > denseShare*float64(x.Rows) {
			dense = append(dense, j)
		} else {
			thin = append(thin, j)
		}
	}
	l, isLevel := &Layout{Dense: dense}, markLevels(counts, thin)
	for _, j := range thin {
		if isLevel[j] {
			l.Levels = append(l.Levels, j)
		} else {
			l.Thin = append(l.Thin, j)
		}
	}
	l.Index()
	return l
}

// Index completes l, and reports whether its lists hold each column once.
func (l *Layout) Index() bool {
	const unset = math.MaxInt32
	l.place = slices.Repeat([]int32{unset}, l.Features())
	for k, j := range slices.Concat(l.Thin, l.Dense, l.Levels) {
		if j < 0 || j >= len(l.place) || l.place[j] != unset {
			return false
		}
		if l.place[j] = int32(k); k >= l.Others() {
			l.place[j] = ^int32(k - l.Others())
		}
	}
	return slices.IsSorted(l.Thin) && slices.IsSorted(l.Dense)
}

// Features returns D.
func (l *Layout) Features() int { return len(l.Levels) + l.Others() }

// Others returns the number of columns that are not levels. That is also the
// place of the ones among them, and y comes after that.
func (l *Layout) Others() int { return len(l.Thin) + len(l.Dense) }

// Column returns the column at a place among the others.
func (l *Layout) Column(place int) int {
	if place < len(l.Thin) {
		return l.Thin[place]
	}
	return l.Dense[place-len(l.Thin)]
}
