package predict

import (
	"cmp"
	"math"
	"slices"

	"github.com/blr/blr"
	"github.com/blr/blr/tabular/internal/regression"
)

// Explain returns what each term adds at a row, less what it adds on average.
func (m *Model) Explain(s *regression.Scratch, row []float64) ([]blr.Dist, error) {
	if err := cmp.Or(m.CheckInputs(row), m.CheckEstimable(s, row)); err != nil {
		return nil, err
	}
	parts := make([]blr.Dist, len(m.Mean.Terms))
	for term := range parts {
		effect, err := m.Effect(s, blocksOfTerm(m.Mean, term), row)
		if err != nil {
			return nil, err
		}
		if isConfounded(m.Mean, term) {
			effect.Scale = math.Inf(1)
		}
		parts[term] = effect
	}
	if drift, term := m.driftAt(s, row); drift != 0 {
		parts[term].Mean -= drift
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
