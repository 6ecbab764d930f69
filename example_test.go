package blr_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
)

// Six readings of an instrument, at the settings 1 to 6.
var (
	settings = mat.NewDense(6, 1, []float64{1, 2, 3, 4, 5, 6})
	readings = []float64{1.1, 1.9, 3.2, 3.8, 5.1, 5.9}
)

func ExampleFit() {
	post, err := blr.Fit(settings, readings, blr.Intercept(), blr.Standardize())
	if err != nil {
		log.Fatal(err)
	}
	for _, setting := range []float64{3.5, 10} {
		pred, err := post.Predict([]float64{setting})
		if err != nil {
			log.Fatal(err)
		}
		lo, hi := pred.Interval(0.95)
		fmt.Printf("at %v: %.2f, between %.2f and %.2f\n", setting, pred.Mean, lo, hi)
	}
	// Output:
	// at 3.5: 3.50, between 2.97 and 4.03
	// at 10: 9.82, between 8.89 and 10.76
}

func ExampleFitML() {
	line, err := blr.FitML(settings, readings, blr.Intercept())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4f\n", line.Coef())

	// A constant column says nothing that the intercept does not.
	_, err = blr.FitML(mat.NewDense(3, 2, []float64{1, 7, 2, 7, 3, 7}), readings[:3], blr.Intercept())
	fmt.Println(errors.Is(err, blr.ErrSingular))
	fmt.Println(err)
	// Output:
	// [0.0800 0.9771]
	// true
	// blr: singular: column 1 is constant but for rounding, as the intercept is; drop it, or give the coefficients a prior
}

func ExampleFitMAP() {
	for _, penalty := range []float64{0.1, 10, 1000} {
		line, err := blr.FitMAP(settings, readings, blr.Intercept(), blr.Penalty(penalty))
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("λ = %v: slope %.3f\n", penalty, line.Coef()[1])
	}
	// Output:
	// λ = 0.1: slope 0.972
	// λ = 10: slope 0.622
	// λ = 1000: slope 0.017
}

func ExampleFitMulti() {
	twoInstruments := mat.NewDense(6, 2, []float64{1.1, 9, 1.9, 7, 3.2, 8, 3.8, 4, 5.1, 3, 5.9, 2})
	posts, err := blr.FitMulti(settings, twoInstruments, blr.Intercept())
	if err != nil {
		log.Fatal(err)
	}
	for _, post := range posts {
		slope := post.Marginals()[1]
		fmt.Printf("slope %.2f ± %.2f\n", slope.Mean, slope.StdDev())
	}
	// Output:
	// slope 0.97 ± 0.06
	// slope -1.35 ± 0.35
}

// With more columns than rows, the N×N form is used.
func ExamplePredict() {
	spectra := mat.NewDense(2, 4, []float64{1, 0, 2, 1, 0, 3, 1, 1})
	at := mat.NewDense(2, 4, []float64{1, 0, 2, 1, 4, 0, 0, 0})
	preds, err := blr.Predict(spectra, []float64{5, 2}, at, blr.NoiseVar(0.01), blr.PriorVar(1))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("seen before: %.2f ± %.2f\n", preds[0].Mean, preds[0].StdDev())
	fmt.Printf("unlike any:  %.2f ± %.2f\n", preds[1].Mean, preds[1].StdDev())
	// Output:
	// seen before: 4.99 ± 0.14
	// unlike any:  3.43 ± 3.60
}

func ExamplePosterior_Summary() {
	post, err := blr.Fit(settings, readings, blr.Intercept(), blr.Penalty(0))
	if err != nil {
		log.Fatal(err)
	}
	summary, err := post.Summary("setting")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("Least squares\n%v", summary)
	// Output:
	// Least squares
	//                 Mean    Scale     2.5%   97.5%  P(>0)
	// (Intercept)  0.08000   0.1550  -0.3503  0.5103  0.684
	// setting       0.9771  0.03980   0.8667   1.088  1.000  *
	// ---
	// * the 95% credible interval excludes 0
	//
	// Noise scale: 0.1665 on 4 degrees of freedom
	// Rows: 6,  effective parameters: 2.00 of 2,  form: primal
	// Penalty: 0,  R-squared: 0.9934,  log evidence: -0.22
}

