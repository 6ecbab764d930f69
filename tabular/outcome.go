package tabular

import (
	"cmp"
	"math"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/tabular/internal/likelihood"
	"github.com/blr/blr/tabular/internal/outcome"
	"github.com/blr/blr/tabular/internal/regression"
)

// An Outcome is the distribution of a new target, in its own units. It is a value, made
// without allocation. A level or probability outside 0 to 1 gives NaN, as does the zero Outcome.
type Outcome struct {
	dist       outcome.Dist
	unfamiliar string
	absent     bool // its row has a weight or size of 0, so it is not scored
}

// Mean returns the expected value, which is a probability under [Binary]. It is always finite:
// under a log link it counts no more of the model's uncertainty than a training row with
// unseen levels would have, and stops at the greatest float64.
func (o Outcome) Mean() float64 { return o.dist.Mean() }

// MeanInterval returns the central interval that holds the expected value with the given probability.
func (o Outcome) MeanInterval(level float64) (lo, hi float64) { return o.dist.MeanInterval(level) }

// Interval returns the central interval that holds the new target with the given
// probability. For a whole number it includes both ends, and holds at least that much.
func (o Outcome) Interval(level float64) (lo, hi float64) { return o.dist.Interval(level) }

// Quantile returns the least y for which CDF(y) ≥ p.
func (o Outcome) Quantile(p float64) float64 { return o.dist.Quantile(p) }

// CDF returns the probability of a target of at most y.
func (o Outcome) CDF(y float64) float64 { return o.dist.CDF(y) }

// LogProb returns the log of the density at y, or of the probability of a whole number.
func (o Outcome) LogProb(y float64) float64 { return o.dist.LogProb(y) }

// Unfamiliar returns the first field whose value is unlike the training rows, or "". That is
// an unseen level; a missing value in a field that had none; a number outside its training
// range, unless only [Trend] and [Seasonal] read it; or, under [Seasonal], a time whose
// offset from UTC is over an hour from all those in training. Weights, trials and exposures
// count only if a term reads them. A model saved without the offsets flags none.
func (o Outcome) Unfamiliar() string { return o.unfamiliar }

// Outcome returns the distribution of the target at a row, in its own units and at the row's own
// trials or exposure, which must be above 0. For a struct it does not allocate. Without
// a target part it agrees with [Model.Predict], and it has the same errors.
func (m *Model[T]) Outcome(row T) (Outcome, error) {
	if !m.isFitted() {
		return Outcome{}, check.ErrNotFitted
	}
	s := regression.Borrow()
	defer s.Return()
	values, err := m.readSized(s, &row)
	if err != nil {
		return Outcome{}, err
	}
	eta, err := m.core.linearAt(s, values)
	if err != nil {
		return Outcome{}, err
	}
	return m.core.outcome(s, values, eta)
}

// readSized is read for a row whose trials or exposure matter.
func (m *Model[T]) readSized(s *regression.Scratch, row *T) ([]float64, error) {
	values := s.Floats(m.core.mean.Design.Inputs)
	if err := m.reader.Read(values, row); err != nil {
		return nil, err
	}
	return values, cmp.Or(m.core.checkNewSize(values), m.core.checkNew(values))
}

// checkNewSize refuses the trials or the exposure of a new row. 0 was probably left unset.
func (l *layout) checkNewSize(row []float64) error {
	size, hasTrials := l.Family.SizeOf(row), l.Family.Kind == likelihood.Binomial
	if size > 0 && (!hasTrials || size == math.Floor(size)) {
		return nil
	}
	name, want := inputs(l.Inputs).nameAt(l.Family.Size-1), "an exposure above 0"
	if hasTrials {
		want = "a whole number of trials above 0"
	}
	if math.IsNaN(size) {
		return check.Errorf(blr.ErrNotFinite, "field %q is missing, want %s; set it to 1 for the rate", name, want)
	}
	return check.Errorf(blr.ErrOption, "field %q is %v, want %s; set it to 1 for the rate", name, size, want)
}

// outcome returns the distribution of the target at a row, given that of its linear predictor.
func (c *core) outcome(s *regression.Scratch, row []float64, eta blr.Dist) (Outcome, error) {
	return c.outcomeOf(eta, row, c.rowAt(s, row))
}

// outcomeOf is outcome for a row whose size and noise are at hand.
func (c *core) outcomeOf(eta blr.Dist, row []float64, r likelihood.Row) (Outcome, error) {
	o := Outcome{dist: c.Family.Outcome(eta, r), unfamiliar: c.unfamiliar(row)}
	if !c.Family.IsDiscrete() && math.IsNaN(o.Mean()) { // a whole number has no noise to overflow, and its mean is an integral
		return Outcome{}, errOverflow
	}
	o.absent = !c.Family.IsDiscrete() && c.weightOf(row) == 0
	return o, nil
}

// rowAt returns what the target of a row depends on, besides its linear predictor.
func (c *core) rowAt(s *regression.Scratch, row []float64) likelihood.Row {
	return c.rowUnder(s, row, c.mean.NoiseVar())
}

// rowUnder is rowAt under another noise variance, as an [Online] has.
func (c *core) rowUnder(s *regression.Scratch, row []float64, noiseVar float64) likelihood.Row {
	if c.Family.IsDiscrete() {
		return likelihood.Row{Size: c.Family.SizeOf(row)}
	}
	return likelihood.Row{Size: 1, Noise: c.Missing.adjust(c.ownNoise(s, row), row, noiseVar), NoiseVar: noiseVar}
}

// requirePlain refuses a call that returns a [blr.Prediction] under a target part.
func requirePlain(kind likelihood.Kind, call, instead string) error {
	if kind == likelihood.Plain {
		return nil
	}
	return check.Errorf(blr.ErrOption, "%s gives a Student-t, which would mislead under %s; use %s", call, partsOfKind[kind], instead)
}

var partsOfKind = map[likelihood.Kind]string{likelihood.Positive: "Positive", likelihood.Binomial: "Binary or Binomial", likelihood.Counts: "Counts"}
