package blr

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"

	"github.com/blr/blr/internal/dd"
)

// All three identities are worked in double-double, in units that are powers of
// two and bring every variable near 1. So results are rounded once, and neither
// they nor the verdict of singularity depend on the caller's units.
const (
	// A variable that keeps less than this share of its variance, given the
	// others, depends on them: a float64 covariance holds under two digits of
	// what is left.
	minOwnVariance = 1e-14
	// Likewise when what is left is under this share of its mean square, which
	// is little more than the rounding of the data.
	minOwnMeanSquare = 1e-26
	// Residuals smaller than this share of the terms that cancel in them would
	// have too few correct digits.
	minResidualShare = 1e-22
)

// NormalMLE returns the maximum-likelihood normal distribution of the N rows of
// x: their mean, and their covariance over N, not N−1. The result draws from
// src, which may be nil.
//
// It is [ErrSingular] if there are no more rows than columns, or if a column is
// constant or, to within rounding, a combination of the others.
//
// Columns may be in any units, but gonum's LogProb can give NaN for a normal
// whose standard deviations are more than about 1e8 apart.
func NormalMLE(x mat.Matrix, src rand.Source) (*distmv.Normal, error) {
	rows, cols, err := checkGaussianMatrix("x", x)
	if err != nil {
		return nil, err
	}
	if rows <= cols {
		return nil, errorf(ErrSingular, "x has %d rows; a covariance of %d columns needs more", rows, cols)
	}
	columns, units := unitColumns(x, make([]int, rows))
	count := dd.Of(float64(rows))
	mean, floor := make([]float64, cols), make([]float64, cols)
	for j, column := range columns {
		floor[j] = minOwnMeanSquare * column.dot(column).Hi
		var sum dd.Float
		for _, v := range column {
			sum = sum.Add(v)
		}
		average := sum.Div(count)
		for i, v := range column {
			column[i] = v.Sub(average)
		}
		mean[j] = math.Ldexp(average.Hi, units[j])
	}
	scatter := gramOfColumns(columns)
	if _, j := factorTriangle(scatter.clone(), floor); j >= 0 {
		return nil, errorf(ErrSingular, "column %d of x is constant or a combination of earlier columns; drop it", j)
	}
	return roundNormal(mean, func(i, j int) float64 {
		return math.Ldexp(scatter[i][j].Div(count).Hi, units[i]+units[j])
	}, src)
}

// NormalProduct multiplies two normal densities of the same variable:
//
//	Norm_z[a, A]·Norm_z[b, B] = κ·Norm_z[C(A⁻¹a + B⁻¹b), C]
//	C = (A⁻¹ + B⁻¹)⁻¹      κ = Norm_a[b, A+B]
//
// It returns the normal on the right and log κ. The result draws from src,
// which may be nil. A covariance that is singular to within rounding is
// [ErrSingular], even though gonum accepted it. See [NormalMLE] for a limit
// of the result's LogProb.
func NormalProduct(a, b *distmv.Normal, src rand.Source) (n *distmv.Normal, logKappa float64, err error) {
	meanA, covA, err := unpackNormal("a", a)
	if err != nil {
		return nil, 0, err
	}
	meanB, covB, err := unpackNormal("b", b)
	if err != nil {
		return nil, 0, err
	}
	dim := len(meanA)
	if err := checkLen("b's mean", len(meanB), dim); err != nil {
		return nil, 0, err
	}
	// The product is the change of variables for observing z twice, once as
	// each mean. Measuring from the sharper one keeps a shared offset out of it.
	twice := mat.NewDense(2*dim, dim, nil)
	origin, observed := slices.Clone(meanA), make(ddRow, 2*dim)
	for j := range dim {
		if covB.units[j] < covA.units[j] {
			origin[j] = meanB[j]
		}
		twice.Set(j, j, 1)
		twice.Set(dim+j, j, 1)
		observed[j], observed[dim+j] = dd.Sum(meanA[j], -origin[j]), dd.Sum(meanB[j], -origin[j])
	}
	both := factoredCov{slices.Concat(covA.lower, covB.lower), slices.Concat(covA.units, covB.units)}
	return solveForVariable("the product's precision", observed, twice, both, origin, src)
}

