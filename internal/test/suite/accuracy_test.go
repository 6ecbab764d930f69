package suite

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/oracle"
	"github.com/blr/blr/internal/test/testkit"
)

func TestLargeCollinearDataWithOffsetsKeepsItsDigits(t *testing.T) {
	const n, d = 200_000, 12
	rng := testkit.Seeded(60)
	x, y, want := mat.NewDense(n, d, nil), make([]float64, n), make([]float64, d)
	for j := range want {
		want[j] = float64(j%5+1) * float64(1-2*(j%2))
	}
	for i := range n {
		shared := 1.7e9 + float64(rng.IntN(1<<24))
		for j := range d {
			x.Set(i, j, shared+float64(rng.IntN(17)))
		}
		y[i] = floats.Dot(x.RawRowView(i), want) // exact, in integers
	}
	testkit.CheckClose(t, "without an intercept", testkit.Must(blr.FitML(x, y)).Coef(), want, 1e-15)
	floats.AddConst(7, y)
	testkit.CheckClose(t, "with one", testkit.Must(blr.Fit(x, y, blr.Intercept(), blr.Penalty(0))).Mean(), append([]float64{7}, want...), 1e-12)
}

func TestUnixTimeKeepsItsSlope(t *testing.T) {
	x, y := dataA(1, 1)
	want := testkit.Must(blr.Fit(x, y, blr.Intercept(), blr.Penalty(0)))
	floats.AddConst(1.7e9, x.RawMatrix().Data)
	got := testkit.Must(blr.Fit(x, y, blr.Intercept(), blr.Penalty(0)))
	testkit.CheckNear(t, "slope", got.Mean()[1], 0.97714286, 1e-8)
	testkit.CheckClose(t, "prediction", testkit.Fields(testkit.Must(got.Predict([]float64{1.7e9 + 8}))), testkit.Fields(testkit.Must(want.Predict([]float64{8}))), 1e-15)

	withOnes := testkit.Must(blr.Fit(testkit.Must(blr.Design(x, blr.Constant(), blr.Polynomial(1))), y, blr.Penalty(0)))
	testkit.CheckClose(t, "with a column of ones", testkit.Fields(testkit.Must(withOnes.Predict([]float64{1, 1.7e9 + 8}))), testkit.Fields(testkit.Must(want.Predict([]float64{8}))), 1e-12)
}

func TestDependentColumnsAreSingularOnlyUnderAFlatPrior(t *testing.T) {
	// Each sets columns 1 and 2 of a row of normals, so that column 2 is at fault.
	for name, spoil := range map[string]func(i int, row []float64){
		"repeated":     func(_ int, row []float64) { row[2] = row[0] },
		"dummy trap":   func(i int, row []float64) { row[1], row[2] = float64(i%2), float64(1-i%2) },
		"rounded sum":  func(_ int, row []float64) { row[2] = row[0] + row[1] },
		"°C beside °F": func(_ int, row []float64) { row[1] += 20; row[2] = 1.8*row[1] + 32 },
		"constant":     func(_ int, row []float64) { row[2] = 0.1 },
		"all but that": func(i int, row []float64) { row[2] = (0.1 * float64(i+1)) / float64(i+1) },
		"zero":         func(_ int, row []float64) { row[2] = 0 },
	} {
		for _, n := range []int{6, 300, 40_000} {
			for _, units := range [][]float64{{1, 1, 1, 1}, {3e-9, 7e5, 1e14 / 3, 1e-40}} {
				x, y := testkit.RandomData(testkit.Seeded(n), n, 4)
				for i := range n {
					spoil(i, x.RawRowView(i))
					floats.Mul(x.RawRowView(i), units)
				}
				_, err := blr.FitML(x, y, blr.Intercept())
				if !errors.Is(err, blr.ErrSingular) || !strings.Contains(err.Error(), "column 2 ") {
					t.Errorf("%s, %d rows, units %v: %v", name, n, units, err)
				}
				if _, err := blr.Fit(x, y, blr.Intercept(), blr.Standardize()); err != nil {
					t.Errorf("%s, %d rows, units %v, with a prior: %v", name, n, units, err)
				}
			}
		}
	}
}

