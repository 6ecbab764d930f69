// Package online keeps a fitted model current as rows and levels arrive.
package online

import (
	"cmp"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/predict"
	"github.com/blr/blr/tabular/internal/regression"
)

// A Model is a fitted model with a posterior that goes on learning. It is safe for any number of readers, or for one writer.
type Model struct {
	fitted *predict.Model // a copy of its own, whose familiar ranges grow
	current
}

// New starts from a fitted model. The labels are the dictionaries by which its rows are read, and gain each new level.
func New(fitted *predict.Model, labels []*fields.Dictionary) (*Model, error) {
	if err := checkTrends(fitted.Mean); err != nil {
		return nil, err
	}
	if fitted.Noise.Reweighted && fitted.Mean.Exact {
		return nil, check.Errorf(blr.ErrNoData, "the model fits its rows exactly, so Robust and NoiseBy have learned nothing of the noise; fit more rows first")
	}
	c, err := start(fitted.Mean, labels, fitted.Result)
	if err != nil {
		return nil, err
	}
	if c.isExact() {
		c.state.enterWarmUp(typicalSize(fitted))
	}
	return newModel(fitted, c), nil
}

// typicalSize returns the middle of the trials or the exposures in training.
func typicalSize(m *predict.Model) float64 {
	return math.Sqrt(m.SizeOf(m.Training.Lows)) * math.Sqrt(m.SizeOf(m.Training.Highs))
}

func newModel(fitted *predict.Model, c current) *Model {
	c.state.findDormant(fitted.Training.Lows, fitted.Training.Highs)
	return &Model{predict.New(fitted.Layout, fitted.Target, fitted.Result, fitted.Training), c}
}

// Outcome returns the distribution of the target at a row, given all the rows so far.
func (m *Model) Outcome(x *Scratch, row []float64) (predict.Outcome, error) {
	if err := cmp.Or(m.fitted.Check(row), m.fitted.CheckEstimable(&x.Scratch, row)); err != nil {
		return predict.Outcome{}, err
	}
	eta := m.posterior().At(x, row)
	eta.Mean -= m.drift(x, eta.Scale)
	eta, err := regression.Finite(eta)
	if err != nil {
		return predict.Outcome{}, err
	}
	return m.fitted.OutcomeGiven(&x.Scratch, row, eta, m.state.NoiseVar())
}

// link returns the link whose mean would drift with the future of a trend, or nil.
func (m *Model) link() regression.Link {
	if m.tracker == nil {
		return nil
	}
	link, _ := m.fitted.Likelihood.(regression.Link)
	return link
}

// drift returns what a fitted model would take off the linear predictor of the row that x holds, given its scale.
func (m *Model) drift(x *Scratch, scale float64) float64 {
	if m.link() == nil {
		return 0
	}
	return m.state.fitted.DriftUnder(m.state.scaling(), &x.Scratch, m.link(), scale)
}

// Sample returns one joint draw of the expected targets of some rows, in dst if it has room.
func (m *Model) Sample(dst []float64, rows predict.Rows, rng *rand.Rand) ([]float64, error) {
	x := Borrow()
	defer x.Return()
	draw := m.posterior().draw(x, rng)
	if m.link() != nil {
		at := draw.At
		draw.At = func(s *regression.Scratch, row []float64) (mean, deviation float64) {
			mean, deviation = at(s, row)
			return mean - m.drift(x, m.tracker.At(x, row).Scale), deviation
		}
	}
	return m.fitted.Sample(dst, rows, draw, rng)
}

// Decay makes every row so far count gamma times as much.
func (m *Model) Decay(gamma float64) error {
	if !(gamma > 0 && gamma <= 1) {
		return check.Errorf(blr.ErrOption, "Decay(%v): want a factor above 0 and up to 1", gamma)
	}
	m.posterior().Decay(gamma)
	return nil
}

// Drop frees a level of a field.
func (m *Model) Drop(field, level string) error {
	place := m.fitted.Inputs.Place(field, fields.AsLabel)
	if place < 0 {
		return check.Errorf(blr.ErrOption, "the model reads no label %q", field)
	}
	if m.fitted.IsFixedLabel(place) {
		return check.Errorf(blr.ErrOption, "field %q is Fixed, which has no prior for a level to return to; use Factor", field)
	}
	id := m.state.labels[place].ID(level)
	if id == fields.Unseen {
		return check.Errorf(blr.ErrNoData, "field %q has no level %q; name it as Profile does", field, level)
	}
	m.posterior().Drop(place, id)
	return nil
}

// IsLarge reports whether a step over the whole model takes so long that readers should not wait for it.
func (m *Model) IsLarge() bool {
	const large = 1 << 16 // values
	return m.posterior().size() > large
}

// Clone returns a model that can decay, tune or relearn while m is read. Only one of the two may be kept.
func (m *Model) Clone() *Model { return &Model{m.fitted, m.current.clone()} }

// IsTuningDue reports whether Learn has left the variances of a large model to be tuned.
func (m *Model) IsTuningDue() bool { return m.state.IsTuningDue() }

// Tune moves the variances of the terms to where the rows have them.
func (m *Model) Tune() error {
	x := Borrow()
	defer x.Return()
	m.posterior().Tune(x)
	return nil
}

// Relearn learns the variances of the terms again. If it fails, the model must be thrown away.
func (m *Model) Relearn() error { return explainSums(m.posterior().Relearn()) }

// explainSums replaces the advice of a batch fit, which does not suit running sums.
func explainSums(err error) error {
	if errors.Is(err, blr.ErrSingular) {
		return check.Errorf(blr.ErrSingular, "the terms fit the rows so closely that their running sums have too few digits left; the online model is as it was, and Fit can take the rows themselves")
	}
	return err
}

// Snapshot returns the model of all the rows so far, with its levels in order.
func (m *Model) Snapshot() (*predict.Model, error) {
	mean, err := m.posterior().Predictor()
	if err != nil {
		return nil, explainSums(err)
	}
	snapshot, err := WithMean(m.fitted, mean, m.state.labels)
	return snapshot, explainSums(err)
}

// WithMean returns a fitted model with the mean of more rows, for the present levels of its labels, in order.
func WithMean(fitted *predict.Model, mean *regression.Predictor, labels []*fields.Dictionary) (_ *predict.Model, err error) {
	result := fitted.Result
	if p := result.Noise.LogVariance; p != nil {
		result.Noise.LogVariance, err = relabeled(p, fitted.Inputs, labels)
		if err != nil {
			return nil, err
		}
	}
	result.Noise.Imputer = mean.Design.Imputer
	result.Mean = mean.Widened(result.Noise.Widening()).WithSandwich(fitted.Mean.PlainSandwich())
	result.Shape = result.Shape.Relabeled(func(place int) []int { return labels[place].Sorted() })

	layout, training := fitted.Layout, fitted.Widened()
	training.Pairs = 0
	layout.Inputs = slices.Clone(layout.Inputs)
	for k := range layout.Inputs {
		in, place := &layout.Inputs[k], layout.Inputs.Start(k)
		if in.Role == fields.AsLabel {
			in.Levels = labels[place].SortedNames()
			training.Highs[place] = max(training.Lows[place], float64(len(in.Levels)-1))
		}
	}
	return predict.New(layout, fitted.Target, result, training), nil
}
