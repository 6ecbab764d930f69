// Package gaussian is the arithmetic behind the identities of the multivariate
// normal. Its inputs must be finite and of matching sizes.
//
// It works in double-double, in units that are powers of two and keep every
// variable far from overflow. So results are rounded once, and neither they nor
// the verdict of singularity depend on the caller's units.
package gaussian

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

const (
	// A variable that keeps less than this share of its variance, given the
	// others, depends on them: a float64 covariance holds under two digits of
	// what is left.
	minOwnVariance = 1e-14
	// Likewise when what is left is under this share of its mean square, which
	// is little more than the rounding of the data.
	minOwnMeanSquare = 1e-26
)

// Normal is a result in the caller's units, rounded to float64, whose range it may exceed.
type Normal struct {
	Mean []float64
	Cov  *mat.SymDense
}

// MLE returns the mean and the covariance of the rows of x, which it does not
// copy. bad is the first column that depends on earlier ones, or −1.
func MLE(x mat.Matrix) (n Normal, bad int) {
	team := parallel.NewTeam(0, nil)
	sums := sumsOf(team, x)
	dim := sums.Features()
	units := make([]int, dim)
	if sums.Overflow() >= 0 || slices.Contains(sums.HasTiny, true) {
		scaled := inUnits(x, nil)
		sums, units = sumsOf(team, scaled), scaled.columnUnits
	}

	n.Mean = make([]float64, dim)
	floor := make([]float64, dim)
	for j := range dim {
		n.Mean[j] = math.Ldexp(sums.XMean.Hi[j], units[j])
		floor[j] = minOwnMeanSquare * sums.Squares(j, false)
	}
	if _, bad := factorize(team, sums.XX.Clone(linalg.Extended), floor); bad >= 0 {
		return Normal{}, bad
	}
	n.Cov = symmetricOf(dim, func(i, j int) float64 {
		return math.Ldexp(sums.XX.At(i, j).Div(dd.Of(sums.N)).Hi, units[i]+units[j])
	})
	return n, -1
}

// sumsOf accumulates x. The sums need a target, for which any column will do.
func sumsOf(team *parallel.Team, x mat.Matrix) *moments.Sums {
	view := linalg.ViewOf(x)
	data, _ := moments.NewData(view, view.Columns(0, 1), nil)
	return moments.Accumulate(team, data, linalg.Extended)[0]
}

// factorize overwrites a symmetric G with its Cholesky factor R, and returns R⁻ᵀ.
// bad is −1, or the first column at which the variables' own variances,
// 1/(G⁻¹)ⱼⱼ, sink to minOwnVariance·Gⱼⱼ or to floor[j]; floor may be nil. Pivots
// alone miss a dependence that is spread over several columns.
func factorize(team *parallel.Team, g linalg.Matrix, floor []float64) (inverse linalg.Matrix, bad int) {
	least := make([]float64, g.Rows)
	copy(least, floor)
	for j := range least {
		least[j] = max(least[j], minOwnVariance*g.At(j, j).Hi)
	}
	done := linalg.Cholesky(team, g)
	inverse = linalg.NewMatrix(done, done, linalg.Extended)
	linalg.Invert(team, inverse, g.Block(0, done, 0, done))
	_, bad = linalg.Sensitivity(inverse, least, 1)
	if bad < 0 && done < g.Rows {
		bad = done
	}
	return inverse, bad
}

func gram(team *parallel.Team, vectors linalg.Operand) linalg.Matrix {
	return linalg.Gram(team, vectors, linalg.Extended, linalg.Extended)
}

func symmetricOf(dim int, upper func(i, j int) float64) *mat.SymDense {
	s := mat.NewSymDense(dim, nil)
	for i := range dim {
		for j := i; j < dim; j++ {
			s.SetSym(i, j, upper(i, j))
		}
	}
	return s
}
