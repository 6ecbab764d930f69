package blr_test

import (
	"fmt"
	"log"
	"math"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"

	"github.com/blr/blr"
)

func ExampleNormalMLE() {
	x := mat.NewDense(4, 2, []float64{
		1, 2,
		2, 1,
		3, 5,
		6, 4,
	})
	n, err := blr.NormalMLE(x, nil)
	if err != nil {
		log.Fatal(err)
	}
	var cov mat.SymDense
	n.CovarianceMatrix(&cov)
	fmt.Println(n.Mean(nil))
	fmt.Println(mat.Formatted(&cov))
	// Output:
	// [3 3]
	// ⎡ 3.5  1.75⎤
	// ⎣1.75   2.5⎦
}

// Two readings of one quantity combine, and the sharper one counts for more.
func ExampleNormalProduct() {
	rough, _ := distmv.NewNormal([]float64{10}, mat.NewSymDense(1, []float64{4}), nil)
	sharp, _ := distmv.NewNormal([]float64{15}, mat.NewSymDense(1, []float64{1}), nil)
	n, logKappa, err := blr.NormalProduct(rough, sharp, nil)
	if err != nil {
		log.Fatal(err)
	}
	var cov mat.SymDense
	n.CovarianceMatrix(&cov)
	fmt.Printf("mean %g, variance %g, κ %.4f\n", n.Mean(nil)[0], cov.At(0, 0), math.Exp(logKappa))
	// Output: mean 14, variance 0.8, κ 0.0146
}

// The likelihood of three points on a line, as a density of its offset and slope.
func ExampleChangeOfVariables() {
	y := []float64{1, 2, 6}
	design := mat.NewDense(3, 2, []float64{
		1, -1,
		1, 0,
		1, 1,
	})
	noise := mat.NewDiagDense(3, []float64{3, 3, 3})
	n, _, err := blr.ChangeOfVariables(y, design, nil, noise, nil)
	if err != nil {
		log.Fatal(err)
	}
	var cov mat.SymDense
	n.CovarianceMatrix(&cov)
	fmt.Println("mean", n.Mean(nil), "variances", cov.At(0, 0), cov.At(1, 1))
	// Output: mean [3 2.5] variances 1 1.5
}

func ExampleDist() {
	delivery := blr.Dist{Mean: 30, Scale: 2, DoF: 10} // minutes

	lo, hi := delivery.Interval(0.95)
	fmt.Printf("95%% of deliveries take %.1f to %.1f minutes\n", lo, hi)
	fmt.Printf("99%% take under %.1f\n", delivery.Quantile(0.99))
	fmt.Printf("%.1f%% take over 35\n", 100*delivery.Survival(35))
	// Output:
	// 95% of deliveries take 25.5 to 34.5 minutes
	// 99% take under 35.5
	// 1.6% take over 35
}

// The fewer rows there are to learn the noise from, the wider the interval.
func ExampleDist_Interval() {
	for _, dof := range []float64{2, 5, 30, 0} { // 0 is the normal
		lo, hi := blr.Dist{Scale: 1, DoF: dof}.Interval(0.95)
		fmt.Printf("DoF %2g: %.3f to %.3f\n", dof, lo, hi)
	}
	// Output:
	// DoF  2: -4.303 to 4.303
	// DoF  5: -2.571 to 2.571
	// DoF 30: -2.042 to 2.042
	// DoF  0: -1.960 to 1.960
}

func ExampleDist_Survival() {
	normal := blr.Dist{Scale: 1}
	fmt.Printf("Survival(10) = %.4g\n", normal.Survival(10))
	fmt.Printf("1 − CDF(10)  = %.4g\n", 1-normal.CDF(10))
	// Output:
	// Survival(10) = 7.62e-24
	// 1 − CDF(10)  = 0
}
