package filter

import (
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/form/nested"
)

// A Kalman is a filter for coefficients of which some move with time. It has three tiers, each given those before:
// the places, which stay; the hub, which moves and which all rows share; and a [Unit] for each level, which its caller holds.
//
// It is exact but for two covariances: that which a row brings between two units, and that between a unit and
// the hub once the hub moves on. So a row costs the same however many units there are.
// It is safe for any number of readers, or for one writer.
type Kalman struct {
	// Dense has no levels. Its sums are the Schur complement of the hub and the units.
	Dense   *nested.Running
	Moments []nested.Moments // of each place
	Hub     *Unit

	open []*Unit
}

// A Reading is the values of one row.
type Reading struct {
	Shared  []float64 // at the places, and then at the hub
	Touches []Touch

	room []float64
}

func (k *Kalman) places() int { return len(k.Dense.Rest) }

// Shared counts the places and the columns of the hub.
func (k *Kalman) Shared() int { return k.places() + k.Hub.Len() }

// Weight returns the sum of the rows' weights.
func (k *Kalman) Weight() float64 { return k.Moments[nested.AtOnes].Squares }

// Start gives a reading its values at the places, and no others.
func (k *Kalman) Start(r *Reading, row *nested.Row) {
	r.Touches, r.room = r.Touches[:0], r.room[:0]
	r.Shared = r.zeros(k.Shared())
	copy(r.Shared, row.Joined)
	for at, place := range row.Places {
		r.Shared[place] = row.Values[at]
	}
}

func (r *Reading) zeros(n int) []float64 {
	r.room = append(r.room, make([]float64, n)...)
	return r.room[len(r.room)-n:]
}

// Add adds to the value of a reading at one column of a unit, or of the hub.
func (k *Kalman) Add(r *Reading, u *Unit, column int, value float64) {
	if u == k.Hub {
		r.Shared[k.places()+column] += value
		return
	}
	at := slices.IndexFunc(r.Touches, func(t Touch) bool { return t.Unit == u })
	if at < 0 {
		at = len(r.Touches)
		r.Touches = append(r.Touches, Touch{u, r.zeros(u.Len()), r.zeros(u.Len())})
	}
	r.Touches[at].Values[column] += value
}

// A reduction is a row with the units eliminated, and then the hub too.
type reduction struct {
	shared, places []float64
	ofUnits, ofHub float64 // variances
}

// reduce works in the memory of x.
func (k *Kalman) reduce(x *Scratch, r *Reading) (t reduction) {
	t.shared, t.places = x.Floats(len(r.Shared)), x.Floats(k.places())
	copy(t.shared, r.Shared)
	for _, touch := range r.Touches {
		t.ofUnits += touch.Unit.reduce(t.shared, touch.Values) + dot(touch.Fresh, touch.Fresh)
	}
	copy(t.places, t.shared)
	t.ofHub = k.Hub.reduce(t.places, t.shared[k.places():])
	return t
}

// At returns the mean of the fit at a reading, and its variance over that of the noise.
func (k *Kalman) At(x *Scratch, r *Reading) (mean, variance float64) {
	defer x.Release(x.Mark())
	t := k.reduce(x, r)
	residual, ofPlaces, _ := k.Dense.At(&x.Worker, &nested.Row{Level: -1, Joined: t.places})
	return k.Dense.Shift[nested.AtY] - residual, t.ofUnits + t.ofHub + ofPlaces
}

// Observe takes in a reading whose units have made all their moves.
func (k *Kalman) Observe(x *Scratch, r *Reading, response, weight float64) {
	r.Shared[nested.AtY] = response - k.Dense.Shift[nested.AtY]
	k.absorb(x, r, weight)
	k.Dense.N++
	k.Dense.LogWeight += math.Log(weight)
	for place := range k.Moments {
		addMoment(&k.Moments[place], weight, r.Shared[place])
	}
	for _, touch := range r.Touches {
		for a, v := range touch.Values {
			addMoment(&touch.Unit.Moments[a], weight, v)
		}
	}
}

func (k *Kalman) absorb(x *Scratch, r *Reading, weight float64) {
	defer x.Release(x.Mark())
	t := k.reduce(x, r)
	variance := 1/weight + t.ofUnits
	for _, touch := range r.Touches {
		touch.Unit.observe(x, touch.Values, t.shared, variance)
		k.Adopt(touch.Unit)
	}
	variance += t.ofHub
	k.Hub.observe(x, t.shared[k.places():], t.places, variance)
	k.Dense.Update(&x.Worker, &nested.Row{Level: -1, Joined: t.places}, 1/variance)
}

