package tabular

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/likelihood"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// A Model predicts the target of a row. It never changes, is safe for concurrent
// use, and marshals as binary and JSON with all that it needs. One that was never
// fitted returns [blr.ErrNoData].
type Model[T any] struct {
	core   *core
	reader *fields.Reader[T]
}

// core is a model apart from the type of its rows.
type core struct {
	layout
	training
	target     string
	mean       *regression.Predictor
	noise      *likelihood.Parameters // or nil
	likelihood likelihood.Likelihood
	familiar   []familiar // for each place
}

func newCore(l layout, t training, target string, mean *regression.Predictor, noise *likelihood.Parameters) *core {
	c := &core{l, t, target, mean, noise, noise.Likelihood(), nil}
	predictors := []*regression.Predictor{mean}
	if p := c.logVariance(); p != nil {
		predictors = append(predictors, p)
	}
	c.familiar = familiarValues(&l, &t, predictors...)
	mean.Widening = c.likelihood.Widening()
	return c
}

func bind[T any](c *core) (*Model[T], error) {
	reader, err := fields.NewReader[T](c.Inputs)
	if err != nil {
		return nil, err
	}
	return &Model[T]{c, reader}, nil
}

func (m *Model[T]) isFitted() bool { return m != nil && m.core != nil }

// read returns the checked values of a row, in the memory of s.
func (m *Model[T]) read(s *regression.Scratch, reader *fields.Reader[T], row *T) ([]float64, error) {
	values := s.Floats(m.core.mean.Design.Inputs)
	clear(values)
	if err := reader.Read(values, row); err != nil {
		return nil, err
	}
	return values, m.core.checkNew(values)
}

// checkNew is check for a new row: it also refuses a level that a flat prior knows nothing of.
func (c *core) checkNew(row []float64) error {
	if p := c.logVariance(); p != nil {
		if err := c.checkLevels(p.Design, row); err != nil {
			return err
		}
	}
	return cmp.Or(c.checkLevels(c.mean.Design, row), c.check(row))
}

func (c *core) checkLevels(d *terms.Design, row []float64) error {
	for k := range d.Blocks {
		if b := &d.Blocks[k]; b.Group == terms.Flat && d.Traits(k).ReadsLabel && len(b.Inputs) > 0 && row[b.Inputs[0]] < 0 {
			return check.Errorf(blr.ErrNoData, "field %q has a level that no training row had, and Fixed gives it no prior; use Factor", inputs(c.Inputs).nameAt(b.Inputs[0]))
		}
	}
	return nil
}

// checkEstimable refuses a sum of rows that the flat columns of the training rows do not span.
func (c *core) checkEstimable(e regression.Estimability) error {
	const most = 10
	places := e.Confounded()
	if places == nil {
		return nil
	}
	var names []string
	for _, at := range places {
		names = append(names, strconv.Quote(inputs(c.Inputs).nameAt(at)))
	}
	return check.Errorf(blr.ErrSingular, "the training rows cannot tell apart the effects of %s, and these values need them apart; drop one, or give it a prior with Factor or Linear", strings.Join(abridged(names, most), ", "))
}

var errOverflow = check.Errorf(blr.ErrNotFinite, "the result overflows: a value is too far beyond the training rows")

func finite(d blr.Dist) (blr.Dist, error) {
	if !check.IsFinite(d.Mean) || !check.IsFinite(d.Scale) {
		return blr.Dist{}, errOverflow
	}
	return d, nil
}

// Predict returns the distribution of the target at a row, whose own target it
// does not read. For a struct it does not allocate. A row that sets apart [Fixed]
// fields which always went together in training is [blr.ErrSingular].
// Under a target part it is [blr.ErrOption]; use [Model.Outcome].
func (m *Model[T]) Predict(row T) (blr.Prediction, error) {
	if !m.isFitted() {
		return blr.Prediction{}, check.ErrNotFitted
	}
	if err := requirePlain(m.core.Family.Kind, "Predict", "Outcome"); err != nil {
		return blr.Prediction{}, err
	}
	s := regression.Borrow()
	defer s.Return()
	values, err := m.readAll(s, &row)
	if err != nil {
		return blr.Prediction{}, err
	}
	eta, err := m.core.linearAt(s, values)
	if err != nil {
		return blr.Prediction{}, err
	}
	return m.core.prediction(s, values, eta)
}

func (m *Model[T]) readAll(s *regression.Scratch, row *T) ([]float64, error) {
	return m.read(s, m.reader, row)
}

// prediction returns the distribution of the target at a row, given that of its linear predictor.
func (c *core) prediction(s *regression.Scratch, row []float64, eta blr.Dist) (blr.Prediction, error) {
	return c.observe(eta, c.noiseAt(s, row))
}

// linearAt returns the distribution of the linear predictor at a row, and leaves its features in s.
func (c *core) linearAt(s *regression.Scratch, row []float64) (blr.Dist, error) {
	if err := c.checkRowEstimable(s, row); err != nil {
		return blr.Dist{}, err
	}
	return c.drifted(s, c.mean.At(s, row))
}

// drifted takes [core.drift] off the linear predictor of the row whose features s holds, and refuses an overflow.
func (c *core) drifted(s *regression.Scratch, eta blr.Dist) (blr.Dist, error) {
	drift, _ := c.drift(s, eta.Scale)
	eta.Mean -= drift
	return finite(eta)
}

func (c *core) checkRowEstimable(s *regression.Scratch, row []float64) error {
	estimability := c.mean.NewEstimability(s)
	estimability.Add(s, 1, row)
	return c.checkEstimable(estimability)
}
