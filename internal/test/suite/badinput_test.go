package suite

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
)

// fitInput is the arguments of any function that fits.
type fitInput struct {
	x    mat.Matrix
	y    []float64
	opts []blr.Option
}

func (in fitInput) with(opts ...blr.Option) fitInput {
	in.opts = slices.Concat(in.opts, opts)
	return in
}

// fitters calls each function that fits, with any further arguments valid.
var fitters = map[string]func(fitInput) (any, error){
	"Fit":         func(in fitInput) (any, error) { return blr.Fit(in.x, in.y, in.opts...) },
	"FitML":       func(in fitInput) (any, error) { return blr.FitML(in.x, in.y, in.opts...) },
	"FitMAP":      func(in fitInput) (any, error) { return blr.FitMAP(in.x, in.y, in.opts...) },
	"LeaveOneOut": func(in fitInput) (any, error) { return blr.LeaveOneOut(in.x, in.y, in.opts...) },
	"Predict":     func(in fitInput) (any, error) { return blr.Predict(in.x, in.y, in.x, in.opts...) },
	"FitMulti": func(in fitInput) (any, error) {
		if len(in.y) == 0 {
			return blr.FitMulti(in.x, new(mat.Dense), in.opts...)
		}
		return blr.FitMulti(in.x, mat.NewVecDense(len(in.y), in.y), in.opts...)
	},
	"CrossValidate": func(in fitInput) (any, error) {
		fold := make([]int, len(in.y))
		for i := range fold {
			fold[i] = i % 3
		}
		return blr.CrossValidate(in.x, in.y, fold, in.opts...)
	},
}

// Small problems go straight to double-double, and larger ones start in float64.
var eachPath = []struct {
	n, d int
	form blr.Form
}{{12, 4, blr.Primal}, {9, 14, blr.Dual}, {2400, 30, blr.Primal}, {48, 1500, blr.Dual}}

// onEachPath runs test on good data for each form, in each precision.
func onEachPath(t *testing.T, test func(t *testing.T, x *mat.Dense, y []float64, form blr.Form)) {
	for _, path := range eachPath {
		t.Run(fmt.Sprintf("%v %dx%d", path.form, path.n, path.d), func(t *testing.T) {
			x, y := testkit.RandomData(testkit.Seeded(path.n), path.n, path.d)
			test(t, x, y, path.form)
		})
	}
}

// onesMatrix is a matrix of any size that takes no memory.
type onesMatrix struct{ rows, cols int }

func (m onesMatrix) Dims() (int, int)    { return m.rows, m.cols }
func (m onesMatrix) At(_, _ int) float64 { return 1 }
func (m onesMatrix) T() mat.Matrix       { return mat.Transpose{Matrix: m} }
func (m onesMatrix) SymmetricDim() int   { return m.rows }

var (
	nonFinite   = []float64{math.NaN(), math.Inf(1), math.Inf(-1)}
	nilMatrices = []mat.Matrix{
		nil, (*mat.Dense)(nil), (*mat.VecDense)(nil), (*mat.SymDense)(nil), (*mat.TriDense)(nil), (*mat.DiagDense)(nil),
		mat.Transpose{}, (*mat.Dense)(nil).T(), (*mat.VecDense)(nil).T(), (*mat.TriDense)(nil).TTri(), mat.Transpose{Matrix: (*mat.Dense)(nil).T()},
	}
	emptyMatrices = []mat.Matrix{new(mat.Dense), new(mat.VecDense), new(mat.SymDense), new(mat.DiagDense), new(mat.Dense).T(), onesMatrix{0, 4}}
)

func repeated(v float64, n int) []float64 { return slices.Repeat([]float64{v}, n) }

func withValue(values []float64, i int, v float64) []float64 {
	values = slices.Clone(values)
	values[i] = v
	return values
}

func withEntry(m mat.Matrix, i, j int, v float64) *mat.Dense {
	changed := mat.DenseCopyOf(m)
	changed.Set(i, j, v)
	return changed
}

func identicalBits(a, b []float64) bool {
	return slices.EqualFunc(a, b, func(u, v float64) bool { return math.Float64bits(u) == math.Float64bits(v) })
}

