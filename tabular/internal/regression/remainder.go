package regression

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/tabular/internal/terms"
)

// A Remainder is what a linearised [Sum] misses of a curved function of each row. Over
// many levels the shared uncertainty is small, but each level's own effect need not be.
// So it has a part for each level, and one for each combination of levels, all independent.
// The means of unseen levels also move together, with the variance that was learned for them.
type Remainder struct {
	p           *Predictor
	missed      func(variance float64) float64
	maxVariance float64
	squares     []float64 // of the training columns

	levels sumsBy[level]
	cells  sumsBy[string]
	shifts sumsBy[int] // by the group of a prior: the derivative of the sum by the log of its variance
	own    []ownEffect // of the latest row
	cell   []byte
}

type level struct {
	place int
	label float64
}

type ownEffect struct {
	level
	variance float64
}

// NewRemainder starts with no rows. missed gives the variance that is missed at a curvature
// of 1, from that of the linear predictor, which counts up to maxVariance.
func (p *Predictor) NewRemainder(missed func(variance float64) float64, maxVariance float64) *Remainder {
	return &Remainder{p: p, missed: missed, maxVariance: maxVariance, squares: p.Form.Columns().Squares}
}

// Add adds a row, whose expansion s holds, at the given curvature times its weight.
func (r *Remainder) Add(s *Scratch, row []float64, curvature float64) {
	r.findOwn(s, row, curvature)
	var all, apart float64
	r.cell = r.cell[:0]
	for _, e := range r.own {
		missed := r.missed(min(e.variance, r.maxVariance))
		r.levels.add(e.level, curvature*math.Sqrt(missed))
		all += e.variance
		apart += missed
		r.cell = binary.AppendVarint(binary.AppendVarint(r.cell, int64(e.place)), int64(e.label))
	}
	if len(r.own) > 1 {
		r.cells.add(string(r.cell), curvature*math.Sqrt(max(0, r.missed(min(all, r.maxVariance))-apart)))
	}
}

// findOwn sets the variance that a row has from each of its levels, given all other
// coefficients, and adds the shifts of those that are unseen.
func (r *Remainder) findOwn(s *Scratch, row []float64, curvature float64) {
	p := r.p
	r.own = r.own[:0]
	for k, j := range s.Columns {
		precision := r.squares[j] + p.Penalty/p.Prior.Variance(int(j))
		r.addOwn(p.Design.BlockOf(int(j)), row, s.Values[k]/math.Sqrt(precision))
	}
	for k := range s.Effects {
		e := &s.Effects[k]
		variance := r.addOwn(e.Block, row, e.Scale())
		if e.Kind == terms.UnseenLevel && e.Level < 0 && p.Sensitivities.Rows > 0 {
			r.shifts.add(p.Design.Blocks[e.Block].Group, curvature*min(variance, r.maxVariance)/2)
		}
	}
}

// addOwn counts a standard deviation, over that of the noise, for the level that a row has in a block.
// It returns the variance, which is 0 if the row has no level there.
func (r *Remainder) addOwn(block int, row []float64, scale float64) (variance float64) {
	b := &r.p.Design.Blocks[block]
	if b.Levels == 0 || math.IsNaN(row[b.By]) {
		return 0
	}
	at := slices.IndexFunc(r.own, func(e ownEffect) bool { return e.place == b.By })
	if at < 0 {
		at = len(r.own)
		r.own = append(r.own, ownEffect{level: level{b.By, row[b.By]}})
	}
	stdDev := r.p.scaling.Scale(scale)
	r.own[at].variance += stdDev * stdDev
	return stdDev * stdDev
}

// StdDev returns the standard deviation of the remainder.
func (r *Remainder) StdDev() float64 {
	shifts := slices.Clone(r.shifts.sums)
	for group, at := range r.shifts.places {
		shifts[at] /= math.Sqrt(r.information(group))
	}
	return model.Hypot(model.Hypot(r.levels.norm(), r.cells.norm()), linalg.Floats(shifts).Norm())
}

// information returns the precision of the log of a group's variance: half the sum of the
// squared reliabilities of its columns, and at least 1.
func (r *Remainder) information(group int) (sum float64) {
	p := r.p
	for k, b := range p.Design.Blocks {
		for j := p.Design.Start[k]; b.Group == group && j < p.Design.Start[k+1]; j++ {
			reliability := r.squares[j] / (r.squares[j] + p.Penalty/p.Prior.Variance(j))
			sum += reliability * reliability / 2
		}
	}
	return max(1, sum)
}
