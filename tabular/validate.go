package tabular

import (
	"fmt"
	"slices"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/tabular/internal/outcome"
	"github.com/blr/blr/tabular/internal/regression"
)

// CrossValidate predicts each row from a fit to the rows of the other folds, row i
// being in fold[i] ≥ 0. Knots, levels and variances are learned afresh for each.
// [blr.KFold] makes folds, and [blr.Score] scores the result. Under a target part it
// is [blr.ErrOption]; use [CrossValidateOutcomes].
func CrossValidate[T any](rows []T, target string, fold []int, parts ...Part) ([]blr.Prediction, error) {
	return crossValidate(validation[T, blr.Prediction]{rows, target, parts, predictions[T](), "CrossValidate"}, fold)
}

// CrossValidateOutcomes is [CrossValidate] for any target, and [Score] scores the result. That skips
// a row with a weight, trials or exposure of 0; the outcome of the last two is a certain 0.
func CrossValidateOutcomes[T any](rows []T, target string, fold []int, parts ...Part) ([]Outcome, error) {
	return crossValidate(validation[T, Outcome]{rows, target, parts, heldOutOutcomes[T](), ""}, fold)
}

// Backtest predicts rows[cuts[0]:], each stretch up to the next cut or the end from
// a fit to all the rows before it. The cuts must rise. Under a target part it is
// [blr.ErrOption]; use [BacktestOutcomes].
func Backtest[T any](rows []T, target string, cuts []int, parts ...Part) ([]blr.Prediction, error) {
	return backtest(validation[T, blr.Prediction]{rows, target, parts, predictions[T](), "Backtest"}, cuts)
}

// BacktestOutcomes is [Backtest] for any target, with the outcomes of [CrossValidateOutcomes].
func BacktestOutcomes[T any](rows []T, target string, cuts []int, parts ...Part) ([]Outcome, error) {
	return backtest(validation[T, Outcome]{rows, target, parts, heldOutOutcomes[T](), ""}, cuts)
}

// heldOutOutcomes predicts training rows, which may have a weight or a size of 0, and are then absent.
func heldOutOutcomes[T any]() batch[T, Outcome] {
	read := func(m *Model[T], s *regression.Scratch, row *T) ([]float64, error) {
		values, err := m.readSized(s, row)
		if values != nil && m.core.Family.SizeOf(values) == 0 {
			return values, nil
		}
		return values, err
	}
	return batch[T, Outcome]{read, func(c *core, s *regression.Scratch, row []float64, eta blr.Dist) (Outcome, error) {
		if c.Family.SizeOf(row) == 0 {
			return Outcome{dist: outcome.Binomial(blr.Dist{}, 0), absent: true}, nil
		}
		o, err := c.outcome(s, row, eta)
		o.absent = c.weightOf(row) == 0
		return o, err
	}}
}

// A validation predicts some training rows from fits to others.
type validation[T, P any] struct {
	rows      []T
	target    string
	parts     []Part
	batch     batch[T, P]
	plainCall string // the name of a call that takes no target part, or ""
}

func crossValidate[T, P any](v validation[T, P], fold []int) ([]P, error) {
	rows := v.rows
	if err := check.Len("fold", len(fold), len(rows)); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(fold, func(f int) bool { return f < 0 }); i >= 0 {
		return nil, check.Errorf(blr.ErrOption, "fold[%d] is %d, want 0 or more", i, fold[i])
	}
	folds := slices.Compact(slices.Sorted(slices.Values(fold)))
	return v.holdOut(len(folds), func(k int) (training []T, heldOut []int, name string) {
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

func backtest[T, P any](v validation[T, P], cuts []int) ([]P, error) {
	rows := v.rows
	if len(cuts) == 0 {
		return nil, check.Errorf(blr.ErrOption, "there is no cut; give at least the first row to predict")
	}
	ends := append(slices.Clone(cuts[1:]), len(rows))
	for k, cut := range cuts {
		if cut < 1 || cut >= ends[k] {
			return nil, check.Errorf(blr.ErrOption, "cuts[%d] is %d; want cuts that rise from 1 up to %d", k, cut, len(rows)-1)
		}
	}
	preds, err := v.holdOut(len(cuts), func(k int) (training []T, heldOut []int, name string) {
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
func (v validation[T, P]) holdOut(splits int, split func(k int) (training []T, heldOut []int, name string)) ([]P, error) {
	rows, target := v.rows, v.target
	f, team, err := start(v.parts)
	if err != nil {
		return nil, err
	}
	t, _, _, err := read(rows, target, f) // so that a bad row is named by its place among all
	if err == nil && v.plainCall != "" {
		err = requirePlain(t.Family.Kind, v.plainCall, v.plainCall+"Outcomes")
	}
	if err != nil {
		return nil, err
	}
	preds := make([]P, len(rows))
	for k := range splits {
		training, heldOut, name := split(k)
		m, err := fitRows(team.Part(float64(k)/float64(splits), float64(k+1)/float64(splits)), training, target, f)
		if err == nil {
			m.core.mean.Aliases = nil // a split may confound fields by chance, and every row needs its score
			err = v.batch.some(m, preds, rows, func(at int) int { return heldOut[at] }, len(heldOut))
		}
		if err != nil {
			return fit.Finish(team, preds, fmt.Errorf("%w (%s)", err, name))
		}
	}
	return fit.Finish(team, preds, nil)
}