// refusal returns a check that a call gave no result, and an error of the
// wanted kind whose text has the place.
func refusal(t *testing.T, name string, want error, place string) func(result any, err error) {
	return func(result any, err error) {
		t.Helper()
		if !errors.Is(err, want) || !strings.Contains(err.Error(), place) {
			t.Errorf("%s: error is %v, want %q naming %q", name, err, want, place)
		} else if result != nil && !reflect.ValueOf(result).IsZero() {
			t.Errorf("%s: a result came with the error %v", name, err)
		}
	}
}

// checkFittersRefuse gives bad input to every fitter but the skipped ones.
func checkFittersRefuse(t *testing.T, in fitInput, want error, place string, skip ...string) {
	t.Helper()
	var x []float64
	if dense, ok := in.x.(*mat.Dense); ok && dense != nil {
		x = dense.RawMatrix().Data
	}
	xBefore, yBefore := slices.Clone(x), slices.Clone(in.y)
	for name, fit := range fitters {
		if !slices.Contains(skip, name) {
			refusal(t, name, want, place)(fit(in))
		}
	}
	if !identicalBits(x, xBefore) || !identicalBits(in.y, yBefore) {
		t.Errorf("the input with a bad %q was written to", place)
	}
}

// notInForm lists the fitters that do not have the form.
func notInForm(form blr.Form) []string {
	if form == blr.Dual {
		return []string{"FitML"}
	}
	return nil
}

func TestFittersRefuseBadShapes(t *testing.T) {
	x, y := testkit.RandomData(testkit.Seeded(1), 12, 4)
	for _, m := range nilMatrices {
		checkFittersRefuse(t, fitInput{x: m, y: y}, blr.ErrShape, "x is nil")
		refusal(t, "FitMulti", blr.ErrShape, "y is nil")(blr.FitMulti(x, m))
		refusal(t, "Predict", blr.ErrShape, "at is nil")(blr.Predict(x, y, m))
	}
	for _, m := range emptyMatrices {
		checkFittersRefuse(t, fitInput{x: m}, blr.ErrNoData, "x has no rows")
		refusal(t, "FitMulti", blr.ErrShape, "y is 0×")(blr.FitMulti(x, m))
		refusal(t, "Predict", blr.ErrNoData, "at has no rows")(blr.Predict(x, y, m))
	}
	checkFittersRefuse(t, fitInput{x: onesMatrix{12, 0}, y: y}, blr.ErrShape, "x has no columns")
	refusal(t, "FitMulti", blr.ErrShape, "y is 12×0")(blr.FitMulti(x, onesMatrix{12, 0}))
	refusal(t, "Predict", blr.ErrShape, "at has 12 columns, want 4")(blr.Predict(x, y, x.T()))
	for _, n := range []int{0, 3, 13} {
		good, wrong := fitInput{x: x, y: y}, repeated(1, n)
		checkFittersRefuse(t, fitInput{x: x, y: wrong}, blr.ErrShape, ": y ")
		checkFittersRefuse(t, good.with(blr.Weights(wrong)), blr.ErrShape, fmt.Sprintf("weights has %d entries, want 12", n))
		checkFittersRefuse(t, good.with(blr.PriorMean(wrong)), blr.ErrShape, fmt.Sprintf("PriorMean has %d entries, want 4", n), "FitML")
		refusal(t, "CrossValidate", blr.ErrShape, fmt.Sprintf("fold has %d entries, want 12", n))(blr.CrossValidate(x, y, make([]int, n)))
	}
}

