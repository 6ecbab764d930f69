package dualrows_test

import (
	"fmt"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/form/dualrows"
	"github.com/blr/blr/internal/form/helmert"
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/internal/test/testkit"
)

func TestBlocksActAsOneMatrix(t *testing.T) {
	testkit.EachPrecision(t, func(t *testing.T, team *parallel.Team, p linalg.Precision) {
		for _, d := range []int{5, linalg.BlockDepth, 2*linalg.BlockDepth + 1, 7*linalg.BlockDepth + 50} {
			t.Run(fmt.Sprint(d), func(t *testing.T) { checkBlocks(t, team, p, 10, d) })
		}
	})
}

func checkBlocks(t *testing.T, team *parallel.Team, p linalg.Precision, n, d int) {
	rng := testkit.Seeded(d)
	x, y := testkit.RandomData(rng, n+1, d)
	data, diagonal := testkit.DataOf(x, y, nil), make([]float64, d)
	for j := range diagonal {
		diagonal[j] = 0.5 + rng.Float64()
	}
	h, whole, shape := helmert.New(data, true), linalg.NewMatrix(n, d, p), prior.Prior{}.WithDiagonal(diagonal)
	wantMean, _ := h.Apply(team, whole, data.X)
	want := testkit.FromLinalg(whole)

	builder := dualrows.NewBuilder(h, data.X, p, nil)
	gram := builder.Gram(team, shape)
	z, mean, ok := builder.Finish(team)
	if !ok {
		t.Fatal("the rows were refused")
	}
	testkit.CheckMatrix(t, "Whole", testkit.FromLinalg(z.Whole()), want, 0)
	testkit.CheckClose(t, "the mean", mean.Hi, wantMean.Hi, 0)
	testkit.CheckMatrix(t, "Gram", testkit.FromUpper(gram), testkit.Product(want, mat.NewDiagDense(d, diagonal), want.T()), 1e-13)
	testkit.CheckMatrix(t, "Gram again", testkit.FromUpper(z.Gram(team, shape, p)), testkit.FromUpper(gram), 0)
	last := want.Slice(0, n, d-1, d)
	testkit.CheckMatrix(t, "PartGrams", testkit.FromUpper(z.PartGrams(team, shape, p)([]int{d - 1})), testkit.Product(last, mat.NewDiagDense(1, diagonal[d-1:]), last.T()), 1e-14)

	w, inputs, shares := new(parallel.Worker), testkit.NormalMatrix(rng, 3, d), testkit.NormalMatrix(rng, 3, n)
	in, a := testkit.ToLinalg(inputs, p), testkit.ToLinalg(shares, p)
	products, sums := linalg.NewMatrix(3, n, p), linalg.NewMatrix(3, d, p)
	z.MulBlock(w, products, in)
	z.AddBlock(w, sums, 1, a)
	z.MulVec(products.Row(0), in.Row(0))
	sums.Row(0).Clear()
	z.AddRowsOn(team, sums.Row(0), 1, a.Row(0))
	testkit.CheckMatrix(t, "Zx", testkit.FromLinalg(products), testkit.Product(inputs, want.T()), 1e-13)
	testkit.CheckMatrix(t, "Zᵀa", testkit.FromLinalg(sums), testkit.Product(shares, want), 1e-13)
}
