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

	"github.com/blr/blr/internal/learn/evidence"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Problem is a regression, given by its inner products.
type Problem struct {
	GramRow func(dst linalg.Vector, j int) // sets dst, which is zero, to row j of XᵀX
	Squares linalg.Vector                  // the diagonal of XᵀX
	Cross   linalg.Vector                  // Xᵀy
	Square  dd.Float                       // yᵀy

	Flat []int // independent columns that are always kept, with no prior

	Noise     evidence.Noise
	FreeRows  float64 // N − F
	Precision linalg.Precision
}

const (
	// maxSignal bounds Sⱼⱼ·xⱼᵀxⱼ, which a perfect fit would raise without end.
	maxSignal = 1e22
	// A search ends when no step gains this much.
	leastGain = 1e-12
	// The second search must end this much higher, so that the same peak twice is not a toss-up.
	leastLead = 1e-6
	// Columns that explain the same to within this share are a tie, which the first wins.
	tie = 1e-9
	// The second start takes features at wideSignal, until it has cut the misfit
	// of the first result to overfitShare.
	wideSignal, overfitShare = 1e8, 1e-3
	// A search has a few dozen steps for each feature; this only guarantees an end.
	maxStepsPerFeature = 2000
)

// Below these shares of its own square, what is left of a column or of y is
// mostly rounding. float64 gives up there; double-double passes the column over.
var (
	leastColumn = [...]float64{linalg.Float64: 1e-10, linalg.Extended: 1e-26}
	leastTarget = [...]float64{linalg.Float64: 1e-7, linalg.Extended: 0}
)

// Learn returns the diagonal of S, with 0 for a pruned feature. ok is false if
// the digits do not suffice.
func Learn(team *parallel.Team, p *Problem) (variances []float64, ok bool) {
	d := p.Squares.Len() - len(p.Flat)
	price, most := math.Log(float64(max(1, d))), int(min(float64(d), math.Ceil(p.FreeRows)))

	// From nothing, the search stalls when features matter only together. So a
	// second one starts from a model that has too many.
	sparse, full := greedy{table: newTable(team, p)}, greedy{table: newTable(team, p)}
	if !sparse.addFlat() || !full.addFlat() || !sparse.maximize(price, most) {
		return nil, false
	}
	tooMany := d
	if float64(d) >= p.FreeRows {
		tooMany = int(p.FreeRows / 2)
	}
	full.overfit(tooMany, overfitShare*sparse.misfit().Hi)
	if !full.maximize(price, most) {
		return nil, false
	}
	best := &sparse
	if full.objective(price) > sparse.objective(price)+leastLead {
		best = &full
	}
	variances = make([]float64, p.Squares.Len())
	for _, f := range best.kept[len(p.Flat):] {
		variances[f.index] = 1 / f.invVariance
	}
	return variances, true
}

type greedy struct {
	*table
	evidence float64 // gained over the empty model
}

func (c *greedy) objective(price float64) float64 { return c.evidence - price*float64(c.chosen()) }

// chosen returns the number of features kept, apart from the flat ones.
func (c *greedy) chosen() int { return len(c.kept) - len(c.Flat) }

// addFlat keeps the flat columns, and reports whether the digits sufficed.
func (c *greedy) addFlat() bool {
	for _, j := range c.Flat {
		if c.diagonal.Hi[j] < leastColumn[c.Precision]*c.Squares.Hi[j] {
			return false
		}
		c.add(j, 0)
	}
	return true
}

// step gives a feature a new prior precision, which is +Inf to prune it.
type step struct {
	index, place    int // place is in the kept features, or −1
	invVariance     float64
	evidence, worth float64 // what it gains, without and with the price
}

// maximize takes the best step until none is worth enough. It reports whether the
// digits sufficed.
func (c *greedy) maximize(price float64, most int) bool {
	for range maxStepsPerFeature * (most + 1) {
		best, ok := c.bestStep(price, most)
		if !ok && c.Precision == linalg.Float64 {
			return false
		}
		if !(best.worth > leastGain) || !c.take(best) {
			break
		}
	}
	return true
}

// overfit adds features under a wide prior, whatever that does to the evidence.
func (c *greedy) overfit(most int, misfit float64) {
	for c.chosen() < most && c.misfit().Hi > misfit {
		f, _ := c.mostUseful()
		if f.index < 0 || !c.take(f.moveTo(wideSignal*(f.s/c.Squares.Hi[f.index]))) {
			return
		}
	}
}

// take makes a step, and reports whether to go on.
func (c *greedy) take(s step) bool {
	c.evidence += s.evidence
	switch {
	case s.place < 0:
		c.add(s.index, s.invVariance)
	case math.IsInf(s.invVariance, 1):
		c.remove(s.place)
	default:
		c.reweigh(s.place, s.invVariance)
	}
	return c.team.Tick(c.stepFlops())
}

func (c *greedy) bestStep(price float64, most int) (best step, ok bool) {
	ok = c.Noise.MisfitScale(c.FreeRows, c.misfit().Hi) >= leastTarget[c.Precision]*c.Square.Hi
	consider := func(s step, fee float64) {
		s.worth = s.evidence - fee
		if s.worth > best.worth {
			best = s
		}
	}
	for place := len(c.Flat); place < len(c.kept); place++ {
		f := c.kept[place]
		variance := f.row.At(f.index).Neg()
		s := variance.Inv().Sub(dd.Of(f.invVariance))
		mean := c.target.At(f.index).Div(variance)
		feature := c.feature(f.index, place, s.Hi, s.Hi/f.invVariance, mean.Div(s).Mul(mean))
		consider(feature.moveTo(0), -price)
		if t := feature.optimum(); t > 0 {
			consider(feature.moveTo(t), 0)
		}
	}
	newcomer, columnsHold := c.mostUseful()
	if newcomer.index >= 0 && c.chosen() < most {
		if t := newcomer.optimum(); t > 0 {
			consider(newcomer.moveTo(t), price)
		}
	}
	return best, ok && columnsHold
}

// mostUseful returns the feature not yet kept that explains most, and so gains
// most; its index is −1 if there is none. ok is false if one was lost in rounding.
func (c *greedy) mostUseful() (f feature, ok bool) {
	best, explained, ok := -1, 0.0, true
	for j, kept := range c.isKept {
		if kept || c.Squares.Hi[j] <= 0 {
			continue
		}
		s, q := c.diagonal.Hi[j], c.target.Hi[j]
		if s < leastColumn[c.Precision]*c.Squares.Hi[j] {
			ok = false
			continue
		}
		if e := q / s * q; e > explained*(1+tie) {
			best, explained = j, e
		}
	}
	if best < 0 {
		return feature{index: -1}, ok
	}
	s, q := c.diagonal.At(best), c.target.At(best)
	return c.feature(best, -1, s.Hi, 0, q.Div(s).Mul(q)), ok
}
