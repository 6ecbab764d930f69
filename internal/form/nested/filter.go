package nested

import (
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/num/parallel"
)

// A Filter is an assumed-density filter for any number of large factors. It takes its units to be independent given the
// places. Let a row have the weight w, the entries eₖ in unit k, and u at the places. Then
//
//	vₖ = eₖᵀ(Aₖ + Λ)⁻¹eₖ      sₖ = Bₖᵀ(Aₖ + Λ)⁻¹eₖ      t = u − Σsₖ      c = 1/(1/w + Σvₖ)
//
// The places gain c·ttᵀ. Unit k gains the row with the others integrated out, which has t + sₖ at the places and the weight
// 1/(1/c − vₖ). Only the covariance that the row brings between its units is lost, so a row with one unit is exact.
// To retract a row and absorb it again is a step of expectation propagation.
type Filter struct {
	// Dense has no levels. Its sums are the Schur complement of the units.
	Dense     *Running
	Units     []Unit
	Penalties []float64 // by Column.Prior
	Moments   []Moments // of each place
}

// An Entry is a row's value in one column of a unit.
type Entry struct {
	Unit   int     `json:"unit"`
	Column int     `json:"column"`
	Value  float64 `json:"value"`
}

// A Site is a row, and what a filter has made of it.
type Site struct {
	Entries []Entry `json:"entries,omitempty"` // Those of one unit are together.
	// Rows has a weight and then a value for each place: of the row itself, of what the places gained, and of what each unit did.
	Rows []float64 `json:"rows"`
}

// The first of a site's rows.
const (
	ownRow = iota
	denseRow
	unitRows
)

