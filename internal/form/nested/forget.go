package nested

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// DropLevel integrates out a level, and leaves it as one that no row has had. The Schur complement stays as it is.
func (f *Running) DropLevel(w *parallel.Worker, l int) {
	defer w.Release(w.Mark())
	level, full := &f.Levels[l], len(f.Shift)
	white := linalg.ScratchMatrix(w, f.Width, full, linalg.Float64)
	thin := f.whiten(w, white, level, f.pivotOf(w, l))
	for a := range f.Width {
		r := Row{Joined: append(zeros(w, f.Width)[:f.Width:f.Width], white.HighRow(a)...), Places: level.Places}
		for k := range level.Places {
			r.Values = append(r.Values, thin[k*f.Width+a])
		}
		f.addThin(&r, -1)
		for place, v := range white.HighRow(a) {
			axpy(f.Rest[place], -v, white.HighRow(a))
		}
	}
	for axis := range f.Axes {
		side := zeros(w, len(f.Rest))
		f.bringForce(w, side, l, axis)
		for place, v := range side {
			f.forces(place)[axis] += v
		}
		clear(f.levelForces(l, axis))
	}
	clear(level.Products)
	level.Places, level.Thin = nil, nil
}

// DropPlace removes a thin column, so that later ones move down. Integrating it out would tie
// its levels to each other, and its mean given the other thin columns would tie those to its levels.
// So it is replaced by its mean given the full columns, which keeps every mean. The factor must be up to date, and then is not.
func (f *Running) DropPlace(place int) {
	slopes := f.SlopesOnFull(place)
	clear(f.forces(place))
	f.Rest[place][place] += f.Penalties.Places[place]
	f.substitute(place, slopes)

	f.Rest, f.Penalties.Places = slices.Delete(f.Rest, place, place+1), slices.Delete(f.Penalties.Places, place, place+1)
	f.Forces = slices.Delete(f.Forces, place*f.Axes, (place+1)*f.Axes)
	for later := place; later < len(f.Rest); later++ {
		f.Rest[later] = slices.Delete(f.Rest[later], place, place+1)
	}
	for l := range f.Levels {
		level := &f.Levels[l]
		at, found := slices.BinarySearch(level.Places, int32(place))
		if found {
			level.Places, level.Thin = slices.Delete(level.Places, at, at+1), slices.Delete(level.Thin, at*f.Width, (at+1)*f.Width)
		}
		for k := at; k < len(level.Places); k++ {
			level.Places[k]--
		}
	}
}

// SlopesOnFull returns the s for which the mean of the coefficient at a place, given the full ones β, is s[AtY] − s·β.
func (f *Running) SlopesOnFull(place int) []float64 {
	full := len(f.Shift)
	// The covariance of two coefficients is the product of their roots.
	roots := mat.NewDense(len(f.Rest), full, nil)
	for k := range full {
		root := make([]float64, len(f.Rest))
		root[k] = 1
		if k == AtY {
			root[k], root[place] = 0, 1
		}
		for at := AtOnes; at < len(root); at++ {
			row := f.Factor[at]
			q := root[at] / row[0]
			axpy(root[at:], -q, row)
			root[at] = q
		}
		roots.SetCol(k, root)
	}
	var regression mat.VecDense
	_ = regression.SolveVec(roots.Slice(0, len(f.Rest), AtOnes, full), roots.ColView(AtY)) // Any slopes keep the means.
	means := f.solve(func(sides []float64) float64 { return sides[0] })
	slopes := make([]float64, len(f.Rest))
	slopes[AtY] = means[place]
	for k, v := range regression.RawVector().Data {
		if check.IsFinite(v) {
			slopes[AtOnes+k] = -v
			slopes[AtY] -= v * means[AtOnes+k]
		}
	}
	return slopes
}

