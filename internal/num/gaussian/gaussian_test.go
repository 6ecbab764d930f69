package gaussian_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distmv"

	"github.com/blr/blr/internal/num/gaussian"
	"github.com/blr/blr/internal/test/testkit"
)

// sound unwraps a result that must have no dependent column.
func sound[T any](v T, bad int) T {
	if bad >= 0 {
		panic("a column was found to depend on the others")
	}
	return v
}

func normal(mean []float64, cov mat.Symmetric) *distmv.Normal {
	n, ok := distmv.NewNormal(mean, cov, nil)
	if !ok {
		panic("the covariance is not positive definite")
	}
	return n
}

// checkDensity compares κ times the normal with a log density, at enough points to fix a quadratic.
func checkDensity(t *testing.T, name string, s gaussian.Scaled, want func(z []float64) float64) {
	t.Helper()
	rng, dim, n := testkit.Seeded(9), len(s.Mean), normal(s.Mean, s.Cov)
	for range (dim + 1) * (dim + 2) {
		z := testkit.Normals(rng, dim)
		testkit.CheckNear(t, name, s.LogKappa+n.LogProb(z), want(z), 1e-10)
	}
	if s.Cancelled {
		t.Errorf("%s: said to have cancelled", name)
	}
}

func TestLikelihoodIsAScaledNormal(t *testing.T) {
	rng := testkit.Seeded(1)
	for _, size := range [][2]int{{1, 1}, {4, 4}, {7, 1}, {20, 5}} {
		rows, cols := size[0], size[1]
		a, x, b := testkit.NormalMatrix(rng, rows, cols), testkit.Normals(rng, rows), testkit.Normals(rng, rows)
		dense, diagonal, root := testkit.RandomShape(rng, rows), mat.NewDiagDense(rows, testkit.RandomWeights(rng, rows)), testkit.NormalMatrix(rng, rows+3, rows)
		var product mat.SymDense
		product.SymOuterK(1, root.T())
		for name, c := range map[string]struct {
			cov   gaussian.Cov
			sigma mat.Symmetric
		}{
			"dense":    {sound(gaussian.NewCov(dense)), dense},
			"diagonal": {sound(gaussian.NewCov(diagonal)), diagonal},
			"root":     {sound(gaussian.NewCovOfRoot(root)), &product},
		} {
			checkDensity(t, name, sound(gaussian.Observe(x, a, b, c.cov).Normalize()), func(z []float64) float64 {
				mean := testkit.Product(a, mat.NewVecDense(cols, z)).RawMatrix().Data
				floats.Add(mean, b)
				return normal(mean, c.sigma).LogProb(x)
			})
		}
	}
}

func TestProductOfTwoNormals(t *testing.T) {
	rng := testkit.Seeded(2)
	for _, dim := range []int{1, 3, 8} {
		a, b := testkit.Normals(rng, dim), testkit.Normals(rng, dim)
		covA, covB := testkit.RandomShape(rng, dim), mat.NewDiagDense(dim, testkit.RandomWeights(rng, dim))
		s := sound(gaussian.ObserveTwice(a, sound(gaussian.NewCov(covA)), b, sound(gaussian.NewCov(covB))).Normalize())
		checkDensity(t, "product", s, func(z []float64) float64 { return normal(a, covA).LogProb(z) + normal(b, covB).LogProb(z) })
	}
}

func TestOnlyASharedOffsetLeavesKappaExact(t *testing.T) {
	far, unit := []float64{1e100}, sound(gaussian.NewCov(mat.NewDiagDense(1, []float64{1})))
	s := sound(gaussian.ObserveTwice(far, unit, far, unit).Normalize())
	testkit.CheckNear(t, "log κ", s.LogKappa, -math.Log(4*math.Pi)/2, 1e-15)
	both := sound(gaussian.NewCov(mat.NewDiagDense(2, []float64{1, 1})))
	if other := sound(gaussian.Observe([]float64{1e100, 1e100}, mat.NewDense(2, 1, []float64{1, 1}), []float64{0, 0}, both).Normalize()); s.Cancelled || !other.Cancelled {
		t.Errorf("cancelled: got %v for a product and %v for a regression, want false and true", s.Cancelled, other.Cancelled)
	}
}

