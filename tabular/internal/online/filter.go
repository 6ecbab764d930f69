package online

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/form/nested"
	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/predict"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// A Filter is the posterior of a design with several large factors, kept current by assumed-density filtering.
// A row costs the same however many levels any factor has. It is safe for any number of readers, or for one writer.
//
// Its dense side is a [State] with no main factor, whose places never grow. To that state every other column is an
// effect, and the filter claims those that its units hold. A unit has the columns of one level of one label.
type Filter struct {
	dense *State
	run   *nested.Filter

	names []terms.Key // of each unit
	units map[terms.Key]int
	sites siteLedger
}

// mostInUnit is the number of columns beyond which each further cell of a level is a unit of its own, so that a row's cost is bounded.
const mostInUnit = 32

// levelName names the unit of a level. A cell that is a unit is named by its own key.
func levelName(place, id int) terms.Key { return terms.Key{Block: ^place, Level: id} }

func (f *Filter) design() *terms.Design { return f.dense.fitted.Design }

func (f *Filter) keyOf(unit, column int) terms.Key {
	c := &f.run.Units[unit].Columns[column]
	return terms.Key{Block: c.Prior, Level: f.names[unit].Level, Column: c.Name}
}

// find returns the column of a key, if some unit has it.
func (f *Filter) find(key terms.Key) (e nested.Entry, ok bool) {
	if unit, ok := f.units[levelName(f.design().Blocks[key.Block].By, key.Level)]; ok {
		for a, c := range f.run.Units[unit].Columns {
			if c.Prior == key.Block && c.Name == key.Column {
				return nested.Entry{Unit: unit, Column: a}, true
			}
		}
	}
	e.Unit, ok = f.units[key]
	return e, ok
}

// place gives a key a column that no row has had.
func (f *Filter) place(key terms.Key) nested.Entry {
	name := levelName(f.design().Blocks[key.Block].By, key.Level)
	unit, ok := f.units[name]
	if ok && f.design().HasCells(key.Block) && len(f.run.Units[unit].Columns) >= mostInUnit {
		name, ok = key, false
	}
	if !ok {
		unit = f.addUnit(name, nested.Unit{})
	}
	u := &f.run.Units[unit]
	u.Append(nested.Column{Prior: key.Block, Name: key.Column}, len(f.dense.run.Rest))
	f.dense.inUnits++
	return nested.Entry{Unit: unit, Column: len(u.Columns) - 1}
}

func (f *Filter) addUnit(name terms.Key, u nested.Unit) (unit int) {
	f.units[name] = len(f.names)
	f.names = append(f.names, name)
	f.run.Units = append(f.run.Units, u)
	f.sites.tracks = append(f.sites.tracks, track{})
	f.dense.inUnits += len(u.Columns)
	return len(f.names) - 1
}

// expand sets site to the columns of a row, and leaves in x the effects that no unit holds. If it is to learn, it gives unseen levels their columns.
func (f *Filter) expand(x *regression.Scratch, dense *features, site *nested.Site, row []float64, toLearn bool) {
	f.dense.expand(x, dense, row)
	f.run.SetRow(site, &dense.Row)
	site.Entries = site.Entries[:0]
	x.Effects = slices.DeleteFunc(x.Effects, func(effect terms.Effect) bool {
		if effect.Kind != terms.UnseenLevel {
			return false
		}
		e, ok := f.find(effect.Key)
		if !ok && toLearn {
			e, ok = f.place(effect.Key), true
		}
		if ok {
			e.Value = effect.Loading
			site.Entries = append(site.Entries, e)
		}
		return ok
	})
	slices.SortFunc(site.Entries, func(a, b nested.Entry) int { return cmp.Or(a.Unit-b.Unit, a.Column-b.Column) })
}

// At is [State.At].
func (f *Filter) At(x *Scratch, row []float64) blr.Dist {
	f.expand(&x.Scratch, &x.features, &x.site, row, false)
	mean, variance := f.run.At(&x.Worker, &x.site)
	return f.dense.scaling().Dist(mean, regression.Parts{Coefficients: math.Sqrt(variance), Effects: x.EffectsScale()})
}

// Learn is [State.Learn].
func (f *Filter) Learn(x *Scratch, row []float64, o family.Observation, r family.Row, likelihood family.Likelihood) {
	s := f.dense
	s.wake(row)
	f.expand(&x.Scratch, &x.features, &x.site, row, true)
	mean, variance := f.run.At(&x.Worker, &x.site)
	response, weight := likelihood.Working(o, r, mean, variance)
	lackOfFit := s.lackOfFit(x, row)
	weight /= 1 + weight*lackOfFit
	own := s.stepOf(mean, variance, response, weight)
	f.run.Add(&x.Worker, &x.site, response, weight)
	s.earn()
	_, surprised := s.observe(s.slotsOf(row), own)
	s.isSurprised = s.isSurprised || surprised
	if lackOfFit == 0 {
		f.enter(x, o, own.move/variance)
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
		f.expand(x, &own.features, &own.site, row, false)
		mean, moved := fit(&x.Worker, &own.site)
		return mean, moved + mixing*scaling.Scale(effects.Sum(x.Effects))
	}
	return predict.Draw{At: at, Mixing: mixing, NoiseVar: f.dense.NoiseVar()}
}

func (f *Filter) size() int { return f.dense.size() + f.dense.inUnits*(1+len(f.dense.run.Rest)) }

// clone returns a filter that can decay or be tuned while f is read. They share their labels and the names of their units.
func (f Filter) clone() *Filter {
	f.dense = f.dense.clone()
	f.run = f.run.Clone(f.dense.run)
	f.sites = f.sites.clone()
	return &f
}
