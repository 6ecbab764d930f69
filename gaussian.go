package blr

// Three facts about the normal distribution, from which the posterior follows:
//
//	μ = Σxᵢ/N,  Σ = Σ(xᵢ − μ)(xᵢ − μ)ᵀ/N  maximise the likelihood     NormalMLE
//	Norm_x[Az + b, Σ] = κ·Norm_z[CAᵀΣ⁻¹(x − b), C],  C = (AᵀΣ⁻¹A)⁻¹    ChangeOfVariables
//	Norm_z[a, A]·Norm_z[b, B] = κ·Norm_z[C(A⁻¹a + B⁻¹b), C],  C = (A⁻¹ + B⁻¹)⁻¹    NormalProduct
//
// The second turns the likelihood of y into a normal in φ, and the third
// multiplies that by the prior. The two κ together are the evidence.

import (
	"cmp"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/num/gaussian"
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
	x, err := check.Matrix("x", x)
	if err != nil {
		return nil, err
	}
	rows, cols := x.Dims()
	if rows <= cols {
		return nil, check.Errorf(ErrSingular, "x has %d rows; a covariance of %d columns needs more", rows, cols)
	}
	mle, bad := gaussian.MLE(x)
	if bad >= 0 {
		return nil, check.Errorf(ErrSingular, "column %d of x is constant or a combination of earlier columns; drop it", bad)
	}
	return packNormal(mle, src)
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
	if err := check.Len("b's mean", len(meanB), len(meanA)); err != nil {
		return nil, 0, err
	}
	// Norm_z[a, A] = Norm_a[z, A], so this is the change of variables for
	// observing z twice, once as each mean.
	return normalizeLikelihood("the product's precision", gaussian.ObserveTwice(meanA, covA, meanB, covB), src)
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
	a, err = check.Matrix("a", a)
	if err != nil {
		return nil, 0, err
	}
	rows, cols := a.Dims()
	if b == nil {
		b = make([]float64, rows)
	}
	if err := cmp.Or(checkVector("x", x, rows), checkVector("b", b, rows)); err != nil {
		return nil, 0, err
	}
	cov, err := factorCovariance("sigma", sigma, rows)
	if err != nil {
		return nil, 0, err
	}
	if rows < cols {
		return nil, 0, check.Errorf(ErrSingular, "a has %d rows, fewer than its %d columns", rows, cols)
	}
	return normalizeLikelihood("a", gaussian.Observe(x, a, b, cov), src)
}

// normalizeLikelihood rewrites l, whose matrix has the given name, as κ·Norm_z[μ, C].
func normalizeLikelihood(name string, l gaussian.Likelihood, src rand.Source) (n *distmv.Normal, logKappa float64, err error) {
	scaled, bad := l.Normalize()
	switch {
	case bad >= 0:
		return nil, 0, check.Errorf(ErrSingular, "column %d of %s is zero, or too near a combination of earlier columns; drop it, or centre the columns", bad, name)
	case scaled.Cancelled:
		return nil, 0, check.Errorf(ErrSingular, "the noise is too small beside the mean for log κ to be accurate; subtract an offset")
	case !check.IsFinite(scaled.LogKappa):
		return nil, 0, check.Errorf(ErrNotFinite, "log κ overflows: the means are too many standard deviations apart")
	}
	if n, err = packNormal(scaled.Normal, src); err != nil {
		return nil, 0, err
	}
	return n, scaled.LogKappa, nil
}

// packNormal checks a result and hands it to gonum. Only NewNormal gives a
// Normal that can report its covariance.
func packNormal(result gaussian.Normal, src rand.Source) (*distmv.Normal, error) {
	if err := check.Finite("the result's mean", result.Mean); err != nil {
		return nil, err
	}
	const smallestNormal = 0x1p-1022
	for i := range result.Mean {
		if v := result.Cov.At(i, i); v < smallestNormal || !check.IsFinite(v) {
			return nil, check.Errorf(ErrNotFinite, "variance %d of the result is outside the range of float64; change its units", i)
		}
	}
	if check.IsNil(src) {
		src = nil // gonum would call a nil pointer
	}
	n, ok := distmv.NewNormal(result.Mean, result.Cov, src)
	if !ok {
		return nil, check.Errorf(ErrSingular, "the result's covariance is not positive definite once rounded")
	}
	return n, nil
}

// unpackNormal checks n, and returns its mean and its factorised covariance.
func unpackNormal(name string, n *distmv.Normal) (mean []float64, cov gaussian.Cov, err error) {
	if n == nil {
		return nil, cov, check.Errorf(ErrShape, "%s is nil", name)
	}
	if n.Dim() == 0 {
		return nil, cov, check.Errorf(ErrNoData, "%s is a zero-value Normal", name)
	}
	mean = n.Mean(nil)
	if err := check.Finite(name+"'s mean", mean); err != nil {
		return nil, cov, err
	}
	var sigma mat.SymDense
	n.CovarianceMatrix(&sigma)
	if sigma.At(0, 0) != 0 {
		cov, err = factorCovariance(name+"'s covariance", &sigma, n.Dim())
		return mean, cov, err
	}
	// NewNormalChol stores only the factor, and reports a covariance of zeros.
	root := gaussian.RootOf(n)
	if err := check.FiniteMatrix(name+"'s Cholesky factor", root); err != nil {
		return nil, cov, err
	}
	cov, bad := gaussian.NewCovOfRoot(root)
	return mean, cov, checkDefinite(name+"'s covariance", bad)
}

// factorCovariance checks and factorises a dim×dim covariance.
func factorCovariance(name string, sigma mat.Symmetric, dim int) (cov gaussian.Cov, err error) {
	rows, cols, err := check.Dims(name, sigma)
	if err != nil {
		return cov, err
	}
	if rows != dim || cols != dim {
		return cov, check.Errorf(ErrShape, "%s is %d×%d, want %d×%d", name, rows, cols, dim, dim)
	}
	if gaussian.IsDiagonal(sigma) {
		for i := range dim {
			if v := sigma.At(i, i); !check.IsFinite(v) {
				return cov, check.Errorf(ErrNotFinite, "%s[%d][%[2]d] is %v", name, i, v)
			}
		}
	} else if _, err := check.Matrix(name, sigma); err != nil {
		return cov, err
	}
	cov, bad := gaussian.NewCov(sigma)
	return cov, checkDefinite(name, bad)
}

func checkDefinite(name string, bad int) error {
	if bad >= 0 {
		return check.Errorf(ErrSingular, "%s is not positive definite, to within rounding, at column %d", name, bad)
	}
	return nil
}

func checkVector(name string, v []float64, want int) error {
	return cmp.Or(check.Len(name, len(v), want), check.Finite(name, v))
}
