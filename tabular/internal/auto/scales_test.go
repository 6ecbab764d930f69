package auto

import (
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// additiveSample has weighted rows, with a line in each of two numbers, and a factor.
func additiveSample(options ...blr.Option) *subsample {
	rng, team, values := testkit.Seeded(1), parallel.NewTeam(0, nil), linalg.NewMatrix(90, 3, linalg.Float64)
	var y, weights []float64
	for i := range values.Rows {
		a, b, g := rng.NormFloat64(), rng.Float64(), float64(i%4)
		copy(values.HighRow(i), []float64{a, b, g})
		y, weights = append(y, a+g+3*a*b*g+rng.NormFloat64()), append(weights, 0.5+rng.Float64())
	}
	blocks := []terms.Block{
		{Basis: terms.NewLine(nil, values.Column(0).Hi), Inputs: []int{0}},
		{Basis: terms.NewLine(nil, values.Column(1).Hi), Inputs: []int{1}},
		{Basis: &terms.Dummies{Count: 1}, Group: 1, By: 2, Levels: 5},
	}
	inputs := fields.Inputs{{Field: "A", Width: 1}, {Field: "B", Width: 1}, {Field: "G", Role: fields.AsLabel, Width: 1}}
	p := regression.Problem{Config: testkit.Must(fit.NewConfig(options, "test", 0)), Values: values, Inputs: inputs, Terms: []terms.Term{{Name: "all"}}}
	return newSubsample(team, testkit.Must(p.Fit(team, blocks, y, weights, fit.Full)), values.Rows)
}

func TestGradientOfTheEvidenceInTheScales(t *testing.T) {
	for _, s := range []*subsample{additiveSample(), additiveSample(blr.NoiseVar(2))} {
		for _, kernel := range []terms.Kernel{terms.Matern, terms.Gaussian} {
			m := s.newMetric(kernel, []int{0, 1, 2}, 1)
			centres, at := m.chooseCentres(20), slices.Clone(m.logs)
			_, got := s.evidence(m, centres)
			want := fd.Gradient(nil, func(logs []float64) float64 {
				m.logs = logs
				gain, _ := s.evidence(m, centres)
				return gain
			}, at, &fd.Settings{Formula: fd.Central, Step: 1e-4})
			if !floats.EqualApprox(got, want, 1e-5) {
				t.Errorf("kernel %d: got %v, want %v", kernel, got, want)
			}
		}
	}
}
