package predict

import (
	"cmp"
	"math"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/regression"
)

// Total returns the distribution of the sum of the targets of some rows.
func (m *Model) Total(rows Rows) (Outcome, error) {
	switch rows.Count {
	case 0:
		return Outcome{}, check.Errorf(blr.ErrNoData, "there are no rows to sum")
	case 1:
		return m.totalOfOne(rows)
	}
	textbook, err := m.textbookTotal(rows)
	if err != nil || m.Shape == nil || textbook.Absent {
		return textbook, err
	}
	return m.shapedTotal(rows, textbook)
}

func (m *Model) textbookTotal(rows Rows) (Outcome, error) {
	if curve, ok := m.Likelihood.(family.Curved); ok {
		return m.curvedTotal(rows, curve)
	}
	var o Outcome
	all := family.Row{Size: 1, NoiseVar: m.Mean.NoiseVar()}
	eta, err := m.linearSum(sumOf(rows), func(s *regression.Scratch, row []float64) {
		all.Noise = all.Noise.Plus(m.Noise.At(s, row, all.NoiseVar))
		o.Unfamiliar = cmp.Or(o.Unfamiliar, m.unfamiliar(row))
	})
	if err != nil {
		return Outcome{}, err
	}
	o.Dist = m.Likelihood.Outcome(eta, all)
	if math.IsNaN(o.Target.Scale) {
		return Outcome{}, regression.ErrOverflow
	}
	o.Absent = math.IsInf(all.Noise.Variance(), 1)
	return o, nil
}

func sumOf(rows Rows) combination {
	return combination{Rows: rows, weight: func(int) float64 { return 1 }}
}

// totalOfOne needs no matching of moments.
func (m *Model) totalOfOne(rows Rows) (o Outcome, err error) {
	s := regression.Borrow()
	defer s.Return()
	err = m.each(s, rows, func(_ int, row []float64) (err error) {
		o, err = m.Outcome(s, row)
		return err
	})
	return o, err
}
