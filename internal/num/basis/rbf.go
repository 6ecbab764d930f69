package basis

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/num/linalg"
)

// NewRBF copies centers. Len reports any error in its arguments.
func NewRBF(centers mat.Matrix, width float64) *RBF {
	if err := check.Positive("RBF width", width); err != nil {
		return &RBF{err: err}
	}
	centers, err := check.Matrix("RBF centers", centers)
	if err != nil {
		return &RBF{err: err}
	}
	rows, cols := centers.Dims()
	b := &RBF{centers: make([]float64, rows*cols), inputs: cols, width: width}
	view := linalg.ViewOf(centers)
	view.Read(b.centers, cols, 0, rows, 0, cols)
	return b
}

// RBF is a Gaussian bump about each center.
type RBF struct {
	unsaved
	centers []float64 // row after row
	inputs  int
	width   float64
	err     error
}

func (b *RBF) Len(inputs int) (int, error) {
	if b.err != nil {
		return 0, b.err
	}
	if inputs != b.inputs {
		return 0, check.Errorf(check.ErrShape, "x has %d inputs, but the RBF centers have %d", inputs, b.inputs)
	}
	return len(b.centers) / inputs, nil
}

func (b *RBF) Append(dst, x []float64) ([]float64, error) { return appendFeatures(dst, x, b) }

// fill subtracts before it divides, so that a shared offset costs no digits,
// and divides before it squares, so that units do not matter.
func (b *RBF) fill(dst, x []float64) {
	width := b.width
	for i := range dst {
		var squares float64
		for j, c := range b.centers[i*len(x):][:len(x)] {
			widths := (x[j] - c) / width
			if !check.IsFinite(widths) { // perhaps only the difference overflowed
				widths = (x[j]/2 - c/2) / width * 2
			}
			squares += widths * widths
		}
		dst[i] = math.Exp(-squares / 2)
	}
}
