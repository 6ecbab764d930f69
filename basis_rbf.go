package blr

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/check"
)

// RBF returns the basis of Gaussian bumps exp(−‖x−c‖²/(2·width²)), one for each
// row c of centers, which it copies. A width that is not positive and finite is
// [ErrOption].
func RBF(centers mat.Matrix, width float64) Basis {
	if !(width > 0 && check.IsFinite(width)) {
		return &rbfBasis{err: check.Errorf(ErrOption, "RBF width is %v, want a positive finite number", width)}
	}
	rows, cols, err := check.Dims("RBF centers", centers)
	if err == nil {
		err = check.Size("RBF centers", rows, cols)
	}
	if err == nil {
		err = check.FiniteMatrix("RBF centers", centers)
	}
	if err != nil {
		return &rbfBasis{err: err}
	}
	b := &rbfBasis{centers: make([]float64, rows*cols), inputs: cols, width: width}
	for i := range rows {
		mat.Row(b.centers[i*cols:][:cols], i, centers)
	}
	return b
}

type rbfBasis struct {
	centers []float64 // row after row
	inputs  int
	width   float64
	err     error
}

func (b *rbfBasis) Len(inputs int) (int, error) {
	if b.err != nil {
		return 0, b.err
	}
	if inputs != b.inputs {
		return 0, check.Errorf(ErrShape, "x has %d inputs, but the RBF centers have %d", inputs, b.inputs)
	}
	return len(b.centers) / inputs, nil
}

func (b *rbfBasis) Append(dst, x []float64) ([]float64, error) { return appendFeatures(dst, x, b) }

// fill subtracts before it divides, so that a shared offset costs no digits,
// and divides before it squares, so that units do not matter.
func (b *rbfBasis) fill(dst, x []float64) {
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
