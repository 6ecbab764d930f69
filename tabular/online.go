package tabular

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/model/report"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/online"
)

// An Online is a [Model] that goes on learning, from new rows and of new levels. Knots, centres,
// the dispersion of [Counts], the tails of [Robust] and the model of [NoiseBy] stay as they were fitted.
//
// It is safe for concurrent use, and its readers do not wait for one another. A call that
// fails changes nothing. It marshals as binary and JSON, and must not be copied.
type Online[T any] struct {
	mu sync.RWMutex
	stream[T]
}

// A stream is what the lock of an [Online] guards.
type stream[T any] struct {
	fitted Model[T] // whose reader gives each level its ID
	state  *online.State
	target *fields.Reader[T] // or nil, with the reason
	reason error
}

// Online returns a model that starts from m, which is unchanged. A model with a [Trend] is [blr.ErrOption].
func (m *Model[T]) Online() (*Online[T], error) {
	if !m.isFitted() {
		return nil, check.ErrNotFitted
	}
	if err := m.core.checkTimeless(); err != nil {
		return nil, err
	}
	if m.core.noise != nil && m.core.mean.Exact && !m.core.Family.IsDiscrete() {
		return nil, check.Errorf(blr.ErrNoData, "the model fits its rows exactly, so Robust and NoiseBy have learned nothing of the noise; fit more rows first")
	}
	state, err := online.New(m.core.mean, m.core.Inputs, m.core.Family.IsDiscrete())
	if err != nil {
		return nil, err
	}
	s, err := newStream[T](m.core, state)
	if err != nil {
		return nil, err
	}
	return &Online[T]{stream: s}, nil
}

func (c *core) checkTimeless() error {
	for _, name := range c.mean.Names {
		if kindOf(name) == trend {
			return check.Errorf(blr.ErrOption, "%s cannot go online, as its knots end with the training rows; fit it again as rows arrive, or leave the time out, of Auto too, and follow drift by Decay", report.Printable(name))
		}
	}
	return nil
}

func newStream[T any](c *core, state *online.State) (s stream[T], err error) {
	own := *c
	own.familiar = slices.Clone(c.familiar)
	fitted, err := bind[T](&own)
	if err != nil {
		return s, err
	}
	for k, in := range c.Inputs {
		place := inputs(c.Inputs).start(k)
		for _, name := range in.Levels {
			fitted.reader.SetLevel(place, name, -1)
		}
		state.EachLevel(place, func(name string, id int) { fitted.reader.SetLevel(place, name, id) })
	}
	s = stream[T]{fitted: *fitted, state: state}
	s.target, s.reason = fields.NewReader[T]([]fields.Input{{Field: c.target, Role: fields.AsNumber, Width: 1, Nulls: true}})
	return s, nil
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
	return o.hold(&o.mu)
}

func (o *Online[T]) hold(lock sync.Locker) error {
	if lock.Lock(); o.state == nil {
		lock.Unlock()
		return check.ErrNotFitted
	}
	return nil
}

// Outcome is [Model.Outcome] given all the rows so far. It costs the square of
// the columns beside the largest factor's, and for a struct it does not allocate.
func (o *Online[T]) Outcome(row T) (Outcome, error) {
	if err := o.lockToRead(); err != nil {
		return Outcome{}, err
	}
	defer o.mu.RUnlock()
	c, x := o.fitted.core, online.Borrow()
	defer x.Return()
	values, err := o.fitted.readSized(&x.Scratch, &row)
	if err == nil {
		err = c.checkRowEstimable(&x.Scratch, values)
	}
	if err != nil {
		return Outcome{}, err
	}
	eta, err := finite(o.state.At(x, values))
	if err != nil {
		return Outcome{}, err
	}
	return c.outcomeOf(eta, values, c.rowUnder(&x.Scratch, values, o.state.NoiseVar()))
}

// Sample is [Model.Sample] given all the rows so far. To choose the row with the greatest draw is Thompson sampling.
// Calls that run at once must not share a src.
func (o *Online[T]) Sample(dst []float64, rows []T, src rand.Source) ([]float64, error) {
	if err := o.lockToRead(); err != nil {
		return nil, err
	}
	defer o.mu.RUnlock()
	rng, x := newRand(src), online.Borrow()
	defer x.Return()
	at, another := o.state.Draw(rng)
	return o.fitted.sample(&x.Scratch, dst, rows, rng, o.state.NoiseVar(), another, func(row []float64) float64 { return at(x, row) })
}