// ChangeOfVariables rewrites a normal density of x, whose mean is linear in z,
// as a density of z:
//
//	Norm_x[Az + b, Σ] = κ·Norm_z[μ, C]
//	C = (AᵀΣ⁻¹A)⁻¹      μ = CAᵀΣ⁻¹(x − b)      κ = Norm_x[Aμ + b, Σ]·√|2πC|
//
// It returns the normal on the right and log κ. A is N×D, x and b have N
// entries, and Σ is N×N; a diagonal Σ is never made dense. A nil b stands for
// zeros. The result draws from src, which may be nil.
//
// It is [ErrSingular] if Σ is not positive definite, or if the columns of A are
// dependent, or so nearly that float64 cannot hold C. See [NormalMLE] for a
// limit of the result's LogProb.
func ChangeOfVariables(x []float64, a mat.Matrix, b []float64, sigma mat.Symmetric, src rand.Source) (n *distmv.Normal, logKappa float64, err error) {
	rows, cols, err := checkGaussianMatrix("a", a)
	if err != nil {
		return nil, 0, err
	}
	if b == nil {
		b = make([]float64, rows)
	}
	if err := checkGaussianVector("x", x, rows); err != nil {
		return nil, 0, err
	}
	if err := checkGaussianVector("b", b, rows); err != nil {
		return nil, 0, err
	}
	cov, err := factorSymmetric("sigma", sigma, rows)
	if err != nil {
		return nil, 0, err
	}
	if rows < cols {
		return nil, 0, errorf(ErrSingular, "a has %d rows, fewer than its %d columns", rows, cols)
	}
	observed := make(ddRow, rows)
	for i := range observed {
		observed[i] = dd.Sum(x[i], -b[i])
	}
	return solveForVariable("a", observed, a, cov, make([]float64, cols), src)
}

// solveForVariable rewrites Norm_observed[A(z − origin), cov] as κ·Norm_z[μ, C].
// Once whitened, that is least squares. It overwrites observed.
func solveForVariable(name string, observed ddRow, a mat.Matrix, cov factoredCov, origin []float64, src rand.Source) (*distmv.Normal, float64, error) {
	columns, units := unitColumns(a, cov.units)
	for _, column := range columns {
		cov.lower.solve(column)
	}
	for i, v := range observed {
		observed[i] = timesPowerOfTwo(v, -cov.units[i])
	}
	cov.lower.solve(observed)

	gram := gramOfColumns(columns)
	inverse, j := factorTriangle(gram, nil)
	if j >= 0 {
		return nil, 0, errorf(ErrSingular, "column %d of %s is zero, or too near a combination of earlier columns; drop it, or centre the columns", j, name)
	}
	inverseGram := inverse.transposeTimesSelf()
	solution, misfit, err := refineLeastSquares(columns, inverseGram, observed)
	if err != nil {
		return nil, 0, err
	}

	mean := make([]float64, len(columns))
	for j, v := range solution {
		mean[j] = timesPowerOfTwo(v, -units[j]).Add(dd.Of(origin[j])).Hi
	}
	logKappa := misfit.Scale(-0.5).
		Sub(dd.Product(float64(len(observed)-len(columns)), math.Log(2*math.Pi)/2)).
		Sub(factoredCov{gram, units}.logRootDet()).
		Sub(cov.logRootDet()).Hi
	if !isFinite(logKappa) {
		return nil, 0, errorf(ErrNotFinite, "log κ overflows")
	}
	n, err := roundNormal(mean, func(i, j int) float64 {
		return math.Ldexp(inverseGram[i][j].Hi, -units[i]-units[j])
	}, src)
	if err != nil {
		return nil, 0, err
	}
	return n, logKappa, nil
}

