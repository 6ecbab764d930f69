package ard_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/learn/ard"
	"github.com/blr/blr/internal/learn/evidence"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/internal/test/oracle"
	"github.com/blr/blr/internal/test/testkit"
)

func learn(t *testing.T, team *parallel.Team, p linalg.Precision, x *mat.Dense, y []float64, noise evidence.Noise) []float64 {
	t.Helper()
	gram := testkit.ToLinalg(testkit.Product(x.T(), x), p)
	variances, ok := ard.Learn(team, &ard.Problem{
		GramRow: func(dst linalg.Vector, j int) { dst.Copy(gram.Row(j)) },
		Squares: linalg.Floats(gram.Diagonal()).Clone(p),
		Cross:   testkit.ToLinalg(testkit.Product(x.T(), mat.NewVecDense(len(y), y)), p).Data,
		Square:  dd.Of(floats.Dot(y, y)),
		Noise:   noise, FreeRows: float64(len(y)), Precision: p,
	})
	if !ok {
		t.Fatal("the precision did not suffice")
	}
	return variances
}

// An orthogonal feature with e = (xᵀy)²/s has its peak at Sⱼⱼ = (e/σn² − 1)/s,
// where at σn² = 1 it gains ½(e − 1 − log e).
func TestOrthogonalFeaturesHaveAClosedForm(t *testing.T) {
	testkit.EachPrecision(t, func(t *testing.T, team *parallel.Team, p linalg.Precision) {
		x := mat.DenseCopyOf(mat.NewDiagDense(4, []float64{2, 0.5, 1, 3}))
		// The third gains 0.81, under the price of log 4, and the last gains nothing.
		got := learn(t, team, p, x, []float64{5, -3, 2, 0.5}, evidence.Noise{Var: 1})
		testkit.CheckClose(t, "variances", got, []float64{24.0 / 4, 8 / 0.25, 0, 0}, 1e-12)
	})
}

func TestNoChangeToOneFeatureRaisesThePricedEvidence(t *testing.T) {
	testkit.EachPrecision(t, func(t *testing.T, team *parallel.Team, p linalg.Precision) {
		const n, d = 30, 6
		rng := testkit.Seeded(1)
		x := testkit.NormalMatrix(rng, n, d)
		y := testkit.Observe(rng, x, []float64{3, 0, -2, 0, 0, 1}, 0.5)
		priced := func(variances []float64) float64 {
			o := oracle.Options{Penalty: testkit.Ptr(1), PriorShapeDiag: variances}
			kept := floats.Count(func(v float64) bool { return v > 0 }, variances)
			return testkit.Must(oracle.Solve(oracle.Problem{X: testkit.RowsOf(x), Y: y, Options: o})).LogEvidence - float64(kept)*math.Log(d)
		}
		variances := learn(t, team, p, x, y, evidence.Noise{})
		peak := priced(variances)
		for j, v := range variances {
			for _, other := range []float64{0, 0.9 * v, 1.1 * v, 0.01, 0.1, 1, 10} {
				changed := slices.Clone(variances)
				changed[j] = other
				if gain := priced(changed) - peak; !(gain <= 1e-9) {
					t.Errorf("feature %d gains %g at the variance %g, from %g", j, gain, other, v)
				}
			}
		}
	})
}
