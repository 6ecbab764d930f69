package suite

import (
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
)

// hashedRows has up to perRow entries in each row, and a y that some of them explain.
func hashedRows(rng *rand.Rand, n, d, perRow int) (*testkit.CSR, []float64) {
	x, y := &testkit.CSR{Cols: d}, testkit.Normals(rng, n)
	for i := range y {
		columns := []int{rng.IntN(8)}
		for range perRow - 1 {
			columns = append(columns, rng.IntN(d))
		}
		slices.Sort(columns)
		for _, j := range slices.Compact(columns) {
			v := 0.5 + rng.Float64()
			x.Add(j, v)
			y[i] += 2 * v * math.Sin(float64(j))
		}
		x.EndRow()
	}
	return x, y
}

func TestWideSparseRowsEqualDense(t *testing.T) {
	const n, d, tol = 60, 280, 1e-8 // a smaller matrix is read as a dense one
	rng := testkit.Seeded(13)
	plain, y := hashedRows(rng, n, d, 5)
	timed := plain.Dense()
	for i := range n {
		timed.Set(i, 10, 1.7e9+float64(rng.IntN(1000)))
		timed.Set(i, 11, 3)
		timed.Set(i, 12, float64(min(1, i%7)*(100+i)))
	}
	weights, diagonal, groups := testkit.RandomWeights(rng, n), make([]float64, d), make([]int, d)
	weights[3] = 0
	for j := range d {
		diagonal[j], groups[j] = 0.1+rng.Float64(), min(1, j/8)
	}
	with := func(more ...blr.Option) []blr.Option { return append(more, blr.Intercept(), blr.Weights(weights)) }
	for name, opts := range map[string][]blr.Option{
		"no intercept": {blr.Penalty(2)}, "learned": {blr.Intercept()}, "weights": with(blr.Penalty(2)),
		"Standardize": with(blr.Standardize(), blr.Penalty(9)), "PriorMean": with(blr.Penalty(1), blr.PriorMean(diagonal)),
		"diagonal":    with(blr.Penalty(1), blr.PriorShape(mat.NewDiagDense(d, diagonal))),
		"dense shape": with(blr.Penalty(1), blr.PriorShape(testkit.RandomShape(rng, d))),
		"Flat":        with(blr.Penalty(1), blr.Flat(1, 2)), "Groups": with(blr.Groups(groups), blr.NoiseVar(1)),
		"ARD": with(blr.ARD(), blr.NoiseVar(4)), "MinLeaveOneOut": with(blr.MinLeaveOneOut()),
	} {
		for data, dense := range map[string]*mat.Dense{"plain": plain.Dense(), "timed": timed} {
			for _, start := range []blr.Option{blr.Workers(1), testkit.AsIfLarge()} {
				t.Run(name+"/"+data, func(t *testing.T) {
					opts, sparse := append([]blr.Option{start, blr.Force(blr.Dual)}, opts...), testkit.CSROf(dense)
					want, got := testkit.Must(blr.Fit(dense, y, opts...)), testkit.Must(blr.Fit(sparse, y, opts...))
					at := append(testkit.RowsOf(dense)[:8], diagonal, make([]float64, d))
					testkit.CheckAnswer(t, testkit.AnswerOf(got, at), testkit.AnswerOf(want, at), tol)
					testkit.CheckNear(t, "contrast", contrastScale(got), contrastScale(want), tol)
					testkit.CheckClose(t, "sample", testkit.Must(got.Sample(nil, testkit.Seeded(1))), testkit.Must(want.Sample(nil, testkit.Seeded(1))), tol)

					if isSparse := strings.Contains(string(testkit.Must(got.MarshalJSON())), `"sparse"`); isSparse == (name == "dense shape") {
						t.Fatalf("the rows are sparse: %t", isSparse)
					}
					var fromBinary, fromJSON blr.Posterior
					testkit.OK(fromBinary.UnmarshalBinary(testkit.Must(got.MarshalBinary())))
					testkit.OK(fromJSON.UnmarshalJSON(testkit.Must(got.MarshalJSON())))
					for _, post := range []*blr.Posterior{got, &fromBinary, &fromJSON} {
						for i, p := range testkit.Must(post.PredictBatch(nil, testkit.CSROf(testkit.DenseOf(at)))) {
							testkit.CheckPrediction(t, i, p, testkit.Must(want.Predict(at[i])), tol)
						}
					}
					wantLeft, wantErr := blr.LeaveOneOut(dense, y, opts...)
					gotLeft, err := blr.LeaveOneOut(sparse, y, opts...)
					if (err == nil) != (wantErr == nil) {
						t.Fatalf("LeaveOneOut gives %v, want %v", err, wantErr)
					}
					for i := range wantLeft {
						testkit.CheckPrediction(t, i, gotLeft[i], wantLeft[i], tol)
					}
				})
			}
		}
	}
}