// refineLeastSquares returns the combination of columns nearest to residual,
// which it overwrites, and the squared distance that is left. The second pass
// wins back what the normal equations lose.
func refineLeastSquares(columns []ddRow, inverseGram ddTriangle, residual ddRow) (solution ddRow, misfit dd.Float, err error) {
	solution, slope := make(ddRow, len(columns)), make(ddRow, len(columns))
	for range 2 {
		for j, column := range columns {
			slope[j] = column.dot(residual)
		}
		for j, column := range columns {
			var step dd.Float
			for k, v := range slope {
				step = step.Add(inverseGram[max(j, k)][min(j, k)].Mul(v))
			}
			solution[j] = solution[j].Add(step)
			residual.addScaled(step.Neg(), column)
		}
	}
	if len(residual) == len(columns) {
		return solution, dd.Float{}, nil // a square system is solved exactly
	}
	misfit = residual.dot(residual)
	for j, column := range columns {
		term := math.Abs(solution[j].Hi) * math.Sqrt(column.dot(column).Hi)
		if minResidualShare*term > 1+math.Sqrt(misfit.Hi) {
			return nil, misfit, errorf(ErrSingular, "the noise is too small beside the mean for log κ to be accurate; subtract an offset")
		}
	}
	return solution, misfit, nil
}

// roundNormal builds a result from its mean and the lower triangle of its
// covariance. Only NewNormal gives a Normal that can report its covariance.
func roundNormal(mean []float64, covariance func(i, j int) float64, src rand.Source) (*distmv.Normal, error) {
	if err := checkFinite("the result's mean", mean); err != nil {
		return nil, err
	}
	const smallestNormal = 0x1p-1022
	sigma := mat.NewSymDense(len(mean), nil)
	for i := range mean {
		for j := range i + 1 {
			sigma.SetSym(i, j, covariance(i, j))
		}
		if v := sigma.At(i, i); v < smallestNormal || !isFinite(v) {
			return nil, errorf(ErrNotFinite, "variance %d of the result is outside the range of float64; change its units", i)
		}
	}
	if isNil(src) {
		src = nil // gonum would call a nil pointer
	}
	n, ok := distmv.NewNormal(mean, sigma, src)
	if !ok {
		return nil, errorf(ErrSingular, "the result's covariance is not positive definite once rounded")
	}
	return n, nil
}

func checkGaussianMatrix(name string, m mat.Matrix) (rows, cols int, err error) {
	if rows, cols, err = checkDims(name, m); err != nil {
		return 0, 0, err
	}
	if err := checkSize(name, rows, cols); err != nil {
		return 0, 0, err
	}
	return rows, cols, checkFiniteMatrix(name, m)
}

func checkGaussianVector(name string, v []float64, want int) error {
	if err := checkLen(name, len(v), want); err != nil {
		return err
	}
	return checkFinite(name, v)
}

// A factoredCov is the covariance ULLᵀU, where U = diag(2^units).
type factoredCov struct {
	lower ddTriangle
	units []int
}

// logRootDet returns half the log of the determinant.
func (c factoredCov) logRootDet() (sum dd.Float) {
	for i, row := range c.lower {
		sum = sum.Add(dd.Of(math.Log(row[len(row)-1].Hi))).Add(dd.Product(float64(c.units[i]), math.Ln2))
	}
	return sum
}

// factorScaledCov factorises a covariance given in the units 2^units.
func factorScaledCov(name string, scaled ddTriangle, units []int) (factoredCov, error) {
	if _, j := factorTriangle(scaled, nil); j >= 0 {
		return factoredCov{}, errorf(ErrSingular, "%s is not positive definite, to within rounding, at column %d", name, j)
	}
	return factoredCov{scaled, units}, nil
}

