// Package ard is automatic relevance determination: it learns a diagonal prior
// shape S, at λ = 1, as a local maximum of
//
//	evidence − (features kept)·log D.
//
// It adds, reweighs or removes one feature at a time, whichever gains most, as
// in Tipping and Faul's fast marginal likelihood method (2003). Without the
// price for each feature, wide data is fitted perfectly and intervals collapse.
//
// Given the others, a feature enters through two numbers: s, the squared length
// of the part of it that they leave unexplained, and e, the most that it could
// take off the misfit. With t = s·Sⱼⱼ it adds log(1+t) to the log determinant
// and leaves e/(1+t) in the misfit. Neither t nor e depends on its units.
package ard

import (
	"math"

	"github.com/blr/blr/internal/dd"
	"github.com/blr/blr/internal/evidence"
	"github.com/blr/blr/internal/linalg"
	"github.com/blr/blr/internal/parallel"
)

// Problem is a regression, given by its inner products.
type Problem struct {
	GramRow func(dst linalg.Vector, j int) // sets dst, which is zero, to row j of XᵀX
	Squares linalg.Vector                  // the diagonal of XᵀX
	Cross   linalg.Vector                  // Xᵀy
	Square  dd.Float                       // yᵀy

	Noise     evidence.Noise
	Rows      float64 // N − F
	Precision linalg.Precision
}

const (
	// maxSignal bounds Sⱼⱼ·xⱼᵀxⱼ, which a perfect fit would raise without end.
	maxSignal = 1e22
	// A climb ends when no step gains this much.
	fineGain, roughGain = 1e-12, 1e-2
	// It has a few dozen steps for each feature; this only guarantees an end.
	maxStepsPerFeature = 2000
)

// Below these shares of its own square, what is left of a column or of y is
// mostly rounding. float64 gives up there; double-double passes the column over.
var (
	leastColumn = [...]float64{linalg.Float64: 1e-10, linalg.Extended: 1e-26}
	leastMisfit = [...]float64{linalg.Float64: 1e-7, linalg.Extended: 0}
)

// Learn returns the diagonal of S, with 0 for a pruned feature. ok is false if
// the precision does not suffice.
func Learn(team *parallel.Team, p *Problem) (variances []float64, ok bool) {
	d := p.Squares.Len()
	price, most := math.Log(float64(d)), int(min(float64(d), math.Ceil(p.Rows)))

	// From nothing, the climb stalls when many features matter only together.
	// So a second one starts from the optimum without the price.
	sparse, full := climber{table: newTable(p), team: team}, climber{table: newTable(p), team: team}
	mostFree := d
	if float64(d) >= p.Rows {
		mostFree = int(p.Rows / 2)
	}
	if !sparse.climb(price, most, fineGain) || !full.climb(0, mostFree, roughGain) || !full.climb(price, most, fineGain) {
		return nil, false
	}
	best := &sparse
	if full.objective(price) > sparse.objective(price)+1e-6 { // the same peak twice must not be a toss-up
		best = &full
	}
	variances = make([]float64, d)
	for _, f := range best.kept {
		variances[f.index] = 1 / f.precision
	}
	return variances, true
}

type climber struct {
	*table
	team     *parallel.Team
	evidence float64 // gained over the empty model
}

func (c *climber) objective(price float64) float64 { return c.evidence - price*float64(len(c.kept)) }

// step gives a feature a new prior precision, which is +Inf to prune it.
type step struct {
	index, place    int // place is in the kept features, or −1
	precision       float64
	evidence, worth float64 // what it gains, without and with the price
}

// climb takes the best step until none is worth enough. It reports whether the
// precision sufficed.
func (c *climber) climb(price float64, most int, enough float64) bool {
	for range maxStepsPerFeature * (most + 1) {
		best, ok := c.bestStep(price, most)
		if !ok && c.Precision == linalg.Float64 {
			return false
		}
		if !(best.worth > enough) || !c.team.Tick(float64(c.target.Len()*(len(c.kept)+40))*10*c.Precision.Cost()) {
			break
		}
		switch c.evidence += best.evidence; {
		case best.place < 0:
			c.add(best.index, best.precision)
		case math.IsInf(best.precision, 1):
			c.remove(best.place)
		default:
			c.reweigh(best.place, best.precision)
		}
	}
	return true
}

func (c *climber) bestStep(price float64, most int) (best step, ok bool) {
	ok = c.Noise.Yardstick(c.Rows, c.misfit().Hi) >= leastMisfit[c.Precision]*c.Square.Hi
	consider := func(s step, fee float64) {
		if s.worth = s.evidence - fee; s.worth > best.worth {
			best = s
		}
	}
	for place, f := range c.kept {
		variance := f.row.At(f.index).Neg()
		s := variance.Inv().Sub(dd.Of(f.precision))
		mean := c.target.At(f.index).Div(variance)
		feature := c.feature(f.index, place, s.Hi, s.Hi/f.precision, mean.Div(s).Mul(mean))
		consider(feature.moveTo(0), -price)
		if t := feature.optimum(); t > 0 {
			consider(feature.moveTo(t), 0)
		}
	}

	// Of the others, the one that explains most gains most.
	candidate, explained := -1, 0.0
	for j, kept := range c.isKept {
		if s, q := c.diagonal.Hi[j], c.target.Hi[j]; kept || c.Squares.Hi[j] <= 0 {
			continue
		} else if s < leastColumn[c.Precision]*c.Squares.Hi[j] {
			ok = false
		} else if e := q / s * q; e > explained*(1+1e-9) { // of equal columns, always the first
			candidate, explained = j, e
		}
	}
	if candidate >= 0 && len(c.kept) < most {
		s, q := c.diagonal.At(candidate), c.target.At(candidate)
		feature := c.feature(candidate, -1, s.Hi, 0, q.Div(s).Mul(q))
		if t := feature.optimum(); t > 0 {
			consider(feature.moveTo(t), price)
		}
	}
	return best, ok
}

// feature is one feature's effect on the evidence, in the terms of the package comment.
type feature struct {
	*Problem
	index, place int
	s, t, e      float64
	rest         float64 // the misfit that it cannot touch, with the noise prior's
}

func (c *climber) feature(index, place int, s, t float64, e dd.Float) feature {
	rest := c.misfit().Sub(e.Div(dd.Sum(1, t))).Hi
	return feature{c.Problem, index, place, s, t, e.Hi, max(0, rest) + 2*c.Noise.B}
}

// optimum returns the best t, which is not positive if the feature is useless.
func (f *feature) optimum() float64 {
	variance := f.Noise.Var
	if f.Noise.IsIntegrated() {
		variance = f.rest / max(0, f.Noise.DoF(f.Rows)-1)
	}
	return min(f.e/variance-1, maxSignal*(f.s/f.Squares.Hi[f.index]))
}

func (f *feature) moveTo(t float64) step {
	left, newLeft := f.e/(1+f.t), f.e/(1+t)
	growth := left * ((f.t - t) / (1 + t)) // of the misfit
	loss := logRatio(1+t, 1+f.t, t-f.t)
	if f.Noise.IsIntegrated() {
		loss += f.Noise.DoF(f.Rows) * logRatio(f.rest+newLeft, f.rest+left, growth)
	} else {
		loss += growth / f.Noise.Var
	}
	return step{index: f.index, place: f.place, precision: f.s / t, evidence: -loss / 2}
}

// logRatio returns log(a/b) given a − b too, with all its digits when a is near b.
func logRatio(a, b, difference float64) float64 {
	if math.Abs(difference) < b/2 {
		return math.Log1p(difference / b)
	}
	return math.Log(a / b)
}
