package linalg

// Precision is float64 or double-double.
type Precision int

// The precisions, in rising order.
const (
	Float64 Precision = iota
	Extended
)

// Epsilon returns the typical error of a long sum of products, relative to the
// sum of their sizes.
func (p Precision) Epsilon() float64 {
	if p == Extended {
		return 3e-32
	}
	return 2e-16
}

// Cost returns the time of an operation, relative to float64 (BenchmarkGram).
func (p Precision) Cost() float64 {
	if p == Extended {
		return 10
	}
	return 1
}

// smallFlops is the work up to which double-double costs so little, about 0.3 ms
// (BenchmarkGram), that float64 is not worth trying.
const smallFlops = 1e6

var precisions = []Precision{Float64, Extended}

// Precisions lists the precisions to try in turn on a task of the given cost.
func Precisions(flops float64) []Precision {
	if flops <= smallFlops {
		return precisions[Extended:]
	}
	return precisions
}