func TestFittersNameTheValueThatIsNotFinite(t *testing.T) {
	onEachPath(t, func(t *testing.T, x *mat.Dense, y []float64, form blr.Form) {
		n, d := x.Dims()
		skip := notInForm(form)
		for k, place := range [][2]int{{0, 0}, {n/2 + 1, d / 2}, {n - 1, d - 1}} {
			i, j := place[0], place[1]
			ignored := blr.Weights(withValue(repeated(1, n), i, 0))
			for m, opts := range [][]blr.Option{nil, {blr.Intercept()}, {ignored}, {ignored, blr.Intercept()}} {
				bad, opts := nonFinite[(k+m)%3], append(opts, blr.Force(form))
				checkFittersRefuse(t, fitInput{withEntry(x, i, j, bad), y, opts}, blr.ErrNotFinite, fmt.Sprintf("x[%d][%d] is %v", i, j, bad), skip...)
				checkFittersRefuse(t, fitInput{x, withValue(y, i, bad), opts}, blr.ErrNotFinite, fmt.Sprintf("y[%d]", i), skip...)
			}
			bad, good := nonFinite[k], fitInput{x, y, []blr.Option{blr.Force(form)}}
			checkFittersRefuse(t, good.with(blr.Weights(withValue(repeated(1, n), i, bad))), blr.ErrNotFinite, fmt.Sprintf("weights[%d] is %v", i, bad), skip...)
			checkFittersRefuse(t, good.with(blr.PriorMean(withValue(repeated(1, d), j, bad))), blr.ErrNotFinite, fmt.Sprintf("PriorMean[%d] is %v", j, bad), "FitML")
			refusal(t, "Predict", blr.ErrNotFinite, fmt.Sprintf("at[%d][%d] is %v", i, j, bad))(blr.Predict(x, y, withEntry(x, i, j, bad), good.opts...))
			refusal(t, "FitMulti", blr.ErrNotFinite, fmt.Sprintf("y[%d][2] is %v", i, bad))(blr.FitMulti(x, withEntry(x.Slice(0, n, 0, 3), i, 2, bad), good.opts...))
		}
		checkFittersRefuse(t, fitInput{withEntry(x, 1, 2, 1e200), y, []blr.Option{blr.Force(form)}}, blr.ErrNotFinite, "column 2 overflow", skip...)
		checkFittersRefuse(t, fitInput{x, withValue(y, 1, 1e200), []blr.Option{blr.Force(form)}}, blr.ErrNotFinite, "y overflow", skip...)
	})
}

func TestFittersRefuseBadWeightsAndPriors(t *testing.T) {
	onEachPath(t, func(t *testing.T, x *mat.Dense, y []float64, form blr.Form) {
		n, d := x.Dims()
		good, skip := fitInput{x, y, []blr.Option{blr.Force(form)}}, notInForm(form)
		checkFittersRefuse(t, good.with(blr.Weights(withValue(repeated(1, n), 5, -1e-300))), blr.ErrOption, "weights[5]", skip...)
		checkFittersRefuse(t, good.with(blr.Weights(repeated(0, n))), blr.ErrNoData, "every weight is 0", skip...)
		if d > 100 {
			return // a dense prior is checked alike at every size
		}
		diagonal := func(v float64) mat.Symmetric { return mat.NewDiagDense(d, withValue(repeated(1, d), 2, v)) }
		coupled := func(v float64) mat.Symmetric {
			s := mat.NewSymDense(d, mat.DenseCopyOf(diagonal(1)).RawMatrix().Data)
			s.SetSym(1, 2, v)
			return s
		}
		for _, c := range []struct {
			s     mat.Symmetric
			want  error
			place string
		}{
			{nil, blr.ErrShape, " is nil"},
			{(*mat.SymDense)(nil), blr.ErrShape, " is nil"},
			{(*mat.DiagDense)(nil), blr.ErrShape, " is nil"},
			{new(mat.SymDense), blr.ErrShape, " is 0×0"},
			{mat.NewDiagDense(d+1, nil), blr.ErrShape, fmt.Sprintf(" is %d×%[1]d", d+1)},
			{diagonal(math.Inf(1)), blr.ErrNotFinite, "[2][2] is +Inf"},
			{coupled(math.NaN()), blr.ErrNotFinite, "[1][2] is NaN"},
			{diagonal(0), blr.ErrSingular, " is not positive definite, from its row 2"},
			{diagonal(-1), blr.ErrSingular, " is not positive definite, from its row 2"},
			{coupled(1), blr.ErrSingular, " is not positive definite, from its row 2"},
			{coupled(-2), blr.ErrSingular, " is not positive definite, from its row 2"},
		} {
			checkFittersRefuse(t, good.with(blr.PriorShape(c.s)), c.want, "PriorShape"+c.place, "FitML")
			checkFittersRefuse(t, good.with(blr.PriorCov(c.s)), c.want, "PriorCov"+c.place, "FitML")
		}
	})
}