// Samples answer questions that have no formula, such as where a line reaches 8.
func ExamplePosterior_Sample() {
	post, err := blr.Fit(settings, readings, blr.Intercept())
	if err != nil {
		log.Fatal(err)
	}
	const draws = 20_000
	src, early := rand.NewPCG(1, 2), 0.0
	var line []float64
	for range draws {
		if line, err = post.Sample(line, src); err != nil {
			log.Fatal(err)
		}
		if (8-line[0])/line[1] < 8.25 {
			early++
		}
	}
	fmt.Printf("before 8.25 with probability %.1f\n", early/draws)
	// Output:
	// before 8.25 with probability 0.7
}

// The errors of two forecasts move together, so their difference is known
// better than either.
func ExamplePosterior_PredictJoint() {
	post, err := blr.Fit(settings, readings, blr.Intercept(), blr.NoiseVar(0.04))
	if err != nil {
		log.Fatal(err)
	}
	joint, err := post.PredictJoint(mat.NewDense(2, 1, []float64{10, 11}))
	if err != nil {
		log.Fatal(err)
	}
	difference := mat.NewVecDense(2, []float64{-1, 1})
	fmt.Printf("variance of the first: %.4f\n", joint.Latent.At(0, 0))
	fmt.Printf("of the difference:     %.4f\n", mat.Inner(difference, joint.Latent, difference))
	// Output:
	// variance of the first: 0.1028
	// of the difference:     0.0023
}

func ExampleARD() {
	rng := rand.New(rand.NewPCG(1, 2))
	x, y := mat.NewDense(40, 100, nil), make([]float64, 40)
	x.Apply(func(int, int, float64) float64 { return rng.NormFloat64() }, x)
	for i := range y {
		y[i] = 3*x.At(i, 7) - 2*x.At(i, 42) + 0.3*rng.NormFloat64()
	}
	post, err := blr.Fit(x, y, blr.ARD())
	if err != nil {
		log.Fatal(err)
	}
	for j, variance := range post.PriorVars() {
		if variance > 0 {
			fmt.Printf("column %d: %.1f\n", j, post.Mean()[j])
		}
	}
	// Output:
	// column 7: 2.9
	// column 42: -2.0
}

func ExampleProgress() {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	_, err := blr.Fit(settings, readings, blr.Progress(func(float64) error { return ctx.Err() }))
	fmt.Println(errors.Is(err, context.Canceled))
	// Output:
	// true
}

// The evidence and cross-validation both find the degree of a noisy cubic.
func Example_chooseDegree() {
	rng := rand.New(rand.NewPCG(1, 2))
	x, y := mat.NewDense(60, 1, nil), make([]float64, 60)
	for i := range y {
		t := 4*rng.Float64() - 2
		x.Set(i, 0, t)
		y[i] = t*t*t - 2*t + 0.4*rng.NormFloat64()
	}
	fold, err := blr.KFold(len(y), 10, rng)
	if err != nil {
		log.Fatal(err)
	}

	fmt.Println("degree  evidence  cross-validation")
	for degree := 1; degree <= 6; degree++ {
		design, err := blr.Design(x, blr.Polynomial(degree))
		if err != nil {
			log.Fatal(err)
		}
		post, err := blr.Fit(design, y, blr.Intercept(), blr.Standardize())
		if err != nil {
			log.Fatal(err)
		}
		preds, err := blr.CrossValidate(design, y, fold, blr.Intercept(), blr.Standardize())
		if err != nil {
			log.Fatal(err)
		}
		scores, err := blr.Score(preds, y)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%6d  %8.1f  %16.3f\n", degree, post.LogEvidence(), scores.MeanLogProb)
	}
	// Output:
	// degree  evidence  cross-validation
	//      1    -106.8            -1.792
	//      2    -107.6            -1.806
	//      3     -45.9            -0.595
	//      4     -48.0            -0.609
	//      5     -47.6            -0.613
	//      6     -48.5            -0.625
}

func ExampleLeaveOneOut() {
	withTypo := []float64{1.1, 1.9, 3.2, 8.3, 5.1, 5.9}
	preds, err := blr.LeaveOneOut(settings, withTypo, blr.Intercept(), blr.Penalty(0))
	if err != nil {
		log.Fatal(err)
	}
	for i, pred := range preds {
		if lo, hi := pred.Interval(0.99); withTypo[i] < lo || withTypo[i] > hi {
			fmt.Printf("row %d reads %v, but the others say %.1f to %.1f\n", i, withTypo[i], lo, hi)
		}
	}
	// Output:
	// row 3 reads 8.3, but the others say 3.1 to 5.0
}

