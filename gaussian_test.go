package blr_test

import (
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distmv"

	"github.com/blr/blr"
)

// gaussianExact is a matrix of rationals, for the textbook formulas as written.
type gaussianExact [][]*big.Rat

func gaussianBuild(rows, cols int, at func(i, j int) *big.Rat) gaussianExact {
	m := make(gaussianExact, rows)
	for i := range m {
		for j := range cols {
			m[i] = append(m[i], at(i, j))
		}
	}
	return m
}

func gaussianExactOf(m mat.Matrix) gaussianExact {
	rows, cols := m.Dims()
	return gaussianBuild(rows, cols, func(i, j int) *big.Rat { return new(big.Rat).SetFloat64(m.At(i, j)) })
}

func gaussianVector(v []float64) gaussianExact { return gaussianExactOf(mat.NewVecDense(len(v), v)) }

func (m gaussianExact) t() gaussianExact {
	return gaussianBuild(len(m[0]), len(m), func(i, j int) *big.Rat { return m[j][i] })
}

// each applies an operation such as (*big.Rat).Add to matching entries.
func (m gaussianExact) each(op func(z, x, y *big.Rat) *big.Rat, n gaussianExact) gaussianExact {
	return gaussianBuild(len(m), len(m[0]), func(i, j int) *big.Rat { return op(new(big.Rat), m[i][j], n[i][j]) })
}

func (m gaussianExact) mul(n gaussianExact) gaussianExact {
	return gaussianBuild(len(m), len(n[0]), func(i, j int) *big.Rat {
		sum := new(big.Rat)
		for k := range n {
			sum.Add(sum, new(big.Rat).Mul(m[i][k], n[k][j]))
		}
		return sum
	})
}

// invert sweeps a positive definite matrix on each pivot in turn.
func (m gaussianExact) invert() (inverse gaussianExact, logDet float64) {
	for k := range m {
		old, pivot := m, m[k][k]
		value, _ := pivot.Float64()
		logDet += math.Log(value)
		m = gaussianBuild(len(m), len(m), func(i, j int) *big.Rat {
			z := new(big.Rat)
			switch {
			case i == k && j == k:
				return z.Inv(pivot)
			case i == k:
				return z.Quo(old[i][j], pivot)
			case j == k:
				return z.Neg(z.Quo(old[i][j], pivot))
			}
			return z.Sub(old[i][j], z.Quo(z.Mul(old[i][k], old[k][j]), pivot))
		})
	}
	return m, logDet
}

func gaussianLogProb(residual, cov gaussianExact) float64 {
	inverse, logDet := cov.invert()
	distance, _ := residual.t().mul(inverse).mul(residual)[0][0].Float64()
	return -(float64(len(cov))*math.Log(2*math.Pi) + logDet + distance) / 2
}

func gaussianCov(n *distmv.Normal) *mat.SymDense {
	var cov mat.SymDense
	n.CovarianceMatrix(&cov)
	return &cov
}

// gaussianCheck allows one unit in the last place.
func gaussianCheck(t *testing.T, n *distmv.Normal, mean, cov gaussianExact) {
	t.Helper()
	got := gaussianCov(n)
	for i, gotMean := range n.Mean(nil) {
		if want, _ := mean[i][0].Float64(); !(math.Abs(gotMean-want) <= 0x1p-52*math.Abs(want)) {
			t.Errorf("mean[%d] is %v, want %v", i, gotMean, want)
		}
		for j := range cov {
			if want, _ := cov[i][j].Float64(); !(math.Abs(got.At(i, j)-want) <= 0x1p-52*math.Abs(want)) {
				t.Errorf("covariance[%d][%d] is %v, want %v", i, j, got.At(i, j), want)
			}
		}
	}
}

func gaussianCheckLog(t *testing.T, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) <= 1e-13*(1+math.Abs(want))) {
		t.Errorf("log density is %v, want %v", got, want)
	}
}

func gaussianUnits(rng *rand.Rand, n int, decades float64) []float64 {
	units := make([]float64, n)
	for i := range units {
		units[i] = math.Pow(10, decades*(2*rng.Float64()-1))
	}
	return units
}

