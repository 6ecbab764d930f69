package nested

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Running is sums whose factor follows each new row. With e a row's entries in its level,
// u its others and w its weight, the Schur complement gains the single term
//
//	c·ttᵀ      t = u − Bₗᵀ(Aₗ + Λ)⁻¹e      c = w/(1 + w·eᵀ(Aₗ + Λ)⁻¹e)
//
// so a row costs the square of the places, whatever the number of levels.
//
// Beside Xᵀy it solves for some forces g. A⁻¹g is how the coefficients move
// along an axis of the learned variances, and it fades as rows arrive.
type Running struct {
	*Sums
	Penalties Penalties
	Axes      int
	// Forces has Axes entries for each place, and LevelForces has Axes rows for each level.
	Forces, LevelForces []float64

	// Factor is the R for which RᵀR is the Schur complement. Each row starts at its diagonal, and y has none.
	Factor [][]float64
	// Sides is R⁻ᵀ times y's and then each axis's side, for each place.
	Sides []float64
	// Misfit grows by the squared, standardised error with which each row was foreseen.
	Misfit float64
}

func (f *Running) sides(place int) []float64  { return f.Sides[place*(1+f.Axes):][:1+f.Axes] }
func (f *Running) forces(place int) []float64 { return f.Forces[place*f.Axes:][:f.Axes] }

func (f *Running) levelForces(l, axis int) []float64 {
	return f.LevelForces[(l*f.Axes+axis)*f.Width:][:f.Width]
}

// AddLevel appends a level that no row has had.
func (f *Running) AddLevel() {
	f.Levels = append(f.Levels, Level{Products: make([]float64, f.LevelLen())})
	f.LevelForces = append(f.LevelForces, make([]float64, f.Axes*f.Width)...)
}

// AddPlace appends a thin column that no row has had.
func (f *Running) AddPlace(penalty float64) {
	f.appendPlace()
	for place := AtOnes; place < len(f.Factor); place++ {
		f.Factor[place] = append(f.Factor[place], 0)
	}
	f.Factor, f.Penalties.Places = append(f.Factor, []float64{math.Sqrt(penalty)}), append(f.Penalties.Places, penalty)
	f.Forces, f.Sides = append(f.Forces, make([]float64, f.Axes)...), append(f.Sides, make([]float64, 1+f.Axes)...)
}

func zeros(w *parallel.Worker, n int) []float64 {
	return linalg.ScratchVector(w, n, linalg.Float64).Hi
}

func (f *Running) pivotOf(w *parallel.Worker, l int) pivot {
	p := pivot(w.Floats(f.Width * f.Width))
	f.factorize(p, &f.Levels[l], f.Penalties.Block)
	return p
}

// reduce returns t, its entries for the sides, and the root of e. Without a level, e is that of an unseen one.
func (f *Running) reduce(w *parallel.Worker, r *Row) (t, sides, root []float64) {
	t, sides, root = zeros(w, len(f.Rest)), zeros(w, 1+f.Axes), w.Floats(f.Width)
	copy(t, r.Joined[f.Width:])
	copy(root, r.Joined)
	for k, place := range r.Places {
		t[place] = r.Values[k]
	}
	if r.Level < 0 {
		for a, penalty := range f.Penalties.Block {
			root[a] /= math.Sqrt(penalty)
		}
	} else {
		p, solved := f.pivotOf(w, r.Level), w.Floats(f.Width)
		p.forward(root)
		copy(solved, root)
		p.backward(solved)
		f.subtract(t, &f.Levels[r.Level], solved)
		for axis := range f.Axes {
			sides[1+axis] = -dot(solved, f.levelForces(r.Level, axis))
		}
	}
	sides[0] = t[AtY]
	return t, sides, root
}