func TestLikelihoodIsTheSameInAnyUnits(t *testing.T) {
	const rows, cols = 6, 3
	rng := testkit.Seeded(3)
	a, x, sigma := testkit.NormalMatrix(rng, rows, cols), testkit.Normals(rng, rows), testkit.RandomShape(rng, rows)
	want := sound(gaussian.Observe(x, a, make([]float64, rows), sound(gaussian.NewCov(sigma))).Normalize())

	// The units of x multiply to 1, and so do those of z, which leaves κ as it was.
	ofX, ofZ := []int{500, -500, 3, -3, 200, -200}, []int{400, 0, -400}
	a.Apply(func(i, j int, v float64) float64 { return math.Ldexp(v, ofX[i]-ofZ[j]) }, a)
	for i := range rows {
		x[i] = math.Ldexp(x[i], ofX[i])
		for j := range i + 1 {
			sigma.SetSym(i, j, math.Ldexp(sigma.At(i, j), ofX[i]+ofX[j]))
		}
	}
	got := sound(gaussian.Observe(x, a, make([]float64, rows), sound(gaussian.NewCov(sigma))).Normalize())
	testkit.CheckNear(t, "log κ", got.LogKappa, want.LogKappa, 1e-14)
	checkInUnits(t, got.Normal, want.Normal, ofZ, 0)
}

// checkInUnits compares got with want, whose variable j is first multiplied by 2^units[j].
func checkInUnits(t *testing.T, got, want gaussian.Normal, units []int, tol float64) {
	t.Helper()
	var cov mat.Dense
	cov.Apply(func(i, j int, v float64) float64 { return math.Ldexp(v, -units[i]-units[j]) }, got.Cov)
	mean := slices.Clone(got.Mean)
	for j, unit := range units {
		mean[j] = math.Ldexp(mean[j], -unit)
	}
	testkit.CheckClose(t, "mean", mean, want.Mean, tol)
	testkit.CheckMatrix(t, "covariance", &cov, want.Cov, tol)
}

func TestMLEIsTheSampleMoments(t *testing.T) {
	const rows = 50
	x := testkit.NormalMatrix(testkit.Seeded(4), rows, 3)
	want := gaussian.Normal{Cov: new(mat.SymDense)}
	stat.CovarianceMatrix(want.Cov, x, nil)
	want.Cov.ScaleSym(float64(rows-1)/rows, want.Cov)
	for j := range 3 {
		want.Mean = append(want.Mean, stat.Mean(mat.Col(nil, j, x), nil))
	}
	for _, units := range [][]int{{0, 0, 0}, {511, 0, -500}} { // the sum of squares overflows, but not their mean
		var scaled mat.Dense
		scaled.Apply(func(_, j int, v float64) float64 { return math.Ldexp(v, units[j]) }, x)
		checkInUnits(t, sound(gaussian.MLE(&scaled)), want, units, 1e-14)
	}
}

func TestDependentColumnIsNamed(t *testing.T) {
	const rows = 10
	x := testkit.NormalMatrix(testkit.Seeded(5), rows, 4)
	for i := range rows {
		x.Set(i, 2, 0.3*x.At(i, 0)-1.7*x.At(i, 1))
	}
	var gram mat.SymDense
	gram.SymOuterK(1, x.T())
	white := sound(gaussian.NewCov(mat.NewDiagDense(rows, slices.Repeat([]float64{1}, rows))))
	var got [5]int
	_, got[0] = gaussian.MLE(x)
	_, got[1] = gaussian.NewCov(&gram)
	_, got[2] = gaussian.NewCovOfRoot(x)
	_, got[3] = gaussian.NewCov(mat.NewDiagDense(4, []float64{1, 2, -3, 4}))
	_, got[4] = gaussian.Observe(make([]float64, rows), x, make([]float64, rows), white).Normalize()
	if got != [5]int{2, 2, 2, 2, 2} {
		t.Errorf("got the columns %v, want 2 from each", got)
	}
}

func TestRootOfIsTheCholeskyFactor(t *testing.T) {
	sigma := testkit.RandomShape(testkit.Seeded(6), 4)
	var cholesky mat.Cholesky
	cholesky.Factorize(sigma)
	testkit.CheckMatrix(t, "root", gaussian.RootOf(normal([]float64{0, 1, -1e20, 1e200}, sigma)), cholesky.RawU(), 0)
}

// banded has a diagonal type, but not its entries.
type banded struct{ *mat.DiagDense }

func (banded) At(i, j int) float64 { return math.Pow(0.5, math.Abs(float64(i-j))) }

func TestIsDiagonalTrustsTheEntries(t *testing.T) {
	d := mat.NewDiagDense(2, []float64{1, 1})
	if !gaussian.IsDiagonal(d) || !gaussian.IsDiagonal(struct{ *mat.DiagDense }{d}) || gaussian.IsDiagonal(banded{d}) {
		t.Error("want a type that embeds a diagonal to count as one only if its entries agree")
	}
}
