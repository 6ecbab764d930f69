package form

import (
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/learn/ard"
	"github.com/blr/blr/internal/learn/evidence"
	"github.com/blr/blr/internal/learn/groups"
	"github.com/blr/blr/internal/learn/leaveout"
	"github.com/blr/blr/internal/num/linalg"
)

// system is the data, accumulated in one of the forms. Under an intercept it is
// centred, which eliminates the intercept.
type System interface {
	Products
	// solve fails with an imprecise error if it cannot reach the tolerance.
	Solve(target int, m Model, tolerance float64) (*Solution, error)
}

// products is what learning reads of a system.
type Products interface {
	Columns() Columns
	// underflows reports whether the squares of a target underflow.
	Underflows(target int) bool
	// isExact reports whether the products are as precise as they can be.
	IsExact() bool
	// whitenedSquares returns the diagonal of LᵀXᵀXL.
	WhitenedSquares(shape *prior.Prior) []float64
	// target returns a column of y to match whitenedGram, or only its squares if there is no such matrix.
	Target(target int, shape *prior.Prior) evidence.Target
	// To learn the penalties of count groups, with column j in of[j], or in none if that is −1.
	Grouped(shape *prior.Prior, of []int, count int) (func(target int) groups.Form, error)
}

// WholeGram is products that make one dense matrix, as eliminated ones do not.
type WholeGram interface {
	// holds reports whether the products have the digits for the given model.
	Holds(target int, m Model, tolerance float64) bool
	// To learn λ: LᵀXᵀXL or XSXᵀ without the flat columns, for the caller to keep.
	WhitenedGram(shape *prior.Prior, p linalg.Precision) linalg.Matrix
	// To learn λ by leaving one out: the rows, in the eigenvectors of whitenedGram.
	LeaveOut(shape *prior.Prior, b *Eigenbasis) func(target int) *leaveout.Problem
	// To learn S: the inner products of the columns and a target.
	ArdProblem(target int, base *prior.Prior) *ard.Problem
}

// Eigenbasis is the whitened Gram matrix, diagonalised.
type Eigenbasis struct {
	Values   linalg.Vector // in units of ē, and 0 where they are mere rounding
	Vectors  linalg.Matrix // a row for each
	Typical  float64       // ē
	Rounding float64       // the relative error of the least value that is not 0
}
