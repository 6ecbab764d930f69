package predict

import (
	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/outcome"
	"github.com/blr/blr/tabular/internal/regression"
)

// shapedTotal takes the expected total from the textbook, and adds the noise of each row in its learned shape.
func (m *Model) shapedTotal(rows Rows, textbook Outcome) (Outcome, error) {
	s := regression.Borrow()
	defer s.Return()
	var sum outcome.NoiseSum
	var mean, fitted, doubtful float64
	all := family.Row{Size: 1, NoiseVar: m.Mean.NoiseVar()}
	shapeable := m.Likelihood.(family.Shapeable)
	err := m.each(s, rows, func(_ int, row []float64) error {
		r := m.rowOf(s, row, all.NoiseVar)
		eta, err := m.linearAt(s, row)
		if err != nil {
			return err
		}
		f := shapeable.Forecast(eta, r)
		if m.Shape.IsTextbook() {
			all.Noise = all.Noise.Plus(r.Noise.Scaled(m.Shape.SpreadAt(row, f.Mean)))
			return nil
		}
		fitted += f.Mean
		mean += m.distOf(eta, r, row).Mean()
		if m.Shape.Log && f.Doubt > tierScales[1] { // Its noise shrinks with its mean, and is small beside its doubt.
			doubtful += f.Mean
			return nil
		}
		f.Doubt, f.Counted = 0, 0
		d := m.Shape.Outcome(m.Likelihood.Outcome(eta, r), f, row)
		stdDev, skewness := d.StdDev(), 0.0
		if d.Law == m.Shape {
			stdDev, skewness = m.Shape.Moments(d)
		}
		sum.Add(d, stdDev, skewness)
		return nil
	})
	switch {
	case err != nil:
		return Outcome{}, err
	case doubtful > fitted/2 && m.Shape.Log:
		return textbook, nil
	case m.Shape.IsTextbook():
		textbook.Dist = m.Likelihood.Outcome(textbook.Eta, all)
		return textbook, nil
	}
	b, count := m.Shape.Support, float64(rows.Count)
	textbook.Dist = sum.About(textbook.Dist, mean, mean-fitted, outcome.Range{Low: count * b.Low, High: count * b.High, Whole: b.Whole})
	return textbook, nil
}
