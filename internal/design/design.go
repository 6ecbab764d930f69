// Package design holds Z, the weighted and centred training rows that the dual
// form keeps: as a matrix, or as the non-zeros from which that follows.
package design

import (
	"github.com/blr/blr/internal/linalg"
	"github.com/blr/blr/internal/parallel"
	"github.com/blr/blr/internal/prior"
)

// Rows is Z. It never changes once made.
type Rows interface {
	Dims() (rows, columns int)
	// Whole returns every entry, for reading.
	Whole() linalg.Matrix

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

// Dense is Z as a matrix.
type Dense struct{ linalg.Matrix }

// Dims implements [Rows].
func (z *Dense) Dims() (rows, columns int) { return z.Rows, z.Cols }

// Whole implements [Rows].
func (z *Dense) Whole() linalg.Matrix { return z.Matrix }

// IsZeroColumn implements [Rows].
func (z *Dense) IsZeroColumn(j int) bool { return !(z.Column(j).Norm() > 0) }

// PreciseSquares implements [Rows].
func (z *Dense) PreciseSquares(dst linalg.Vector) {
	for i := range z.Rows {
		for j := range z.Cols {
			dst.Set(j, dst.At(j).Add(z.At(i, j).Mul(z.At(i, j))))
		}
	}
}

// SquaresUnder implements [Rows].
func (z *Dense) SquaresUnder(team *parallel.Team, f linalg.Matrix, shape linalg.Shape) []float64 {
	const taskWidth = 168
	squares := make([]float64, z.Cols)
	team.Split(z.Cols, taskWidth, linalg.GramFlops(z.Rows, z.Cols, f.Precision()), func(w *parallel.Worker, from, to int) {
		half := linalg.ScratchMatrix(w, to-from, z.Rows, f.Precision())
		linalg.Multiply(w, half, 1, linalg.Columns{Matrix: z.Block(0, z.Rows, from, to)}, linalg.Rows{Matrix: f}, shape)
		for j := from; j < to; j++ {
			squares[j] = half.Row(j - from).Dot(half.Row(j - from)).Hi
		}
	})
	return squares
}

// MulBlock implements [Rows].
func (z *Dense) MulBlock(w *parallel.Worker, dst, x linalg.Matrix) {
	linalg.Multiply(w, dst, 1, linalg.Rows{Matrix: x}, linalg.Rows{Matrix: z.Matrix}, linalg.Full)
}

// AddBlock implements [Rows].
func (z *Dense) AddBlock(w *parallel.Worker, dst linalg.Matrix, sign float64, a linalg.Matrix) {
	linalg.Multiply(w, dst, sign, linalg.Rows{Matrix: a}, linalg.Columns{Matrix: z.Matrix}, linalg.Full)
}

// Gram implements [Rows].
func (z *Dense) Gram(team *parallel.Team, shape *prior.Prior, p linalg.Precision) linalg.Matrix {
	return linalg.Gram(team, shape.WhitenRows(team, z.Matrix), p, p)
}

// PartGrams implements [Rows].
func (z *Dense) PartGrams(team *parallel.Team, shape *prior.Prior, p linalg.Precision) func(columns []int) linalg.Matrix {
	white := shape.WhitenRows(team, z.Matrix)
	return func(columns []int) linalg.Matrix { return linalg.Gram(team, white.Select(columns), p, p) }
}
