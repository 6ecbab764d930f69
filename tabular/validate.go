package tabular

import (
	"fmt"
	"slices"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/fit"
)

// CrossValidate predicts each row from a fit to the rows of the other folds, row i
// being in fold[i] ≥ 0. Knots, levels and variances are learned afresh for each.
// [blr.KFold] makes folds, and [blr.Score] scores the result.
func CrossValidate[T any](rows []T, target string, fold []int, parts ...Part) ([]blr.Prediction, error) {
	if err := check.Len("fold", len(fold), len(rows)); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(fold, func(f int) bool { return f < 0 }); i >= 0 {
		return nil, check.Errorf(blr.ErrOption, "fold[%d] is %d, want 0 or more", i, fold[i])
	}
	folds := slices.Compact(slices.Sorted(slices.Values(fold)))
	return holdOut(rows, target, parts, len(folds), func(k int) (training []T, heldOut []int, name string) {
		for i, f := range fold {
			if f == folds[k] {
				heldOut = append(heldOut, i)
			} else {
				training = append(training, rows[i])
			}
		}
		return training, heldOut, fmt.Sprintf("leaving out fold %d", folds[k])
	})
}

// Backtest predicts rows[cuts[0]:], each stretch up to the next cut or the end from
// a fit to all the rows before it. The cuts must rise.
func Backtest[T any](rows []T, target string, cuts []int, parts ...Part) ([]blr.Prediction, error) {
	if len(cuts) == 0 {
		return nil, check.Errorf(blr.ErrOption, "Backtest has no cut; give at least the first row to predict")
	}
	ends := append(slices.Clone(cuts[1:]), len(rows))
	for k, cut := range cuts {
		if cut < 1 || cut >= ends[k] {
			return nil, check.Errorf(blr.ErrOption, "cuts[%d] is %d; want cuts that rise from 1 up to %d", k, cut, len(rows)-1)
		}
	}
	preds, err := holdOut(rows, target, parts, len(cuts), func(k int) (training []T, heldOut []int, name string) {
		for i := cuts[k]; i < ends[k]; i++ {
			heldOut = append(heldOut, i)
		}
		return rows[:cuts[k]], heldOut, fmt.Sprintf("fitting the rows before %d", cuts[k])
	})
	if err != nil {
		return nil, err
	}
	return preds[cuts[0]:], nil
}

// holdOut fits and predicts each of so many splits.
func holdOut[T any](rows []T, target string, parts []Part, splits int, split func(k int) (training []T, heldOut []int, name string)) ([]blr.Prediction, error) {
	f, team, err := start(parts)
	if err != nil {
		return nil, err
	}
	if _, _, _, err := read(rows, target, f); err != nil { // so that a bad row is named by its place among all
		return nil, err
	}
	preds := make([]blr.Prediction, len(rows))
	for k := range splits {
		training, heldOut, name := split(k)
		m, err := fitRows(team.Part(float64(k)/float64(splits), float64(k+1)/float64(splits)), training, target, f)
		if err == nil {
			m.core.mean.Aliases = nil // a split may confound fields by chance, and every row needs its score
			err = m.predictAll(preds, rows, func(at int) int { return heldOut[at] }, len(heldOut))
		}
		if err != nil {
			return fit.Finish(team, preds, fmt.Errorf("%w (%s)", err, name))
		}
	}
	return fit.Finish(team, preds, nil)
}
