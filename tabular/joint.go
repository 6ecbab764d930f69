package tabular

import (
	"fmt"
	"strconv"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/likelihood"
	"github.com/blr/blr/tabular/internal/regression"
)

// jointRows is some new rows that are read together, and so share the uncertainty of the model.
type jointRows[T any] struct {
	rows []T
	read func(s *regression.Scratch, i int) ([]float64, error) // the checked values
	name func(i int) string                                    // for an error

	weight       func(i int) float64 // in a sum
	isDifference bool
}

// newRows returns rows that are read as they are, and count once each.
func (m *Model[T]) newRows(rows []T) jointRows[T] {
	return jointRows[T]{rows: rows, name: strconv.Itoa, weight: func(int) float64 { return 1 },
		read: func(s *regression.Scratch, i int) ([]float64, error) { return m.readSized(s, &rows[i]) }}
}

// eachRow visits the values of each row, in which each unseen level has a negative label of its own.
func (m *Model[T]) eachRow(s *regression.Scratch, j jointRows[T], visit func(i int, row []float64) error) error {
	labels, mark := make([][]float64, len(m.core.Inputs)), s.Mark()
	for i := range j.rows {
		row, err := j.read(s, i)
		for k, at := 0, 0; err == nil && k < len(labels); k++ {
			in := &m.core.Inputs[k]
			if in.Role == fields.AsLabel && row[at] < 0 {
				if labels[k] == nil {
					if labels[k], err = fields.Learn(j.rows, []fields.Input{{Field: in.Field, Role: fields.AsLabel}}); err != nil {
						return err
					}
				}
				row[at] = -1 - labels[k][i]
			}
			at += in.Width
		}
		if err == nil {
			err = visit(i, row)
		}
		if err != nil {
			return fmt.Errorf("%w (row %s)", err, j.name(i))
		}
		s.Release(mark)
	}
	return nil
}

// linearSum returns the distribution of the weighted sum of the rows' linear predictors.
// Only the sum need be estimable. It shows each row to visit.
func (m *Model[T]) linearSum(j jointRows[T], visit func(s *regression.Scratch, row []float64)) (blr.Dist, error) {
	s, p := regression.Borrow(), m.core.mean
	defer s.Return()
	sum, estimability := p.NewSum(), p.NewEstimability(s)
	err := m.eachRow(s, j, func(i int, row []float64) error {
		p.Expand(s, row)
		sum.Add(s, row, j.weight(i))
		estimability.Add(s, j.weight(i), row)
		visit(s, row)
		return nil
	})
	if err == nil {
		err = m.core.checkEstimable(estimability)
	}
	if err != nil {
		return blr.Dist{}, err
	}
	return finite(sum.Dist(s, j.isDifference))
}

// linearisedSum returns the distribution of the weighted sum of the rows' expected targets under a target
// part, by a statistical linearisation, and the standard deviation of what that misses. It adds each row to total.
func (m *Model[T]) linearisedSum(j jointRows[T], total *likelihood.Total) (linear blr.Dist, missed float64, err error) {
	s, c, f := regression.Borrow(), m.core, &m.core.Family
	defer s.Return()
	sum, remainder := c.mean.NewSum(), c.mean.NewRemainder(f.Remainder, f.MaxOwnVariance())
	var ofNoise *regression.Sum
	logVariance, mean := c.noiseInMean(), 0.0
	if logVariance != nil {
		ofNoise = logVariance.NewSum()
	}
	err = m.eachRow(s, j, func(i int, row []float64) error {
		r, weight := c.rowAt(s, row), j.weight(i)
		eta, err := c.linearAt(s, row)
		if err != nil {
			return err
		}
		l := f.Linearise(eta, r)
		mean += weight * l.Mean
		sum.Add(s, row, weight*l.Slope)
		remainder.Add(s, row, weight*l.Curvature)
		if total.Add(eta, r, l); ofNoise != nil {
			logVariance.Expand(s, row)
			ofNoise.Add(s, row, weight*l.Slope*f.NoiseShift(r))
		}
		return nil
	})
	if err != nil {
		return blr.Dist{}, 0, err
	}
	linear = sum.Dist(s, j.isDifference)
	if linear.Mean, linear.Scale = mean, model.Hypot(linear.Scale, mean*f.SmearingStdDev); ofNoise != nil {
		linear.Scale = model.Hypot(linear.Scale, ofNoise.Dist(s, j.isDifference).Scale)
	}
	linear, err = finite(linear)
	return linear, remainder.StdDev(), err
}

// noiseInMean returns the model of the log of the noise variance if the expected target depends on it, and otherwise nil.
func (c *core) noiseInMean() *regression.Predictor {
	if c.Family.Kind != likelihood.Positive {
		return nil
	}
	return c.logVariance()
}