// contrastScale returns the scale of the sum of the coefficients.
func contrastScale(post *blr.Posterior) float64 {
	return testkit.Must(post.Contrast(slices.Repeat([]float64{1}, len(post.Mean())))).Scale
}

func TestSavedSparseRowsAreChecked(t *testing.T) {
	x, y := hashedRows(testkit.Seeded(1), 4, 5000, 3)
	saved := testkit.Must(testkit.Must(blr.Fit(x, y, blr.Intercept(), blr.Penalty(1), blr.Weights([]float64{1, 2, 3, 4}))).MarshalJSON())
	for field, values := range map[string][]string{
		"start": {"1", "-1", "0,0"}, "columns": {"-1", "4999", "5000", "0,0"}, "values": {"1e300", "1,1"}, "weights": {"0", "-1", "1,1"},
	} {
		for _, value := range values {
			altered := regexp.MustCompile(`"`+field+`":\[[^,]*`).ReplaceAllLiteral(saved, []byte(`"`+field+`":[`+value))
			if err := new(blr.Posterior).UnmarshalJSON(testkit.SealJSON(altered)); err == nil || !strings.Contains(err.Error(), "does not fit") {
				t.Errorf("%s starting with %s gives %v", field, value, err)
			}
		}
	}
}

// The dense rows would take 16 GB.
func TestHashedFeaturesStaySparse(t *testing.T) {
	if testing.Short() {
		t.Skip("takes seconds")
	}
	x, y := hashedRows(testkit.Seeded(2), 2000, 1<<20, 30)
	few, _ := hashedRows(testkit.Seeded(3), 50, 1<<20, 30)
	for name, opts := range map[string][]blr.Option{"plain": {blr.Intercept()}, "Standardize": {blr.Intercept(), blr.Standardize()}} {
		t.Run(name, func(t *testing.T) {
			bytes := testkit.Allocated(func() {
				post := testkit.Must(blr.Fit(x, y, opts...))
				testkit.Must(post.PredictBatch(nil, few))
				testkit.Must(post.MarshalBinary())
			})
			t.Logf("allocated %d MB", bytes>>20)
			if bytes > 1<<30 {
				t.Error("want under 1 GB in all")
			}
		})
	}
}

func TestASparseFitReportsItsForm(t *testing.T) {
	x, y := hashedRows(testkit.Seeded(1), 60, 400, 3) // a small matrix would be read as dense
	for forced, want := range map[blr.Form]blr.Form{blr.Auto: blr.Dual, blr.Dual: blr.Dual, blr.Primal: blr.Primal} {
		post := testkit.Must(blr.Fit(x, y, blr.Penalty(1), blr.Force(forced)))
		if got, summary := post.Form(), testkit.Must(post.Summary()); got != want || summary.Form != want {
			t.Errorf("Force(%v): Form is %v, and the summary's %v, want %v", forced, got, summary.Form, want)
		}
	}
}
