package nested

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Refactorize finds the factor from the sums.
func (f *Running) Refactorize(team *parallel.Team) {
	w, n := parallel.Borrow(), len(f.Rest)
	defer w.Return()
	schur, _, _ := f.eliminate(team, f.Penalties.Block, nil)
	f.Factor, f.Sides = make([][]float64, n), make([]float64, n*(1+f.Axes))
	for place := AtOnes; place < n; place++ {
		f.Factor[place] = slices.Clip(schur.HighRow(place)[place:])
		f.sides(place)[0] = schur.HighRow(place)[AtY]
	}
	f.factorizeSchur(w)
}

// RefactorizeInPlace is Refactorize on one core, without allocation.
func (f *Running) RefactorizeInPlace(w *parallel.Worker) {
	for place := AtOnes; place < len(f.Rest); place++ {
		f.sides(place)[0] = f.Rest[place][AtY]
		for k := range f.Factor[place] {
			f.Factor[place][k] = f.Rest[place+k][place]
		}
	}
	for l := range f.Levels {
		f.eliminateInPlace(w, l)
	}
	f.factorizeSchur(w)
}

// eliminateInPlace takes one level from the Schur complement that Factor holds.
func (f *Running) eliminateInPlace(w *parallel.Worker, l int) {
	defer w.Release(w.Mark())
	level, full := &f.Levels[l], len(f.Shift)
	white := linalg.ScratchMatrix(w, f.Width, full, linalg.Float64)
	thin := f.whiten(w, white, level, f.pivotOf(w, l))
	for a := range f.Width {
		row := white.HighRow(a)
		for place := AtOnes; place < full; place++ {
			f.sides(place)[0] -= row[place] * row[AtY]
			axpy(f.Factor[place][:full-place], -row[place], row[place:])
		}
		for k, place := range level.Places {
			v := thin[k*f.Width+a]
			f.sides(int(place))[0] -= v * row[AtY]
			for other := AtOnes; other < full; other++ {
				f.Factor[other][int(place)-other] -= v * row[other]
			}
			for j, later := range level.Places[k:] {
				f.Factor[place][later-place] -= v * thin[(k+j)*f.Width+a]
			}
		}
	}
}

// factorizeSchur turns the Schur complement in Factor, and the side of y, into the factor and all its sides.
func (f *Running) factorizeSchur(w *parallel.Worker) {
	defer w.Release(w.Mark())
	n := len(f.Rest)
	for axis := range f.Axes {
		side := zeros(w, n)
		for l := range f.Levels {
			f.bringForce(w, side, l, axis)
		}
		for place, v := range side {
			f.sides(place)[1+axis] = v + f.forces(place)[axis]
		}
	}
	for place := AtOnes; place < n; place++ {
		// A pivot cannot be below its penalty, and has no digits below its rounding.
		row, sides := f.Factor[place], f.sides(place)
		row[0] = max(row[0], Rounding*f.Rest[place][place]) + f.Penalties.Places[place]
		scale := 1 / math.Sqrt(row[0])
		floats.Scale(scale, row)
		floats.Scale(scale, sides)
		for k, v := range row {
			if k > 0 && v != 0 {
				axpy(f.Factor[place+k], -v, row[k:])
				axpy(f.sides(place+k), -v, sides)
			}
		}
	}
	f.Weight = dd.Of(f.Rest[AtOnes][AtOnes])
}

// bringForce takes from side what a level's force brings to the places.
func (f *Running) bringForce(w *parallel.Worker, side []float64, l, axis int) {
	defer w.Release(w.Mark())
	p, x := f.pivotOf(w, l), w.Floats(f.Width)
	copy(x, f.levelForces(l, axis))
	p.forward(x)
	p.backward(x)
	f.subtract(side, &f.Levels[l], x)
}
