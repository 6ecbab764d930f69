package tabular

import (
	"slices"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/tabular/internal/predict"
	"github.com/blr/blr/tabular/internal/regression"
)

// An Outcome is the distribution of a new target, in its own units. It is a value, made
// without allocation. A level or probability outside 0 to 1 gives NaN, as does the zero Outcome.
type Outcome struct{ outcome predict.Outcome }

// Mean returns the expected value, which is a probability under [Binary]. It is always finite:
// under a log link it counts no more of the model's uncertainty than a training row with
// unseen levels would have, and stops at the greatest float64.
func (o Outcome) Mean() float64 { return o.outcome.Mean() }

// StdDev returns the standard deviation of the new target. Under a log link, a doubt about the mean of
// more than a factor of e counts only as far as it does in [Outcome.Mean].
func (o Outcome) StdDev() float64 { return o.outcome.StdDev() }

// MeanInterval returns the central interval that holds the expected value with the given probability.
func (o Outcome) MeanInterval(level float64) (lo, hi float64) { return o.outcome.MeanInterval(level) }

// Interval returns the central interval that holds the new target with the given
// probability. For a whole number it includes both ends, and holds at least that much.
func (o Outcome) Interval(level float64) (lo, hi float64) { return o.outcome.Interval(level) }

// Quantile returns the least y for which CDF(y) ≥ p.
func (o Outcome) Quantile(p float64) float64 { return o.outcome.Quantile(p) }

// CDF returns the probability of a target of at most y.
func (o Outcome) CDF(y float64) float64 { return o.outcome.CDF(y) }

// LogProb returns the log of the density at y, or of the probability of a whole number.
func (o Outcome) LogProb(y float64) float64 { return o.outcome.LogProb(y) }

// Unfamiliar returns the first field whose value is unlike the training rows, or "". That is
// an unseen level; a missing value in a field that had none; a number outside its training
// range, unless only [Trend] and [Seasonal] read it; a number between a far value and the others; an unset
// [Weight]; a time with a new offset from UTC, under [Seasonal] or [Calendar]; or a day of the week or an hour that a Calendar never had. Otherwise weights,
// trials and exposures count only if a term reads them.
func (o Outcome) Unfamiliar() string { return o.outcome.Unfamiliar }

// Outcome returns the distribution of the target at a row, whose own target it does not read.
// That is at the row's own trials or exposure, which must be above 0. For a struct of plain
// fields it does not allocate.
// A row that sets apart [Fixed] fields which always went together in training is [blr.ErrSingular].
func (m *Model[T]) Outcome(row T) (Outcome, error) {
	if !m.isFitted() {
		return Outcome{}, check.ErrNotFitted
	}
	s := regression.Borrow()
	defer s.Return()
	values, err := m.read(s, &row)
	if err != nil {
		return Outcome{}, ofOneRow(err)
	}
	o, err := m.core.Outcome(s, values)
	return Outcome{o}, ofOneRow(err)
}

// Outcomes is [Model.Outcome] for each row, in dst if it has room. With many columns it is
// several times faster than a loop, and agrees with one but for the last digits. It shares
// the rows among the model's workers. One bad row fails the call, and the error names the first.
func (m *Model[T]) Outcomes(dst []Outcome, rows []T) ([]Outcome, error) {
	if !m.isFitted() {
		return nil, check.ErrNotFitted
	}
	dst = slices.Grow(dst[:0], len(rows))[:len(rows)]
	if err := m.core.Outcomes(m.batch(dst, rows, len(rows), func(k int) int { return k })); err != nil {
		return nil, exported(err)
	}
	return dst, nil
}

// batch returns so many rows, each of which is rows[index(k)], and has its outcome at that index of dst.
func (m *Model[T]) batch(dst []Outcome, rows []T, count int, index func(k int) int) predict.Batch {
	return predict.Batch{
		Count: count,
		Index: index,
		Read:  func(values []float64, k int) error { return m.reader.Read(values, &rows[index(k)]) },
		Store: func(k int, o predict.Outcome) { dst[index(k)] = Outcome{o} },
	}
}