// factorSymmetric checks and factorises a dim×dim covariance.
func factorSymmetric(name string, sigma mat.Symmetric, dim int) (factoredCov, error) {
	rows, cols, err := checkDims(name, sigma)
	if err != nil {
		return factoredCov{}, err
	}
	if rows != dim || cols != dim {
		return factoredCov{}, errorf(ErrShape, "%s is %d×%d, want %d×%d", name, rows, cols, dim, dim)
	}
	_, diagonal := sigma.(mat.Diagonal)
	if err := checkSize(name, dim, dim); err != nil && !diagonal {
		return factoredCov{}, err
	}
	scaled, units := make(ddTriangle, dim), make([]int, dim)
	for i := range dim {
		_, exponent := math.Frexp(sigma.At(i, i))
		units[i] = exponent >> 1
		first := 0
		if diagonal {
			first = i
		}
		for first < i && sigma.At(first, i) == 0 {
			first++
		}
		scaled[i] = make(ddRow, i+1-first)
		for j := first; j <= i; j++ {
			v := sigma.At(j, i)
			if !isFinite(v) {
				return factoredCov{}, errorf(ErrNotFinite, "%s[%d][%d] is %v", name, j, i, v)
			}
			scaled[i][j-first] = dd.Of(math.Ldexp(v, -units[i]-units[j]))
		}
	}
	return factorScaledCov(name, scaled, units)
}

// unpackNormal checks n, and returns its mean and its factorised covariance.
func unpackNormal(name string, n *distmv.Normal) (mean []float64, cov factoredCov, err error) {
	if n == nil {
		return nil, cov, errorf(ErrShape, "%s is nil", name)
	}
	if n.Dim() == 0 {
		return nil, cov, errorf(ErrNoData, "%s is a zero-value Normal", name)
	}
	mean = n.Mean(nil)
	if err := checkFinite(name+"'s mean", mean); err != nil {
		return nil, cov, err
	}
	var sigma mat.SymDense
	n.CovarianceMatrix(&sigma)
	if sigma.At(0, 0) != 0 {
		cov, err = factorSymmetric(name+"'s covariance", &sigma, n.Dim())
		return mean, cov, err
	}
	// NewNormalChol stores only the factor, and reports a covariance of zeros.
	upper := recoverNormalFactor(n, mean)
	if err := checkFiniteMatrix(name+"'s Cholesky factor", upper); err != nil {
		return nil, cov, err
	}
	columns, units := unitColumns(upper, make([]int, n.Dim()))
	cov, err = factorScaledCov(name+"'s covariance", gramOfColumns(columns), units)
	return mean, cov, err
}

// recoverNormalFactor returns the Cholesky factor R of n, whose TransformNormal
// maps s·eᵢ to mean + s·(row i of R). Each entry is read at the largest s that
// does not overflow, where adding the mean rounds none of it away.
func recoverNormalFactor(n *distmv.Normal, mean []float64) *mat.Dense {
	dim := len(mean)
	upper := mat.NewDense(dim, dim, nil)
	probe, image := make([]float64, dim), make([]float64, dim)
	for i := range dim {
		for k, stretch := range []float64{1, 0x1p250, 0x1p500, 0x1p750, 0x1p1000} {
			probe[i] = stretch
			n.TransformNormal(image, probe)
			for j := i; j < dim; j++ {
				if v := (image[j] - mean[j]) / stretch; k == 0 || isFinite(v) {
					upper.Set(i, j, v)
				}
			}
		}
		probe[i] = 0
	}
	return upper
}

// unitColumns returns the columns of m, with entry i, j divided by
// 2^(rowUnits[i] + units[j]) and the units chosen to bring the largest entry of
// each column near 1.
func unitColumns(m mat.Matrix, rowUnits []int) (columns []ddRow, units []int) {
	rows, cols := m.Dims()
	columns, units = make([]ddRow, cols), make([]int, cols)
	values := make([]float64, rows)
	for j := range cols {
		units[j] = math.MinInt16 // below any float64, even in a row's units
		for i, v := range mat.Col(values, j, m) {
			if _, exponent := math.Frexp(v); v != 0 {
				units[j] = max(units[j], exponent-rowUnits[i])
			}
		}
		columns[j] = make(ddRow, rows)
		for i, v := range values {
			columns[j][i].Hi = math.Ldexp(v, -rowUnits[i]-units[j])
		}
	}
	return columns, units
}

func timesPowerOfTwo(v dd.Float, exponent int) dd.Float {
	return dd.Float{Hi: math.Ldexp(v.Hi, exponent), Lo: math.Ldexp(v.Lo, exponent)}
}

// A ddRow is a vector in double-double. It may leave out leading zeros, so two
// of them line up at their ends.
type ddRow []dd.Float