// At returns the residual of a row, the variance of its fit over that of the noise,
// and the variance that the fit has from the axes.
func (f *Running) At(w *parallel.Worker, r *Row) (residual, variance, ofAxes float64) {
	defer w.Release(w.Mark())
	t, sides, root := f.reduce(w, r)
	variance = dot(root, root)
	for place := AtOnes; place < len(t); place++ {
		if row := f.Factor[place]; t[place] != 0 {
			q := t[place] / row[0]
			axpy(t[place:], -q, row)
			axpy(sides, -q, f.sides(place))
			variance += q * q
		}
	}
	return sides[0], variance, dot(sides[1:], sides[1:])
}

// Add takes in a row whose columns all exist.
func (f *Running) Add(w *parallel.Worker, r *Row, weight float64) {
	defer w.Release(w.Mark())
	t, sides, root := f.reduce(w, r)
	scale := math.Sqrt(1 / (1/weight + dot(root, root)))
	floats.Scale(scale, t)
	floats.Scale(scale, sides)
	for place := AtOnes; place < len(t); place++ {
		if row := f.Factor[place]; t[place] != 0 {
			length := math.Hypot(row[0], t[place])
			cos, sin := row[0]/length, t[place]/length
			rotate(row, t[place:], cos, sin)
			rotate(f.sides(place), sides, cos, sin)
		}
	}
	f.Misfit += sides[0] * sides[0]

	f.addToLevel(r, weight)
	f.addThin(r, weight)
	for place, v := range r.Joined[f.Width:] {
		axpy(f.Rest[place], weight*v, r.Joined[f.Width:])
	}
	f.N, f.Weight, f.LogWeight = f.N+1, dd.Of(f.Rest[AtOnes][AtOnes]), f.LogWeight+math.Log(weight)
}

// rotate applies a Givens rotation.
func rotate(x, y []float64, cos, sin float64) {
	for j, v := range y[:len(x)] {
		x[j], y[j] = cos*x[j]+sin*v, cos*v-sin*x[j]
	}
}

// solve returns R⁻¹ times a side, which it is given by its entry at each place.
func (f *Running) solve(side func(sides []float64) float64) []float64 {
	x := make([]float64, len(f.Rest))
	for place := len(x) - 1; place >= AtOnes; place-- {
		row := f.Factor[place]
		x[place] = (side(f.sides(place)) - dot(row[1:], x[place+1:])) / row[0]
	}
	return x
}

// Draw returns the residual of any row from one sample of the coefficients, whose deviations are
// times ofNoise, or times ofAxes along the axes. Rows with the same id share the effects of their level.
func (f *Running) Draw(rng *rand.Rand, ofNoise, ofAxes float64) func(w *parallel.Worker, r *Row, id int) float64 {
	normals := func(n int, scale float64) []float64 {
		z := make([]float64, n)
		for j := range z {
			z[j] = scale * rng.NormFloat64()
		}
		return z
	}
	steps, levels := slices.Insert(normals(f.Axes, ofAxes), 0, 1), map[int][]float64{}
	coefficients := f.solve(func(sides []float64) float64 { return dot(sides, steps) + ofNoise*rng.NormFloat64() })
	return func(w *parallel.Worker, r *Row, id int) float64 {
		defer w.Release(w.Mark())
		t, sides, root := f.reduce(w, r)
		if levels[id] == nil {
			levels[id] = normals(f.Width, ofNoise)
		}
		return dot(sides, steps) - dot(t, coefficients) - dot(root, levels[id])
	}
}

// Refactorize finds the factor from the sums.
func (f *Running) Refactorize(team *parallel.Team) {
	w, n := parallel.Borrow(), len(f.Rest)
	defer w.Return()
	schur, _, _ := f.eliminate(team, f.Penalties.Block, nil)
	f.Factor, f.Sides = make([][]float64, n), make([]float64, n*(1+f.Axes))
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
		f.Factor[place], f.sides(place)[0] = slices.Clip(schur.HighRow(place)[place:]), schur.HighRow(place)[AtY]
	}
	for place := AtOnes; place < n; place++ {
		// A pivot cannot be below its penalty, and has no digits below its rounding.
		row, sides, penalty := f.Factor[place], f.sides(place), f.Penalties.Places[place]
		row[0] = max(row[0], Rounding*f.Rest[place][place]) + penalty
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
