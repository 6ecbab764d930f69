package predict

import (
	"github.com/blr/blr"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/regression"
)

// Rows are some new rows that are read together, and so share the uncertainty of the model.
type Rows struct {
	Count int
	// Read sets dst to the values of row i. Each unseen level has an ID of its own.
	Read func(dst []float64, i int) error
	// Name returns how an error names row i. If it is nil, that is by the index.
	Name func(i int) string
}

func (r Rows) blame(err error, i int) error {
	if r.Name == nil {
		return fields.AtRow(err, i)
	}
	return fields.AtNamedRow(err, i, r.Name(i))
}

// each visits the checked values of each row.
func (m *Model) each(s *regression.Scratch, rows Rows, visit func(i int, row []float64) error) error {
	row := s.Floats(m.Mean.Design.Inputs)
	mark := s.Mark()
	for i := range rows.Count {
		err := rows.Read(row, i)
		if err == nil {
			err = m.Check(row)
		}
		if err == nil {
			err = visit(i, row)
		}
		if err != nil {
			return rows.blame(err, i)
		}
		s.Release(mark)
	}
	return nil
}

// A combination is a weighted sum of the expected targets of some rows.
type combination struct {
	Rows
	weight       func(i int) float64
	isDifference bool
}

// linearSum returns the distribution of a combination of linear predictors. Only the
// sum need be estimable. It shows each row to visit.
func (m *Model) linearSum(c combination, visit func(s *regression.Scratch, row []float64)) (blr.Dist, error) {
	s := regression.Borrow()
	defer s.Return()
	sum, estimability := m.Mean.NewSum(), m.Mean.NewEstimability(s)
	err := m.each(s, c.Rows, func(i int, row []float64) error {
		m.Mean.Expand(s, row)
		sum.Add(s, c.weight(i))
		estimability.Add(s, c.weight(i), row)
		visit(s, row)
		return nil
	})
	if err == nil {
		err = m.checkSumEstimable(estimability)
	}
	if err != nil {
		return blr.Dist{}, err
	}
	return regression.Finite(sum.Dist(s, c.isDifference))
}

// linearisedSum returns the distribution of a combination under a link, by a statistical
// linearisation, and the standard deviation of what that misses. It shows each row to visit.
func (m *Model) linearisedSum(c combination, curve family.Curved, visit func(row []float64, eta blr.Dist, r family.Row, l family.Linearisation)) (linear blr.Dist, missed float64, err error) {
	s := regression.Borrow()
	defer s.Return()
	sum, remainder := m.Mean.NewSum(), m.Mean.NewRemainder(curve.Remainder, curve.MaxVariance())
	smeared, isSmeared := m.Likelihood.(family.Smeared)
	var ofNoise *regression.Sum
	if isSmeared && m.Noise.LogVariance != nil {
		ofNoise = m.Noise.LogVariance.NewSum()
	}
	var mean float64
	err = m.each(s, c.Rows, func(i int, row []float64) error {
		r := m.rowOf(s, row, m.Mean.NoiseVar())
		eta, err := m.linearAt(s, row)
		if err != nil {
			return err
		}
		l, weight := curve.Linearise(eta, r), c.weight(i)
		mean += weight * l.Mean
		sum.Add(s, weight*l.Slope)
		remainder.Add(s, row, weight*l.Curvature)
		visit(row, eta, r, l)
		if ofNoise != nil {
			m.Noise.LogVariance.Expand(s, row)
			ofNoise.Add(s, weight*l.Slope*smeared.NoiseShift(r))
		}
		return nil
	})
	if err != nil {
		return blr.Dist{}, 0, err
	}
	linear = sum.Dist(s, c.isDifference)
	linear.Mean = mean
	if isSmeared {
		linear.Scale = model.Hypot(linear.Scale, mean*smeared.SmearingStdDev())
	}
	if ofNoise != nil {
		linear.Scale = model.Hypot(linear.Scale, ofNoise.Dist(s, c.isDifference).Scale)
	}
	linear, err = regression.Finite(linear)
	return linear, remainder.StdDev(), err
}
