package prior_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/internal/test/testkit"
)

func TestEveryStorageActsAsItsShape(t *testing.T) {
	testkit.EachPrecision(t, func(t *testing.T, team *parallel.Team, precision linalg.Precision) {
		const d, penalty = 5, 0.7
		rng := testkit.Seeded(1)
		diagonal, shape := testkit.RandomWeights(rng, d), testkit.RandomShape(rng, d)
		dense, _ := prior.Prior{}.WithDense(team, testkit.ToLinalg(shape, linalg.Float64))
		for p, s := range map[*prior.Prior]mat.Matrix{
			new(prior.Prior):                     mat.NewDiagDense(d, slices.Repeat([]float64{1}, d)),
			prior.Prior{}.WithDiagonal(diagonal): mat.NewDiagDense(d, diagonal),
			dense:                                shape,
		} {
			values := testkit.Normals(testkit.Seeded(2), d)
			v, back := linalg.Floats(values).Clone(precision), linalg.NewVector(d, precision)
			p.Whiten(v)
			p.Color(v)
			testkit.CheckClose(t, "LLᵀv", v.Hi, mat.Col(nil, 0, testkit.Product(s, mat.NewVecDense(d, values))), 1e-13)
			p.MulInverse(back, v)
			testkit.CheckClose(t, "S⁻¹Sv", back.Hi, values, 1e-13)
			testkit.CheckNear(t, "Variance", p.Variance(2), s.At(2, 2), 0)
			testkit.CheckNear(t, "LogDet", p.LogDet(d, penalty), math.Log(mat.Det(s)/math.Pow(penalty, d)), 1e-13)

			// Lᵀ(λS⁻¹)L = λI.
			a := linalg.NewMatrix(d, d, precision)
			p.AddPrecision(a, penalty)
			p.WhitenGram(team, a)
			testkit.CheckMatrix(t, "whitened precision", testkit.FromUpper(a), mat.NewDiagDense(d, slices.Repeat([]float64{penalty}, d)), 1e-13)
		}
	})
}

func TestAZeroPinsItsCoefficient(t *testing.T) {
	p := prior.Prior{}.WithDiagonal([]float64{4, 0})
	a := testkit.ToLinalg(mat.NewSymDense(2, []float64{5, 3, 3, 7}), linalg.Float64)
	p.AddPrecision(a, 2)
	testkit.CheckMatrix(t, "A", testkit.FromUpper(a), mat.NewDiagDense(2, []float64{5.5, 1}), 0)
	v, solved := linalg.Floats([]float64{8, 9}), linalg.NewVector(2, linalg.Float64)
	p.MulInverse(solved, v)
	testkit.CheckClose(t, "S⁻¹v", solved.Hi, []float64{2, 0}, 0)
	p.ZeroPinned(v)
	testkit.CheckClose(t, "v", v.Hi, []float64{8, 0}, 0)
	testkit.CheckNear(t, "LogDet", p.LogDet(2, 2), math.Ln2, 1e-15)
}

func TestAnIndefiniteShapeIsRefusedAtItsRow(t *testing.T) {
	s := testkit.ToLinalg(mat.NewSymDense(3, []float64{1, 2, 0, 2, 1, 0, 0, 0, 1}), linalg.Float64)
	if p, row := (prior.Prior{}).WithDense(parallel.NewTeam(1, nil), s); p != nil || row != 1 {
		t.Errorf("got %v at row %d, want nil at row 1", p, row)
	}
}
