package regression

import (
	"math"
	"slices"

	"github.com/blr/blr"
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
			l.LowSlope = p.lostSlope(b, l.Low, -l.Reach)
			l.HighSlope = p.lostSlope(b, l.High, l.Reach)
			l.MayBeID = l.MayBeID && p.mayBeIdentifier(b)
			b.Levelling = &l
		}
	}
	return &d
}

// lostSlope returns the scale of the slope with which a block's term may go on from an edge, over that of the noise.
// That is the slope from the middle of its range, or the one at the edge as far as the rows there show it.
func (p *Predictor) lostSlope(b *terms.Block, edge, reach float64) float64 {
	const (
		share = 1e-3 // of the reach, over which the levelling has not yet begun
		holds = 1.7  // The fitted slope lies so many standard deviations out, within a 95% band.
	)
	chord := p.slopeBetween(b, b.Basis.(*terms.Line).Centers[0], edge)
	tangent := p.slopeBetween(b, edge, edge+share*reach)
	slope := max(math.Abs(chord.Mean), math.Abs(tangent.Mean)-2*tangent.Scale)
	scale := math.Hypot(slope/holds, 2*chord.Scale) / math.Sqrt(p.NoiseVar())
	if !check.IsFinite(scale) {
		return 0
	}
	return scale
}

// slopeBetween returns the slope of a block's term between two values. Under By it is an unseen level's.
func (p *Predictor) slopeBetween(b *terms.Block, from, to float64) blr.Dist {
	s := Borrow()
	defer s.Return()
	row := slices.Repeat([]float64{fields.Unseen}, p.Design.Inputs)
	sum := p.NewSum()
	for k, other := range p.Design.Blocks {
		if other.Term != b.Term || other.Levelling == nil {
			continue
		}
		row[b.Inputs[0]] = to
		s.Expand(p.Design, p, row, k, k+1)
		sum.Add(s, 1/(to-from))
		row[b.Inputs[0]] = from
		s.Expand(p.Design, p, row, k, k+1)
		sum.Add(s, -1/(to-from))
	}
	sum.intercepts = 0
	return sum.Dist(s, true)
}
