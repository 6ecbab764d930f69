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

// Few schools have two classes, so the classes' own share of the Hessian is a small difference that probes cannot find.
func TestNestedFactorsReachThePeakOfTheDenseFit(t *testing.T) {
	const rows, classes, schools = 2000, 310, 280
	rng, x, of := testkit.Seeded(1), mat.NewDense(rows, classes+schools, nil), make([]int, classes+schools)
	coefficients := testkit.Normals(rng, len(of))
	for j := classes; j < len(of); j++ {
		of[j], coefficients[j] = 1, 3*coefficients[j]
	}
	for i := range rows {
		class := rng.IntN(classes)
		x.Set(i, class, 1)
		x.Set(i, classes+class%schools, 1)
	}
	y := testkit.Observe(rng, x, coefficients, 1)
	got, want := testkit.Must(blr.Fit(testkit.CSROf(x), y, blr.Intercept(), blr.Groups(of))), testkit.Must(blr.Fit(x, y, blr.Intercept(), blr.Groups(of)))
	testkit.CheckClose(t, "the variances", got.PriorVars(), want.PriorVars(), 1e-9)
}

// The vast columns alone make a peak with over 100 effective parameters, at which the levels are held at 0.
func TestManyVastColumnsDoNotHideTheLevels(t *testing.T) {
	const rows, levels, vast, unit = 2000, 400, 110, 1e3
	rng, x := testkit.Seeded(1), mat.NewDense(rows, levels+vast, nil)
	coefficients := testkit.Normals(rng, levels+vast)
	for j := range coefficients[levels:] {
		coefficients[levels+j] /= unit
	}
	for i := range rows {
		x.Set(i, rng.IntN(levels), 1)
		x.Set(i, levels+rng.IntN(vast), 2*unit)
	}
	y := testkit.Observe(rng, x, coefficients, 0.1)
	got, want := testkit.Must(blr.Fit(testkit.CSROf(x), y, blr.Intercept())), testkit.Must(blr.Fit(x, y, blr.Intercept()))
	testkit.CheckNear(t, "the penalty", got.Penalty(), want.Penalty(), 1e-8)
}
