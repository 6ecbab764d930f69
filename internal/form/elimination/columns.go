// Package elimination holds what the two kinds of block elimination share. Both take the
// columns of one factor's levels out of A = XᵀWX + Λ, and factorise the Schur complement
// on the columns that are kept.
//
// The arithmetic on a level is not here. Package sparse has it for levels of one column, and
// package nested for levels of several, whose loops are up to 2.8 times slower on one column.
package elimination

import (
	"math"
	"slices"

	"github.com/blr/blr/internal/num/linalg"
)

// A ColumnMap says of each column of x whether it is eliminated or kept, and where it lies.
// The place of a kept column is its row in the Schur complement.
type ColumnMap struct {
	first int     // the place of the first kept column
	kept  []int   // in the order of their places
	place []int32 // for each column, as [ColumnMap.Place] returns it
}

// unplaced marks a column that is neither eliminated nor kept so far.
const unplaced = math.MaxInt32

// NewColumnMap starts a map of so many columns, which [ColumnMap.Keep] completes. The places below
// first are left to the caller. It reports whether the eliminated columns exist and are distinct.
func NewColumnMap(columns int, eliminated []int, first int) (m ColumnMap, ok bool) {
	m = ColumnMap{
		first: first,
		kept:  make([]int, 0, max(0, columns-len(eliminated))),
		place: slices.Repeat([]int32{unplaced}, columns),
	}
	for k, j := range eliminated {
		if !m.isUnplaced(j) {
			return m, false
		}
		m.place[j] = ^int32(k)
	}
	return m, true
}

// Keep gives column j the next place. It reports false if j is no column, or is already in the map.
func (m *ColumnMap) Keep(j int) bool {
	if !m.isUnplaced(j) {
		return false
	}
	m.place[j] = int32(m.first + len(m.kept))
	m.kept = append(m.kept, j)
	return true
}

func (m *ColumnMap) isUnplaced(j int) bool {
	return j >= 0 && j < len(m.place) && m.place[j] == unplaced
}

// Features returns D.
func (m *ColumnMap) Features() int { return len(m.place) }

// Kept returns the kept columns in the order of their places. The caller must not change them.
func (m *ColumnMap) Kept() []int { return m.kept }

// Place returns the place of a kept column, or the complement of its index among the eliminated ones.
func (m *ColumnMap) Place(j int) int { return int(m.place[j]) }

// Column returns the kept column at a place.
func (m *ColumnMap) Column(place int) int { return m.kept[place-m.first] }

// Gather copies the kept columns of x to their places in dst.
func (m *ColumnMap) Gather(dst, x linalg.Vector) {
	for k, j := range m.kept {
		dst.Set(m.first+k, x.At(j))
	}
}

// Scatter copies the places of v to their columns in dst.
func (m *ColumnMap) Scatter(dst, v linalg.Vector) {
	for k, j := range m.kept {
		dst.Set(j, v.At(m.first+k))
	}
}

// PlaceEntries copies to their places in dst those non-zeros of an input that are in kept columns.
func (m *ColumnMap) PlaceEntries(dst []float64, columns []int32, values []float64) {
	for k, j := range columns {
		if place := m.place[j]; place >= 0 {
			dst[place] = values[k]
		}
	}
}
