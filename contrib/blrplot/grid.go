package blrplot

import (
	"fmt"
	"slices"

	"github.com/blr/blr"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// newGrid returns the inputs in rising order, and a row of features for each.
func newGrid(post *blr.Posterior, at []float64, bases []blr.Basis) ([]float64, *mat.Dense, error) {
	if err := checkFitted(post); err != nil {
		return nil, nil, err
	}
	if len(at) < 2 {
		return nil, nil, errorf(blr.ErrShape, "at has %d entries, and a curve needs 2 or more", len(at))
	}
	if err := checkValues("at", at); err != nil {
		return nil, nil, err
	}
	at = slices.Sorted(slices.Values(at))
	design := mat.NewDense(len(at), 1, at)
	if len(bases) > 0 {
		var err error
		if design, err = blr.Design(design, bases...); err != nil {
			return nil, nil, fmt.Errorf("expanding at: %w", err)
		}
	}
	_, got := design.Dims()
	if want, _ := post.Dims(); got != want {
		return nil, nil, errorf(blr.ErrShape, "the model has %d features but an input gives %d; pass the bases it was fitted with", want, got)
	}
	return at, design, nil
}

// inputsAround returns at or, if that is empty, inputs that reach a tenth of
// the range of x beyond each end of it.
func inputsAround(at, x []float64) []float64 {
	if len(at) > 0 || len(x) == 0 {
		return at
	}
	const samples = 400
	lo, hi := widenFlat(slices.Min(x), slices.Max(x))
	reach := (hi - lo) / 10
	if reach == 0 {
		reach = 1
	}
	return floats.Span(make([]float64, samples), lo-reach, hi+reach)
}
