// Package dualrows holds Z, the weighted and centred training rows that the dual
// form keeps: as a matrix, or as the non-zeros from which that follows.
package dualrows

import (
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Rows is Z, as a [*Dense] or a [*Sparse]. It never changes once made.
type Rows interface {
	Dims() (rows, columns int)
	// Whole returns a copy of every entry.
	Whole() linalg.Matrix
	// NonZeros returns the rows as they are stored, or nil if every entry is.
	NonZeros() *Sparse

	// Column returns a copy of column j.
	Column(j int) linalg.Vector
	IsZeroColumn(j int) bool
	// ColumnSquares returns the sum of the squares in each column.
	ColumnSquares() []float64
	// PreciseSquares is ColumnSquares summed in double-double, if dst is.
	PreciseSquares(dst linalg.Vector)
	// SquaresUnder returns ColumnSquares of f·Z, for a square f of the given shape.
	SquaresUnder(team *parallel.Team, f linalg.Matrix, shape linalg.Shape) []float64

	// MulVec sets dst to Zx, and MulBlock does so for each row of a zero dst.
	MulVec(dst, x linalg.Vector)
	MulBlock(w *parallel.Worker, dst, x linalg.Matrix)
	// AddRows adds sign·Zᵀa to dst. AddRowsOn does so on a team, and AddBlock for each row.
	AddRows(dst linalg.Vector, sign float64, a linalg.Vector)
	AddRowsOn(team *parallel.Team, dst linalg.Vector, sign float64, a linalg.Vector)
	AddBlock(w *parallel.Worker, dst linalg.Matrix, sign float64, a linalg.Matrix)

	// Gram returns ZSZᵀ, and PartGrams the same for any subset of the columns.
	Gram(team *parallel.Team, shape *prior.Prior, p linalg.Precision) linalg.Matrix
	PartGrams(team *parallel.Team, shape *prior.Prior, p linalg.Precision) func(columns []int) linalg.Matrix
}