func gaussianRandom(rng *rand.Rand, rows int, units []float64, offset float64) *mat.Dense {
	m := mat.NewDense(rows, len(units), nil)
	m.Apply(func(_, j int, _ float64) float64 { return units[j] * (offset + rng.NormFloat64()) }, m)
	return m
}

func gaussianRandomCov(rng *rand.Rand, units []float64) *mat.SymDense {
	var cov mat.SymDense
	cov.SymOuterK(1, gaussianRandom(rng, len(units)+1, units, 0).T())
	return &cov
}

func gaussianNormal(t *testing.T, mean []float64, cov mat.Symmetric) *distmv.Normal {
	t.Helper()
	n, ok := distmv.NewNormal(mean, cov, nil)
	if !ok {
		t.Fatal("gonum refused the covariance")
	}
	return n
}

func gaussianFromFactor(mean, upper []float64) *distmv.Normal {
	var chol mat.Cholesky
	chol.SetFromU(mat.NewTriDense(len(mean), mat.Upper, upper))
	return distmv.NewNormalChol(mean, &chol, nil)
}

func TestNormalMLEMatchesExactArithmetic(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for trial := range 24 {
		cols := 1 + trial%4
		rows := cols + 1 + rng.IntN(9)
		x := gaussianRandom(rng, rows, gaussianUnits(rng, cols, float64(trial%3)*70), float64(trial/12)*1.7e9)
		n, err := blr.NormalMLE(x, nil)
		if err != nil {
			t.Fatal(err)
		}
		share := func(_, _ int) *big.Rat { return big.NewRat(1, int64(rows)) }
		exact := gaussianExactOf(x)
		means := gaussianBuild(rows, rows, share).mul(exact)
		centred := exact.each((*big.Rat).Sub, means)
		gaussianCheck(t, n, means[:1].t(), centred.t().mul(centred).each((*big.Rat).Mul, gaussianBuild(cols, cols, share)))
	}
}

func TestNormalProductMatchesExactArithmetic(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for trial := range 24 {
		units := gaussianUnits(rng, 1+trial%4, float64(trial%3)*20)
		means := gaussianRandom(rng, 2, units, float64(trial/12)*1.7e9)
		covA, covB := gaussianRandomCov(rng, units), gaussianRandomCov(rng, units)
		covB.ScaleSym(gaussianUnits(rng, 1, 12)[0], covB)
		a, b := gaussianNormal(t, means.RawRowView(0), covA), gaussianNormal(t, means.RawRowView(1), covB)
		exactA, exactB := gaussianExactOf(covA), gaussianExactOf(covB)
		if trial%5 < 2 {
			var chol mat.Cholesky
			chol.Factorize(covA)
			a = distmv.NewNormalChol(a.Mean(nil), &chol, nil)
			upper := gaussianExactOf(chol.RawU())
			exactA = upper.t().mul(upper)
		}
		n, logKappa, err := blr.NormalProduct(a, b, nil)
		if err != nil {
			t.Fatal(err)
		}
		add, meanA, meanB := (*big.Rat).Add, gaussianVector(a.Mean(nil)), gaussianVector(b.Mean(nil))
		inverseA, _ := exactA.invert()
		inverseB, _ := exactB.invert()
		cov, _ := inverseA.each(add, inverseB).invert()
		gaussianCheck(t, n, cov.mul(inverseA.mul(meanA).each(add, inverseB.mul(meanB))), cov)
		gaussianCheckLog(t, logKappa, gaussianLogProb(meanA.each((*big.Rat).Sub, meanB), exactA.each(add, exactB)))
	}
}