func TestFittersRefuseBadOptions(t *testing.T) {
	type options = []blr.Option
	x, y := testkit.RandomData(testkit.Seeded(2), 12, 4)
	good, s := fitInput{x: x, y: y}, testkit.RandomShape(testkit.Seeded(2), 4)
	priors := map[string]blr.Option{
		"PriorVar": blr.PriorVar(1), "Penalty": blr.Penalty(1), "PriorMean": blr.PriorMean(repeated(1, 4)),
		"PriorShape": blr.PriorShape(s), "PriorCov": blr.PriorCov(s), "NoisePrior": blr.NoisePrior(1, 1),
		"MaxEvidence": blr.MaxEvidence(), "Standardize": blr.Standardize(), "ARD": blr.ARD(),
	}
	valid := map[string]blr.Option{
		"NoiseVar": blr.NoiseVar(1), "Intercept": blr.Intercept(), "Weights": blr.Weights(repeated(1, 12)),
		"Force": blr.Force(blr.Primal), "Workers": blr.Workers(1), "Progress": blr.Progress(func(float64) error { return nil }),
	}
	for name, opt := range priors {
		valid[name] = opt
		refusal(t, name, blr.ErrOption, "FitML does not take "+name)(blr.FitML(x, y, opt))
	}
	refusal(t, "FitML", blr.ErrOption, "Force(Dual)")(blr.FitML(x, y, blr.Force(blr.Dual)))
	for name, opt := range valid {
		checkFittersRefuse(t, good.with(opt, opt), blr.ErrOption, name)
	}

	for _, clash := range []string{
		"NoiseVar PriorVar Penalty", "NoiseVar PriorCov Penalty", "PriorCov PriorVar", "PriorCov PriorShape",
		"NoisePrior NoiseVar", "NoisePrior PriorVar", "NoisePrior PriorCov",
		"MaxEvidence Penalty", "MaxEvidence NoiseVar PriorVar", "MaxEvidence ARD",
		"PriorShape Standardize", "PriorShape ARD", "PriorCov Standardize", "PriorCov ARD", "ARD PriorVar", "ARD Penalty",
	} {
		var opts options
		names := strings.Fields(clash)
		for _, name := range names {
			opts = append(opts, valid[name])
		}
		checkFittersRefuse(t, good.with(opts...), blr.ErrOption, names[0], "FitML")
		slices.Reverse(opts)
		checkFittersRefuse(t, good.with(opts...), blr.ErrOption, names[0], "FitML")
	}

	for _, v := range append([]float64{-1}, nonFinite...) {
		checkFittersRefuse(t, good.with(blr.NoiseVar(v)), blr.ErrOption, "NoiseVar")
		checkFittersRefuse(t, good.with(blr.PriorVar(v)), blr.ErrOption, "PriorVar")
		checkFittersRefuse(t, good.with(blr.Penalty(v)), blr.ErrOption, "Penalty")
		checkFittersRefuse(t, good.with(blr.NoisePrior(v, 1)), blr.ErrOption, "NoisePrior")
		checkFittersRefuse(t, good.with(blr.NoisePrior(1, v)), blr.ErrOption, "NoisePrior")
	}
	for place, opts := range map[string]options{
		"NoiseVar is 0":     {blr.NoiseVar(0)},
		"PriorVar is 0":     {blr.PriorVar(0)},
		"Workers is 0":      {blr.Workers(0)},
		"Workers is -1":     {blr.Workers(-1)},
		"Form(3)":           {blr.Force(3)},
		"Form(-1)":          {blr.Force(-1)},
		"Progress":          {blr.Progress(nil)},
		"option 1":          {blr.Intercept(), {}},
		"Penalty(0)":        {blr.Penalty(0), blr.PriorVar(1)},
		"Force(Dual)":       {blr.Penalty(0), blr.Force(blr.Dual)},
		"NoiseVar/PriorVar": {blr.NoiseVar(1e-200), blr.PriorVar(1e200)},
		"Penalty·PriorVar":  {blr.Penalty(1e200), blr.PriorVar(1e200)},
	} {
		checkFittersRefuse(t, good.with(opts...), blr.ErrOption, place, "FitML")
	}
}

