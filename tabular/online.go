package tabular

import (
	"cmp"
	"math/rand/v2"
	"sync"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/online"
	"github.com/blr/blr/tabular/internal/predict"
)

// An Online is a [Model] that goes on learning, from new rows and of new levels. Knots, centres,
// the dispersion of [Counts], the tails of [Robust] and the model of [NoiseBy] stay as they were fitted.
// With several large factors it is an approximate filter, so that all of them can grow at a constant cost for each row.
//
// It is safe for concurrent use, and its readers do not wait for one another. A call that
// fails changes nothing. It marshals as binary and JSON, and must not be copied.
type Online[T any] struct {
	// A writer holds writing throughout, and mu only while it changes what readers see.
	writing sync.Mutex
	mu      sync.RWMutex
	stream[T]
}

// A stream is what the lock of an [Online] guards.
type stream[T any] struct {
	state  *online.Model
	fitted *Model[T]         // Its reader shares the dictionaries of the state.
	target *fields.Reader[T] // or nil, with the reason
	reason error
}

// newStream takes the way to make the state of a fitted model, given the dictionaries by which rows are read.
func newStream[T any](core *predict.Model, newState func(*predict.Model, []*fields.Dictionary) (*online.Model, error)) (s stream[T], err error) {
	s.fitted, err = bind[T](core)
	if err != nil {
		return s, err
	}
	s.target, s.reason = fields.NewReader[T](core.Inputs.Target(core.Target))
	s.state, err = newState(core, s.fitted.reader.Dictionaries())
	return s, err
}

// Online returns a model that starts from m, which is unchanged. With a [Trend] it is a Kalman filter: it takes
// its rows in time order, and keeps the variances of all its terms as they were fitted. It knows only where the
// trend stands now, and forecasts an earlier time backwards from there. A trend that was fitted
// to too few times, or saved by an earlier release, is [blr.ErrOption].
func (m *Model[T]) Online() (*Online[T], error) {
	if !m.isFitted() {
		return nil, check.ErrNotFitted
	}
	s, err := newStream[T](m.core, online.New)
	if err != nil {
		return nil, err
	}
	return &Online[T]{stream: s}, nil
}

// lockToRead takes a reader's lock, unless o is nil or holds no model.
func (o *Online[T]) lockToRead() error {
	if o == nil {
		return check.ErrNotFitted
	}
	return o.hold(o.mu.RLocker())
}

func (o *Online[T]) lockToWrite() error {
	if o == nil {
		return check.ErrNotFitted
	}
	return o.hold(&o.writing)
}

// change makes a short change, for which readers wait.
func (o *Online[T]) change(step func(*online.Model) error) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return step(o.state)
}

// replace changes a copy, while readers go on with the model as it was.
func (o *Online[T]) replace(step func(*online.Model) error) error {
	next := o.state.Clone()
	if err := step(next); err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.state = next
	return nil
}

func (o *Online[T]) hold(lock sync.Locker) error {
	lock.Lock()
	if o.state == nil {
		lock.Unlock()
		return check.ErrNotFitted
	}
	return nil
}

// Add learns from all of the rows, or from none. A new level gets effects of its own, unless its label
// is [Fixed], which is [blr.ErrNoData]. Under a [Trend] a row may share the latest time, and an
// earlier one is a [RowError] of [blr.ErrOption]. Without a trend, the variances of the terms follow the rows, and so do the
// weights of earlier successes and counts. A row costs a few times what [Online.Outcome] does, and for
// a struct whose levels are known it does not allocate, but for a rare copy of a large model.
func (o *Online[T]) Add(rows ...T) error {
	if err := o.lockToWrite(); err != nil {
		return err
	}
	defer o.writing.Unlock()
	if err := o.add(rows); err != nil || !o.state.IsTuningDue() {
		return err
	}
	return o.replace((*online.Model).Tune)
}

