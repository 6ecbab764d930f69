package tabular

import (
	"fmt"
	"slices"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/predict"
	"github.com/blr/blr/tabular/internal/regression"
)

// CrossValidateOutcomes predicts each row from a fit to the rows of the other folds, row i
// being in fold[i] ≥ 0. Knots, levels and variances are learned afresh for each.
// [blr.KFold] makes folds, and [Score] scores the result. That skips a row with a
// weight, trials or exposure of 0; the outcome of the last two is a certain 0.
func CrossValidateOutcomes[T any](rows []T, target string, fold []int, parts ...Part) ([]Outcome, error) {
	if err := check.Len("fold", len(fold), len(rows)); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(fold, func(f int) bool { return f < 0 }); i >= 0 {
		return nil, check.Errorf(blr.ErrOption, "fold[%d] is %d, want 0 or more", i, fold[i])
	}
	var splits []split
	for _, f := range slices.Compact(slices.Sorted(slices.Values(fold))) {
		splits = append(splits, split{
			name:      fmt.Sprintf("leaving out fold %d", f),
			isFitted:  func(i int) bool { return fold[i] != f },
			isHeldOut: func(i int) bool { return fold[i] == f },
		})
	}
	return validate(rows, target, splits, parts)
}

// BacktestOutcomes predicts rows[cuts[0]:], each stretch up to the next cut or the end from a fit to
// all the rows before it. The cuts must rise. The outcomes are like those of [CrossValidateOutcomes].
func BacktestOutcomes[T any](rows []T, target string, cuts []int, parts ...Part) ([]Outcome, error) {
	if len(cuts) == 0 {
		return nil, check.Errorf(blr.ErrOption, "there is no cut; give at least the first row to predict")
	}
	ends := append(slices.Clone(cuts[1:]), len(rows))
	var splits []split
	for k, cut := range cuts {
		if cut < 1 || cut >= ends[k] {
			return nil, check.Errorf(blr.ErrOption, "cuts[%d] is %d; want cuts that rise from 1 up to %d", k, cut, len(rows)-1)
		}
		splits = append(splits, split{
			name:      fmt.Sprintf("fitting the rows before %d", cut),
			isFitted:  func(i int) bool { return i < cut },
			isHeldOut: func(i int) bool { return cut <= i && i < ends[k] },
		})
	}
	outcomes, err := validate(rows, target, splits, parts)
	if err != nil {
		return nil, err
	}
	return outcomes[cuts[0]:], nil
}

// A split predicts some rows from a fit to others.
type split struct {
	name                string
	isFitted, isHeldOut func(i int) bool
}

// validate returns the outcome of each row that some split holds out.
func validate[T any](rows []T, target string, splits []split, parts []Part) ([]Outcome, error) {
	source := fields.Slice(rows)
	call, err := start(source, target, parts)
	if err != nil {
		return nil, err
	}
	outcomes := make([]Outcome, len(rows))
	steps := regression.NewSteps(call.Team, 1)
	err = call.Check(source) // A bad row is then refused before any fit.
	for k := 0; k < len(splits) && err == nil; k++ {
		var fitted *predict.Model
		fitted, err = call.Fit(steps.Take(1/float64(len(splits)-k)), source.Where(splits[k].isFitted))
		if err == nil {
			err = holdOut(fitted, outcomes, rows, slices.Collect(source.Where(splits[k].isHeldOut).Indices()))
		}
		if err != nil {
			err = fmt.Errorf("%w (%s)", err, splits[k].name)
		}
	}
	if err = call.Finish(err); err != nil {
		return nil, exported(err)
	}
	return outcomes, nil
}

// holdOut sets the outcomes of the rows that have some indices.
func holdOut[T any](fitted *predict.Model, dst []Outcome, rows []T, indices []int) error {
	m, err := bind[T](fitted)
	if err != nil {
		return err
	}
	batch := m.batch(dst, rows, len(indices), func(k int) int { return indices[k] })
	batch.HeldOut = true
	return fitted.Outcomes(batch)
}
