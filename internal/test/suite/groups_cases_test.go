package suite

import (
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/oracle"
	"github.com/blr/blr/internal/test/testkit"
)

// twoGroups is for six columns, of which the second is flat.
var twoGroups = []int{0, -1, 0, 1, 1, 1}

func twoGroupProblem() (oracle.Problem, *mat.Dense, []blr.Option) {
	p := testkit.RandomProblem(1, 18, 6, oracle.Options{Intercept: true, Flat: []int{1}})
	return p, testkit.DenseOf(p.X), slices.Clip(testkit.OptionsOf(p.Options, blr.Groups(twoGroups)))
}

func TestOneGroupPredictsAsNone(t *testing.T) {
	p, x, _ := twoGroupProblem()
	want := testkit.Must(oracle.Solve(p))
	want.Penalty = 1
	onEachRung(t, x, p.Y, testkit.OptionsOf(p.Options, blr.Groups(make([]int, 6))), func(post *blr.Posterior) {
		testkit.CheckAnswer(t, testkit.AnswerOf(post, p.At), want, 1e-8)
	})
}

func TestZeroColumnsInGroups(t *testing.T) {
	p, x, _ := twoGroupProblem()
	x.SetCol(4, make([]float64, 18))
	x.SetCol(5, make([]float64, 18))
	p.X = testkit.RowsOf(x)
	group := []int{0, -1, 0, 1, 1, 2}
	onEachRung(t, x, p.Y, testkit.OptionsOf(p.Options, blr.Groups(group)), func(post *blr.Posterior) {
		scale, vars := post.Marginals()[5].Scale, post.PriorVars()
		testkit.CheckClose(t, "variances", []float64{vars[4], scale * scale, vars[5]}, []float64{vars[3], vars[3], post.NoiseVar()}, 1e-10)
		checkPeak(t, "zero columns", p, group, post)
	})
}

func TestBatchesThatHardlyDiffer(t *testing.T) {
	const batches, each = 6, 5
	x, y := mat.NewDense(batches*each, batches, nil), make([]float64, batches*each)
	for i := range y {
		x.Set(i, i/each, 1)
		y[i] = float64(i%each) + 0.05*float64(i/each)
	}
	opts := []blr.Option{blr.Intercept(), blr.Groups(make([]int, batches))}
	onEachRung(t, x, y, opts, func(post *blr.Posterior) {
		if v := relativeVars(post)[0]; !(v > 0.01 && v < 1) {
			t.Errorf("by default the variance is %g of the noise's", v)
		}
	})
	onEachRung(t, x, y, append(opts, blr.MaxEvidence()), func(post *blr.Posterior) {
		testkit.CheckNear(t, "g", 1/relativeVars(post)[0]/(each*(batches-1.0)/batches), 1e12, 1e-9)
	})
}

// Run with -v for the figure.
func TestFlatCoefficientIsCovered(t *testing.T) {
	t.Parallel()
	const trials, n, d, effect = 2000, 50, 13, 3
	rng, covered := testkit.Seeded(1), 0
	group := blr.Groups(slices.Concat(make([]int, 7), slices.Repeat([]int{1}, 6)))
	for range trials {
		x, coef := testkit.NormalMatrix(rng, n, d), testkit.Normals(rng, d)
		for i := range n {
			x.Set(i, 0, x.At(i, 0)+0.5*(x.At(i, 1)+x.At(i, 7)))
		}
		floats.Scale(0.2, coef[7:])
		coef[0] = effect
		m := testkit.Must(blr.Fit(x, testkit.Observe(rng, x, coef, 1), blr.Intercept(), blr.Flat(0), group)).Marginals()[1]
		if math.Abs(m.CDF(effect)-0.5) <= 0.475 {
			covered++
		}
	}
	if t.Logf("covered %d of %d", covered, trials); covered < 0.93*trials || covered > 0.97*trials {
		t.Error("want 93 to 97%")
	}
}

func TestGroupsWithoutNoise(t *testing.T) {
	_, x, opts := twoGroupProblem()
	for _, coef := range [][]float64{{1, 2, 3, 4, 5, 6}, {1, 2, 3, 0, 0, 0}, {0, 2, 0, 0, 0, 0}, make([]float64, 6)} {
		y := testkit.Observe(testkit.Seeded(1), x, coef, 0)
		floats.AddConst(7, y)
		onEachRung(t, x, y, opts, func(post *blr.Posterior) {
			testkit.CheckClose(t, "mean", post.Mean(), append([]float64{7}, coef...), 1e-9)
			if v := post.NoiseVar(); !(v >= 0 && v < 1e-15) {
				t.Errorf("%v: the noise variance is %g", coef, v)
			}
		})
	}
}