func (o *Online[T]) add(rows []T) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.target == nil {
		return o.reason
	}
	x := online.Borrow()
	defer x.Return()
	width := o.fitted.core.Mean.Design.Inputs
	inputs, targets := x.Floats(len(rows)*width), x.Floats(len(rows))
	group := o.fitted.reader.Group()
	var admission online.Admission
	for i := range rows {
		row := inputs[i*width:][:width]
		err := cmp.Or(group.Read(row, &rows[i]), o.target.Read(targets[i:], &rows[i]))
		if err == nil {
			err = o.state.Admit(x, &admission, row, targets[i], group.UnseenName)
		}
		if err != nil {
			admission.Undo()
			return exported(fields.AtRow(err, i))
		}
	}
	for i, y := range targets {
		o.state.Learn(x, inputs[i*width:][:width], y)
	}
	return nil
}

// Outcome is [Model.Outcome] given all the rows so far. It costs the square of
// the columns beside those of the large factors, and for a struct it does not allocate.
func (o *Online[T]) Outcome(row T) (Outcome, error) {
	if err := o.lockToRead(); err != nil {
		return Outcome{}, err
	}
	defer o.mu.RUnlock()
	x := online.Borrow()
	defer x.Return()
	values, err := o.fitted.read(&x.Scratch, &row)
	if err != nil {
		return Outcome{}, ofOneRow(err)
	}
	outcome, err := o.state.Outcome(x, values)
	return Outcome{outcome}, ofOneRow(err)
}

// Sample is [Model.Sample] given all the rows so far. To choose the row with the greatest draw is Thompson sampling.
// Calls that run at once must not share a src.
func (o *Online[T]) Sample(dst []float64, rows []T, src rand.Source) ([]float64, error) {
	if err := o.lockToRead(); err != nil {
		return nil, err
	}
	defer o.mu.RUnlock()
	dst, err := o.state.Sample(dst, o.fitted.together(rows), newRand(src))
	return dst, exported(err)
}

// Decay makes every row so far count gamma times as much, for a gamma above 0 and up to 1. It
// stops at a few rows' worth, of the noise and of each [Fixed] coefficient, so an idle model goes on
// answering. It factorises again, at a cost that is linear in the levels and cubic in the other columns.
func (o *Online[T]) Decay(gamma float64) error {
	if err := o.lockToWrite(); err != nil {
		return err
	}
	defer o.writing.Unlock()
	decay := func(m *online.Model) error { return m.Decay(gamma) }
	if o.state.IsLarge() {
		return o.replace(decay)
	}
	return o.change(decay)
}

// Drop frees a level, which is then as one never seen. The other terms keep what its rows taught them.
// It no longer counts in [Online.Relearn]. Name it as [Model.Profile] does, which for a number is in decimal.
// A level that the model does not have is [blr.ErrNoData], and one of a [Fixed] label is [blr.ErrOption].
func (o *Online[T]) Drop(field, level string) error {
	if err := o.lockToWrite(); err != nil {
		return err
	}
	defer o.writing.Unlock()
	return o.change(func(m *online.Model) error { return m.Drop(field, level) })
}

// Relearn searches afresh for the variances of the terms, which [Online.Add] follows by itself, and for the
// correlations of [Correlated], which it does not. Under normal noise the model is then the batch fit on the same
// columns. It does nothing while a rate rests on under about ten events. It costs some tens of times
// what [Online.Decay] does, and readers do not wait for it. With several large factors it reads
// the latest rows again and settles the variances, and the correlations stay as they were fitted.
// With a [Trend] it does nothing.
func (o *Online[T]) Relearn() error {
	if err := o.lockToWrite(); err != nil {
		return err
	}
	defer o.writing.Unlock()
	return o.replace((*online.Model).Relearn)
}

// Model returns a snapshot, to explain or to serve. Its warnings about the rows are those of the first fit.
func (o *Online[T]) Model() (*Model[T], error) {
	if err := o.lockToRead(); err != nil {
		return nil, err
	}
	defer o.mu.RUnlock()
	snapshot, err := o.state.Snapshot()
	if err != nil {
		return nil, err
	}
	return bind[T](snapshot)
}
