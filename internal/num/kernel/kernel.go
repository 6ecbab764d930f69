// Package kernel holds the innermost loops of the library. It knows slices and
// strides, but no matrices.
//
// Each function runs assembly where the CPU allows, and otherwise its Go twin,
// which stands beside it and also finishes what is left of a ragged length.
// The wrappers check every bound, because the assembly checks none.
//
// Products work on panels. A panel is [Width] columns of a matrix, stored row
// after row, so that a tile reads its operands in order.
package kernel

//go:generate go run ./asmgen

// Width is the number of columns in a panel, and of lanes in a vector.
const Width = 4

// Name identifies the kernels in use: "avx512", "avx2", "neon" or "go".
func Name() string {
	switch {
	case useAVX512:
		return "avx512"
	case useSIMD:
		return simdName
	}
	return "go"
}

// vectorPart returns how many of n elements the assembly takes.
func vectorPart(n int) int {
	if useSIMD {
		return n &^ (Width - 1)
	}
	return 0
}

// first returns the address of s, once sure that it has n > 0 elements.
func first(s []float64, n int) *float64 {
	_ = s[n-1]
	return &s[0]
}

func total(sums *[Width]float64) float64 { return (sums[0] + sums[1]) + (sums[2] + sums[3]) }
