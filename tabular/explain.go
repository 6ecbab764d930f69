package tabular

import (
	"math"
	"slices"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/tabular/internal/regression"
)

// A Contribution is one part of a prediction. Term is "(Average)", or the name of
// a term as [Summary] spells it.
type Contribution struct {
	Term   string
	Effect blr.Dist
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
	s, p := regression.Borrow(), m.core.mean
	defer s.Return()
	values, err := m.readAll(s, &row)
	if err != nil {
		return nil, err
	}
	estimability := p.NewEstimability(s)
	estimability.Add(s, 1, values)
	if err := m.core.checkEstimable(estimability); err != nil {
		return nil, err
	}

	// At the centre the slopes add no uncertainty, so the average needs no solve.
	average := blr.Dist{Mean: p.Offset.Add(p.Slope.DotExtended(p.Center)).Hi, Scale: p.Widening * math.Sqrt(p.NoiseVar()) * p.CenterStdErr(), DoF: p.DoF}
	parts := []Contribution{{"(Average)", average}}
	for term, name := range p.Names {
		effect, err := effectOf(s, p, blocksOfTerm(p, term), values)
		if err != nil {
			return nil, err
		}
		if isConfounded(p, term) {
			effect.Scale = math.Inf(1)
		}
		parts = append(parts, Contribution{name, effect})
	}
	if drift, term := m.core.driftAt(s, values); drift != 0 {
		parts[1+term].Effect.Mean -= drift
	}
	return parts, nil
}

// blocksOfTerm returns the blocks of one term.
func blocksOfTerm(p *regression.Predictor, term int) (blocks []int) {
	for k := range p.Design.Blocks {
		if p.Design.Blocks[k].Term == term {
			blocks = append(blocks, k)
		}
	}
	return blocks
}

// isConfounded reports whether an alias ties columns of a term to those of another.
func isConfounded(p *regression.Predictor, term int) bool {
	isOwn := func(part regression.AliasPart) bool { return p.Design.Blocks[part.Block].Term == term }
	isForeign := func(part regression.AliasPart) bool { return !isOwn(part) }
	return slices.ContainsFunc(p.Aliases, func(a regression.Alias) bool {
		return slices.ContainsFunc(a.Parts, isOwn) && slices.ContainsFunc(a.Parts, isForeign)
	})
}