// Decay makes every row so far count gamma times as much, for a gamma above 0 and up to 1. It
// stops at a few rows' worth, of the noise and of each [Fixed] coefficient, so an idle model goes on
// answering. It factorises again, at a cost that is linear in the levels and cubic in the other columns.
func (o *Online[T]) Decay(gamma float64) error {
	if err := o.lockToWrite(); err != nil {
		return err
	}
	defer o.mu.Unlock()
	if !(gamma > 0 && gamma <= 1) {
		return check.Errorf(blr.ErrOption, "Decay(%v): want a factor above 0 and up to 1", gamma)
	}
	o.state.Decay(gamma)
	return nil
}

// Drop frees a level, which is then as one never seen. The other terms keep what its rows taught them.
// It no longer counts in [Online.Relearn]. Name it as [Model.Profile] does, which for a number is in decimal.
// A level that the model does not have is [blr.ErrNoData], and one of a [Fixed] label is [blr.ErrOption].
func (o *Online[T]) Drop(field, level string) error {
	if err := o.lockToWrite(); err != nil {
		return err
	}
	defer o.mu.Unlock()
	c := o.fitted.core
	k := inputs(c.Inputs).index(field, fields.AsLabel)
	if k < 0 {
		return check.Errorf(blr.ErrOption, "the model reads no label %q", field)
	}
	place := inputs(c.Inputs).start(k)
	if c.isFixedLabel(place) {
		return check.Errorf(blr.ErrOption, "field %q is Fixed, which has no prior for a level to return to; use Factor", field)
	}
	id, ok := o.fitted.reader.Level(place, level)
	if !ok {
		return check.Errorf(blr.ErrNoData, "field %q has no level %q; name it as Profile does", field, level)
	}
	o.state.Drop(place, id)
	o.fitted.reader.SetLevel(place, level, -1)
	return nil
}

func (c *core) isFixedLabel(place int) bool {
	return c.mean.Design.IsFlatInput(place) || c.logVariance() != nil && c.logVariance().Design.IsFlatInput(place)
}

// Relearn learns the variances and correlations of the terms again, from sums of the rows. Under normal noise
// the model is then the batch fit on the same columns. Until then a new level is taken to differ from the
// others as much as they did at the last fit. It does nothing while a rate rests on under about ten events.
// It costs some tens of times what [Online.Decay] does, and readers wait.
func (o *Online[T]) Relearn() error {
	if err := o.lockToWrite(); err != nil {
		return err
	}
	defer o.mu.Unlock()
	if err := o.state.Relearn(); err != nil {
		return explainSums(err)
	}
	return nil
}

// explainSums replaces the advice of a batch fit, which does not suit an [Online].
func explainSums(err error) error {
	if errors.Is(err, blr.ErrSingular) {
		return check.Errorf(blr.ErrSingular, "the terms fit the rows so closely that their running sums have too few digits left; the online model is as it was, and Fit can take the rows themselves")
	}
	return err
}

// Model returns a snapshot, to explain or to serve. Its warnings about the rows are those of the first fit.
func (o *Online[T]) Model() (*Model[T], error) {
	if err := o.lockToRead(); err != nil {
		return nil, err
	}
	defer o.mu.RUnlock()
	c := o.fitted.core
	mean, err := o.state.Predictor()
	noise := c.noise
	if err == nil && c.logVariance() != nil {
		relabeled := *noise
		relabeled.LogVariance, err = o.state.Relabeled(noise.LogVariance, c.Inputs)
		noise = &relabeled
	}
	if err != nil {
		return nil, explainSums(err)
	}
	l, t := c.layout, c.widened()
	l.Inputs, t.Pairs = slices.Clone(l.Inputs), 0
	for k := range l.Inputs {
		if in, place := &l.Inputs[k], inputs(l.Inputs).start(k); in.Role == fields.AsLabel {
			in.Levels = nil
			o.state.EachLevel(place, func(name string, _ int) { in.Levels = append(in.Levels, name) })
			t.Highs[place] = math.Max(t.Lows[place], float64(len(in.Levels)-1))
		}
	}
	return bind[T](newCore(l, t, c.target, mean, noise))
}
