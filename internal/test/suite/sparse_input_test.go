package suite

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
)

// timedLevels has a level, a Unix time and another level in each row, with falling columns.
func timedLevels(seed, n, d int) (*testkit.CSR, []float64) {
	rng, x := testkit.Seeded(seed), &testkit.CSR{Cols: d}
	y := testkit.Normals(rng, n)
	for i := range n {
		level, seconds := rng.IntN(d/2), rng.Float64()
		x.Add(d/2+1+rng.IntN(d/2-1), float64(rng.IntN(3))) // at times a stored zero
		x.Add(d/2, 1.7e9+seconds)
		x.Add(level, 1)
		x.EndRow()
		y[i] += 10 + float64(level%3) + seconds
	}
	return x, y
}

// columnwise lists its entries by DoNonZero alone.
type columnwise struct {
	mat.Matrix
	rows *testkit.CSR
}

func (c columnwise) DoNonZero(visit func(i, j int, v float64)) {
	for i := range slices.Backward(c.rows.Ends) {
		c.rows.DoRowNonZero(i, visit)
	}
}

func sparseForms(x *testkit.CSR) map[string]mat.Matrix {
	return map[string]mat.Matrix{"rows": x, "entries": columnwise{x, x}, "transpose": testkit.CSROf(x.Dense().T()).T()}
}

func TestSparseInputPredictsAsDenseDoes(t *testing.T) {
	x, y := timedLevels(1, 600, 60)
	dense, fold := x.Dense(), testkit.Must(blr.KFold(len(y), 3, testkit.Seeded(2)))
	for _, opts := range [][]blr.Option{{blr.Intercept(), blr.Penalty(0.5)}, {blr.Penalty(2)}} {
		post, point := testkit.Must(blr.Fit(dense, y, opts...)), testkit.Must(blr.FitMAP(dense, y, opts...))
		all := func(m mat.Matrix) []blr.Prediction {
			return slices.Concat(
				testkit.Must(post.PredictBatch(nil, m)), []blr.Prediction{testkit.Must(post.PredictSum(m))},
				testkit.Must(blr.Predict(m, y, m, opts...)), testkit.Must(blr.LeaveOneOut(m, y, opts...)),
				testkit.Must(blr.CrossValidate(m, y, fold, opts...)))
		}
		want := all(dense)
		for name, m := range sparseForms(x) {
			t.Run(fmt.Sprint(name, len(opts)), func(t *testing.T) {
				for i, got := range all(m) {
					testkit.CheckPrediction(t, i, got, want[i], 1e-8)
				}
				testkit.CheckClose(t, "means", testkit.Must(point.PredictBatch(nil, m)), testkit.Must(point.PredictBatch(nil, dense)), 1e-14)
			})
		}
	}
}

func TestSmallOrFullSparseInputHasTheDenseBits(t *testing.T) {
	small, y := timedLevels(3, 100, 20)
	full, fullY := testkit.RandomData(testkit.Seeded(4), 1000, 20)
	for x, y := range map[*testkit.CSR][]float64{small: y, testkit.CSROf(full): fullY} {
		if !slices.Equal(testkit.Must(blr.LeaveOneOut(x, y, blr.Intercept())), testkit.Must(blr.LeaveOneOut(x.Dense(), y, blr.Intercept()))) {
			t.Errorf("%d rows differ from the dense ones", len(y))
		}
	}
	got, want := testkit.Must(blr.NormalMLE(testkit.CSROf(full), nil)), testkit.Must(blr.NormalMLE(full, nil))
	testkit.CheckClose(t, "mean", got.Mean(nil), want.Mean(nil), 0)
}

func TestBadSparseEntriesAreNamed(t *testing.T) {
	good, y := timedLevels(5, 50, 8)
	post := testkit.Must(blr.Fit(good, y, blr.Intercept()))
	for _, c := range []struct {
		column int
		value  float64
		kind   error
		place  string
	}{
		{8, 1, blr.ErrShape, "[7][8] is out of range"},
		{-1, 1, blr.ErrShape, "[7][-1] is out of range"},
		{6, math.NaN(), blr.ErrNotFinite, "[7][6] is NaN"},
		{4, 0, blr.ErrShape, "[7][4] is given twice"},
	} {
		x, _ := timedLevels(5, 50, 8)
		x.Columns[3*7], x.Values[3*7] = c.column, c.value
		for name, call := range map[string]func() (any, error){
			"Fit":          func() (any, error) { return blr.Fit(x, y) },
			"FitMulti":     func() (any, error) { return blr.FitMulti(good, x) },
			"PredictBatch": func() (any, error) { return post.PredictBatch(nil, x) },
			"PredictJoint": func() (any, error) { return post.PredictJoint(x) },
			"Design":       func() (any, error) { return blr.Design(x, blr.Constant()) },
			"RBF":          func() (any, error) { return blr.RBF(x, 1).Len(8) },
			"NormalMLE":    func() (any, error) { return blr.NormalMLE(x, nil) },
		} {
			if _, err := call(); !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.place) {
				t.Errorf("%s: got %v, want %q", name, err, c.place)
			}
		}
	}
}

// doubledTriangle inherits methods that list other entries than its own.
type doubledTriangle struct{ *mat.TriDense }

func (d doubledTriangle) At(i, j int) float64 { return 2 * d.TriDense.At(i, j) }

// relisted embeds a sparse matrix, but lists the entries itself.
type relisted struct{ *testkit.CSR }

func (r relisted) DoRowNonZero(i int, visit func(i, j int, v float64)) {
	r.CSR.DoRowNonZero(i, func(i, j int, v float64) { visit(i, j, 2*v) })
}

func TestOnlyAMatrixsOwnListOfEntriesIsRead(t *testing.T) {
	triangle := mat.NewTriDense(2, mat.Upper, []float64{1, 2, 0, 3})
	doubled, own := doubledTriangle{triangle}, relisted{testkit.CSROf(triangle)}
	for _, m := range []mat.Matrix{doubled, &doubled, struct{ doubledTriangle }{doubled}, own, &own} {
		if got := testkit.Must(blr.Design(m, blr.Polynomial(1))); !mat.Equal(got, mat.NewDense(2, 2, []float64{2, 4, 0, 6})) {
			t.Errorf("%T was read as %v", m, got.RawMatrix().Data)
		}
	}
}
