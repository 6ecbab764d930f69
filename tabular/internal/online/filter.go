package online

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/form/filter"
	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/predict"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// A Filter is the posterior of a design with several large factors, kept current by assumed-density filtering.
// A row costs the same however many levels any factor has. It is safe for any number of readers, or for one writer.
//
// Its dense side is a [State] with no main factor, whose places never grow. To that state every other column is an
// effect, and the filter claims those that it has nodes for.
type Filter struct {
	dense *State
	run   *filter.Filter
	nests nests

	columns []column // of each node
	nodes   map[terms.Key]int
	lasts   map[level]int // the last node of each level's unit
	sites   siteLedger
}

func (f *Filter) design() *terms.Design { return f.dense.fitted.Design }

// expand sets site to the columns of a row, and leaves in x the effects that have no node.
func (f *Filter) expand(x *regression.Scratch, dense *features, site *filter.Site, row []float64) {
	f.dense.expand(x, dense, row)
	f.run.SetRow(site, &dense.Row)
	site.Entries = site.Entries[:0]
	f.claim(x, site)
}

// claim moves the effects that have nodes from x to a site.
func (f *Filter) claim(x *regression.Scratch, site *filter.Site) {
	x.Effects = slices.DeleteFunc(x.Effects, func(effect terms.Effect) bool {
		node, ok := f.nodes[effect.Key]
		if !ok || effect.Kind != terms.UnseenLevel {
			return false
		}
		site.Entries = append(site.Entries, filter.Entry{Node: node, Value: effect.Loading})
		return true
	})
}

// placeUnseen gives nodes to the unseen levels of the row that x holds. Each lies within the row's other levels.
func (f *Filter) placeUnseen(x *Scratch, row []float64) {
	within := func(label int) int {
		if math.IsNaN(row[label]) {
			return -1
		}
		return int(row[label])
	}
	var keys []terms.Key
	for k := range x.Effects {
		if x.Effects[k].Kind == terms.UnseenLevel {
			keys = append(keys, x.Effects[k].Key)
		}
	}
	slices.SortStableFunc(keys, f.compareKeys)
	for _, key := range keys {
		f.place(key, within)
	}
	f.claim(&x.Scratch, &x.site)
}

// At is [State.At].
func (f *Filter) At(x *Scratch, row []float64) blr.Dist {
	f.expand(&x.Scratch, &x.features, &x.site, row)
	mean, variance := f.run.At(&x.filter, &x.site)
	return f.dense.scaling().Dist(mean, regression.Parts{Coefficients: math.Sqrt(variance), Effects: x.EffectsScale()})
}

// Learn is [State.Learn].
func (f *Filter) Learn(x *Scratch, row []float64, o family.Observation, r family.Row, likelihood family.Likelihood) {
	s := f.dense
	s.wake(row)
	f.expand(&x.Scratch, &x.features, &x.site, row)
	f.placeUnseen(x, row)
	mean, variance := f.run.At(&x.filter, &x.site)
	units, isKept := f.unitsOf(&x.site)
	variances := f.unitVariances(x, &units)
	response, weight := likelihood.Working(o, r, mean, variance)
	lackOfFit := s.lackOfFit(x, row)
	weight /= 1 + weight*lackOfFit
	own := s.stepOf(mean, variance, response, weight)
	f.run.Add(&x.filter, &x.site, response, weight)
	s.earn()
	_, surprised := s.observe(s.slotsOf(row), own)
	s.isSurprised = s.isSurprised || surprised
	if isKept && lackOfFit == 0 {
		if !s.isDiscrete { // Its weight is then only what Decay leaves of it.
			o.Weight = 1
		}
		f.sites.add(&x.site, units, o)
		f.follow(x, units, variances, own.move/variance)
		f.forgetIfFull(x)
	}
	f.sweepIfDue(x)
}

// draw is [State.draw].
func (f *Filter) draw(own *Scratch, rng *rand.Rand) predict.Draw {
	scaling := f.dense.scaling()
	mixing := scaling.Mixing(rng)
	fit := f.run.Draw(rng, mixing*scaling.Scale(1))
	effects := regression.NewEffectDraw(rng)
	at := func(x *regression.Scratch, row []float64) (mean, deviation float64) {
		f.expand(x, &own.features, &own.site, row)
		mean, moved := fit(&own.filter, &own.site)
		return mean, moved + mixing*scaling.Scale(effects.Sum(x.Effects))
	}
	return predict.Draw{At: at, Mixing: mixing, NoiseVar: f.dense.NoiseVar()}
}

func (f *Filter) size() int { return f.dense.size() + f.dense.inUnits*(1+len(f.dense.run.Rest)) }

// clone returns a filter that can decay or be tuned while f is read. They share their labels and the names of their nodes.
func (f Filter) clone() *Filter {
	f.dense = f.dense.clone()
	f.run = f.run.Clone(f.dense.run)
	f.sites = f.sites.clone()
	return &f
}
