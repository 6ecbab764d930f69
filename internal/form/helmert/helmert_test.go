package helmert_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/form/helmert"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/internal/test/testkit"
)

func TestTransformKeepsTheSumsOfProductsAndHasItsTranspose(t *testing.T) {
	testkit.EachPrecision(t, func(t *testing.T, team *parallel.Team, p linalg.Precision) {
		const n, d = 9, 13
		rng := testkit.Seeded(1)
		x, y := testkit.RandomData(rng, n, d)
		weights := testkit.RandomWeights(rng, n)
		weights[0] = 0
		for centered, rows := range map[bool]int{false: n - 1, true: n - 2} {
			h := helmert.New(testkit.DataOf(x, y, weights), centered)
			if h.Len() != rows {
				t.Fatalf("centered %t: %d rows, want %d", centered, h.Len(), rows)
			}
			result := linalg.NewMatrix(rows, d, p)
			mean, ok := h.Apply(team, result, linalg.ViewOf(x))
			if !ok {
				t.Fatal("finite rows were refused")
			}
			z := testkit.FromLinalg(result)
			scatter, means := testkit.Scatter(x, weights, centered)
			testkit.CheckMatrix(t, "ZᵀZ", testkit.Product(z.T(), z), scatter, 1e-13)
			if centered {
				testkit.CheckClose(t, "mean", mean.Hi, means, 1e-14)
			}

			// (Hᵀv)ᵀX = vᵀZ, which determines Hᵀv because the rows of X are independent.
			v, back := testkit.Normals(testkit.Seeded(2), rows), mat.NewDense(1, n, nil)
			h.Transposed(linalg.Floats(v).Clone(p), func(row int, value float64) { back.Set(0, row, value) })
			testkit.CheckMatrix(t, "vᵀHX", testkit.Product(back, x), testkit.Product(mat.NewDense(1, rows, v), z), 1e-13)
		}
	})
}

func TestBadValuesAreRefusedInAnyRow(t *testing.T) {
	testkit.EachPrecision(t, func(t *testing.T, team *parallel.Team, p linalg.Precision) {
		for row := range 3 {
			x, y := testkit.RandomData(testkit.Seeded(3), 3, 2)
			x.Set(row, 1, math.NaN())
			h := helmert.New(testkit.DataOf(x, y, []float64{1, 0, 2}), true)
			if _, ok := h.Apply(team, linalg.NewMatrix(h.Len(), 2, p), linalg.ViewOf(x)); ok {
				t.Errorf("NaN in row %d passed", row)
			}
		}
	})
}
