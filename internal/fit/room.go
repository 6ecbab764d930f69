package fit

import (
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form/crossed"
)

// These estimates hold the exact forms of a [Design] to [MaxBytes]. They count what is in use at one time.

// Room is [MaxBytes], or what a 32-bit target has in its place.
const Room = min(MaxBytes, 8*check.MaxValues)

const (
	// A column has its prior, mean, slope and place, and an entry is held by the view and again by the sums.
	columnBytes, entryBytes = 200, 24
	// The dense side was measured at 11 or 12 square matrices for one fit, and 17 for the rounds of a discrete target.
	squareBytes = 17 * 8
	// The sums of the levels are held twice, since an earlier fit is kept until the next is done.
	sumBytes = 2 * 8
)

// DenseBytes returns the memory that so many columns take if none is eliminated.
func DenseBytes(columns int) float64 { return squareBytes * float64(columns) * float64(columns) }

// BlockBytes returns the memory for so many columns of levels, in blocks of a width, beside some dense ones.
func BlockBytes(columns, width, dense int) float64 {
	return float64(columns) * (columnBytes + sumBytes*(2*float64(width)+float64(dense)))
}

// LeastBytes returns the memory that a design takes in any form. It needs no array of the columns, so it can refuse them first.
func LeastBytes(rows, columns int, factors []crossed.Factor) float64 {
	return columnBytes*float64(columns) + entryBytes*float64(rows)*entriesPerRow(factors)
}

func entriesPerRow(factors []crossed.Factor) (entries float64) {
	for _, f := range factors {
		for _, p := range f.Parts {
			switch p.Kind {
			case crossed.Whole:
				entries += float64(p.Width)
			case crossed.Cells:
				entries++
			default: // A row lies between two states of a chain.
				entries += 2
			}
		}
	}
	return entries
}

// primalBytes is for the primal form, whose levels have their sums with the dense columns in double-double.
func (d Design) primalBytes() float64 {
	columns := len(d.Groups)
	levels := len(d.Levels)
	if !savesEnough(levels, columns) {
		levels = 0
	}
	sums := 2 * sumBytes * float64(levels) * float64(d.Dense+2)
	return LeastBytes(d.Rows, columns, d.Factors) + DenseBytes(columns-levels) + sums
}

// nestedBytes is for the nested form, in which a level also has a sum with each column of another factor that its rows meet.
func (d Design) nestedBytes() float64 {
	others := len(d.Groups) - len(d.Blocks)
	width := float64(d.Width)
	thinPerRow := max(0, entriesPerRow(d.Factors)-width)
	thin := min(float64(len(d.Blocks))*float64(others-d.Dense), float64(d.Rows)*width*thinPerRow)
	return LeastBytes(d.Rows, others, d.Factors) + DenseBytes(others) + BlockBytes(len(d.Blocks), d.Width, d.Dense) + sumBytes*thin
}

// dualBytes is for the dual form, which holds the whole design in double-double, and three more square matrices for each group.
func (d Design) dualBytes(groups int) float64 {
	rows := float64(d.Rows)
	design := 16 * rows * float64(len(d.Groups))
	return LeastBytes(d.Rows, len(d.Groups), d.Factors) + DenseBytes(d.Rows) + 8*3*float64(groups)*rows*rows + design
}
