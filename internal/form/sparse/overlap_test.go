package sparse_test

import (
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
)

// Dense rows take the primal form, whose Hessian is exact.
func TestProbesLeadToThePeakOfTheDenseFit(t *testing.T) {
	const rows, users, items, kinds = 2400, 400, 260, 6
	rng, x, of := testkit.Seeded(1), mat.NewDense(rows, users+items+kinds, nil), make([]int, users+items+kinds)
	for j := range of[users:] {
		of[users+j] = 1 + j/items
	}
	for i := range rows {
		item := rng.IntN(items)
		x.Set(i, rng.IntN(users), 1)
		x.Set(i, users+item, 1)
		x.Set(i, users+items+item%kinds, 1)
	}
	y := testkit.Observe(rng, x, testkit.Normals(rng, len(of)), 2)
	got, want := testkit.Must(blr.Fit(testkit.CSROf(x), y, blr.Intercept(), blr.Groups(of))), testkit.Must(blr.Fit(x, y, blr.Intercept(), blr.Groups(of)))
	testkit.CheckClose(t, "the variances", got.PriorVars(), want.PriorVars(), 1e-8)
}