// Adopt notes whether a unit depends on the hub. Each unit that the caller has made or copied needs it.
func (k *Kalman) Adopt(u *Unit) {
	depends := func(row []float64) bool { return floats.Norm(row[k.places():], 1) > 0 }
	if !u.isOpen && slices.ContainsFunc(u.Cross, depends) {
		u.isOpen = true
		k.open = append(k.open, u)
	}
}

// Close integrates the hub out of every unit, which it must be before the hub moves. Its cost is that of the rows since it last did.
func (k *Kalman) Close(x *Scratch) {
	defer x.Release(x.Mark())
	places, spread := k.places(), x.Floats(k.Hub.Len())
	for _, u := range k.open {
		for a, row := range u.Cross {
			for c, covariances := range k.Hub.Covariance {
				spread[c] = dot(covariances, row[places:])
			}
			for b := a; b < u.Len(); b++ {
				u.Covariance[a][b] += dot(spread, u.Cross[b][places:])
				u.Covariance[b][a] = u.Covariance[a][b]
			}
			k.Hub.reduce(row[:places], row[places:])
			clear(row[places:])
		}
		u.isOpen = false
	}
	clear(k.open)
	k.open = k.open[:0]
}

// Draw is [Filter.Draw].
func (k *Kalman) Draw(rng *rand.Rand, scale float64) func(x *Scratch, r *Reading) (mean, moved float64) {
	dense, hub, units := k.Dense.Draw(rng, scale, 0), k.Hub.draw(rng), map[*Unit]unitDraw{}
	return func(x *Scratch, r *Reading) (mean, moved float64) {
		defer x.Release(x.Mark())
		t := k.reduce(x, r)
		moved = dot(hub.own, t.shared[k.places():])
		for _, touch := range r.Touches {
			d, ok := units[touch.Unit]
			if !ok {
				d = touch.Unit.draw(rng)
				units[touch.Unit] = d
			}
			moved += dot(d.own, touch.Values) + dot(d.fresh, touch.Fresh)
		}
		residual, ofDense := dense(&x.Worker, &nested.Row{Level: -1, Joined: t.places}, -1)
		return k.Dense.Shift[nested.AtY] - residual, scale*moved - ofDense
	}
}

// Decay is [nested.Running.Decay], given the hub and all the units. It fades their whole precision, and then restores what the prior lost.
func (k *Kalman) Decay(x *Scratch, gamma float64, least []float64, units iter.Seq[*Unit]) {
	k.Dense.FadeSums(gamma, least)
	k.Dense.RefactorizeInPlace(&x.Worker)
	for place := range k.Moments {
		fadeMoments(&k.Moments[place], gamma)
	}
	for u := range units {
		for a, row := range u.Covariance {
			floats.Scale(1/gamma, row)
			fadeMoments(&u.Moments[a], gamma)
		}
	}
	var r Reading
	for u := range units {
		for a, penalty := range u.Penalties {
			k.Start(&r, &nested.Row{})
			k.Add(&r, u, a, 1)
			k.absorb(x, &r, (1-gamma)*penalty)
		}
	}
}

// DropPlace is [Filter.DropPlace], given the hub and all the units.
func (k *Kalman) DropPlace(x *Scratch, place int, units iter.Seq[*Unit]) {
	slopes := k.Dense.SlopesOnFull(place)
	for u := range units {
		for a, row := range u.Cross {
			axpy(row[:k.places()], -row[place], slopes)
			u.Cross[a] = slices.Delete(row, place, place+1)
		}
	}
	k.Moments = slices.Delete(k.Moments, place, place+1)
	dropPlace(x, k.Dense, place)
}

// Delete integrates out a column of a unit or of the hub, given all of them.
func (k *Kalman) Delete(x *Scratch, from *Unit, column int, units iter.Seq[*Unit]) {
	if from == k.Hub {
		k.Close(x)
		for u := range units {
			for a := 0; u != k.Hub && a < u.Len(); a++ {
				u.Cross[a] = u.Cross[a][:k.Shared()-1]
			}
		}
	}
	from.Delete(column)
}
