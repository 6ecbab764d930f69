package blr_test

import (
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr"
)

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
