package fit

import (
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/num/parallel"
)

func problem(t *testing.T, x *mat.Dense, y []float64, kind form.Kind) (*form.Data, *form.Spec) {
	t.Helper()
	data, err := form.OfRows(x, y, nil)
	if err != nil {
		t.Fatal(err)
	}
	spec := &form.Spec{Learn: form.Penalty, Standardize: true, Forms: []form.Kind{kind}, AsIfLarge: true}
	spec.Centered, spec.Prior = true, new(prior.Prior)
	return data, spec
}

func noisyLine(n, d int) (*mat.Dense, []float64) {
	rng := rand.New(rand.NewPCG(1, 2))
	x, y := mat.NewDense(n, d, nil), make([]float64, n)
	x.Apply(func(int, int, float64) float64 { return rng.NormFloat64() }, x)
	for i := range y {
		y[i] = x.At(i, 0) + rng.NormFloat64()
	}
	return x, y
}

func solveOne(t *testing.T, data *form.Data, spec form.Spec) *form.Solution {
	t.Helper()
	solutions, err := Solve(parallel.NewTeam(0, nil), data, &spec)
	if err != nil {
		t.Fatal(err)
	}
	return solutions[0]
}

// Doubling the weights and λ doubles both sides of the normal equations.
func TestARefitIsAPlainCall(t *testing.T) {
	x, y := noisyLine(30, 4)
	for _, kind := range []form.Kind{form.PrimalForm, form.DualForm} {
		data, spec := problem(t, x, y, kind)
		before := *spec
		first := solveOne(t, data, *spec)

		heavier, err := data.Reweighted(slices.Repeat([]float64{2}, len(y)))
		if err != nil {
			t.Fatal(err)
		}
		doubled := first.Model
		doubled.Penalty *= 2
		second := solveOne(t, heavier, spec.At(doubled))
		if !floats.EqualApprox(second.Slope.Hi, first.Slope.Hi, 1e-13) || math.Abs(second.Misfit/first.Misfit-2) > 1e-13 {
			t.Errorf("form %d: slopes %v and misfit %v, after %v and %v", kind, second.Slope.Hi, second.Misfit, first.Slope.Hi, first.Misfit)
		}
		if !reflect.DeepEqual(*spec, before) || data.Rows.Weights != nil {
			t.Errorf("form %d: fitting changed its input", kind)
		}
	}
}

func TestOnlyAWantOfDigitsRaisesThePrecision(t *testing.T) {
	for name, c := range map[string]struct {
		rows   int
		column func(x *mat.Dense, i int) float64
		raises bool
	}{
		"repeated":     {30, func(x *mat.Dense, i int) float64 { return x.At(i, 0) }, true},
		"zero":         {30, func(*mat.Dense, int) float64 { return 0 }, false},
		"too few rows": {3, func(x *mat.Dense, i int) float64 { return x.At(i, 2) }, false},
	} {
		x, y := noisyLine(c.rows, 4)
		for i := range y {
			x.Set(i, 2, c.column(x, i))
		}
		data, spec := problem(t, x, y, form.PrimalForm)
		spec.Learn = form.Nothing
		if _, err := Solve(parallel.NewTeam(0, nil), data, spec); !errors.Is(err, check.ErrSingular) || form.IsImprecise(err) != c.raises {
			t.Errorf("%s: %v, and raising the precision is %v", name, err, form.IsImprecise(err))
		}
	}
}