func TestChangeOfVariablesMatchesExactArithmetic(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for trial := range 24 {
		cols := 1 + trial%3
		rows := cols + rng.IntN(4)
		units := gaussianUnits(rng, rows, float64(trial%2)*14)
		a := gaussianRandom(rng, rows, gaussianUnits(rng, cols, 14), float64(trial/12)*1e4)
		a.Mul(mat.NewDiagDense(rows, units), mat.DenseCopyOf(a))
		points := gaussianRandom(rng, 2, units, float64(trial/12)*1.7e9)
		x, b := points.RawRowView(0), points.RawRowView(1)
		sigma := gaussianRandomCov(rng, units)
		if trial%4 == 0 { // tridiagonal, so that rows begin with zeros
			sigma.Zero()
			for i, unit := range units {
				sigma.SetSym(max(i-1, 0), i, units[max(i-1, 0)]*unit)
				sigma.SetSym(i, i, 3*unit*unit)
			}
		}
		n, logKappa, err := blr.ChangeOfVariables(x, a, b, sigma, nil)
		if err != nil {
			t.Fatal(err)
		}
		exactA, target := gaussianExactOf(a), gaussianVector(x).each((*big.Rat).Sub, gaussianVector(b))
		inverse, _ := gaussianExactOf(sigma).invert()
		cov, logDet := exactA.t().mul(inverse).mul(exactA).invert()
		mean := cov.mul(exactA.t()).mul(inverse).mul(target)
		gaussianCheck(t, n, mean, cov)
		atMean := gaussianLogProb(target.each((*big.Rat).Sub, exactA.mul(mean)), gaussianExactOf(sigma))
		gaussianCheckLog(t, logKappa, atMean+(float64(cols)*math.Log(2*math.Pi)-logDet)/2)
	}
}

func TestGaussianIdentitiesHoldAtAnyPoint(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	a, sigma := mat.NewDense(3, 2, []float64{1, 2, 0, 1, -1, 3}), gaussianRandomCov(rng, []float64{1, 2, 3})
	x, prior := []float64{1, -2, 4}, gaussianNormal(t, []float64{1, 0}, gaussianRandomCov(rng, []float64{2, 2}))
	likelihood, logChange, err := blr.ChangeOfVariables(x, a, nil, sigma, nil)
	if err != nil {
		t.Fatal(err)
	}
	product, logProduct, err := blr.NormalProduct(prior, likelihood, rng)
	if err != nil {
		t.Fatal(err)
	}
	for range 10 {
		z := product.Rand(nil)
		var mean mat.VecDense
		mean.MulVec(a, mat.NewVecDense(2, z))
		gaussianCheckLog(t, logChange+likelihood.LogProb(z), gaussianNormal(t, mean.RawVector().Data, sigma).LogProb(x))
		gaussianCheckLog(t, logProduct+product.LogProb(z), prior.LogProb(z)+likelihood.LogProb(z))
	}
}

func TestGaussianAtTheEndsOfFloat64(t *testing.T) {
	for _, v := range []float64{0x1p-1020, 1, 0x1p1022} {
		for _, a := range []*distmv.Normal{
			gaussianNormal(t, []float64{1e100}, mat.NewDiagDense(1, []float64{v})),
			gaussianFromFactor([]float64{1e100}, []float64{math.Sqrt(v)}),
		} {
			n, logKappa, err := blr.NormalProduct(a, a, nil)
			if err != nil {
				t.Fatal(err)
			}
			gaussianCheck(t, n, gaussianVector([]float64{1e100}), gaussianVector([]float64{v / 2}))
			gaussianCheckLog(t, logKappa, -(math.Log(4*math.Pi)+math.Log(v))/2)
		}
	}
}

func TestChangeOfVariablesKeepsALargeDiagonalSparse(t *testing.T) {
	const rows = 50000
	x, ones := make([]float64, rows), slices.Repeat([]float64{1}, rows)
	for i := range x {
		x[i] = 1.7e9 + float64(i)
	}
	n, _, err := blr.ChangeOfVariables(x, mat.NewVecDense(rows, ones), nil, mat.NewDiagDense(rows, ones), nil)
	if err != nil {
		t.Fatal(err)
	}
	gaussianCheck(t, n, gaussianVector([]float64{1.7e9 + (rows-1)/2.0}), gaussianExact{{big.NewRat(1, rows)}})
}

