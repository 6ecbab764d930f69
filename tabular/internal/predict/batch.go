package predict

import (
	"cmp"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/outcome"
	"github.com/blr/blr/tabular/internal/regression"
)

// A Batch is some rows whose outcomes are wanted one by one.
type Batch struct {
	Count int
	// Read sets dst to the values of the kth row. It is called from any goroutine.
	Read func(dst []float64, k int) error
	// Index returns the index by which the caller knows the kth row.
	Index func(k int) int
	// Store takes the outcome of the kth row. It is called from any goroutine.
	Store func(k int, o Outcome)
	// HeldOut says that the rows are training rows, which may be absent. A split may also
	// confound fields by chance, and every row needs its score.
	HeldOut bool
}

// Outcomes predicts a batch on the model's workers. It returns the error of the first bad row.
func (m *Model) Outcomes(b Batch) error {
	const rowsPerTask = 168 // That many repay packing a factor.
	// The cost is a guess, which decides only how many workers share it.
	columns := float64(m.Mean.Design.PlainColumns() + 100)
	errs := make([]error, b.Count/rowsPerTask+1)
	m.Mean.Team().Split(b.Count, rowsPerTask, 2*columns*columns*float64(b.Count), func(_ *parallel.Worker, from, to int) {
		errs[from/rowsPerTask] = m.stretch(b, from, to)
	})
	return cmp.Or(errs...)
}

// stretch predicts the rows of a batch from up to to.
func (m *Model) stretch(b Batch, from, to int) (first error) {
	s := regression.Borrow()
	defer s.Return()
	rows := linalg.ScratchMatrix(&s.Worker, to-from, m.Mean.Design.Inputs, linalg.Float64)
	for k := range rows.Rows {
		if err := m.readOne(s, b, rows.HighRow(k), from+k); err != nil {
			first = fields.AtRow(err, b.Index(from+k))
			rows.Rows = k // An earlier row may still overflow.
			break
		}
	}
	m.Mean.AtEach(s, rows, func(k int, eta blr.Dist) bool {
		o, err := m.finishOne(s, b, rows.HighRow(k), eta)
		if err != nil {
			first = fields.AtRow(err, b.Index(from+k))
			return false
		}
		b.Store(from+k, o)
		return true
	})
	return first
}

func (m *Model) readOne(s *regression.Scratch, b Batch, row []float64, k int) error {
	defer s.Release(s.Mark())
	err := b.Read(row, k)
	switch {
	case err != nil, b.HeldOut && m.SizeOf(row) == 0:
		return err
	case b.HeldOut:
		return m.Check(row)
	}
	return cmp.Or(m.Check(row), m.CheckEstimable(s, row))
}

func (m *Model) finishOne(s *regression.Scratch, b Batch, row []float64, eta blr.Dist) (Outcome, error) {
	defer s.Release(s.Mark())
	eta, err := m.drifted(s, eta)
	if err != nil {
		return Outcome{}, err
	}
	if m.SizeOf(row) == 0 { // The target is a certain 0.
		return Outcome{Dist: outcome.Binomial(blr.Dist{}, 0), Absent: true}, nil
	}
	o, err := m.OutcomeGiven(s, row, eta, m.Mean.NoiseVar())
	if b.HeldOut {
		o.Absent = m.WeightOf(row) == 0
	}
	return o, err
}
