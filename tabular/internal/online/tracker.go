package online

import (
	"iter"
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

// A Tracker is the posterior of a design with trends, kept current by a Kalman filter. Its design is [terms.Design.Continued],
// which has the present of each trend in place of its past. It is safe for any number of readers, or for one writer.
//
// Its dense side is a [State], as that of a [Filter] is. It keeps the variances of the fit.
type Tracker struct {
	dense  *State
	run    filter.Kalman
	moving []int // the blocks that are [terms.Onward]

	units  []*unit // The first is the hub.
	levels map[level]*unit
	slots  map[terms.Key]slot
	// logDet is the sum of the logs of each row's variance given those before, over its noise's. The evidence needs it.
	logDet float64
}

// A unit has the columns of one level, or one cell for which that has no room, or else is the hub.
type unit struct {
	filter.Unit
	keys []terms.Key
	// presents has the time that each column stands for, if it moves. Only a row that a unit learns from brings it up to date.
	presents []float64
	isApart  bool
	index    int // in the tracker's units
}

// A slot is one column of a unit.
type slot struct {
	unit   *unit
	column int
}

func newTracker(dense *State) *Tracker {
	t := &Tracker{dense: dense, levels: map[level]*unit{}, slots: map[terms.Key]slot{}}
	t.run.Hub = &t.newUnit().Unit
	for k := range t.design().Blocks {
		if t.design().Onward(k) != nil {
			t.moving = append(t.moving, k)
		}
	}
	return t
}

func (t *Tracker) design() *terms.Design { return t.dense.fitted.Design }

func (t *Tracker) hub() *unit { return t.units[0] }

func (t *Tracker) levelOf(key terms.Key) level {
	return level{t.design().Blocks[key.Block].By, key.Level}
}

func (t *Tracker) newUnit() *unit {
	u := &unit{index: len(t.units)}
	t.units = append(t.units, u)
	return u
}

// all yields the hub and the units.
func (t *Tracker) all(yield func(*filter.Unit) bool) {
	for _, u := range t.units {
		if !yield(&u.Unit) {
			return
		}
	}
}

// unitFor returns the unit in which a new column belongs.
func (t *Tracker) unitFor(key terms.Key) *unit {
	u, ok := t.levels[t.levelOf(key)]
	switch {
	case !ok:
		u = t.newUnit()
		t.levels[t.levelOf(key)] = u
	case t.design().HasCells(key.Block) && u.Len() >= 2*mostInUnit:
		u = t.newUnit()
		u.isApart = true
	}
	return u
}

// place gives a unit a column that has its prior. It takes the length of the unit's rows of B.
func (t *Tracker) place(u *unit, key terms.Key, length int) {
	var present float64
	if trend := t.design().Onward(key.Block); trend != nil {
		present = trend.Present()
	}
	t.slots[key] = slot{u, u.Len()}
	u.keys, u.presents = append(u.keys, key), append(u.presents, present)
	u.Append(t.dense.blockPenalty(key.Block), length)
}

// together returns the columns that are placed along with one, since a value and its slope move as one.
func (t *Tracker) together(key terms.Key) []terms.Key {
	if t.design().Onward(key.Block) == nil {
		return []terms.Key{key}
	}
	keys := make([]terms.Key, t.design().Width(key.Block))
	for a := range keys {
		keys[a] = terms.Key{Block: key.Block, Level: key.Level, Column: a}
	}
	return keys
}

// moves yields what would bring a unit to the present.
func (t *Tracker) moves(u *unit) iter.Seq[filter.Move] {
	return func(yield func(filter.Move) bool) {
		d := t.design()
		for a, key := range u.keys {
			trend := d.Onward(key.Block)
			if trend == nil || key.Column > 0 || u.presents[a] == trend.Present() {
				continue
			}
			m := filter.Move{First: a, Width: d.Width(key.Block)}
			m.Kept, m.Fresh = trend.Since(u.presents[a])
			if !yield(m) {
				return
			}
		}
	}
}

// catchUp brings a unit to the present.
func (t *Tracker) catchUp(x *Scratch, u *unit) {
	for m := range t.moves(u) {
		if u == t.hub() {
			t.run.Close(&x.filter)
		}
		u.Advance(&m)
		for a := m.First; a < m.First+m.Width; a++ {
			u.presents[a] = t.design().Onward(u.keys[a].Block).Present()
		}
	}
}

// claim sets the reading of own to the row that its features and x hold. It leaves in x the effects that have no column.
func (t *Tracker) claim(x *regression.Scratch, own *Scratch) {
	r := &own.reading
	t.run.Start(r, &own.Row)
	own.touched = own.touched[:0]
	x.Effects = slices.DeleteFunc(x.Effects, func(effect terms.Effect) bool {
		at, ok := t.slots[effect.Key]
		if !ok || effect.Kind != terms.UnseenLevel {
			return false
		}
		t.run.Add(r, &at.unit.Unit, at.column, effect.Loading)
		if len(r.Touches) > len(own.touched) {
			own.touched = append(own.touched, at.unit)
		}
		return true
	})
	for k, u := range own.touched {
		for m := range t.moves(u) {
			r.Touches[k].Undo(&m)
		}
	}
}

// At is [State.At].
func (t *Tracker) At(x *Scratch, row []float64) blr.Dist {
	t.dense.expand(&x.Scratch, &x.features, row)
	t.claim(&x.Scratch, x)
	mean, variance := t.run.At(&x.filter, &x.reading)
	return t.dense.scaling().Dist(mean, regression.Parts{Coefficients: math.Sqrt(variance), Effects: x.EffectsScale()})
}

// Learn is [State.Learn], for a row that is not before the present.
func (t *Tracker) Learn(x *Scratch, row []float64, o family.Observation, r family.Row, likelihood family.Likelihood) {
	s := t.dense
	s.wake(row)
	for _, k := range t.moving {
		t.design().Onward(k).Advance(row[t.design().Blocks[k].Inputs[0]])
	}
	t.catchUp(x, t.hub())
	s.expand(&x.Scratch, &x.features, row)
	for k := range x.Effects {
		if e := &x.Effects[k]; e.Kind == terms.UnseenLevel {
			t.catchUp(x, t.unitOf(e.Key))
		}
	}
	t.claim(&x.Scratch, x)
	mean, variance := t.run.At(&x.filter, &x.reading)
	response, weight := likelihood.Working(o, r, mean, variance)
	weight /= 1 + weight*s.lackOfFit(x, row)
	t.run.Observe(&x.filter, &x.reading, response, weight)
	t.logDet += math.Log1p(weight * variance)
}

// unitOf returns the unit of a column, which it places if it is new.
func (t *Tracker) unitOf(key terms.Key) *unit {
	if at, ok := t.slots[key]; ok {
		return at.unit
	}
	// A few new levels are exact in the hub. It cannot grow once a unit depends on it.
	u, length := t.hub(), len(t.dense.run.Rest)
	if len(t.units) > 1 || u.Len() >= 2*mostInUnit {
		u, length = t.unitFor(key), t.run.Shared()
	}
	for _, key := range t.together(key) {
		t.place(u, key, length)
	}
	return u
}

// draw is [State.draw].
func (t *Tracker) draw(own *Scratch, rng *rand.Rand) predict.Draw {
	scaling := t.dense.scaling()
	mixing := scaling.Mixing(rng)
	fit := t.run.Draw(rng, mixing*scaling.Scale(1))
	effects := regression.NewEffectDraw(rng)
	at := func(x *regression.Scratch, row []float64) (mean, deviation float64) {
		t.dense.expand(x, &own.features, row)
		t.claim(x, own)
		mean, moved := fit(&own.filter, &own.reading)
		return mean, moved + mixing*scaling.Scale(effects.Sum(x.Effects))
	}
	return predict.Draw{At: at, Mixing: mixing, NoiseVar: t.dense.NoiseVar()}
}

// Decay is [State.Decay].
func (t *Tracker) Decay(gamma float64) {
	x := Borrow()
	defer x.Return()
	t.dense.fade(gamma, func(gamma float64) {
		t.run.Decay(&x.filter, gamma, t.dense.floors, t.all)
		t.logDet *= gamma
	})
}

// Drop is [State.Drop].
func (t *Tracker) Drop(place, id int) {
	s, d := t.dense, t.design()
	x := Borrow()
	defer x.Return()
	candidates := []*unit{t.hub()}
	if hasCellsOf(d, place) {
		candidates = slices.Clone(t.units)
	} else if u, ok := t.levels[level{place, id}]; ok {
		candidates = append(candidates, u)
	}
	for _, u := range candidates {
		t.dropFrom(x, u, place, id)
	}
	for k, key := range slices.Backward(s.keys) {
		if isOfLevel(d, key, place, id) {
			t.run.DropPlace(&x.filter, len(s.run.Shift)+k, t.all)
			s.keys = slices.Delete(s.keys, k, k+1)
		}
	}
	s.index()
	s.labels[place].Drop(id)
}

// dropFrom integrates out the columns that a unit has of a level, and frees the unit if they were all that it had.
func (t *Tracker) dropFrom(x *Scratch, u *unit, place, id int) {
	var last terms.Key
	for a, key := range slices.Backward(u.keys) {
		if isOfLevel(t.design(), key, place, id) {
			t.run.Delete(&x.filter, &u.Unit, a, t.all)
			u.keys, u.presents = slices.Delete(u.keys, a, a+1), slices.Delete(u.presents, a, a+1)
			delete(t.slots, key)
			last = key
		}
	}
	for a, key := range u.keys {
		t.slots[key] = slot{u, a}
	}
	if u.Len() > 0 || u == t.hub() {
		return
	}
	if !u.isApart {
		delete(t.levels, t.levelOf(last))
	}
	end := len(t.units) - 1
	t.units[end].index = u.index
	t.units[u.index] = t.units[end]
	t.units = slices.Delete(t.units, end, end+1)
}

// Tune does nothing. The states of earlier times are gone, and the variances of the terms depend on those of the trends.
func (*Tracker) Tune(*Scratch) {}

// Relearn does nothing, for the same reason.
func (*Tracker) Relearn() error { return nil }

func (t *Tracker) size() int { return t.dense.size() + len(t.slots)*t.run.Shared() }

// clone returns a tracker that can decay while t is read. They share their labels and their trends.
func (t *Tracker) clone() *Tracker {
	clone := newTracker(t.dense.clone())
	clone.run.Dense, clone.run.Moments = clone.dense.run, slices.Clone(t.run.Moments)
	clone.logDet = t.logDet
	for _, u := range t.units {
		clone.adopt(unit{u.Clone(), slices.Clone(u.keys), slices.Clone(u.presents), u.isApart, u.index})
	}
	return clone
}

// adopt takes the next unit of another tracker, which starts with its hub.
func (t *Tracker) adopt(from unit) {
	u := t.hub()
	if from.index > 0 {
		u = t.newUnit()
	}
	*u = from
	for a, key := range u.keys {
		t.slots[key] = slot{u, a}
	}
	if u == t.hub() {
		return
	}
	t.run.Adopt(&u.Unit)
	if !u.isApart {
		t.levels[t.levelOf(u.keys[0])] = u
	}
}