func TestExtremeMagnitudesAreRightOrRefused(t *testing.T) {
	const n, d = 9, 3
	answered := 0
	for name, o := range map[string]oracle.Options{
		"given": {NoiseVar: testkit.Ptr(1), PriorVar: testkit.Ptr(1)}, "flat": {Penalty: testkit.Ptr(0), Intercept: true}, "Penalty": {Penalty: testkit.Ptr(1)},
		"learned": {Intercept: true}, "standardized": {Standardize: true},
	} {
		for _, unit := range []float64{1e-300, 1e-200, 1e-160, 1e-140, 1e-110, 1e110, 1e140, 1e160, 1e200, 1e300} {
			for _, what := range []string{"a column", "x", "y", "weights"} {
				p := testkit.RandomProblem(61, n, d, o)
				p.At = p.At[1:3]
				for _, row := range append(p.X[:n:n], p.At...) {
					floats.Scale(unit, row[:map[string]int{"a column": 1, "x": d}[what]])
				}
				if what == "y" {
					floats.Scale(unit, p.Y)
				} else if what == "weights" {
					p.Options.Weights = floats.ScaleTo(make([]float64, n), unit, testkit.RandomWeights(testkit.Seeded(1), n))
				}
				for _, opt := range []blr.Option{blr.Force(blr.Auto), blr.Force(blr.Dual), testkit.AsIfLarge()} {
					post, err := blr.Fit(testkit.DenseOf(p.X), p.Y, testkit.OptionsOf(p.Options, opt)...)
					if errors.Is(err, blr.ErrNotFinite) || errors.Is(err, blr.ErrSingular) || errors.Is(err, blr.ErrOption) && name == "flat" {
						continue
					}
					answered++
					if worst, where := testkit.WorstError(testkit.AnswerOf(testkit.Must(post, err), p.At), testkit.Must(oracle.Solve(p))); !(worst < 1e-8) {
						t.Errorf("%s, %s times %g, %v form: %s", name, what, unit, post.Form(), where)
					}
				}
			}
		}
	}
	if answered < 200 {
		t.Errorf("only %d answers; moderate extremes should fit", answered)
	}
}

func TestDualMeansSurviveAContradictedRow(t *testing.T) {
	p := testkit.RandomProblem(62, 12, 20, oracle.Options{Penalty: testkit.Ptr(1e-4), NoiseVar: testkit.Ptr(1e-11)})
	p.X[1], p.Y[1], p.At = p.X[0], p.Y[0]+1e6, p.X
	testkit.CheckAnswer(t, testkit.AnswerOf(testkit.Must(blr.Fit(testkit.DenseOf(p.X), p.Y, testkit.OptionsOf(p.Options, testkit.AsIfLarge())...)), p.At), testkit.Must(oracle.Solve(p)), 1e-10)
}

func TestWideDataInVastlyDifferentUnitsFallsBackToPrimal(t *testing.T) {
	p := testkit.RandomProblem(63, 6, 12, oracle.Options{NoiseVar: testkit.Ptr(1), PriorVar: testkit.Ptr(1)})
	for _, row := range append(p.X[1:], p.At...) {
		row[3] *= 1e15
	}
	p.X[0] = p.At[0]
	post := testkit.Must(blr.Fit(testkit.DenseOf(p.X), p.Y, testkit.OptionsOf(p.Options)...))
	testkit.CheckAnswer(t, testkit.AnswerOf(post, p.At), testkit.Must(oracle.Solve(p)), 1e-12)
	if post.Form() != blr.Primal {
		t.Errorf("took the %v form", post.Form())
	}
}

// Along a direction that the data pin down, samples vary a billion times less
// than along the others, and only extra precision keeps that spread.
func TestSamplesKeepNarrowDirections(t *testing.T) {
	const draws = 4000
	rng := testkit.Seeded(64)
	x, y := testkit.RandomData(rng, 5, 9)
	for _, form := range testkit.BothForms {
		t.Run(fmt.Sprint(form), func(t *testing.T) {
			post := testkit.Must(blr.Fit(x, y, blr.NoiseVar(1e-18), blr.PriorVar(1), blr.Force(form), testkit.AsIfLarge()))
			want, z := testkit.Must(post.Predict(x.RawRowView(0))), make([]float64, draws)
			for i := range z {
				z[i] = (floats.Dot(testkit.Must(post.Sample(nil, rng)), x.RawRowView(0)) - want.Mean) / want.LatentScale
			}
			if mean, sd := stat.MeanStdDev(z, nil); math.Abs(mean) > 5/math.Sqrt(draws) || math.Abs(sd-1) > 5/math.Sqrt(2*draws) {
				t.Errorf("standardised samples have mean %v and deviation %v", mean, sd)
			}
		})
	}
}