// Past a few dozen variables the factorisations are blocked and threaded.
func TestGaussianIdentitiesHoldForManyVariables(t *testing.T) {
	const rows, cols = 101, 45
	rng := rand.New(rand.NewPCG(9, 9))
	ones := slices.Repeat([]float64{1}, rows)
	a, x := gaussianRandom(rng, rows, ones[:cols], 0), gaussianRandom(rng, 1, ones, 0).RawRowView(0)
	noise, err := blr.NormalMLE(gaussianRandom(rng, 4*rows, ones, 0), nil)
	if err != nil {
		t.Fatal(err)
	}
	prior, err := blr.NormalMLE(a, nil)
	if err != nil {
		t.Fatal(err)
	}
	var want mat.SymDense
	stat.CovarianceMatrix(&want, a, nil)
	if want.ScaleSym((rows-1.0)/rows, &want); !mat.EqualApprox(gaussianCov(prior), &want, 1e-14) {
		t.Error("NormalMLE's covariance differs from gonum's")
	}
	likelihood, logChange, err := blr.ChangeOfVariables(x, a, nil, gaussianCov(noise), nil)
	if err != nil {
		t.Fatal(err)
	}
	product, logProduct, err := blr.NormalProduct(prior, likelihood, rng)
	if err != nil {
		t.Fatal(err)
	}
	z := product.Rand(nil)
	var mean mat.VecDense
	mean.MulVec(a, mat.NewVecDense(cols, z))
	gaussianCheckLog(t, logChange+likelihood.LogProb(z), gaussianNormal(t, mean.RawVector().Data, gaussianCov(noise)).LogProb(x))
	gaussianCheckLog(t, logProduct+product.LogProb(z), prior.LogProb(z)+likelihood.LogProb(z))
}

func TestGaussianDependenceIsSingularInAnyUnits(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 5))
	for trial := range 200 {
		rows := 5 + rng.IntN(40)
		x := gaussianRandom(rng, rows, []float64{1, 1, 1}, float64(trial%2)*1.7e9)
		units := gaussianUnits(rng, 3, float64(trial%3)*125)
		for i := range rows {
			x.Set(i, 2, 1.8*x.At(i, 0)+x.At(i, 1))
		}
		x.Apply(func(_, j int, v float64) float64 { return v * units[j] }, x)
		if _, err := blr.NormalMLE(x, nil); !errors.Is(err, blr.ErrSingular) || !strings.Contains(err.Error(), "column 2") {
			t.Errorf("trial %d: NormalMLE gave %v", trial, err)
		}
		sigma := mat.NewDiagDense(rows, gaussianUnits(rng, rows, 3))
		if _, _, err := blr.ChangeOfVariables(make([]float64, rows), x, nil, sigma, nil); !errors.Is(err, blr.ErrSingular) {
			t.Errorf("trial %d: ChangeOfVariables gave %v", trial, err)
		}
	}
}

func TestNormalProductRefusesCollinearCovariancesThatGonumAccepts(t *testing.T) {
	rng := rand.New(rand.NewPCG(6, 6))
	accepted := 0
	for range 100 {
		var cov mat.SymDense
		cov.SymOuterK(1, gaussianRandom(rng, 2, gaussianUnits(rng, 3, 20), 0).T())
		if n, ok := distmv.NewNormal(make([]float64, 3), &cov, nil); ok {
			accepted++
			if _, _, err := blr.NormalProduct(n, n, nil); !errors.Is(err, blr.ErrSingular) {
				t.Errorf("got %v", err)
			}
		}
	}
	if accepted == 0 {
		t.Skip("gonum accepted none")
	}
}

