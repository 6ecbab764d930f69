package basis

import "github.com/blr/blr/internal/check"

// Constant is the one feature 1.
type Constant struct{ unsaved }

func (Constant) Len(inputs int) (int, error) {
	if err := CheckInputCount(inputs); err != nil {
		return 0, err
	}
	return 1, nil
}

func (b Constant) Append(dst, x []float64) ([]float64, error) { return appendFeatures(dst, x, b) }

func (Constant) fill(dst, _ []float64) { dst[0] = 1 }

// Polynomial is the products of 1 to Degree inputs.
type Polynomial struct {
	unsaved
	Degree int
}

func (b Polynomial) Len(inputs int) (int, error) {
	if b.Degree < 1 {
		return 0, check.Errorf(check.ErrOption, "Polynomial degree is %d, want at least 1", b.Degree)
	}
	if err := CheckInputCount(inputs); err != nil {
		return 0, err
	}
	// The binomial coefficient, factor by factor. It stops at the limit, which
	// comes within a few steps and before uint64 overflows.
	few, many := uint64(min(inputs, b.Degree)), uint64(max(inputs, b.Degree))
	count := uint64(1)
	for k := uint64(1); k <= few; k++ {
		count = count * (many + k) / k
		if count-1 > check.MaxValues {
			return 0, check.Errorf(check.ErrTooLarge, "Polynomial(%d) of %d inputs has over %d features", b.Degree, inputs, check.MaxValues)
		}
	}
	return int(count - 1), nil
}

func (b Polynomial) Append(dst, x []float64) ([]float64, error) { return appendFeatures(dst, x, b) }

// fill makes each feature with one multiplication. The terms that begin with xᵢ
// are xᵢ times the terms of one degree less that use no earlier input, and
// those are a tail of that degree's block.
func (b Polynomial) fill(dst, x []float64) {
	start, end := 0, copy(dst, x)
	for degree := 1; degree < b.Degree; degree++ {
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
