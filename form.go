package blr

import (
	"math/rand/v2"
	"strconv"

	"github.com/blr/blr/internal/ard"
	"github.com/blr/blr/internal/evidence"
	"github.com/blr/blr/internal/linalg"
	"github.com/blr/blr/internal/moments"
	"github.com/blr/blr/internal/normaleq"
	"github.com/blr/blr/internal/parallel"
	"github.com/blr/blr/internal/prior"
	"github.com/blr/blr/internal/record"
)

// Form is one of the two ways to compute the same posterior.
type Form int

const (
	// Auto takes the dual form when N < D and λ > 0, and otherwise the primal.
	Auto Form = iota
	// Primal factorises the D×D matrix XᵀX + λI.
	Primal
	// Dual factorises the N×N matrix XXᵀ + λI, by the Woodbury identities. It
	// keeps a copy of the training rows.
	Dual
)

// String returns "auto", "primal" or "dual".
func (f Form) String() string {
	if f < Auto || f > Dual {
		return "Form(" + strconv.Itoa(int(f)) + ")"
	}
	return [...]string{"auto", "primal", "dual"}[f]
}

// system is the data of a problem, accumulated in one of the forms. Under
// Intercept it is centred, which eliminates the intercept.
type system interface {
	columns() columns
	// isFaint reports whether the squares of a target underflow.
	isFaint(target int) bool

	// To learn λ: LᵀXᵀXL or XSXᵀ, for the caller to keep, and a target to match.
	whitenedGram(shape *prior.Prior, p linalg.Precision) linalg.Matrix
	target(target int, shape *prior.Prior) evidence.Target
	// To learn S: the inner products of the columns and a target.
	products(target int) *ard.Problem

	solve(target int, h hyper, need accuracy) (*solution, error)
}

// hyper is the prior of one target, with nothing left to learn.
type hyper struct {
	normaleq.Model
	bound    int  // −1 or +1 if λ was learned and is at that end of its range
	exact    bool // it is at the lower end because the rows are fitted exactly
	selected bool // ARD learned S
}

// solution is what a system knows of one target.
type solution struct {
	normaleq.Solution
	hyper
	moments.Count
	center    linalg.Vector // the mean of x, under Intercept
	logDet    float64       // log det(I + SG/λ), or log det G
	total     float64       // the sum of squares of y
	pull      float64       // the prior's share of the misfit
	form      form
	err       float64          // the estimated relative error of its variances
	precision linalg.Precision // that predictions need
}

// form is the inverse of A = XᵀWX + λS⁻¹, held in one of the two ways. Times
// σn² it is the covariance of the coefficients.
type form interface {
	kind() Form
	precision() linalg.Precision

	// root sets dst, of rootLen entries, to F·x, where FᵀF = A⁻¹. A variance is
	// then a sum of squares, which cannot cancel. It may overwrite x.
	root(w *parallel.Worker, dst, x linalg.Vector)
	// roots returns root for each row of a block x, whose dst must be zero, and
	// the number of rows that suits it.
	roots(p linalg.Precision) (each func(w *parallel.Worker, dst, x linalg.Matrix), rows int)
	rootLen() int

	// variances returns the diagonal of A⁻¹, and the entries that need root instead.
	variances(team *parallel.Team) (v []float64, unsure []int)
	// draw sets dst, which must be zero, to a sample of Normal(0, A⁻¹).
	draw(w *parallel.Worker, dst linalg.Vector, rng *rand.Rand)

	columns() columns
	// effectiveParams returns trace(A⁻¹XᵀWX).
	effectiveParams() float64
	// leftOut returns 1 − leverage and the residual for each row of the training
	// data, or nil if it has no better way to them than subtraction.
	leftOut(data *moments.Data) (slack, residuals []float64)
	// copySums returns the sums of the training data, for the caller to keep.
	copySums(team *parallel.Team) *moments.Sums
	save(r *record.Posterior)
}