func TestGaussianAcceptsAnyMatrix(t *testing.T) {
	whole := gaussianRandom(rand.New(rand.NewPCG(7, 7)), 6, []float64{1, 2, 3, 4}, 1)
	before := mat.DenseCopyOf(whole)
	same := func(a, b *distmv.Normal) bool {
		return slices.Equal(a.Mean(nil), b.Mean(nil)) && mat.Equal(gaussianCov(a), gaussianCov(b)) && slices.Equal(a.Rand(nil), b.Rand(nil))
	}
	for name, m := range map[string]mat.Matrix{
		"view": whole.Slice(1, 5, 1, 3), "transpose": whole.Slice(0, 2, 0, 4).T(), "column": whole.ColView(1),
		"nested": mat.Transpose{Matrix: whole.T()}, "bare": struct{ mat.Matrix }{whole},
	} {
		dense := mat.DenseCopyOf(m)
		got, err := blr.NormalMLE(m, rand.NewPCG(1, 1))
		want, wantErr := blr.NormalMLE(dense, rand.NewPCG(1, 1))
		if err != nil || wantErr != nil || !same(got, want) {
			t.Errorf("%s: NormalMLE differs (%v, %v)", name, err, wantErr)
		}
		rows, _ := m.Dims()
		x := []float64{3, 1, 4, 1, 5, 9}[:rows]
		sigma := mat.NewDiagDense(rows, x)
		got, gotLog, err := blr.ChangeOfVariables(x, m, nil, sigma, rand.NewPCG(1, 1))
		want, wantLog, wantErr := blr.ChangeOfVariables(x, dense, make([]float64, rows), struct{ mat.Symmetric }{sigma}, rand.NewPCG(1, 1))
		if err != nil || wantErr != nil || !same(got, want) || gotLog != wantLog {
			t.Errorf("%s: ChangeOfVariables differs (%v, %v)", name, err, wantErr)
		}
	}
	if !mat.Equal(whole, before) {
		t.Error("an input was written to")
	}
	if n, err := blr.NormalMLE(whole, (*rand.PCG)(nil)); err != nil || math.IsNaN(n.Rand(nil)[0]) {
		t.Errorf("typed nil source: %v", err)
	}
}

