package blr_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/oracle"
	"github.com/blr/blr/internal/test/testkit"
)

// refitWithout fits only the other rows, and predicts row i at its own weight.
func refitWithout(p oracle.Problem, leftOut func(row int) bool, i int) blr.Prediction {
	var x [][]float64
	var y []float64
	o, weight := p.Options, 1.0
	o.Weights = nil
	for row := range p.X {
		if !leftOut(row) {
			x, y = append(x, p.X[row]), append(y, p.Y[row])
			if p.Options.Weights != nil {
				o.Weights, weight = append(o.Weights, p.Options.Weights[row]), p.Options.Weights[i]
			}
		}
	}
	post := testkit.Must(blr.Fit(testkit.DenseOf(x), y, testkit.OptionsOf(o)...))
	pred := testkit.Must(post.Predict(p.X[i]))
	pred.Scale = math.Sqrt(pred.LatentScale*pred.LatentScale + post.NoiseVar()/weight)
	return pred
}

func checkLeaveOneOut(t *testing.T, p oracle.Problem, forms ...blr.Form) {
	for _, form := range forms {
		opts := testkit.OptionsOf(p.Options, blr.Force(form))
		preds, full, fixed := testkit.Must(blr.LeaveOneOut(testkit.DenseOf(p.X), p.Y, opts...)), testkit.Must(blr.Fit(testkit.DenseOf(p.X), p.Y, opts...)), p
		fixed.Options.Penalty, fixed.Options.MaxEvidence = testkit.Ptr(full.Penalty()), false
		if p.Options.Standardize {
			fixed.Options.Standardize, fixed.Options.PriorShapeDiag = false, full.PriorVars()
			fixed.Options.Penalty = testkit.Ptr(full.NoiseVar())
		}
		for i, got := range preds {
			testkit.CheckPrediction(t, i, got, refitWithout(fixed, func(row int) bool { return row == i }, i), 1e-10)
		}
	}
}

func TestLeaveOneOutEqualsRefits(t *testing.T) {
	for _, shape := range [][2]int{{14, 3}, {7, 12}} {
		n, d := shape[0], shape[1]
		for row, base := range testkit.VarianceRows {
			for name, o := range testkit.WithPriors(n, d, base) {
				t.Run(fmt.Sprintf("%dx%d/%s/%s", n, d, row, name), func(t *testing.T) {
					checkLeaveOneOut(t, testkit.RandomProblem(40, n, d, o), testkit.BothForms...)
				})
			}
		}
		checkLeaveOneOut(t, testkit.RandomProblem(41, n, d, oracle.Options{Intercept: true, Standardize: true}), testkit.BothForms...)
	}
}

func TestLeaveOneOutWhereSubtractionCancels(t *testing.T) {
	t.Run("wide, tiny penalty", func(t *testing.T) {
		checkLeaveOneOut(t, testkit.RandomProblem(42, 6, 15, oracle.Options{Intercept: true, Penalty: testkit.Ptr(1e-13)}), testkit.BothForms...)
	})
	t.Run("one row decides a coefficient", func(t *testing.T) {
		p := testkit.RandomProblem(43, 12, 3, oracle.Options{Intercept: true, Penalty: testkit.Ptr(1e-13)})
		for i := range 11 {
			p.X[i][2] = 0
		}
		checkLeaveOneOut(t, p, testkit.BothForms...)
	})
	t.Run("one row decides the noise", func(t *testing.T) {
		p := testkit.RandomProblem(44, 12, 3, oracle.Options{Intercept: true, Penalty: testkit.Ptr(0)})
		p.Y[4] = 1e9
		checkLeaveOneOut(t, p, blr.Primal)
	})
	t.Run("large offset in y", func(t *testing.T) {
		p := testkit.RandomProblem(45, 12, 3, oracle.Options{Intercept: true, Penalty: testkit.Ptr(0)})
		for i := range p.Y {
			p.Y[i] += 1e12
		}
		checkLeaveOneOut(t, p, blr.Primal)
	})
}

func TestCrossValidateRelearnsEachFold(t *testing.T) {
	for _, d := range []int{3, 20} {
		p := testkit.RandomProblem(46, 17, d, testkit.WithPriors(17, d, oracle.Options{Standardize: true})["weighted"])
		fold := testkit.Must(blr.KFold(17, 4, testkit.Seeded(47)))
		for i, got := range testkit.Must(blr.CrossValidate(testkit.DenseOf(p.X), p.Y, fold, testkit.OptionsOf(p.Options)...)) {
			testkit.CheckPrediction(t, i, got, refitWithout(p, func(row int) bool { return fold[row] == fold[i] }, i), 1e-10)
		}
	}
}

func TestKFoldIsShuffledAndEven(t *testing.T) {
	fold := testkit.Must(blr.KFold(23, 5, testkit.Seeded(48)))
	sizes := make([]int, 5)
	for _, f := range fold {
		sizes[f]++
	}
	if slices.Min(sizes) != 4 || slices.Max(sizes) != 5 {
		t.Errorf("sizes %v", sizes)
	}
	if !slices.Equal(fold, testkit.Must(blr.KFold(23, 5, testkit.Seeded(48)))) || slices.Equal(fold, testkit.Must(blr.KFold(23, 5, testkit.Seeded(49)))) {
		t.Error("the folds do not follow the source")
	}
}

func TestScore(t *testing.T) {
	normal := func(mean, scale float64) blr.Prediction {
		return blr.Prediction{Dist: blr.Dist{Mean: mean, Scale: scale}}
	}
	pred := []blr.Prediction{normal(1, 1), normal(2, 1), normal(3, 1), normal(100, math.Inf(1))}
	got := testkit.Must(blr.Score(pred, []float64{1, 2, 6, 0}))
	testkit.CheckClose(t, "scores", []float64{got.RMSE, got.R2, got.MeanLogProb, got.Coverage95},
		[]float64{math.Sqrt(3), 1 - 9.0/14, -math.Log(2*math.Pi)/2 - 1.5, 2.0 / 3}, 1e-15)
	if got := testkit.Must(blr.Score(pred, []float64{0.1, 0.1, 0.1, 5})); got.R2 != 0 {
		t.Errorf("R2 of a constant y is %v", got.R2)
	}
	if got := testkit.Must(blr.Score([]blr.Prediction{normal(1, 0), normal(2, 0)}, []float64{1, 3})); !math.IsInf(got.MeanLogProb, -1) {
		t.Errorf("point masses that hit and miss score %v", got.MeanLogProb)
	}
	x := mat.NewDense(5, 1, []float64{1, 2, 3, 4, 5})
	y := []float64{7, 7, 7, 7, 7}
	if got := testkit.Must(blr.Score(testkit.Must(blr.LeaveOneOut(x, y, blr.Intercept())), y)); got.RMSE != 0 || got.Coverage95 != 1 {
		t.Errorf("a constant y scores %+v", got)
	}
}
