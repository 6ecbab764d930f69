package blr_test

import (
	"fmt"
	"log"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
)

// The textbook's formulas in plain gonum, for a noise variance σn² and a prior
// N(0, σp²I). Each row of X is one of N observations of D features.
func Example_textbook() {
	const noiseVar, priorVar = 0.25, 2.0
	x := mat.NewDense(4, 2, []float64{1, 0.5, 1, 1.5, 1, 2, 1, 3.5})
	y := mat.NewVecDense(4, []float64{1.2, 2.9, 4.1, 6.8})
	at := mat.NewVecDense(2, []float64{1, 5})
	n, d := x.Dims()

	// shiftedInverse returns (ab + cI)⁻¹.
	shiftedInverse := func(a, b mat.Matrix, c float64) *mat.Dense {
		var m mat.Dense
		m.Mul(a, b)
		for i := range m.RawMatrix().Rows {
			m.Set(i, i, m.At(i, i)+c)
		}
		if err := m.Inverse(&m); err != nil {
			log.Fatal(err)
		}
		return &m
	}
	const penalty = noiseVar / priorVar // λ

	// D×D:  Σ = σn²(XᵀX + λI)⁻¹,  μ = ΣXᵀy/σn²
	var primalMean, primalCov mat.Dense
	primalCov.Scale(noiseVar, shiftedInverse(x.T(), x, penalty))
	primalMean.Product(&primalCov, x.T(), y)
	primalMean.Scale(1/noiseVar, &primalMean)

	// N×N:  K = Xᵀ(XXᵀ + λI)⁻¹,  μ = Ky,  Σ = σp²(I − KX)
	var gain, dualMean, dualCov mat.Dense
	gain.Mul(x.T(), shiftedInverse(x, x.T(), penalty))
	dualMean.Mul(&gain, y)
	dualCov.Mul(&gain, x)
	dualCov.Sub(mat.NewDiagDense(d, []float64{1, 1}), &dualCov)
	dualCov.Scale(priorVar, &dualCov)

	post, err := blr.Fit(x, y.RawVector().Data, blr.NoiseVar(noiseVar), blr.PriorVar(priorVar))
	if err != nil {
		log.Fatal(err)
	}
	cov, err := post.Covariance()
	if err != nil {
		log.Fatal(err)
	}
	pred, err := post.Predict(at.RawVector().Data)
	if err != nil {
		log.Fatal(err)
	}
	mean := mat.NewVecDense(d, post.Mean())
	fmt.Printf("Fit: μ = %.4f, prediction %.4f with variance %.4f\n", post.Mean(), pred.Mean, pred.Variance())

	// In either form, the prediction at x* has the mean x*ᵀμ and the variance x*ᵀΣx* + σn².
	compare := func(size int, μ mat.Vector, Σ mat.Matrix) {
		predMean, predVar := mat.Dot(at, μ), mat.Inner(at, Σ, at)+noiseVar
		fmt.Printf("%d×%[1]d: same mean %t, covariance %t, predictive mean %t, predictive variance %t\n", size,
			mat.EqualApprox(μ, mean, 1e-10), mat.EqualApprox(Σ, cov, 1e-10),
			math.Abs(predMean-pred.Mean) < 1e-10, math.Abs(predVar-pred.Variance()) < 1e-10)
	}
	compare(d, primalMean.ColView(0), &primalCov)
	compare(n, dualMean.ColView(0), &dualCov)
	// Output:
	// Fit: μ = [0.2777 1.8473], prediction 9.5141 with variance 0.7937
	// 2×2: same mean true, covariance true, predictive mean true, predictive variance true
	// 4×4: same mean true, covariance true, predictive mean true, predictive variance true
}
