package blr_test

import (
	"fmt"

	"github.com/blr/blr"
)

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
