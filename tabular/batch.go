package tabular

import (
	"cmp"
	"slices"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/regression"
)

// PredictBatch is [Model.Predict] for each row, in dst if it has room, and in the way of
// [Model.Outcomes]. Under a target part it is [blr.ErrOption].
func (m *Model[T]) PredictBatch(dst []blr.Prediction, rows []T) ([]blr.Prediction, error) {
	if !m.isFitted() {
		return nil, check.ErrNotFitted
	}
	if err := requirePlain(m.core.Family.Kind, "PredictBatch", "Outcomes"); err != nil {
		return nil, err
	}
	return predictions[T]().all(m, dst, rows)
}

// Outcomes is [Model.Outcome] for each row, in dst if it has room. With many columns it is
// several times faster than a loop, and agrees with one but for the last digits. It shares
// the rows among the model's workers. One bad row fails the call, and the error names the first.
func (m *Model[T]) Outcomes(dst []Outcome, rows []T) ([]Outcome, error) {
	if !m.isFitted() {
		return nil, check.ErrNotFitted
	}
	return batch[T, Outcome]{(*Model[T]).readSized, (*core).outcome}.all(m, dst, rows)
}

// A batch says how to read a row, and what to make of its linear predictor.
type batch[T, P any] struct {
	read   func(m *Model[T], s *regression.Scratch, row *T) ([]float64, error)
	finish func(c *core, s *regression.Scratch, row []float64, eta blr.Dist) (P, error)
}

func predictions[T any]() batch[T, blr.Prediction] {
	return batch[T, blr.Prediction]{(*Model[T]).readAll, (*core).prediction}
}

func (b batch[T, P]) all(m *Model[T], dst []P, rows []T) ([]P, error) {
	dst = slices.Grow(dst[:0], len(rows))[:len(rows)]
	if err := b.some(m, dst, rows, func(k int) int { return k }, len(rows)); err != nil {
		return nil, err
	}
	return dst, nil
}

// some sets dst[i] for the count rows i that index gives. It returns the error of the first bad row.
func (b batch[T, P]) some(m *Model[T], dst []P, rows []T, index func(k int) int, count int) error {
	const rowsPerTask = 168 // which repays packing a factor
	// A guess at the cost, which decides only how many workers share it.
	c, columns := m.core, float64(m.core.mean.Design.PlainColumns()+100)
	flops, errs := 2*columns*columns*float64(count), make([]error, count/rowsPerTask+1)
	c.mean.Team().Split(count, rowsPerTask, flops, func(_ *parallel.Worker, from, to int) {
		s := regression.Borrow()
		defer s.Return()
		table, first := linalg.ScratchMatrix(&s.Worker, to-from, c.mean.Design.Inputs, linalg.Float64), &errs[from/rowsPerTask]
		for k := range table.Rows {
			mark := s.Mark()
			row, err := b.read(m, s, &rows[index(from+k)])
			if err == nil {
				err = c.checkRowEstimable(s, row)
			}
			if err != nil {
				table.Rows, *first = k, atRow(err, index(from+k))
				break
			}
			copy(table.HighRow(k), row)
			s.Release(mark)
		}
		c.mean.AtEach(s, table, func(k int, eta blr.Dist) bool {
			defer s.Release(s.Mark())
			eta, err := c.drifted(s, eta)
			if err == nil {
				dst[index(from+k)], err = b.finish(c, s, table.HighRow(k), eta)
			}
			if err != nil {
				*first = atRow(err, index(from+k))
			}
			return err == nil
		})
	})
	return cmp.Or(errs...)
}