func TestAFlatPriorRefusesDependentColumns(t *testing.T) {
	for _, n := range []int{12, 20_000} {
		x, y := testkit.RandomData(testkit.Seeded(3), n, 6)
		for place, column := range map[string][]float64{
			"column 4 is a combination": mat.Col(nil, 1, x), "column 4 is constant": repeated(0.1, n),
		} {
			x.SetCol(4, column)
			checkFittersRefuse(t, fitInput{x, y, []blr.Option{blr.Penalty(0), blr.Intercept()}}, blr.ErrSingular, place, "FitML")
			refusal(t, "FitML", blr.ErrSingular, place)(blr.FitML(x, y, blr.Intercept()))
		}
	}
	x, y := testkit.RandomData(testkit.Seeded(3), 6, 9)
	checkFittersRefuse(t, fitInput{x, y, []blr.Option{blr.Penalty(0)}}, blr.ErrSingular, "cannot determine 9 parameters", "FitML")
	refusal(t, "FitML", blr.ErrSingular, "6 rows cannot determine 9 parameters")(blr.FitML(x, y))
}

func TestNoDegreesOfFreedomIsNoData(t *testing.T) {
	const place = "degrees of freedom"
	x, y := testkit.RandomData(testkit.Seeded(4), 4, 3)
	refusal(t, "N = P", blr.ErrNoData, place)(blr.Fit(x, y, blr.Penalty(0), blr.Intercept()))
	refusal(t, "N = P+1", blr.ErrNoData, place)(blr.LeaveOneOut(x, y, blr.Penalty(0)))
	for _, form := range testkit.BothForms {
		good := fitInput{x, y, []blr.Option{blr.Intercept(), blr.Force(form)}}
		checkFittersRefuse(t, good.with(blr.Weights([]float64{0, 2, 0, 0})), blr.ErrNoData, place, "FitML")
		two := good.with(blr.Weights([]float64{1, 2, 0, 0}))
		refusal(t, "LeaveOneOut", blr.ErrNoData, place)(blr.LeaveOneOut(x, y, two.opts...))
		refusal(t, "CrossValidate", blr.ErrNoData, "fold 7")(blr.CrossValidate(x, y, []int{7, 7, 7, 2}, good.opts...))
		refusal(t, "one fold", blr.ErrNoData, "fold 0")(blr.CrossValidate(x, y, make([]int, 4), good.opts...))
		refusal(t, "one row", blr.ErrNoData, "row 0")(blr.LeaveOneOut(x.Slice(0, 1, 0, 3), y[:1], good.with(blr.NoiseVar(1)).opts...))
		refusal(t, "ν = 2", blr.ErrNoData, place)(testkit.Must(blr.Fit(x.Slice(0, 3, 0, 3), y[:3], good.opts...)).Covariance())
	}
}

func TestFoldsAndScoresRefuseBadInput(t *testing.T) {
	x, y := testkit.RandomData(testkit.Seeded(5), 4, 2)
	refusal(t, "CrossValidate", blr.ErrOption, "fold[2] is -1")(blr.CrossValidate(x, y, []int{0, 1, -1, 1}))
	for _, c := range [][2]int{{5, 1}, {5, 0}, {5, -2}, {5, 6}, {0, 2}, {-5, 2}} {
		refusal(t, "KFold", blr.ErrOption, fmt.Sprintf("%d rows into %d folds", c[0], c[1]))(blr.KFold(c[0], c[1], nil))
	}

	second := func(mean, scale, dof float64) []blr.Prediction {
		return []blr.Prediction{{Dist: blr.Dist{Scale: 1}}, {Dist: blr.Dist{Mean: mean, Scale: scale, DoF: dof}}}
	}
	nan, inf, pair := math.NaN(), math.Inf(1), []float64{1, 2}
	for i, c := range []struct {
		pred  []blr.Prediction
		y     []float64
		want  error
		place string
	}{
		{nil, nil, blr.ErrNoData, "no prediction"},
		{second(0, inf, 0)[1:], pair[1:], blr.ErrNoData, "no prediction"},
		{nil, pair, blr.ErrShape, "y has 2 entries, want 0"},
		{second(0, 1, 0), nil, blr.ErrShape, "y has 0 entries, want 2"},
		{second(0, 1, 0), []float64{1, nan}, blr.ErrNotFinite, "y[1]"},
		{second(0, inf, 0), []float64{1, inf}, blr.ErrNotFinite, "y[1]"},
		{second(inf, 1, 0), pair, blr.ErrNotFinite, "pred[1]"},
		{second(0, nan, 0), pair, blr.ErrNotFinite, "pred[1]"},
		{second(0, 1, nan), pair, blr.ErrNotFinite, "pred[1]"},
		{second(0, -1, 0), pair, blr.ErrOption, "pred[1]"},
		{second(0, 1, -1), pair, blr.ErrOption, "pred[1]"},
		{second(-1e308, 1, 0), []float64{1, 1e308}, blr.ErrNotFinite, "overflow"},
	} {
		refusal(t, fmt.Sprint("Score ", i), c.want, c.place)(blr.Score(c.pred, c.y))
	}
}

