package blr

import "github.com/blr/blr/internal/check"

// Constant returns the basis whose one feature is 1. Its coefficient shares the
// prior of the others, whereas an intercept has a flat one.
func Constant() Basis { return constantBasis{} }

type constantBasis struct{}

func (constantBasis) Len(inputs int) (int, error) {
	if err := checkInputCount(inputs); err != nil {
		return 0, err
	}
	return 1, nil
}

func (b constantBasis) Append(dst, x []float64) ([]float64, error) { return appendFeatures(dst, x, b) }

func (constantBasis) fill(dst, _ []float64) { dst[0] = 1 }

// Polynomial returns the basis of all products of 1 to degree inputs, lowest
// degree first: x₀, x₁, x₀², x₀x₁, x₁², … It has no constant, so D inputs give
// C(D+degree, degree) − 1 features. A degree below 1 is [ErrOption].
func Polynomial(degree int) Basis { return polynomialBasis{degree} }

type polynomialBasis struct{ degree int }

func (b polynomialBasis) Len(inputs int) (int, error) {
	if b.degree < 1 {
		return 0, check.Errorf(ErrOption, "Polynomial degree is %d, want at least 1", b.degree)
	}
	if err := checkInputCount(inputs); err != nil {
		return 0, err
	}
	// The binomial coefficient, factor by factor. It stops at the limit, which
	// comes within a few steps and before uint64 overflows.
	few, many := uint64(min(inputs, b.degree)), uint64(max(inputs, b.degree))
	count := uint64(1)
	for k := uint64(1); k <= few; k++ {
		count = count * (many + k) / k
		if count-1 > check.MaxValues {
			return 0, check.Errorf(ErrTooLarge, "Polynomial(%d) of %d inputs has over %d features", b.degree, inputs, check.MaxValues)
		}
	}
	return int(count - 1), nil
}

func (b polynomialBasis) Append(dst, x []float64) ([]float64, error) {
	return appendFeatures(dst, x, b)
}

// fill makes each feature with one multiplication. The terms that begin with xᵢ
// are xᵢ times the terms of one degree less that use no earlier input, and
// those are a tail of that degree's block.
func (b polynomialBasis) fill(dst, x []float64) {
	start, end := 0, copy(dst, x)
	for degree := 1; degree < b.degree; degree++ {
		tail := dst[start:end]
		start = end
		for i, input := range x {
			terms := dst[end:][:len(tail)]
			for k, term := range tail {
				terms[k] = input * term
			}
			end += len(tail)
			if later := len(x) - 1 - i; later > 0 {
				// Of the terms in later+1 inputs, this many lack the first.
				keep := int64(len(tail)) * int64(later) / int64(later+degree)
				tail = tail[len(tail)-int(keep):]
			}
		}
	}
}
