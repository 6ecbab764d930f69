package online

import (
	"math/rand/v2"

	"github.com/blr/blr"
	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/predict"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// A posterior goes on learning. It is an exact [State], a [Filter], or a [Tracker].
type posterior interface {
	At(x *Scratch, row []float64) blr.Dist
	draw(x *Scratch, rng *rand.Rand) predict.Draw
	Learn(x *Scratch, row []float64, o family.Observation, r family.Row, likelihood family.Likelihood)
	Decay(gamma float64)
	Drop(place, id int)
	Tune(x *Scratch)
	Relearn() error
	Predictor() (*regression.Predictor, error)
	// size returns about how many values it holds.
	size() int
}

// current holds a posterior. In every kind the state has the labels, the noise and the variances.
type current struct {
	state   *State
	filter  *Filter  // of which the state is the dense side, or nil
	tracker *Tracker // the same
}

func (c *current) isExact() bool { return c.filter == nil && c.tracker == nil }

// start returns the posterior of a fitted predictor, whose levels the labels have.
func start(p *regression.Predictor, labels []*fields.Dictionary, target family.Result) (current, error) {
	if canTrack(p) {
		t, err := trackerOf(p, labels, target)
		if err != nil {
			return current{}, err
		}
		return current{state: t.dense, tracker: t}, nil
	}
	if p.Crossed() == nil {
		s, err := stateOf(p, labels, target)
		return current{state: s}, err
	}
	f, err := filterOf(p, labels, target)
	if err != nil {
		return current{}, err
	}
	return current{state: f.dense, filter: f}, nil
}

func (c *current) posterior() posterior {
	switch {
	case c.filter != nil:
		return c.filter
	case c.tracker != nil:
		return c.tracker
	}
	return c.state
}

// giveWay replaces an exact state by a filter, given the design as it was fitted.
func (c *current) giveWay(fitted *terms.Design) {
	if !c.isExact() || len(c.state.keys) == 0 {
		return
	}
	if f := c.state.filtered(fitted); f != nil {
		*c = current{state: f.dense, filter: f}
	}
}

func (c *current) clone() current {
	switch {
	case c.filter != nil:
		f := c.filter.clone()
		return current{state: f.dense, filter: f}
	case c.tracker != nil:
		t := c.tracker.clone()
		return current{state: t.dense, tracker: t}
	}
	return current{state: c.state.clone()}
}