func checkRowRefused(t *testing.T, post *blr.Posterior, est *blr.Estimate, x []float64, want error, place string) {
	t.Helper()
	refusal(t, "Posterior.Predict", want, place)(post.Predict(x))
	refusal(t, "Estimate.Predict", want, place)(est.Predict(x))
}

func checkBatchRefused(t *testing.T, post *blr.Posterior, est *blr.Estimate, x mat.Matrix, want error, place string) {
	t.Helper()
	refusal(t, "Posterior.PredictBatch", want, place)(post.PredictBatch(nil, x))
	refusal(t, "Posterior.PredictJoint", want, place)(post.PredictJoint(x))
	refusal(t, "Estimate.PredictBatch", want, place)(est.PredictBatch(nil, x))
}

func TestModelsRefuseBadInputAndStayTheSame(t *testing.T) {
	onEachPath(t, func(t *testing.T, x *mat.Dense, y []float64, form blr.Form) {
		_, d := x.Dims()
		at := x.Slice(0, 9, 0, d)
		// ARD's pruned columns have coefficients of 0, which must not hide a NaN.
		for _, opt := range []blr.Option{blr.Intercept(), blr.ARD()} {
			post := testkit.Must(blr.Fit(x, testkit.Observe(testkit.Seeded(6), x, withValue(repeated(0, d), 0, 100), 1), opt, blr.Force(form)))
			est, before := post.MAP(), everyReading(post, at)
			for _, m := range nilMatrices {
				checkBatchRefused(t, post, est, m, blr.ErrShape, "x is nil")
			}
			for _, m := range emptyMatrices {
				checkBatchRefused(t, post, est, m, blr.ErrNoData, "x has no rows")
			}
			for _, wrong := range []int{d - 1, d + 1} {
				checkRowRefused(t, post, est, repeated(1, wrong), blr.ErrShape, fmt.Sprintf("x has %d entries, want %d", wrong, d))
				checkBatchRefused(t, post, est, onesMatrix{2, wrong}, blr.ErrShape, fmt.Sprintf("x has %d columns, want %d", wrong, d))
				refusal(t, "Summary", blr.ErrShape, fmt.Sprintf("names has %d entries, want %d", wrong, d))(post.Summary(make([]string, wrong)...))
			}
			checkRowRefused(t, post, est, nil, blr.ErrShape, "x has 0 entries")
			for k, bad := range nonFinite {
				i, j := 4*k, k*(d-1)/2
				checkRowRefused(t, post, est, withValue(repeated(1, d), j, bad), blr.ErrNotFinite, fmt.Sprintf("x[%d] is %v", j, bad))
				checkBatchRefused(t, post, est, withEntry(at, i, j, bad), blr.ErrNotFinite, fmt.Sprintf("x[%d][%d] is %v", i, j, bad))
			}
			checkRowRefused(t, post, est, withValue(repeated(1, d), 0, math.MaxFloat64), blr.ErrNotFinite, "overflows")
			checkBatchRefused(t, post, est, withEntry(at, 7, 0, math.MaxFloat64), blr.ErrNotFinite, "row 7")
			checkIdentical(t, "the model after its errors", everyReading(post, at), before)
		}
	})
}

