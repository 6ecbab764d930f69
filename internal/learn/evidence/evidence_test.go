package evidence_test

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/blr/blr/internal/learn/evidence"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/internal/test/oracle"
	"github.com/blr/blr/internal/test/testkit"
)

func TestLogLikelihoodIsANormalOrAStudentDensity(t *testing.T) {
	const residual = 1.3
	for noise, want := range map[evidence.Noise]float64{
		{Var: 4}:       distuv.Normal{Sigma: 2}.LogProb(residual),
		{A: 2, B: 0.5}: distuv.StudentsT{Sigma: 0.5, Nu: 4}.LogProb(residual),
		{A: 3, B: 12}:  distuv.StudentsT{Sigma: 2, Nu: 6}.LogProb(residual),
		{}:             -math.Log(residual), // ∫ N(r; 0, v)/v dv = 1/|r|
	} {
		testkit.CheckNear(t, fmt.Sprintf("%+v", noise), noise.LogLikelihood(1, residual*residual), want, 1e-14)
	}
}

func TestSearchFindsTheOraclesPenaltyInBothForms(t *testing.T) {
	testkit.EachPrecision(t, func(t *testing.T, team *parallel.Team, p linalg.Precision) {
		const n, d = 20, 6
		x, y := testkit.RandomData(testkit.Seeded(1), n, d)
		cross := mat.Col(nil, 0, testkit.Product(x.T(), mat.NewVecDense(n, y)))
		for noise, o := range map[evidence.Noise]oracle.Options{
			{}:            {},
			{Var: 0.5}:    {NoiseVar: testkit.Ptr(0.5)},
			{PriorVar: 2}: {PriorVar: testkit.Ptr(2)},
			{A: 2, B: 3}:  {NoisePrior: []float64{2, 3}},
		} {
			for _, o.MaxEvidence = range []bool{false, true} {
				want := testkit.Must(oracle.Solve(oracle.Problem{X: testkit.RowsOf(x), Y: y, Options: o}))
				for _, dual := range []bool{false, true} {
					gram, vector := testkit.Product(x.T(), x), cross
					if dual {
						gram, vector = testkit.Product(x, x.T()), y
					}
					peak := evidence.NewSpectrum(team, testkit.ToLinalg(gram, p), 0, d).Search(evidence.Target{
						Vector: linalg.Floats(vector).Clone(p), Square: dd.Of(floats.Dot(y, y)), Dual: dual,
						Noise: noise, FreeRows: n, MaxEvidence: o.MaxEvidence,
					}, 1e-8)
					name := fmt.Sprintf("%+v, bare %t, dual %t", noise, o.MaxEvidence, dual)
					if !peak.Holds {
						// XXᵀ has a rank of d, and float64 cannot tell its zero eigenvalues from a small λ.
						if !dual || p != linalg.Float64 {
							t.Errorf("%s: refused", name)
						}
						continue
					}
					testkit.CheckNear(t, name+": λ", peak.Penalty, want.Penalty, 1e-8)
					testkit.CheckNear(t, name+": σn²", noise.At(peak.Penalty).Variance(n, peak.Misfit), want.NoiseVar, 1e-8)
					if peak.Bound != 0 {
						t.Errorf("%s: an inner peak has the bound %d", name, peak.Bound)
					}
				}
			}
		}
	})
}

func TestWithoutASignalThePenaltyIsAtItsUpperBound(t *testing.T) {
	gram := testkit.ToLinalg(mat.NewDiagDense(2, []float64{3, 5}), linalg.Extended)
	target := evidence.Target{Vector: linalg.NewVector(2, linalg.Extended), Square: dd.Of(10), FreeRows: 10, MaxEvidence: true}
	if peak := evidence.NewSpectrum(parallel.NewTeam(1, nil), gram, 0, 2).Search(target, 1e-8); peak.Bound != 1 {
		t.Errorf("the peak is %+v, want the bound +1", peak)
	}
}