func ExampleDesign() {
	x := mat.NewVecDense(3, []float64{1, 2, 3})
	design, err := blr.Design(x, blr.Constant(), blr.Polynomial(2))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(mat.Formatted(design))
	// Output:
	// ⎡1  1  1⎤
	// ⎢1  2  4⎥
	// ⎣1  3  9⎦
}

// Passing the last result back in expands each new row without allocating.
func ExampleExpand() {
	bases := []blr.Basis{blr.Constant(), blr.Polynomial(3)}
	var features []float64
	for _, x := range [][]float64{{2}, {10}} {
		var err error
		if features, err = blr.Expand(features, x, bases...); err != nil {
			log.Fatal(err)
		}
		fmt.Println(features)
	}
	// Output:
	// [1 2 4 8]
	// [1 10 100 1000]
}

func ExamplePolynomial() {
	features, err := blr.Expand(nil, []float64{2, 3}, blr.Polynomial(2))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(features) // x₀, x₁, x₀², x₀x₁, x₁²
	// Output: [2 3 4 6 9]
}

func ExampleRBF() {
	centers := mat.NewVecDense(3, []float64{0, 1, 2})
	features, err := blr.Expand(nil, []float64{0}, blr.RBF(centers, 1))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4f\n", features)
	// Output: [1.0000 0.6065 0.1353]
}

// A daily cycle, straight from a Unix time.
func ExampleFourier() {
	const day = 24 * 60 * 60
	sixInTheMorning := 20000*day + day/4.0
	features, err := blr.Expand(nil, []float64{sixInTheMorning}, blr.Fourier(day, 2))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(features)
	// Output: [1 0 0 -1]
}

func ExampleFlat() {
	// Column 0 is a treatment, whose effect is to be reported. Column 1 is only adjusted for.
	x := mat.NewDense(8, 2, []float64{0, 3, 0, 1, 0, 4, 0, 2, 1, 2, 1, 4, 1, 1, 1, 3})
	y := []float64{5, 3, 4, 6, 8, 6, 5, 7}
	for _, flat := range [][]int{nil, {0}} {
		post, err := blr.Fit(x, y, blr.Intercept(), blr.Standardize(), blr.Flat(flat...))
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("flat columns %v: the effect is %.2f\n", flat, post.Mean()[1])
	}
	// Output:
	// flat columns []: the effect is 1.04
	// flat columns [0]: the effect is 2.00
}

func ExampleGroups() {
	// A flat slope for the day, and a random intercept for each of 40 subjects.
	const subjects, days = 40, 5
	rng := rand.New(rand.NewPCG(1, 2))
	x := mat.NewDense(subjects*days, 1+subjects, nil)
	var y []float64
	for subject := range subjects {
		level := 3 * rng.NormFloat64()
		for day := range days {
			x.Set(len(y), 0, float64(day))
			x.Set(len(y), 1+subject, 1)
			y = append(y, 10+2*float64(day)+level+rng.NormFloat64())
		}
	}
	group := make([]int, 1+subjects) // all in group 0; the entry of a flat column is ignored
	post, err := blr.Fit(x, y, blr.Intercept(), blr.Flat(0), blr.Groups(group))
	if err != nil {
		log.Fatal(err)
	}
	summary, err := post.Summary()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(summary)
	// Output:
	//               Mean    Scale   2.5%  97.5%  P(>0)
	// (Intercept)  9.895   0.5146  8.881  10.91  1.000  *
	// x0 (flat)    1.965  0.04530  1.875  2.054  1.000  *
	// and 40 grouped columns, which are in Params
	// ---
	// * the 95% credible interval excludes 0
	//
	// Group  Columns  Prior SD  Effective parameters
	// 0           40     3.178                 38.38
	//
	// Noise scale: 0.906 on 198 degrees of freedom
	// Rows: 200,  effective parameters: 40.38 of 42,  form: primal
	// Penalty: 1,  R-squared: 0.9650,  log evidence: -349.07
}
