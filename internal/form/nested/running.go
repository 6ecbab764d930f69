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

// reduce returns t, its entries for the sides, and the root of e in each of the row's levels. Without a level, e is that of an unseen one.
func (f *Running) reduce(w *parallel.Worker, r *Row) (t, sides, root []float64) {
	t = zeros(w, len(f.Rest))
	sides = zeros(w, 1+f.Axes)
	root = w.Floats(f.Width * max(1, len(r.Shares)))
	copy(t, r.Joined[f.Width:])
	copy(root, r.Joined[:f.Width])
	for k, place := range r.Places {
		t[place] = r.Values[k]
	}
	switch {
	case len(r.Shares) > 0:
		for l, share := range r.Shares {
			own := floats.ScaleTo(root[l*f.Width:][:f.Width], share, r.Joined[:f.Width])
			f.reduceBy(w, l, t, sides, own)
		}
	case r.Level < 0:
		for a, penalty := range f.Penalties.Block {
			root[a] /= math.Sqrt(penalty)
		}
	default:
		f.reduceBy(w, r.Level, t, sides, root)
	}
	sides[0] = t[AtY]
	return t, sides, root
}

// reduceBy eliminates one level from a row, and overwrites the row's entries in that level with their root.
func (f *Running) reduceBy(w *parallel.Worker, l int, t, sides, own []float64) {
	p, solved := f.pivotOf(w, l), w.Floats(f.Width)
	p.forward(own)
	copy(solved, own)
	p.backward(solved)
	f.subtract(t, &f.Levels[l], solved)
	for axis := range f.Axes {
		sides[1+axis] -= dot(solved, f.levelForces(l, axis))
	}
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
	f.Update(w, r, weight)
	f.N++
	f.LogWeight += math.Log(weight)
}

// Replace changes the response and the weight of a row that was added. The row has the new response.
func (f *Running) Replace(w *parallel.Worker, r *Row, weight, oldResponse, oldWeight float64) {
	f.Update(w, r, weight)
	response := r.Joined[f.Width+AtY]
	r.Joined[f.Width+AtY] = oldResponse
	f.Update(w, r, -oldWeight)
	r.Joined[f.Width+AtY] = response
}

// Update adds a row to the factor and the sums, or takes it out if its weight is negative.
func (f *Running) Update(w *parallel.Worker, r *Row, weight float64) {
	defer w.Release(w.Mark())
	t, sides, root := f.reduce(w, r)
	scale := math.Sqrt(math.Abs(1 / (1/weight + dot(root, root))))
	floats.Scale(scale, t)
	floats.Scale(scale, sides)
	isSound := true
	if weight > 0 {
		f.rotateIn(t, sides)
	} else {
		isSound = f.rotateOut(t, sides)
	}
	f.addToLevel(r, weight)
	f.addThin(r, weight)
	for place, v := range r.Joined[f.Width:] {
		axpy(f.Rest[place], weight*v, r.Joined[f.Width:])
	}
	f.Weight = dd.Of(f.Rest[AtOnes][AtOnes])
	if !isSound {
		f.RefactorizeInPlace(w)
	}
}

func (f *Running) rotateIn(t, sides []float64) {
	for place := AtOnes; place < len(t); place++ {
		if row := f.Factor[place]; t[place] != 0 {
			length := math.Hypot(row[0], t[place])
			cos, sin := row[0]/length, t[place]/length
			rotate(row, t[place:], cos, sin)
			rotate(f.sides(place), sides, cos, sin)
		}
	}
	f.Misfit += sides[0] * sides[0]
}

// rotateOut undoes rotateIn by hyperbolic rotations. It reports false if they would lose too many digits.
func (f *Running) rotateOut(t, sides []float64) bool {
	const leastLeft = 1e-6
	for place := AtOnes; place < len(t); place++ {
		if row := f.Factor[place]; t[place] != 0 {
			sin := t[place] / row[0]
			left := 1 - sin*sin
			if !(left > leastLeft) {
				return false
			}
			unrotate(row, t[place:], math.Sqrt(left), sin)
			unrotate(f.sides(place), sides, math.Sqrt(left), sin)
		}
	}
	f.Misfit = max(0, f.Misfit-sides[0]*sides[0])
	return true
}

// unrotate applies a hyperbolic rotation in its mixed form, which is the stable one.
func unrotate(x, y []float64, cos, sin float64) {
	for j, v := range y[:len(x)] {
		x[j] = (x[j] - sin*v) / cos
		y[j] = cos*v - sin*x[j]
	}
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

// Draw returns the residual of any row at the mean, and how far it moves in one sample of the coefficients, whose deviations are
// times ofNoise, or times ofAxes along the axes. Rows with the same id share the effects of their level.
func (f *Running) Draw(rng *rand.Rand, ofNoise, ofAxes float64) func(w *parallel.Worker, r *Row, id int) (atMean, moved float64) {
	normals := func(n int, scale float64) []float64 {
		z := make([]float64, n)
		for j := range z {
			z[j] = scale * rng.NormFloat64()
		}
		return z
	}
	steps, levels := slices.Insert(normals(f.Axes, ofAxes), 0, 0), map[int][]float64{}
	means := f.solve(func(sides []float64) float64 { return sides[0] })
	coefficients := f.solve(func(sides []float64) float64 { return dot(sides, steps) + ofNoise*rng.NormFloat64() })
	return func(w *parallel.Worker, r *Row, id int) (atMean, moved float64) {
		defer w.Release(w.Mark())
		t, sides, root := f.reduce(w, r)
		moved = dot(sides, steps) - dot(t, coefficients)
		for l := range max(1, len(r.Shares)) {
			if len(r.Shares) > 0 {
				id = l
			}
			if levels[id] == nil {
				levels[id] = normals(f.Width, ofNoise)
			}
			moved -= dot(levels[id], root[l*f.Width:])
		}
		return sides[0] - dot(t, means), moved
	}
}
