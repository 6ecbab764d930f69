package oracle

import (
	"errors"
	"fmt"
	"math"
)

// check rejects what the formulas are not defined for. math/big would panic on most of it.
func (p Problem) check() error {
	if len(p.X) == 0 {
		return fmt.Errorf("%w: no rows", ErrNoData)
	}
	n, d := len(p.X), len(p.X[0])
	return errors.Join(
		checkRows("X", p.X, n, d),
		checkValues("Y", p.Y, n, anyValue),
		checkRows("At", p.At, len(p.At), d),
		p.Options.checkRanges(n, d),
		p.Options.checkConflicts(),
	)
}

// Lower limits for checkValues.
const (
	anyValue    = -math.MaxFloat64
	nonNegative = 0
	positive    = math.SmallestNonzeroFloat64
)

func (o Options) checkRanges(n, d int) error {
	var errs []error
	for _, v := range []struct {
		name   string
		values []float64
		length int
		least  float64
	}{
		{"NoiseVar", asSlice(o.NoiseVar), 1, positive},
		{"PriorVar", asSlice(o.PriorVar), 1, positive},
		{"Penalty", asSlice(o.Penalty), 1, nonNegative},
		{"NoisePrior", o.NoisePrior, 2, nonNegative},
		{"PriorMean", o.PriorMean, d, anyValue},
		{"PriorShapeDiag", o.PriorShapeDiag, d, nonNegative},
		{"Weights", o.Weights, n, nonNegative},
	} {
		if v.values != nil {
			errs = append(errs, checkValues(v.name, v.values, v.length, v.least))
		}
	}
	for _, j := range o.Flat {
		if j < 0 || j >= d {
			errs = append(errs, fmt.Errorf("%w: Flat names column %d of %d", ErrInput, j, d))
		}
	}
	if o.PriorShape != nil {
		errs = append(errs, checkRows("PriorShape", o.PriorShape, d, d))
	}
	return errors.Join(errs...)
}

func (o Options) checkConflicts() error {
	var conflict string
	switch {
	case o.NoiseVar != nil && o.PriorVar != nil && o.Penalty != nil:
		conflict = "NoiseVar, PriorVar and Penalty together"
	case o.PriorVar != nil && o.Penalty != nil && *o.Penalty == 0:
		conflict = "PriorVar with a flat prior"
	case o.NoisePrior != nil && !o.integratesNoise():
		conflict = "NoisePrior with NoiseVar or PriorVar"
	case o.PriorShape != nil && o.PriorShapeDiag != nil,
		o.Standardize && (o.PriorShape != nil || o.PriorShapeDiag != nil):
		conflict = "more than one of PriorShape, PriorShapeDiag and Standardize"
	default:
		return nil
	}
	return fmt.Errorf("%w: %s", ErrInput, conflict)
}

func checkRows(name string, rows [][]float64, n, d int) error {
	if len(rows) != n {
		return fmt.Errorf("%w: %s has %d rows, want %d", ErrInput, name, len(rows), n)
	}
	for i, row := range rows {
		if err := checkValues(fmt.Sprintf("%s[%d]", name, i), row, d, anyValue); err != nil {
			return err
		}
	}
	return nil
}

func checkValues(name string, values []float64, length int, least float64) error {
	if len(values) != length {
		return fmt.Errorf("%w: %s has %d entries, want %d", ErrInput, name, len(values), length)
	}
	for i, v := range values {
		if !(v >= least && v <= math.MaxFloat64) {
			return fmt.Errorf("%w: %s[%d] is %v", ErrInput, name, i, v)
		}
	}
	return nil
}

func asSlice(v *float64) []float64 {
	if v == nil {
		return nil
	}
	return []float64{*v}
}
