package sparse_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/sparse"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/internal/test/testkit"
)

const tol = 1e-11

// accumulate returns the sums of p, which must have all three kinds of column.
func accumulate(t *testing.T, team *parallel.Team, p testkit.LevelsProblem, centered bool, precision linalg.Precision) *sparse.Sums {
	data := testkit.Must(form.OfRows(testkit.CSROf(p.X), p.Y, p.Weights)).Rows
	l := sparse.FindLayout(&data.X)
	if len(l.Levels) != 90 || len(l.Thin) != 7 || len(l.Dense) != 2 {
		t.Fatalf("the layout is %v, want 90 levels, 7 thin columns and 2 dense", l)
	}
	return sparse.Accumulate(team, data, 0, l, centered, linalg.Vector{}, precision)
}

// scatter returns XᵀWX, XᵀWy and yᵀWy by dense algebra, and the means of x and then y.
func scatter(p testkit.LevelsProblem, centered bool) (xx *mat.Dense, xy mat.Vector, yy float64, means []float64) {
	n, d := p.X.Dims()
	var both mat.Dense
	both.Augment(p.X, mat.NewVecDense(n, p.Y))
	all, means := testkit.Scatter(&both, p.Weights, centered)
	return mat.DenseCopyOf(all.Slice(0, d, 0, d)), all.ColView(d).(*mat.VecDense).SliceVec(0, d), all.At(d, d), means
}

func TestSumsAreTheDenseOnes(t *testing.T) {
	testkit.EachPrecision(t, func(t *testing.T, team *parallel.Team, precision linalg.Precision) {
		p := testkit.NewLevelsProblem()
		sums := accumulate(t, team, p, true, precision).DenseSums(team, linalg.Vector{})
		xx, xy, yy, means := scatter(p, true)
		testkit.CheckMatrix(t, "XᵀWX", testkit.FromUpper(sums.XX), xx, tol)
		testkit.CheckClose(t, "XᵀWy", sums.XY.Hi, mat.Col(nil, 0, xy), tol)
		testkit.CheckNear(t, "yᵀWy", sums.YY.Hi, yy, tol)
		testkit.CheckClose(t, "means", append(slices.Clone(sums.XMean.Hi), sums.YMean.Hi), means, tol)
	})
}

func TestEliminationMatchesDenseAlgebra(t *testing.T) {
	testkit.EachPrecision(t, func(t *testing.T, team *parallel.Team, precision linalg.Precision) {
		for _, centered := range []bool{false, true} {
			p := testkit.NewLevelsProblem()
			a, xy, yy, _ := scatter(p, centered)
			d := xy.Len()
			penalties, logDet := make([]float64, d), 0.0
			for j := 1; j < d; j++ { // Column 0 is flat.
				penalties[j] = 0.1 * float64(j)
				a.Set(j, j, a.At(j, j)+penalties[j])
				logDet -= math.Log(penalties[j])
			}
			var inverse mat.Dense
			testkit.OK(inverse.Inverse(a))
			slopes := mat.Col(nil, 0, testkit.Product(&inverse, xy))

			solver := sparse.Solver{Team: team, Sums: accumulate(t, team, p, centered, precision), Centered: centered, Precision: precision}
			sol, bad := solver.Solve(penalties, 1e-9)
			if bad >= 0 {
				t.Fatalf("column %d is refused", bad)
			}
			if centered {
				logDet += math.Log(solver.Sums.Weight.Hi)
			}
			slope, _ := sol.Coefficients()
			testkit.CheckClose(t, "slopes", slope.Hi, slopes, tol)
			testkit.CheckNear(t, "misfit", sol.Misfit, yy-mat.Inner(xy, &inverse, xy), tol)
			testkit.CheckNear(t, "log det", sol.LogDet, logDet+math.Log(mat.Det(a)), tol)

			f, w := sol.Schur, parallel.Borrow()
			f.Complete(team)
			testkit.CheckClose(t, "Solve", f.Solve(linalg.Floats(mat.Col(nil, 0, xy))).Hi, slopes, tol)
			variances, _ := f.Variances(team)
			roots := linalg.NewMatrix(d, f.RootLen(), precision)
			for j := range d {
				testkit.CheckNear(t, "variance", variances[j], inverse.At(j, j), tol)
				unit := linalg.NewVector(d, precision)
				unit.Hi[j] = 1
				f.Root(w, roots.Row(j), unit)
			}
			w.Return()
			testkit.CheckMatrix(t, "roots", testkit.Product(testkit.FromLinalg(roots), testkit.FromLinalg(roots).T()), &inverse, tol)
		}
	})
}

// The levels of a factor sum to the ones, so flat priors on them all leave the intercept undetermined.
func TestSolveBlamesTheIntercept(t *testing.T) {
	team := parallel.NewTeam(1, nil)
	b := accumulate(t, team, testkit.NewLevelsProblem(), true, linalg.Float64)
	penalties := slices.Repeat([]float64{1}, b.Features())
	for _, j := range b.Levels {
		penalties[j] = 0
	}
	solver := sparse.Solver{Team: team, Sums: b, Centered: true}
	if sol, bad := solver.Solve(penalties, 1e-9); sol != nil || bad != b.Features() {
		t.Errorf("Solve blames column %d, want %d", bad, b.Features())
	}
}