func TestBadFlatAndGroups(t *testing.T) {
	p, x, _ := twoGroupProblem()
	x.SetCol(5, mat.Col(nil, 4, x))
	x.SetCol(3, slices.Repeat([]float64{0.1}, 18))
	group, dense := blr.Groups([]int{0, 0, 0, 1, 1, 1}), blr.PriorShape(testkit.RandomShape(testkit.Seeded(1), 6))
	for want, cases := range map[error][][]blr.Option{
		blr.ErrOption: {
			{blr.Flat(-1)}, {blr.Groups(twoGroups)}, {group, blr.Penalty(1)}, {group, blr.PriorVar(1)},
			{group, blr.ARD()}, {group, dense}, {blr.Flat(0), dense},
		},
		blr.ErrShape:    {{blr.Groups([]int{0})}},
		blr.ErrSingular: {{blr.Flat(4, 5)}, {blr.Flat(4, 5), group}, {blr.Flat(4, 5), blr.Penalty(1)}, {blr.Flat(3), blr.Intercept()}},
	} {
		for i, opts := range cases {
			for _, form := range testkit.BothForms {
				if _, err := blr.Fit(x, p.Y, append(opts, blr.Force(form))...); !errors.Is(err, want) {
					t.Errorf("case %d, %v: got %v, want %v", i, form, err, want)
				}
			}
		}
	}
}

func TestGroupsByEveryRoute(t *testing.T) {
	p, x, opts := twoGroupProblem()
	var stats blr.Stats
	testkit.OK(stats.AddBatch(x, p.Y, nil))
	checkPeak(t, "Stats", p, twoGroups, testkit.Must(stats.Fit(opts...)))
	other := p
	other.Y = testkit.Normals(testkit.Seeded(2), 18)
	for _, form := range testkit.BothForms {
		opts := append(opts, blr.Force(form))
		posts := testkit.Must(blr.FitMulti(x, testkit.DenseOf([][]float64{p.Y, other.Y}).T(), opts...))
		checkPeak(t, "first target", p, twoGroups, posts[0])
		checkPeak(t, "second target", other, twoGroups, posts[1])

		fold, rest := make([]int, 18), p
		rest.Options.Weights = make([]float64, 18)
		for i := range fold {
			fold[i], rest.Options.Weights[i] = i%2, float64(i%2)
		}
		refit := testkit.Must(blr.Fit(x, p.Y, append(slices.Clip(opts), blr.Weights(rest.Options.Weights))...))
		testkit.CheckPrediction(t, 0, testkit.Must(blr.CrossValidate(x, p.Y, fold, opts...))[0], testkit.Must(refit.Predict(p.X[0])), 1e-7)

		rest = oracle.Problem{X: p.X[1:], Y: p.Y[1:], At: p.X[:1], Options: p.Options}
		want := testkit.Must(oracle.SolveGroups(rest, twoGroups, relativeVars(posts[0])))
		testkit.CheckClose(t, "LeaveOneOut", testkit.Fields(testkit.Must(blr.LeaveOneOut(x, p.Y, opts...))[0]),
			slices.Concat(want.PredMean, want.PredScale, want.LatentScale), 1e-8)

		draws, src := mat.NewDense(20000, 7, nil), testkit.Seeded(3)
		for i := range 20000 {
			draws.SetRow(i, testkit.Must(posts[0].Sample(nil, src)))
		}
		var cov mat.SymDense
		stat.CovarianceMatrix(&cov, draws, nil)
		testkit.CheckMatrix(t, "Sample", &cov, testkit.Must(posts[0].Covariance()), 0.05)
	}
}

func TestARDLeavesFlatColumnsAlone(t *testing.T) {
	p, x, _ := twoGroupProblem()
	onEachRung(t, x, p.Y, testkit.OptionsOf(p.Options, blr.ARD()), func(post *blr.Posterior) {
		at := p
		at.Options.Penalty, at.Options.PriorShapeDiag = testkit.Ptr(1), relativeVars(post)
		if !math.IsInf(at.Options.PriorShapeDiag[1], 1) {
			t.Errorf("prior variances %v, want the second flat", post.PriorVars())
		}
		at.Options.PriorShapeDiag[1] = 1
		testkit.CheckAnswer(t, testkit.AnswerOf(post, p.At), testkit.Must(oracle.Solve(at)), 1e-8)
	})
}

func TestProgressInTheSearchForGroups(t *testing.T) {
	const d = 300
	x, y := testkit.RandomData(testkit.Seeded(1), d+20, d)
	group, stop := blr.Groups(slices.Repeat([]int{0, 1, 2}, d/3)), errors.New("stop")
	for _, form := range testkit.BothForms {
		var seen []float64
		testkit.Must(blr.Fit(x, y, group, blr.Force(form), blr.Progress(func(f float64) error { seen = append(seen, f); return nil })))
		if len(seen) < 5 || !slices.IsSorted(seen) || seen[len(seen)-1] != 1 {
			t.Errorf("%v: progress was %.2f", form, seen)
		}
		_, err := blr.Fit(x, y, group, blr.Force(form), blr.Progress(func(f float64) error {
			if f >= seen[len(seen)/2] {
				return stop
			}
			return nil
		}))
		if !errors.Is(err, stop) {
			t.Errorf("%v: stopping gave %v", form, err)
		}
	}
}