// Parts yields the entries of each unit of the site in turn.
func (s *Site) Parts() iter.Seq2[int, []Entry] {
	return func(yield func(int, []Entry) bool) {
		for k, rest := 0, s.Entries; len(rest) > 0; k++ {
			n := 1
			for n < len(rest) && rest[n].Unit == rest[0].Unit {
				n++
			}
			if !yield(k, rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// Units counts the units of the site.
func (s *Site) Units() (n int) {
	for range s.Parts() {
		n++
	}
	return n
}

func (f *Filter) places() int { return len(f.Dense.Rest) }

// SiteLen returns the length of the Rows of a site with so many units.
func (f *Filter) SiteLen(units int) int { return (unitRows + units) * (1 + f.places()) }

func (f *Filter) rowOf(s *Site, k int) (weight *float64, values []float64) {
	row := s.Rows[k*(1+f.places()):][:1+f.places()]
	return &row[0], row[1:]
}

// SetRow gives a site its values at the places, which is all that reading it needs.
func (f *Filter) SetRow(s *Site, r *Row) {
	s.Rows = append(s.Rows[:0], make([]float64, 1+f.places())...)
	_, values := f.rowOf(s, ownRow)
	copy(values, r.Joined)
	for k, place := range r.Places {
		values[place] = r.Values[k]
	}
}

// Working returns the response and the weight with which a site was absorbed.
func (f *Filter) Working(s *Site) (response, weight float64) {
	own, values := f.rowOf(s, ownRow)
	return values[AtY] + f.Dense.Shift[AtY], *own
}

// UnitVariance returns vₖ as it was when a site was absorbed.
func (f *Filter) UnitVariance(s *Site, k int) float64 {
	ofDense, _ := f.rowOf(s, denseRow)
	ofUnit, _ := f.rowOf(s, unitRows+k)
	return max(0, 1 / *ofDense - 1 / *ofUnit)
}

// eliminate takes sₖ from t, and returns the root of vₖ, which is a vector.
func (f *Filter) eliminate(w *parallel.Worker, t []float64, entries []Entry) (root []float64) {
	u := &f.Units[entries[0].Unit]
	root = zeros(w, len(u.Columns))
	defer w.Release(w.Mark())
	for _, e := range entries {
		root[e.Column] += e.Value
	}
	l, _ := u.factor(w, f.Penalties)
	l.forward(root)
	solved := w.Floats(len(root))
	copy(solved, root)
	l.backward(solved)
	for a, v := range solved {
		axpy(t, -v, u.cross(a))
	}
	return root
}

// reduce returns t without the response, and shows visit the root of each vₖ.
func (f *Filter) reduce(w *parallel.Worker, s *Site, visit func(unit int, root []float64)) Row {
	_, values := f.rowOf(s, ownRow)
	t := w.Floats(len(values))
	copy(t, values)
	t[AtY] = 0
	for _, entries := range s.Parts() {
		visit(entries[0].Unit, f.eliminate(w, t, entries))
	}
	return Row{Level: -1, Joined: t}
}

// At returns the mean of the fit at a site, and its variance over that of the noise.
func (f *Filter) At(w *parallel.Worker, s *Site) (mean, variance float64) {
	defer w.Release(w.Mark())
	r := f.reduce(w, s, func(_ int, root []float64) { variance += dot(root, root) })
	residual, ofDense, _ := f.Dense.At(w, &r)
	return f.Dense.Shift[AtY] - residual, variance + ofDense
}

// Draw returns the mean of the fit at any site, and how far it moves in one sample of the coefficients, whose deviations are times scale.
func (f *Filter) Draw(rng *rand.Rand, scale float64) func(w *parallel.Worker, s *Site) (mean, moved float64) {
	dense, normals := f.Dense.Draw(rng, scale, 0), map[int][]float64{}
	return func(w *parallel.Worker, s *Site) (mean, moved float64) {
		defer w.Release(w.Mark())
		r := f.reduce(w, s, func(unit int, root []float64) {
			for len(normals[unit]) < len(root) {
				normals[unit] = append(normals[unit], scale*rng.NormFloat64())
			}
			moved += dot(root, normals[unit])
		})
		residual, ofDense := dense(w, &r, -1)
		return f.Dense.Shift[AtY] - residual, moved - ofDense
	}
}

// Add absorbs a new row.
func (f *Filter) Add(w *parallel.Worker, s *Site, response, weight float64) {
	s.Rows = append(s.Rows, make([]float64, f.SiteLen(s.Units())-len(s.Rows))...)
	f.Absorb(w, s, response, weight)
	f.Dense.N++
	f.Dense.LogWeight += math.Log(weight)
}

// Absorb takes in a site that is new or has been retracted, and records in it what it brought.
func (f *Filter) Absorb(w *parallel.Worker, s *Site, response, weight float64) {
	defer w.Release(w.Mark())
	own, values := f.rowOf(s, ownRow)
	*own = weight
	values[AtY] = response - f.Dense.Shift[AtY]
	c, t := f.rowOf(s, denseRow)
	copy(t, values)
	variances := w.Floats(s.Units())
	for k, entries := range s.Parts() {
		_, ofUnit := f.rowOf(s, unitRows+k)
		clear(ofUnit)
		root := f.eliminate(w, ofUnit, entries)
		variances[k] = dot(root, root)
		floats.Add(t, ofUnit)
	}
	total := floats.Sum(variances)
	for k, entries := range s.Parts() {
		share, ofUnit := f.rowOf(s, unitRows+k)
		*share = 1 / (1/weight + max(0, total-variances[k]))
		floats.SubTo(ofUnit, t, ofUnit)
		f.Units[entries[0].Unit].add(entries, ofUnit, *share)
	}
	*c = 1 / (1/weight + total)
	f.addDense(w, t, *c)
	f.addMoments(s, weight)
}

// Retract takes a site out. It declines if too little would be known without it.
func (f *Filter) Retract(w *parallel.Worker, s *Site) (ok bool) {
	const leastSlack, mostLeverage = 1e-9, 0.9
	defer w.Release(w.Mark())
	c, t := f.rowOf(s, denseRow)
	units, places := s.Units(), f.places()
	reduced, weights := w.Floats(units*places), w.Floats(units)
	var leverage float64
	if units == 0 {
		leverage = *c * f.denseVariance(w, t)
	}
	for k, entries := range s.Parts() {
		share, values := f.rowOf(s, unitRows+k)
		own := reduced[k*places:][:places]
		copy(own, values)
		root := f.eliminate(w, own, entries)
		slack := 1 - *share*dot(root, root)
		if !(slack > leastSlack) {
			return false
		}
		weights[k] = *share / slack
		leverage += weights[k] * f.denseVariance(w, own)
	}
	if !(leverage < mostLeverage) {
		return false
	}
	// Each unit's row brought c·ttᵀ to the places, which were to gain it only once.
	f.addDense(w, t, float64(units-1)**c)
	for k, entries := range s.Parts() {
		share, values := f.rowOf(s, unitRows+k)
		f.Units[entries[0].Unit].add(entries, values, -*share)
		f.addDense(w, reduced[k*places:][:places], -weights[k])
	}
	own, _ := f.rowOf(s, ownRow)
	f.addMoments(s, -*own)
	return true
}

func (f *Filter) denseVariance(w *parallel.Worker, t []float64) float64 {
	_, variance, _ := f.Dense.At(w, &Row{Level: -1, Joined: t})
	return variance
}

// addDense adds a multiple of ttᵀ to the Schur complement.
func (f *Filter) addDense(w *parallel.Worker, t []float64, weight float64) {
	if weight != 0 {
		f.Dense.update(w, &Row{Level: -1, Joined: t}, weight)
	}
}

func (f *Filter) addMoments(s *Site, weight float64) {
	_, values := f.rowOf(s, ownRow)
	for place, v := range values {
		f.Moments[place].add(v, weight)
	}
	for _, e := range s.Entries {
		f.Units[e.Unit].Columns[e.Column].Moments.add(e.Value, weight)
	}
}

// Weight returns the sum of the rows' weights.
func (f *Filter) Weight() float64 { return f.Moments[AtOnes].Squares }

// Clone returns a copy of f for a copy of its dense side.
func (f *Filter) Clone(dense *Running) *Filter {
	return &Filter{dense, cloneUnits(f.Units), slices.Clone(f.Penalties), slices.Clone(f.Moments)}
}

// IsValidSite checks a saved site.
func (f *Filter) IsValidSite(s *Site) bool {
	var units []int
	for _, entries := range s.Parts() {
		unit := entries[0].Unit
		if unit < 0 || unit >= len(f.Units) || slices.Contains(units, unit) {
			return false
		}
		units = append(units, unit)
		if slices.ContainsFunc(entries, func(e Entry) bool { return e.Column < 0 || e.Column >= len(f.Units[unit].Columns) }) {
			return false
		}
	}
	ok := len(s.Rows) == f.SiteLen(len(units))
	for k := 0; ok && k < unitRows+len(units); k++ {
		weight, _ := f.rowOf(s, k)
		ok = *weight > 0
	}
	return ok
}
