package nested

import (
	"iter"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/num/parallel"
)

// changeOfSchur returns what the Schur complement gains if the units take other penalties. That is Σ GᵀΔΛG′, with their regressions before and after.
func (f *Filter) changeOfSchur(w *parallel.Worker, penalties []float64) triangle {
	change := triangle(zeros(w, triangleLen(f.places())))
	for k := range f.Units {
		mark, u := w.Mark(), &f.Units[k]
		old, _ := u.factor(w, f.Penalties)
		next, _ := u.factor(w, penalties)
		before, after := u.regression(w, old), u.regression(w, next)
		for a, c := range u.Columns {
			rise := penalties[c.Prior] - f.Penalties[c.Prior]
			for place, v := range before.cross(a) {
				axpy(change.row(place), rise*v, after.cross(a))
			}
		}
		w.Release(mark)
	}
	return change
}

func (f *Filter) addToSchur(share float64, change triangle) {
	for place, row := range f.Dense.Rest {
		axpy(row, share, change.row(place))
	}
}

// SetPenalties gives the units other penalties, and brings in those that the places now have.
func (f *Filter) SetPenalties(w *parallel.Worker, penalties []float64) {
	const leastShare = 1e-3
	defer w.Release(w.Mark())
	fall := 1.0
	for k, penalty := range penalties {
		if f.Penalties[k] > 0 {
			fall = min(fall, penalty/f.Penalties[k])
		}
	}
	// No precision truly falls by more than the penalties do. Here each factor gives up its share as if it were alone, which can be too much.
	before, change, share := f.leastSquares(), f.changeOfSchur(w, penalties), 1.0
	for share > leastShare && !f.keeps(w, fall/2, share, change) {
		share *= 0.8
	}
	f.addToSchur(share, change)
	copy(f.Penalties, penalties)
	f.Dense.RefactorizeInPlace(w)
	// Decay leaves a misfit that is not quite that of the sums.
	f.Dense.Misfit = max(f.Dense.Misfit/100, f.Dense.Misfit+f.leastSquares()-before)
}

// leastSquares returns the misfit of the dense sums.
func (f *Filter) leastSquares() float64 {
	return f.Dense.Rest[AtY][AtY] - dot(f.Dense.Sides[AtOnes:], f.Dense.Sides[AtOnes:])
}

// keeps reports whether the places keep a part of their precision in every direction, after a share of a change.
func (f *Filter) keeps(w *parallel.Worker, part, share float64, change triangle) bool {
	defer w.Release(w.Mark())
	n := f.places() - AtOnes
	left := triangle(w.Floats(triangleLen(n)))
	for a := range n {
		row := floats.ScaleTo(left.row(a), 1-part, f.Dense.Rest[AtOnes+a][AtOnes:])
		axpy(row, share, change.row(AtOnes + a)[AtOnes:])
		row[a] += (1 - part) * f.Dense.Penalties.Places[AtOnes+a]
	}
	return left.factorize(n, func(int) float64 { return 0 }) == 0
}

// Decay is [Running.Decay], for the filter and some of its sites.
func (f *Filter) Decay(w *parallel.Worker, gamma float64, least []float64, sites iter.Seq[*Site]) {
	defer w.Release(w.Mark())
	// To fade the rows is to raise the penalties, and then to fade everything.
	raised := floats.ScaleTo(w.Floats(len(f.Penalties)), 1/gamma, f.Penalties)
	f.addToSchur(1, f.changeOfSchur(w, raised))
	f.Dense.fadeSums(gamma, least)
	f.Dense.RefactorizeInPlace(w)
	for _, u := range f.Units {
		fade(u.Own, gamma)
		fade(u.Cross, gamma)
		for a := range u.Columns {
			u.Columns[a].Moments.fade(gamma)
		}
	}
	for place := range f.Moments {
		f.Moments[place].fade(gamma)
	}
	for s := range sites {
		for k := 0; k < len(s.Rows); k += 1 + f.places() {
			s.Rows[k] *= gamma
		}
	}
}

func (m *Moments) fade(gamma float64) {
	both := [...]float64{m.Sum, m.Squares}
	fade(both[:], gamma)
	*m = Moments{both[0], both[1]}
}

// Has reports whether a site has a value at a place.
func (f *Filter) Has(s *Site, place int) bool {
	_, values := f.rowOf(s, ownRow)
	return values[place] != 0
}

// DropPlace is [Running.DropPlace], for the filter and some sites that do not have that place. The factor is then up to date.
func (f *Filter) DropPlace(w *parallel.Worker, place int, sites iter.Seq[*Site]) {
	places, slopes := f.places(), f.Dense.slopesOnFull(place)
	without := func(rows []float64, lead int) []float64 {
		kept := rows[:0]
		for row := range slices.Chunk(rows, lead+places) {
			axpy(row[lead:], -row[lead+place], slopes)
			kept = append(append(kept, row[:lead+place]...), row[lead+place+1:]...)
		}
		return kept
	}
	for k := range f.Units {
		f.Units[k].Cross = without(f.Units[k].Cross, 0)
	}
	for s := range sites {
		s.Rows = without(s.Rows, 1)
	}
	f.Moments = slices.Delete(f.Moments, place, place+1)
	f.Dense.DropPlace(place)
	f.Dense.Factor, f.Dense.Sides = f.Dense.Factor[:places-1], f.Dense.Sides[:places-1]
	for at := AtOnes; at < places-1; at++ {
		f.Dense.Factor[at] = f.Dense.Factor[at][:places-1-at]
	}
	f.Dense.RefactorizeInPlace(w)
}
