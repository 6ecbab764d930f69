package tabular

import (
	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/tabular/internal/regression"
)

// A Contribution is one part of a prediction. Term is "(Average)", or the name of
// a term as [Summary] spells it.
type Contribution struct {
	Term   string
	Effect blr.Dist
	// Link is the scale of the effect, as in [Summary].
	Link string
}

// Explain splits the prediction at a row into parts whose means add up to it. The
// first is the fit's mean over the training rows, by their weights in the fit. Then
// each term has one, in the order of the model: what it adds at this row, less what
// it adds on average. Under [AllowMissing] the last is the effect of the row's gaps.
// The parts are correlated, so their variances do not add up. Under a target part
// they are on the scale of [Summary.Link], and leave out the trials or the exposure.
//
// Each term costs a pass over all the columns, so with very many levels it is far
// slower than [Model.Outcome].
//
// It refuses the inputs that Outcome refuses. If [Fixed] fields of different
// terms always went together in training, only the sum of those terms is known, and
// each has a Scale of +Inf. Naming the fields in one Fixed gives that sum.
func (m *Model[T]) Explain(row T) ([]Contribution, error) {
	if !m.isFitted() {
		return nil, check.ErrNotFitted
	}
	s := regression.Borrow()
	defer s.Return()
	values, err := m.read(s, &row)
	if err != nil {
		return nil, ofOneRow(err)
	}
	effects, err := m.core.Explain(s, values)
	if err != nil {
		return nil, ofOneRow(err)
	}
	link := m.core.Family.Traits().Link
	parts := []Contribution{{"(Average)", m.core.Mean.Average(), link}}
	for k, effect := range effects {
		parts = append(parts, Contribution{m.core.Mean.Terms[k].Name, effect, link})
	}
	return parts, nil
}
