package form

import (
	"math/rand/v2"

	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Form is A = XᵀWX + λS⁻¹, factorised as a [*Primal], an [*Eliminated], a [*Nested], a [*Crossed] or a [*Dual].
// Times σn², its inverse is the covariance of the coefficients.
type Form interface {
	Inverse
	Kind() Kind
	Precision() linalg.Precision
	Columns() Columns
	// EffectiveParams returns trace(A⁻¹XᵀWX).
	EffectiveParams() float64
	// CopySums returns the sums of the training data, for the caller to keep.
	CopySums(team *parallel.Team) *moments.Sums
	// LeftOut returns the slack, 1 − leverage, of each training row, or 0 where that
	// has too few digits. It may improve the residuals of rows whose leverage is near 1.
	LeftOut(team *parallel.Team, rows FittedRows) (slacks []float64)
	// Save passes the form to the method of s that takes it.
	Save(s Saver)
	// shrinker returns the product with A⁻¹λS⁻¹, which may overwrite its argument.
	shrinker(team *parallel.Team) func(v linalg.Vector) linalg.Vector
}

// Inverse is A⁻¹ = FᵀF. The root at a centred input x is F·x. Every variance and
// covariance is a product of two roots, so that no variance can cancel.
type Inverse interface {
	// Root sets dst, of RootLen entries, to F·x. It may overwrite x.
	Root(w *parallel.Worker, dst, x linalg.Vector)
	RootLen() int
	// Variances returns the diagonal of A⁻¹, and the entries that need Root instead.
	Variances(team *parallel.Team) (v []float64, unsure []int)
	// Draw sets dst, which must be zero, to a sample of Normal(0, A⁻¹).
	Draw(w *parallel.Worker, dst linalg.Vector, rng *rand.Rand)
	// Triangle returns F if it is stored as a lower triangle, and otherwise nil.
	Triangle() *linalg.Matrix
	// Sparse returns the way to read an input by its non-zeros, or nil if Root is as fast.
	Sparse() SparseInverse
}

// A BatchInverse is an [Inverse] that is faster on a block of inputs than on each alone.
type BatchInverse interface {
	// Roots returns Root for each row of a block x, whose dst must be zero, and
	// the number of rows that suits it.
	Roots(p linalg.Precision) (each func(w *parallel.Worker, dst, x linalg.Matrix), rows int)
}

// SparseInverse reads A⁻¹ at the non-zeros of an input.
type SparseInverse interface {
	// SparseStdErr returns the standard error over σn of the fit at an input, intercept
	// and all. The input is not centred, its columns rise, and it may list zeros.
	SparseStdErr(w *parallel.Worker, columns []int32, values []float64) float64
}

// A Reducer is a [SparseInverse] that leaves its product with W to the caller, who can do a block of inputs at once.
type Reducer interface {
	// Reduce adds to v, which is zero, what an input leaves of the other columns once its levels
	// are eliminated. The square of its standard error is the result plus ‖W·v‖².
	Reduce(v []float64, columns []int32, values []float64) (own float64)
	// Reduced returns W, the lower triangular inverse factor of the Schur complement.
	Reduced() linalg.Matrix
}

// A Solver is an [Inverse] that multiplies by A⁻¹ at about the cost of a root.
type Solver interface {
	// Solve returns A⁻¹x, and may overwrite x.
	Solve(x linalg.Vector) linalg.Vector
}

// A Combiner reads a combination of the intercept and the slopes without centring it, which would make it dense.
type Combiner interface {
	CombinationStdErr(w *parallel.Worker, intercepts float64, slopes []float64) float64
}

// A LazyDrawer draws a level's coefficients only when slope is asked for one.
type LazyDrawer interface {
	LazyDraw(rng *rand.Rand) (intercept dd.Float, slope func(j int) dd.Float)
}

// A BlockReader has at hand the blocks of A⁻¹ that lie within its levels.
type BlockReader interface {
	Covariances(team *parallel.Team, width int, columns []int, visit func(set int, block []float64)) (ok bool)
}

// Saver records a form, each in its own format.
type Saver interface {
	Primal(*Primal)
	Eliminated(*Eliminated)
	Dual(*Dual)
	Nested(*Nested)
	Crossed(*Crossed)
}

// MaxBlockRows is the most inputs in a block, and repays packing a factor.
// BenchmarkPredictBatch set it.
const MaxBlockRows = 168

// FittedRows is the training data, and what a solution makes of each row.
type FittedRows struct {
	*Solution
	Data               *moments.Data
	StdErrs, Residuals []float64 // The standard errors are over σn.
	// EachRoot calls visit, from any goroutine, with the root at each of some rows.
	EachRoot func(team *parallel.Team, rows []int, visit func(k int, root linalg.Vector))
}

// subtractLeverages returns the slacks, and the rows at which they cancel and are left 0.
func (r FittedRows) subtractLeverages() (slacks []float64, cancelled []int) {
	slacks = make([]float64, len(r.StdErrs))
	for i, stdErr := range r.StdErrs {
		if slacks[i] = 1 - r.Data.WeightOf(i)*stdErr*stdErr; !(slacks[i] > r.leastSlack()) {
			slacks[i], cancelled = 0, append(cancelled, i)
		}
	}
	return slacks, cancelled
}
