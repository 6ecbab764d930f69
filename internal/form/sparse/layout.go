// Package sparse sums the primal form of sparse rows, and factorises it by block elimination
// of levels that have one column each.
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
	"slices"

	"github.com/blr/blr/internal/form/elimination"
	"github.com/blr/blr/internal/num/linalg"
)

// Layout sorts the columns into three kinds, each list in rising order.
type Layout struct {
	Levels []int // no two share a row
	Thin   []int // mostly zero
	Dense  []int

	// The levels are eliminated. The thin columns have the first places, and the dense ones follow.
	elimination.ColumnMap
}

// NewLayout reports whether the lists hold each column once, with thin and dense in rising order.
func NewLayout(levels, thin, dense []int) (l *Layout, ok bool) {
	l = &Layout{Levels: levels, Thin: thin, Dense: dense}
	l.ColumnMap, ok = elimination.NewColumnMap(len(levels)+len(thin)+len(dense), levels, 0)
	for _, j := range thin {
		ok = ok && l.Keep(j)
	}
	for _, j := range dense {
		ok = ok && l.Keep(j)
	}
	return l, ok && slices.IsSorted(thin) && slices.IsSorted(dense)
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
	isLevel := markLevels(counts, thin)
	var levels, keptThin []int
	for _, j := range thin {
		if isLevel[j] {
			levels = append(levels, j)
		} else {
			keptThin = append(keptThin, j)
		}
	}
	l, _ := NewLayout(levels, keptThin, dense)
	return l
}

// Others returns the number of columns that are not levels. That is also the
// place of the ones among them, and y comes after that.
func (l *Layout) Others() int { return len(l.Thin) + len(l.Dense) }