func TestUnfittedModelsHaveNoData(t *testing.T) {
	const place = "not been fitted"
	for post, est := range map[*blr.Posterior]*blr.Estimate{nil: nil, new(blr.Posterior): new(blr.Estimate)} {
		for _, est := range []*blr.Estimate{est, post.MAP()} {
			checkRowRefused(t, post, est, nil, blr.ErrNoData, place)
			checkRowRefused(t, post, est, []float64{1}, blr.ErrNoData, place)
			checkBatchRefused(t, post, est, onesMatrix{1, 1}, blr.ErrNoData, place)
			if d, p := est.Dims(); d != 0 || p != 0 || est.Coef() != nil || est.NoiseVar() != 0 {
				t.Errorf("an unfitted Estimate has dims %d, %d, coefficients %v and noise %v", d, p, est.Coef(), est.NoiseVar())
			}
		}
		refusal(t, "Covariance", blr.ErrNoData, place)(post.Covariance())
		refusal(t, "Sample", blr.ErrNoData, place)(post.Sample(nil, nil))
		refusal(t, "Summary", blr.ErrNoData, place)(post.Summary())
		d, p := post.Dims()
		for i, v := range []any{d, p, post.Form(), post.Mean(), post.Marginals(), post.NoiseVar(), post.Penalty(), post.PriorVars(), post.DoF(), post.LogEvidence()} {
			if !reflect.ValueOf(v).IsZero() {
				t.Errorf("reading %d of an unfitted Posterior is %v, want zero", i, v)
			}
		}
	}
}

// The memory that a refusal takes shows, without a clock, that it came at once.
func TestTooLargeIsRefusedAtOnce(t *testing.T) {
	const long = 100_000
	wide, few := testkit.RandomData(testkit.Seeded(7), 3, long)
	tall, many := testkit.RandomData(testkit.Seeded(7), long, 2)
	widePost, tallPost := testkit.Must(blr.Fit(wide, few, blr.NoiseVar(1))), testkit.Must(blr.Fit(tall, many))
	check := func(name, place string, call func() (any, error)) {
		if bytes := testkit.Allocated(func() { refusal(t, name, blr.ErrTooLarge, place)(call()) }); bytes > 100*long {
			t.Errorf("%s took %d bytes to refuse", name, bytes)
		}
	}
	for name, fit := range fitters {
		if name != "FitML" {
			check(name, "100000×100000", func() (any, error) { return fit(fitInput{x: wide, y: few}.with(blr.Force(blr.Primal))) })
			check(name, "the dual form's matrix", func() (any, error) { return fit(fitInput{x: tall, y: many}.with(blr.Force(blr.Dual))) })
		}
	}
	check("FitML", "100000×100000", func() (any, error) { return blr.FitML(onesMatrix{long, long}, many) })
	check("Fit", "copy of x", func() (any, error) { return blr.Fit(onesMatrix{3, 1 << 30}, few) })
	check("Fit", "PriorShape", func() (any, error) { return blr.Fit(wide, few, blr.PriorShape(onesMatrix{long, long})) })
	check("Covariance", "100000×100000", func() (any, error) { return widePost.Covariance() })
	check("PredictJoint", "100000×100000", func() (any, error) { return tallPost.PredictJoint(tall) })
	check("PredictBatch", "predictions", func() (any, error) { return tallPost.PredictBatch(nil, onesMatrix{math.MaxInt, 2}) })
	check("Estimate.PredictBatch", "predictions", func() (any, error) { return tallPost.MAP().PredictBatch(nil, onesMatrix{math.MaxInt, 2}) })
	check("KFold", "folds", func() (any, error) { return blr.KFold(math.MaxInt, 2, nil) })
}

func TestCrossValidateNamesTheRowOfX(t *testing.T) {
	x, y := testkit.RandomData(testkit.Seeded(1), 12, 2)
	x.Set(9, 1, 1.7e308)
	for i := range y {
		y[i] *= 100
	}
	_, err := blr.CrossValidate(x, y, []int{0, 1, 2, 0, 1, 2, 0, 1, 2, 0, 1, 2}, blr.Penalty(0))
	if !errors.Is(err, blr.ErrNotFinite) || !strings.Contains(err.Error(), "row 9 of x") {
		t.Errorf("got %v", err)
	}
}
