package tabular_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

type scoredRow struct{ X, Y, W float64 }

// scoredRows returns rows whose X is −1, 0 or 1, and their targets.
func scoredRows(n int, draw func(x float64, src *rand.Rand) float64) (rows []scoredRow, y []float64) {
	src := rand.New(rand.NewPCG(31, 1))
	for i := range n {
		x := float64(i%3 - 1)
		y = append(y, draw(x, src))
		rows = append(rows, scoredRow{x, y[i], 1})
	}
	return rows, y
}

func flipCoin(x float64, src *rand.Rand) float64 {
	return distuv.Bernoulli{P: 1 / (1 + math.Exp(-x)), Src: src}.Rand()
}

func fittedOutcomes(rows []scoredRow, parts ...tabular.Part) []tabular.Outcome {
	return testkit.Must(testkit.Must(tabular.Fit(rows, "Y", parts...)).Outcomes(nil, rows))
}

func TestScoresOfCoins(t *testing.T) {
	rows, y := scoredRows(600, flipCoin)
	outcomes := fittedOutcomes(rows, tabular.Binary(), tabular.Fixed("X"))
	var brier, wins, pairs float64
	for i, o := range outcomes {
		brier += math.Pow(o.Mean()-y[i], 2) / 600
		for j := range rows {
			if y[i] > y[j] {
				pairs++
				wins += (1 + max(-1, min(1, rows[i].X-rows[j].X))) / 2
			}
		}
	}
	s := testkit.Must(tabular.Score(outcomes, y))
	wantNear(t, "the CRPS", s.CRPS, brier, 1e-12)
	wantNear(t, "the AUC", s.AUC, wins/pairs, 1e-12)
	wantBetween(t, "the miscalibration", s.Miscalibration, 0, 0.03)
}

func TestScoresOfNumbersAndCounts(t *testing.T) {
	slow(t)
	rows, y := scoredRows(2000, func(x float64, src *rand.Rand) float64 { return x + 3*src.NormFloat64() })
	s := testkit.Must(tabular.Score(fittedOutcomes(rows, tabular.Fixed("X")), y))
	wantBetween(t, "the CRPS over σ/√π", s.CRPS/(3/math.SqrtPi), 0.95, 1.05)
	wantBetween(t, "the miscalibration", s.Miscalibration, 0, 0.03)
	wantBetween(t, "the AUC", s.AUC, 0, 0)

	rows, y = scoredRows(900, func(x float64, src *rand.Rand) float64 {
		return distuv.Poisson{Lambda: math.Exp(x - 1), Src: src}.Rand()
	})
	s = testkit.Must(tabular.Score(fittedOutcomes(rows, tabular.Counts(), tabular.Fixed("X")), y))
	wantBetween(t, "the miscalibration of counts", s.Miscalibration, 0, 0.03)
	wantBetween(t, "the AUC of counts", s.AUC, 0, 0)
}

func TestCompareIsAPairedTest(t *testing.T) {
	rows, y := scoredRows(300, flipCoin)
	folds := make([]int, len(rows))
	for i := range folds {
		folds[i] = i % 2
	}
	a := testkit.Must(tabular.CrossValidateOutcomes(rows, "Y", folds, tabular.Binary(), tabular.Fixed("X")))
	for i := range rows {
		rows[i].X = float64(i % 5)
	}
	rows[0].W = 0
	b := testkit.Must(tabular.CrossValidateOutcomes(rows, "Y", folds, tabular.Binary(), tabular.Fixed("X"), tabular.Weight("W")))
	var differences []float64
	for i := 1; i < len(y); i++ {
		differences = append(differences, math.Pow(a[i].Mean()-y[i], 2)-math.Pow(b[i].Mean()-y[i], 2))
	}
	mean, deviation := stat.MeanStdDev(differences, nil)
	d := testkit.Must(tabular.Compare(a, b, y))
	wantNear(t, "the mean", d.Mean, mean, 1e-10)
	wantNear(t, "the scale", d.Scale, deviation/math.Sqrt(299), 1e-10)
	wantBetween(t, "the degrees of freedom", d.DoF, 298, 298)
	wantBetween(t, "the chance that a is better", d.CDF(0), 0.99, 1)
	wantNear(t, "the reverse", testkit.Must(tabular.Compare(b, a, y)).Mean, -mean, 1e-10)
	if same := testkit.Must(tabular.Compare(a, a, y)); same.Mean != 0 || same.Scale != 0 {
		t.Errorf("a model differs from itself by %+v", same)
	}

	wantRefusal(t, blr.ErrShape, "b ")(tabular.Compare(a, b[1:], y))
	wantRefusal(t, blr.ErrShape, "y ")(tabular.Compare(a, b, y[1:]))
	wantRefusal(t, blr.ErrNotFinite, "y[1]")(tabular.Compare(a[:2], b[:2], []float64{0, math.NaN()}))
	wantRefusal(t, blr.ErrNoData, "b[0]")(tabular.Compare(a, make([]tabular.Outcome, len(a)), y))
	wantRefusal(t, blr.ErrNoData, "has 1")(tabular.Compare(a[:2], b[:2], y[:2]))
	wantRefusal(t, blr.ErrNotFinite, "a[1]")(tabular.Compare(a[:3], b[:3], []float64{0, math.MaxFloat64, 0}))
}
