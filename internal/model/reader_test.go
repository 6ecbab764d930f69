package model_test

import (
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/internal/test/testkit"
)

// At the unit vectors, the products of the roots are A⁻¹ itself, by rows and by blocks.
func TestRootsMultiplyToTheInverse(t *testing.T) {
	for _, d := range []int{3, 50} {
		x, y := testkit.RandomData(testkit.Seeded(d), 2*d, d)
		var a, want mat.Dense
		a.Mul(x.T(), x)
		for j := range d {
			a.Set(j, j, a.At(j, j)+0.5)
		}
		testkit.OK(want.Inverse(&a))

		team, spec := parallel.NewTeam(0, nil), &form.Spec{Forms: []form.Kind{form.PrimalForm}}
		spec.Prior, spec.Penalty = new(prior.Prior), 0.5
		sol := testkit.Must(fit.Solve(team, testkit.Must(form.OfRows(x, y, nil)), spec))[0]
		r := model.NewReader(sol)
		got := testkit.Must(r.ScaleMatrix(team, "A⁻¹", d, 0, 1, r.Precision, r.Directions(func(i int) int { return i })))
		testkit.CheckMatrix(t, "A⁻¹", got, &want, 1e-13)
	}
}
