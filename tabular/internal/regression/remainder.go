package regression

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/blr/blr/internal/model"
)

// A Remainder is what a linearised [Sum] misses of a curved function of each row. Over
// many levels the shared uncertainty is small, but each level's own effect need not be.
// So it has a part for each level, and one for each combination of levels, all independent.
type Remainder struct {
	p           *Predictor
	missed      func(variance float64) float64
	maxVariance float64
	squares     []float64 // of the training columns

	levels tally[level]
	cells  tally[string]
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

// NewRemainder returns that of no rows. missed gives the variance that is missed at a curvature
// of 1, from that of the linear predictor, which counts up to maxVariance.
func (p *Predictor) NewRemainder(missed func(variance float64) float64, maxVariance float64) *Remainder {
	return &Remainder{p: p, missed: missed, maxVariance: maxVariance, squares: p.Form.Columns().Squares}
}

// Add adds a row, whose features s holds, at the given curvature times its weight.
func (r *Remainder) Add(s *Scratch, row []float64, curvature float64) {
	r.findOwn(s, row)
	var all, apart float64
	r.cell = r.cell[:0]
	for _, e := range r.own {
		missed := r.missed(min(e.variance, r.maxVariance))
		r.levels.add(e.level, curvature*math.Sqrt(missed))
		all, apart = all+e.variance, apart+missed
		r.cell = binary.AppendVarint(binary.AppendVarint(r.cell, int64(e.place)), int64(e.label))
	}
	if len(r.own) > 1 {
		r.cells.add(string(r.cell), curvature*math.Sqrt(max(0, r.missed(min(all, r.maxVariance))-apart)))
	}
}

// findOwn sets the variance that a row has from each of its levels, given all other coefficients.
func (r *Remainder) findOwn(s *Scratch, row []float64) {
	p := r.p
	r.own = r.own[:0]
	for k, j := range s.Columns {
		b := &p.Design.Blocks[p.Design.BlockOf(int(j))]
		if b.Levels == 0 || math.IsNaN(row[b.By]) {
			continue
		}
		at := slices.IndexFunc(r.own, func(e ownEffect) bool { return e.place == b.By })
		if at < 0 {
			at, r.own = len(r.own), append(r.own, ownEffect{level: level{b.By, row[b.By]}})
		}
		v := p.Widening * s.Values[k]
		r.own[at].variance += v * v * p.NoiseVar() / (r.squares[j] + p.Penalty/p.Prior.Variance(int(j)))
	}
}

// StdDev returns the standard deviation of the remainder.
func (r *Remainder) StdDev() float64 { return model.Hypot(r.levels.norm(), r.cells.norm()) }
