package regression

import (
	"math"
	"slices"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/terms"
)

// finishLevelling returns the design of p with the slopes that its curves lose by levelling off, so that their
// bands hold a straight line. A fit without noise has no doubt of its lines, and they go on.
func (p *Predictor) finishLevelling() *terms.Design {
	d := *p.Design
	d.Blocks = slices.Clone(d.Blocks)
	isDone := map[int]bool{}
	for k := range d.Blocks {
		b := &d.Blocks[k]
		switch {
		case b.Levelling == nil:
		case p.Exact || !(p.NoiseVar() > 0):
			b.Levelling = nil
		case !isDone[b.Term]:
			isDone[b.Term] = true
			l := *b.Levelling
			l.LowSlope = p.slopeAt(b, l.Low, -l.Reach)
			l.HighSlope = p.slopeAt(b, l.High, l.Reach)
			b.Levelling = &l
		}
	}
	return &d
}

// slopeAt returns the scale of the slope of a block's term at an edge, over that of the noise. Under By it is an unseen level's.
func (p *Predictor) slopeAt(b *terms.Block, edge, reach float64) float64 {
	const (
		share = 1e-3 // of the reach, over which the levelling has not yet begun
		holds = 1.7  // The fitted slope lies so many standard deviations out, within a 95% band.
	)
	s := Borrow()
	defer s.Return()
	row := slices.Repeat([]float64{fields.Unseen}, p.Design.Inputs)
	step := (edge + share*reach) - edge
	sum := p.NewSum()
	for k, other := range p.Design.Blocks {
		if other.Term != b.Term || other.Levelling == nil {
			continue
		}
		row[b.Inputs[0]] = edge + step
		s.Expand(p.Design, p, row, k, k+1)
		sum.Add(s, 1/step)
		row[b.Inputs[0]] = edge
		s.Expand(p.Design, p, row, k, k+1)
		sum.Add(s, -1/step)
	}
	sum.intercepts = 0
	slope := sum.Dist(s, true)
	scale := math.Hypot(slope.Mean/holds, slope.Scale) / math.Sqrt(p.NoiseVar())
	if !check.IsFinite(scale) {
		return 0
	}
	return scale
}
