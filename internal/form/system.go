package form

import (
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/learn/ard"
	"github.com/blr/blr/internal/learn/evidence"
	"github.com/blr/blr/internal/learn/groups"
	"github.com/blr/blr/internal/learn/leaveout"
	"github.com/blr/blr/internal/num/linalg"
)

// System is the data, accumulated in one of the forms. Under an intercept it is
// centred, which eliminates the intercept.
type System interface {
	// Prepare must be called before a target is read or solved.
	Prepare(target int) error
	// Solve fails with an imprecise error if it cannot reach the tolerance.
	Solve(target int, m Model, tolerance float64) (*Solution, error)

	Columns() Columns
	// Underflows reports whether the squares of a target underflow.
	Underflows(target int) bool
	// IsExact reports whether the sums are as precise as they can be.
	IsExact() bool
	// WhitenedSquares returns the diagonal of LᵀXᵀXL.
	WhitenedSquares(shape *prior.Prior) []float64
	// Target returns a column of y to match WhitenedGram, or only its squares if there is no such matrix.
	Target(target int, shape *prior.Prior) evidence.Target
	// Grouped serves a search for the penalties of count groups. Column j is in of[j], or in none if that is −1.
	Grouped(shape *prior.Prior, of []int, count int) (func(target int) groups.Regression, error)
	// ErrSearch explains why the latest such search found no point with enough digits.
	ErrSearch() error
}

// DenseSystem is a system whose Gram matrix is held whole.
type DenseSystem interface {
	System
	// Holds reports whether the sums have the digits for the given model.
	Holds(target int, m Model, tolerance float64) bool
	// WhitenedGram returns LᵀXᵀXL or XSXᵀ without the flat columns, for the caller to keep.
	WhitenedGram(shape *prior.Prior, p linalg.Precision) linalg.Matrix
	// LeaveOut gives the rows in the eigenvectors of WhitenedGram.
	LeaveOut(shape *prior.Prior, b *Eigenbasis) func(target int) *leaveout.Problem
	// ArdProblem returns the inner products of the columns and a target.
	ArdProblem(target int, base *prior.Prior) *ard.Problem
}

// Eigenbasis is the whitened Gram matrix, diagonalised.
type Eigenbasis struct {
	Values         linalg.Vector // in units of ē, and 0 where they are mere rounding
	Vectors        linalg.Matrix // a row for each
	MeanEigenvalue float64       // ē
	Rounding       float64       // the relative error of the least value that is not 0
}