// substitute takes from each other full column its slope times the column at a place.
func (f *Running) substitute(place int, slopes []float64) {
	slopes[place] = 0
	products, own := make([]float64, len(f.Rest)), make([]float64, f.Width)
	for other := range products {
		products[other] = f.Rest[max(place, other)][min(place, other)]
	}
	for other, row := range f.Rest {
		axpy(row, -slopes[other], products)
		axpy(row, slopes[other]*products[place]-products[other], slopes)
		axpy(f.forces(other), -slopes[other], f.forces(place))
	}
	for l := range f.Levels {
		level := &f.Levels[l]
		if at, found := slices.BinarySearch(level.Places, int32(place)); found {
			copy(own, level.Thin[at*f.Width:])
		} else if place >= len(f.Shift) {
			continue
		}
		for a := range own {
			if place < len(f.Shift) {
				own[a] = f.cross(level, a)[place]
			}
			axpy(f.cross(level, a), -own[a], slopes)
		}
	}
}

// Decay multiplies the weight of every row by gamma, and leaves Misfit to the caller. Where least is above 0, it is a floor for what the rows say
// of a full column, given the earlier such ones; what is missing is made up at its present coefficient.
func (f *Running) Decay(team *parallel.Team, gamma float64, least []float64) {
	f.FadeSums(gamma, least)

	// The shifts follow the means, so that rows far from the first ones keep their digits.
	means := make([]float64, len(f.Rest))
	for place, shift := range f.Shift {
		if place != AtOnes {
			f.Shift[place] += f.Rest[max(place, AtOnes)][min(place, AtOnes)] / f.Rest[AtOnes][AtOnes]
			means[place] = f.Shift[place] - shift
		}
	}
	// A dropped level leaves a force on the intercept, which has no prior to hold it as the rows fade.
	clear(f.forces(AtOnes))
	f.substitute(AtOnes, means)
	f.Refactorize(team)
}

// FadeSums is Decay without new shifts, and leaves the factor out of date.
func (f *Running) FadeSums(gamma float64, least []float64) {
	coefficients := f.solve(func(sides []float64) float64 { return sides[0] })
	for _, row := range f.Rest {
		Fade(row, gamma)
	}
	for _, level := range f.Levels {
		Fade(level.Products, gamma)
		Fade(level.Thin, gamma)
	}
	f.N, f.LogWeight = gamma*f.N, gamma*f.LogWeight
	f.eachPivot(func(place int) bool { return least[place] > 0 }, func(place int, pivot float64) float64 {
		missing, v := max(0, least[place]-pivot), coefficients[place]
		f.Rest[place][place] += missing
		f.Rest[place][AtY] += missing * v
		f.Rest[AtY][AtY] += missing * v * v
		return pivot + missing
	})
}

// Fade multiplies values by gamma. It also clears what would become subnormal, and slow.
func Fade(values []float64, gamma float64) {
	const least = 1e-290
	for j, v := range values {
		if values[j] = gamma * v; math.Abs(values[j]) < least {
			values[j] = 0
		}
	}
}

// Pivots returns what the rows say of each chosen full column, given the earlier ones, and 0 for the others.
func (f *Running) Pivots(isChosen func(place int) bool) []float64 {
	pivots := make([]float64, len(f.Shift))
	f.eachPivot(isChosen, func(place int, pivot float64) float64 {
		pivots[place] = pivot
		return pivot
	})
	return pivots
}

// eachPivot factorises the products of some full columns, and lets visit change each pivot.
func (f *Running) eachPivot(isChosen func(place int) bool, visit func(place int, pivot float64) float64) {
	var chosen []int
	var factor [][]float64
	for place := AtOnes; place < len(f.Shift); place++ {
		if !isChosen(place) {
			continue
		}
		row := make([]float64, len(chosen), len(chosen)+1)
		for k, earlier := range factor {
			row[k] = (f.Rest[place][chosen[k]] - dot(row[:k], earlier)) / earlier[k]
		}
		square := f.Rest[place][place]
		pivot := visit(place, max(square-dot(row, row), Rounding*square))
		chosen, factor = append(chosen, place), append(factor, append(row, math.Sqrt(pivot)))
	}
}
