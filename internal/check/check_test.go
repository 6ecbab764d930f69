package check_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/test/testkit"
)

func TestRefusalsNameTheirKindAndPlace(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	good, spoiled := mat.NewDense(2, 3, nil), mat.NewDense(2, 2, []float64{1, 2, inf, nan})
	for _, c := range []struct {
		err, kind error
		place     string
	}{
		{check.Size("the Gram matrix", check.MaxValues, 2), check.ErrTooLarge, "the Gram matrix"},
		{check.Size("x", math.MaxInt, math.MaxInt), check.ErrTooLarge, "x would be"},
		{check.Columns("x", nil, 3), check.ErrShape, "x is nil"},
		{check.Columns("x", (*mat.Dense)(nil).T(), 3), check.ErrShape, "x is nil"},
		{check.Columns("x", new(mat.Dense), 3), check.ErrNoData, "x has no rows"},
		{check.Columns("x", good, 2), check.ErrShape, "3 columns, want 2"},
		{check.Len("y", 4, 5), check.ErrShape, "y has 4 entries, want 5"},
		{check.Finite("y", []float64{0, -inf, nan}), check.ErrNotFinite, "y[1] is -Inf"},
		{check.FiniteMatrix("x", spoiled), check.ErrNotFinite, "x[1][0] is +Inf"},
		{check.Row([]float64{1, nan}, 1), check.ErrNotFinite, "x[1] is NaN"},
		{check.Row([]float64{1, 2}, inf), check.ErrNotFinite, "y is +Inf"},
		{check.Row([]float64{1, 1e200}, 1), check.ErrNotFinite, "column 1 overflow"},
		{check.Row([]float64{1, 2}, 1e200), check.ErrNotFinite, "y overflow"},
		{check.Underflow(0, 2), check.ErrNotFinite, "column 0 underflow"},
		{check.Prediction([]float64{nan}), check.ErrNotFinite, "x[0] is NaN"},
		{check.PredictionAt("at", good, 1), check.ErrNotFinite, "row 1 of at"},
		{check.Decay(0), check.ErrOption, "gamma is 0"},
		{check.Decay(1.5), check.ErrOption, "gamma is 1.5"},
		{check.Decay(nan), check.ErrOption, "gamma is NaN"},
		{check.Positive("NoiseVar", 0), check.ErrOption, "NoiseVar is 0"},
		{check.Positive("NoiseVar", inf), check.ErrOption, "NoiseVar is +Inf"},
	} {
		if !errors.Is(c.err, c.kind) || !strings.Contains(c.err.Error(), c.place) {
			t.Errorf("error is %v, want %q naming %q", c.err, c.kind, c.place)
		}
	}
}

func TestExtremeButValidValuesPass(t *testing.T) {
	testkit.OK(errors.Join(
		check.Size("x", check.MaxValues, 1), check.Columns("x", mat.NewDense(3, 1, nil).T(), 3), check.Len("y", 0, 0),
		check.Finite("y", []float64{-math.MaxFloat64}), check.Row([]float64{1e100}, -1e100),
		check.Decay(1), check.Positive("NoiseVar", math.SmallestNonzeroFloat64), check.InOption(nil),
	))
}

func TestAnErrorInAnOptionIsOfBothKinds(t *testing.T) {
	cause := check.Finite("Weights", []float64{math.NaN()})
	if err := check.InOption(cause); !errors.Is(err, check.ErrOption) || !errors.Is(err, check.ErrNotFinite) || err.Error() != cause.Error() {
		t.Errorf("error is %v, want both kinds and the text %q", err, cause)
	}
}
