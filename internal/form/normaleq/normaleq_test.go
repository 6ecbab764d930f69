package normaleq_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/form/normaleq"
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/internal/test/oracle"
	"github.com/blr/blr/internal/test/testkit"
)

func solve(f *normaleq.Cholesky, s *moments.Sums) *normaleq.Estimate {
	w := parallel.Borrow()
	defer w.Return()
	sol := &normaleq.Estimate{Slope: linalg.NewVector(s.Features(), linalg.Extended)}
	f.Solve(w, sol, s)
	return sol
}

func TestSolutionMatchesTheOracle(t *testing.T) {
	testkit.EachPrecision(t, func(t *testing.T, team *parallel.Team, p linalg.Precision) {
		const n, d, penalty = 25, 4, 0.6
		rng := testkit.Seeded(1)
		x, y := testkit.RandomData(rng, n, d)
		o := oracle.Options{
			Intercept: true, Penalty: testkit.Ptr(penalty),
			Weights: testkit.RandomWeights(rng, n), PriorMean: testkit.Normals(rng, d), PriorShapeDiag: testkit.RandomWeights(rng, d),
		}
		want := testkit.Must(oracle.Solve(oracle.Problem{X: testkit.RowsOf(x), Y: y, Options: o}))

		s := moments.Accumulate(team, testkit.DataOf(x, y, o.Weights), p)[0]
		belief := prior.Prior{Mean: linalg.Floats(o.PriorMean)}.WithDiagonal(o.PriorShapeDiag)
		f := normaleq.NewCholesky(normaleq.Model{Centered: true, Prior: belief, Penalty: penalty}, d, p)
		if bad := f.Factorize(team, s, 1e-10); bad >= 0 {
			t.Fatalf("refused at column %d", bad)
		}
		sol := solve(f, s)
		testkit.CheckClose(t, "mean", append([]float64{sol.Offset.Hi}, sol.Slope.Hi...), want.Mean, 1e-13)
		testkit.CheckNear(t, "Misfit", sol.Misfit, want.NoiseVar*want.DoF, 1e-12)

		// The oracle's scale matrix is s²A⁻¹, and det(I + SG/λ) = det A·det S/λᴰ.
		var inverse mat.Dense
		inverse.Scale(1/want.NoiseVar, testkit.DenseOf(want.ScaleMatrix).Slice(1, d+1, 1, d+1))
		w := mat.NewTriDense(d, mat.Lower, testkit.FromLinalg(f.InvFactor).RawMatrix().Data)
		testkit.CheckMatrix(t, "WᵀW", testkit.Product(w.T(), w), &inverse, 1e-13)
		testkit.CheckNear(t, "LogDet", f.LogDet(), math.Log(floats.Prod(o.PriorShapeDiag)/math.Pow(penalty, d)/mat.Det(&inverse)), 1e-13)
	})
}

// collinear has a last column that is the first plus gap times noise.
func collinear(gap float64) (*mat.Dense, []float64) {
	x, y := testkit.RandomData(testkit.Seeded(2), 40, 3)
	for i := range y {
		x.Set(i, 2, x.At(i, 0)+gap*x.At(i, 2))
	}
	return x, y
}

func TestFactorizeRefusesWhatItsPrecisionCannotHold(t *testing.T) {
	team := parallel.NewTeam(1, nil)
	for _, c := range []struct {
		gap float64
		p   linalg.Precision
		bad int
	}{{1, linalg.Float64, -1}, {1e-6, linalg.Float64, 2}, {1e-6, linalg.Extended, -1}, {0, linalg.Extended, 2}} {
		x, y := collinear(c.gap)
		s := moments.Accumulate(team, testkit.DataOf(x, y, nil), c.p)[0]
		if bad := normaleq.NewCholesky(normaleq.Model{Prior: new(prior.Prior)}, 3, c.p).Factorize(team, s, 1e-9); bad != c.bad {
			t.Errorf("gap %g, precision %d: column %d, want %d", c.gap, c.p, bad, c.bad)
		}
	}
}

func TestRefineSquaresTheErrorOfTheMeans(t *testing.T) {
	team := parallel.NewTeam(1, nil)
	x, y := collinear(1e-4) // which costs float64 eight digits
	want := testkit.Must(oracle.Solve(oracle.Problem{X: testkit.RowsOf(x), Y: y, Options: oracle.Options{Penalty: testkit.Ptr(0)}}))
	data := testkit.DataOf(x, y, nil)
	s := moments.Accumulate(team, data, linalg.Float64)[0]
	f := normaleq.NewCholesky(normaleq.Model{Prior: new(prior.Prior)}, 3, linalg.Float64)
	if bad := f.Factorize(team, s, 1e-6); bad >= 0 {
		t.Fatalf("refused at column %d", bad)
	}
	sol := solve(f, s)
	testkit.CheckClose(t, "slope, to its estimated error", sol.Slope.Hi, want.Mean, f.Error)
	f.Refine(team, sol, data, 0, s)
	testkit.CheckClose(t, "refined slope", sol.Slope.Hi, want.Mean, 1e-13)
}
