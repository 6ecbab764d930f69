package blr

import (
	"math/rand/v2"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/model/stream"
	"github.com/blr/blr/internal/num/parallel"
)

// Online is a posterior that is kept current at O(D²) a row, for a given λ > 0.
// It is safe for concurrent use. Copies of an Online share one state.
//
// Reading it is [ErrNoData] until the posterior is proper, which for an unknown
// noise takes a y that differs from what the prior predicts. For a cold start,
// give [NoiseVar] or [NoisePrior], and a column of ones in place of [Intercept].
// Under [Flat] it also takes rows that determine the flat columns: at least one,
// as decayed, for each of them and for the intercept.
type Online struct {
	shared *sharedTracker
}

type sharedTracker struct {
	sync.RWMutex
	*stream.Tracker
}

// NewOnline returns the prior over the given number of features. The options
// must fix λ > 0. [Standardize], [ARD], [Groups], [MaxEvidence], [Weights], [Progress] and
// Force(Dual), which need the data first, are [ErrOption].
func NewOnline(features int, opts ...Option) (*Online, error) {
	c, err := fit.NewSumsConfig(opts, "NewOnline", fit.OptStandardize|fit.OptARD|fit.OptGroups|fit.OptMaxEvidence|fit.OptProgress)
	switch {
	case err != nil:
		return nil, err
	case c.Learned || c.Penalty == 0:
		return nil, check.Errorf(ErrOption, "NewOnline needs λ > 0: give Penalty, or NoiseVar and PriorVar; or learn λ with Fit, and call Posterior.Online")
	case features < 1:
		return nil, check.Errorf(ErrShape, "NewOnline has %d features, want at least 1", features)
	}
	if err := check.Size("the sums", features, features); err != nil {
		return nil, err
	}
	spec, err := c.NewSpec(parallel.NewTeam(c.Workers, nil), features)
	if err != nil {
		return nil, err
	}
	spec.Noise = spec.Noise.At(spec.Penalty)
	return newOnline(stream.New(spec.Model, moments.New(features), c.Workers)), nil
}

// Online returns a model that carries on from p, at its λ and S. It needs
// O(D²) memory, whatever the form of p.
func (p *Posterior) Online() (*Online, error) {
	state := p.state()
	if state == nil {
		return nil, check.ErrNotFitted
	}
	if state.Penalty == 0 {
		return nil, check.Errorf(ErrOption, "Online needs λ > 0, but the fit has Penalty(0)")
	}
	features, _ := p.Dims()
	if err := check.Size("the sums", features, features); err != nil {
		return nil, err
	}
	return newOnline(stream.New(state.Model, state.SumsToCarryOn(state.Team()), state.Workers)), nil
}

func newOnline(t *stream.Tracker) *Online { return &Online{&sharedTracker{Tracker: t}} }

var errNoOnline = check.Errorf(ErrNoData, "the Online was not made by NewOnline, Posterior.Online or unmarshalling")

// write locks the state to change it.
func (o *Online) write() (*sharedTracker, error) {
	if o == nil || o.shared == nil {
		return nil, errNoOnline
	}
	o.shared.Lock()
	return o.shared, nil
}

// read calls use with the current solution. Readers share the lock, but for
// the one that finds it out of date.
func (o *Online) read(use func(model.Reader) error) error {
	if o == nil || o.shared == nil {
		return errNoOnline
	}
	if done, err := o.shared.readIfCurrent(use); done {
		return err
	}
	o.shared.Lock()
	defer o.shared.Unlock()
	if err := o.shared.Refresh(); err != nil {
		return err
	}
	return use(o.shared.Reader())
}

func (s *sharedTracker) readIfCurrent(use func(model.Reader) error) (bool, error) {
	s.RLock()
	defer s.RUnlock()
	if !s.IsReadable() {
		return false, nil
	}
	return true, use(s.Reader())
}

// Add adds one row of weight 1. It does not allocate.
func (o *Online) Add(x []float64, y float64) error {
	s, err := o.write()
	if err != nil {
		return err
	}
	defer s.Unlock()
	if err := check.Len("x", len(x), s.Sums.Features()); err != nil {
		return err
	}
	if err := check.Row(x, y); err != nil {
		return err
	}
	w := parallel.Borrow()
	defer w.Return()
	s.Add(w, x, y, 1)
	return nil
}

// AddBatch adds the rows of x. weights may be nil. On an error, none of the
// rows is counted.
func (o *Online) AddBatch(x mat.Matrix, y, weights []float64) error {
	s, err := o.write()
	if err != nil {
		return err
	}
	defer s.Unlock()
	data, err := form.OfRows(x, y, weights)
	if err != nil {
		return err
	}
	if err := check.Columns("x", x, s.Sums.Features()); err != nil {
		return err
	}
	return s.AddBatch(data)
}

// Decay discounts the rows so far as [Stats.Decay] does, and never the prior.
// The next read may cost O(D³). Decay without new rows leads back to the prior,
// so a model that may go long without one needs the options of a cold start.
func (o *Online) Decay(gamma float64) error {
	s, err := o.write()
	if err != nil {
		return err
	}
	defer s.Unlock()
	if err := check.Decay(gamma); err != nil {
		return err
	}
	s.Decay(gamma)
	return nil
}

// Predict is [Posterior.Predict] for the rows so far. It does not allocate.
func (o *Online) Predict(x []float64) (pred Prediction, err error) {
	err = o.read(func(r model.Reader) (err error) {
		pred, err = predict(r, x)
		return err
	})
	return pred, err
}

// Sample is [Posterior.Sample] for the rows so far. Goroutines that sample at
// once need a src each, or nil.
func (o *Online) Sample(dst []float64, src rand.Source) (drawn []float64, err error) {
	err = o.read(func(r model.Reader) (err error) {
		drawn, err = sample(r, dst, orGlobal(src))
		return err
	})
	return drawn, err
}

// Posterior returns a snapshot, at a cost of O(D³). Before any row it is the prior.
func (o *Online) Posterior() (*Posterior, error) {
	s, err := o.write()
	if err != nil {
		return nil, err
	}
	data, spec, err := s.Snapshot()
	j := job{Config: &fit.Config{Workers: s.Workers}}
	s.Unlock()
	if err != nil {
		return nil, err
	}
	post, err := j.posterior(parallel.NewTeam(j.Workers, nil), data, spec)
	return post, stream.Explain(err, data, spec)
}
