package regression

import (
	"github.com/blr/blr"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/linalg"
)

// An unseenEffect is the coefficient of a level that no training row had. All such levels
// share their columns, but not their effects, so a row gives each its own negative label.
type unseenEffect struct {
	column    int
	by, label float64 // or 0 for one that was seen
}

// unseenAt returns the effect that column j stands for in a row, if it is an unseen one.
func (p *Predictor) unseenAt(j int, row []float64) (e unseenEffect, ok bool) {
	if p.Groups == nil || p.Slope.Hi[j] != 0 || p.Center.Hi[j] != 0 { // a row has taught it, as one may after WithPosterior
		return e, false
	}
	k := p.Design.BlockOf(j)
	b := &p.Design.Blocks[k]
	if e.column = j; b.Levels > 0 && row[b.By] < 0 {
		e.by = row[b.By]
	}
	if p.Design.Traits(k).ReadsLabel && p.Design.Interaction(k) == nil && len(b.Inputs) == 1 && row[b.Inputs[0]] < 0 {
		e.label = row[b.Inputs[0]]
	}
	return e, e.by < 0 || e.label < 0
}

// A sumsBy holds a sum for each key. Its norm has the same bits each time, as a map's would not.
type sumsBy[K comparable] struct {
	places map[K]int
	sums   []float64
}

func (t *sumsBy[K]) add(key K, v float64) {
	if t.places == nil {
		t.places = map[K]int{}
	}
	at, ok := t.places[key]
	if !ok {
		at = len(t.sums)
		t.places[key], t.sums = at, append(t.sums, 0)
	}
	t.sums[at] += v
}

func (t *sumsBy[K]) norm() float64 { return linalg.Floats(t.sums).Norm() }

// A Sum is a weighted sum of the linear predictors of some new rows.
type Sum struct {
	p                      *Predictor
	features               linalg.Vector
	intercepts, unresolved float64
	unseen                 sumsBy[unseenEffect] // in standard deviations
	paths                  pathSum
}

// NewSum starts an empty sum.
func (p *Predictor) NewSum() *Sum {
	return &Sum{p: p, features: linalg.NewVector(p.Design.Columns(), linalg.Extended)}
}

// Add adds a row, whose features s holds from [Predictor.Expand] or [Predictor.At].
func (sum *Sum) Add(s *Scratch, row []float64, weight float64) {
	p := sum.p
	for k, j := range s.Columns {
		if e, ok := p.unseenAt(int(j), row); ok {
			sum.unseen.add(e, weight*s.Values[k]*p.PriorStdDev(e.column))
		} else {
			sum.features.AddAt(int(j), weight*s.Values[k])
		}
	}
	for _, u := range s.Unresolved {
		if on, ok := p.pathOf(u, row); ok {
			sum.paths.add(on, u.Distance, weight)
		} else {
			sum.unresolved = model.Hypot(sum.unresolved, weight*p.stdDevOf(u))
		}
	}
	sum.intercepts += weight
}

// Dist returns the distribution of the sum. In a difference, what a surface misses at nearby rows mostly cancels.
func (sum *Sum) Dist(s *Scratch, isDifference bool) blr.Dist {
	d, own := sum.p.Contrast(s, sum.intercepts, sum.features), model.Hypot(sum.unseen.norm(), sum.paths.stdDev(sum.p))
	if !isDifference {
		own = model.Hypot(own, sum.unresolved)
	}
	d.Scale = model.Hypot(d.Scale, sum.p.Widening*own)
	return d
}