func TestGaussianBadInput(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	column := func(v ...float64) mat.Matrix { return mat.NewVecDense(len(v), v) }
	diag := func(v ...float64) mat.Symmetric { return mat.NewDiagDense(len(v), v) }
	scalar := func(mean, v float64) *distmv.Normal { return gaussianNormal(t, []float64{mean}, diag(v)) }
	mle := func(x mat.Matrix) error { _, err := blr.NormalMLE(x, nil); return err }
	product := func(a, b *distmv.Normal) error { _, _, err := blr.NormalProduct(a, b, nil); return err }
	change := func(x []float64, a mat.Matrix, b []float64, sigma mat.Symmetric) error {
		_, _, err := blr.ChangeOfVariables(x, a, b, sigma, nil)
		return err
	}
	x, a, eye, standard := []float64{1, 2}, column(1, 1), diag(1, 1), scalar(0, 1)
	for i, c := range []struct {
		got, want error
		place     string
	}{
		{mle(nil), blr.ErrShape, "x is nil"},
		{mle((*mat.Dense)(nil)), blr.ErrShape, "x is nil"},
		{mle(&mat.Dense{}), blr.ErrNoData, "no rows"},
		{mle(mat.NewDiagDense(50000, nil)), blr.ErrTooLarge, "50000×50000"},
		{mle(column(1)), blr.ErrSingular, "1 rows"},
		{mle(column(0, 0, 0)), blr.ErrSingular, "column 0"},
		{mle(column(0.1, 0.1, 0.1)), blr.ErrSingular, "column 0"},
		{mle(column(1, nan)), blr.ErrNotFinite, "x[1][0]"},
		{mle(column(1e308, 1.7e308)), blr.ErrNotFinite, "variance 0"},
		{mle(column(1e-200, 2e-200)), blr.ErrNotFinite, "variance 0"},

		{product(nil, standard), blr.ErrShape, "a is nil"},
		{product(standard, nil), blr.ErrShape, "b is nil"},
		{product(standard, &distmv.Normal{}), blr.ErrNoData, "b is"},
		{product(standard, gaussianNormal(t, x, eye)), blr.ErrShape, "b's mean"},
		{product(scalar(nan, 1), standard), blr.ErrNotFinite, "a's mean[0]"},
		{product(scalar(0, inf), standard), blr.ErrNotFinite, "a's covariance[0][0]"},
		{product(gaussianFromFactor(x[:1], []float64{0}), standard), blr.ErrSingular, "a's covariance"},
		{product(gaussianFromFactor(x[:1], []float64{inf}), standard), blr.ErrNotFinite, "a's Cholesky"},
		{product(scalar(1e200, 1), standard), blr.ErrNotFinite, "overflows"},

		{change(nil, a, nil, eye), blr.ErrShape, "x has 0"},
		{change(x, nil, nil, eye), blr.ErrShape, "a is nil"},
		{change(x, &mat.Dense{}, nil, eye), blr.ErrNoData, "a has"},
		{change(x, a, []float64{}, eye), blr.ErrShape, "b has 0"},
		{change(x, a, nil, nil), blr.ErrShape, "sigma is nil"},
		{change(x, a, nil, (*mat.SymDense)(nil)), blr.ErrShape, "sigma is nil"},
		{change(x, a, nil, &mat.SymDense{}), blr.ErrNoData, "sigma has"},
		{change(x, a, nil, diag(1)), blr.ErrShape, "sigma is 1×1"},
		{change([]float64{1, nan}, a, nil, eye), blr.ErrNotFinite, "x[1]"},
		{change(x, column(inf, 1), nil, eye), blr.ErrNotFinite, "a[0][0]"},
		{change(x, a, []float64{inf, 0}, eye), blr.ErrNotFinite, "b[0]"},
		{change(x, a, nil, mat.NewSymDense(2, []float64{1, nan, 0, 1})), blr.ErrNotFinite, "sigma[0][1]"},
		{change(x, a, nil, mat.NewSymDense(2, []float64{1, 2, 2, 1})), blr.ErrSingular, "column 1"},
		{change(x, a, nil, diag(1, 0)), blr.ErrSingular, "column 1"},
		{change(x, a, nil, diag(-1, 1)), blr.ErrSingular, "column 0"},
		{change(x, column(0, 0), nil, eye), blr.ErrSingular, "column 0 of a"},
		{change(x, mat.NewDense(2, 3, nil), nil, eye), blr.ErrSingular, "2 rows"},
		{change(x, column(1e200, 1e200), nil, eye), blr.ErrNotFinite, "variance 0"},
		{change([]float64{1e300}, column(1e-100), nil, diag(1)), blr.ErrNotFinite, "mean[0]"},
		{change([]float64{1e40, 1e40}, column(3, 3), nil, diag(3, 7)), blr.ErrSingular, "offset"},
	} {
		if !errors.Is(c.got, c.want) || !strings.Contains(c.got.Error(), c.place) {
			t.Errorf("case %d: got %v, want %v at %q", i, c.got, c.want, c.place)
		}
	}
}

func BenchmarkNormalMLE(b *testing.B) {
	x := gaussianRandom(rand.New(rand.NewPCG(8, 8)), 10000, slices.Repeat([]float64{1}, 32), 0)
	for b.Loop() {
		if _, err := blr.NormalMLE(x, nil); err != nil {
			b.Fatal(err)
		}
	}
}

// correlatedDiagonal has the methods of a diagonal matrix, but not its entries.
type correlatedDiagonal struct{ *mat.DiagDense }

func (m correlatedDiagonal) At(i, j int) float64 { return m.DiagDense.At(i, j) + 1 }

func TestChangeOfVariablesReadsWhatAtSays(t *testing.T) {
	sigma := correlatedDiagonal{mat.NewDiagDense(2, []float64{1, 2})}
	n, _, err := blr.ChangeOfVariables([]float64{1, 2}, mat.NewDiagDense(2, []float64{1, 1}), nil, sigma, nil)
	if err != nil {
		t.Fatal(err)
	}
	var got mat.SymDense
	n.CovarianceMatrix(&got)
	if !mat.EqualApprox(&got, mat.NewDense(2, 2, []float64{2, 1, 1, 3}), 1e-15) {
		t.Errorf("got %v", mat.Formatted(&got))
	}
}