func (u ddRow) dot(v ddRow) (sum dd.Float) {
	n := min(len(u), len(v))
	u, v = u[len(u)-n:], v[len(v)-n:]
	// Renormalising only now and then keeps one addition on the critical path.
	const renormalizeEvery = 32
	for i, a := range u {
		product := dd.Product(a.Hi, v[i].Hi)
		high := dd.Sum(sum.Hi, product.Hi)
		sum.Hi = high.Hi
		sum.Lo += high.Lo + (product.Lo + (a.Hi*v[i].Lo + a.Lo*v[i].Hi))
		if i%renormalizeEvery == renormalizeEvery-1 {
			sum = dd.Sum(sum.Hi, sum.Lo)
		}
	}
	return dd.Sum(sum.Hi, sum.Lo)
}

// addScaled adds scale·v to u, which must be at least as long.
func (u ddRow) addScaled(scale dd.Float, v ddRow) {
	u = u[len(u)-len(v):]
	for i := range u {
		u[i] = u[i].Add(v[i].Mul(scale))
	}
}

// A ddTriangle is the lower triangle of a matrix, each row ending on the
// diagonal. Leaving out leading zeros makes a diagonal matrix cost O(N), and a
// block-diagonal one the concatenation of its blocks.
type ddTriangle []ddRow

func gramOfColumns(columns []ddRow) ddTriangle {
	gram := make(ddTriangle, len(columns))
	for i, column := range columns {
		gram[i] = make(ddRow, i+1)
		for j := range gram[i] {
			gram[i][j] = column.dot(columns[j])
		}
	}
	return gram
}

func (l ddTriangle) clone() ddTriangle {
	rows := make(ddTriangle, len(l))
	for i, row := range l {
		rows[i] = slices.Clone(row)
	}
	return rows
}

// solve overwrites v with L⁻¹v.
func (l ddTriangle) solve(v ddRow) {
	for i, row := range l {
		last := len(row) - 1
		v[i] = v[i].Sub(row[:last].dot(v[:i])).Div(row[last])
	}
}

// transposeTimesSelf returns LᵀL.
func (l ddTriangle) transposeTimesSelf() ddTriangle {
	product := make(ddTriangle, len(l))
	for i, row := range l {
		product[i] = make(ddRow, i+1)
		for k, v := range row {
			product[i+1-len(row)+k].addScaled(v, row[:k+1])
		}
	}
	return product
}

// factorTriangle overwrites a symmetric G with its Cholesky factor L, and
// returns L⁻¹ and −1. Failing that, it returns the first column at which some
// variable's own variance, 1/(G⁻¹)ⱼⱼ, falls below minOwnVariance·Gⱼⱼ or below
// floor[j]; floor may be nil. Pivots alone miss a dependence that is spread over
// several columns.
func factorTriangle(g ddTriangle, floor []float64) (inverse ddTriangle, dependent int) {
	inverse = make(ddTriangle, len(g))
	least, inverseDiagonal := make([]float64, len(g)), make([]float64, len(g))
	copy(least, floor)
	for i, row := range g {
		last := len(row) - 1
		first := i - last
		least[i] = max(least[i], minOwnVariance*row[last].Hi)
		g[first:i].solve(row[:last])
		pivot := row[last].Sub(row[:last].dot(row[:last]))
		if !(pivot.Hi > 0) {
			return nil, i
		}
		row[last] = pivot.Sqrt()

		start := i
		for k := first; k < i; k++ {
			start = min(start, k+1-len(inverse[k]))
		}
		inverse[i] = make(ddRow, i+1-start)
		reciprocal := row[last].Inv()
		inverse[i][i-start] = reciprocal
		for k := first; k < i; k++ {
			inverse[i][:k+1-start].addScaled(row[k-first].Mul(reciprocal).Neg(), inverse[k])
		}
		for k, v := range inverse[i] {
			inverseDiagonal[start+k] += v.Hi * v.Hi
			if !(inverseDiagonal[start+k]*least[start+k] < 1) {
				return nil, i
			}
		}
	}
	return inverse, -1
}
