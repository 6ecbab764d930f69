package nested

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/num/parallel"
)

// A Coefficient is the posterior of one column, and that column's sums.
type Coefficient struct {
	Mean, Variance float64 // The variance is over that of the noise.
	Sum, Squares   float64 // weighted, and less the column's shift
}

// CoefficientAt reads a column, which is given as for [Sums.AddProduct].
func (f *Running) CoefficientAt(w *parallel.Worker, at int) Coefficient {
	defer w.Release(w.Mark())
	r := Row{Level: -1, Joined: zeros(w, f.Width+len(f.Rest))}
	if at < 0 {
		r.Level = ^at / f.Width
		r.Joined[^at%f.Width] = 1
	} else {
		r.Joined[f.Width+at] = 1
	}
	residual, variance, _ := f.At(w, &r)
	m := f.MomentsAt(at)
	return Coefficient{-residual, variance, m.Sum, m.Squares}
}

// LevelCentroid returns the weighted mean of the rows of a level, as far as its columns tell those
// rows from the others, and their weight. That row can be taken out of the sums.
func (f *Running) LevelCentroid(w *parallel.Worker, l int) (r Row, weight float64) {
	const ridge = 1e-9
	defer w.Release(w.Mark())
	level, stride := &f.Levels[l], f.Width+len(f.Shift)
	p, mix, ridges := pivot(w.Floats(f.Width*f.Width)), w.Floats(f.Width), w.Floats(f.Width)
	for a := range mix {
		mix[a] = f.cross(level, a)[AtOnes]
		ridges[a] = cmp.Or(ridge*level.Products[a*stride+a], 1)
	}
	if _, loss := f.factorize(p, level, ridges); math.IsInf(loss, 1) {
		return r, 0
	}
	p.forward(mix)
	weight = dot(mix, mix)
	p.backward(mix)
	r = Row{Level: l, Joined: make([]float64, stride), Places: slices.Clone(level.Places)}
	for a, share := range mix {
		axpy(r.Joined, share/weight, level.Products[a*stride:])
	}
	for k := range level.Places {
		r.Values = append(r.Values, dot(mix, level.Thin[k*f.Width:])/weight)
	}
	return r, weight
}

// Centroid is LevelCentroid for the rows in which a mix of the places is 1. It is 0 in the others. The row has no entries for a level.
func (f *Running) Centroid(mix []float64) (r Row, weight float64) {
	sums := make([]float64, len(f.Rest))
	mixed, _ := floats.Find(nil, func(share float64) bool { return share != 0 }, mix, -1)
	for place := range sums {
		for _, other := range mixed {
			sums[place] += mix[other] * f.Rest[max(place, other)][min(place, other)]
		}
	}
	weight = sums[AtOnes]
	floats.Scale(1/weight, sums)
	r = Row{Level: -1, Joined: sums[:len(f.Shift)], Values: sums[len(f.Shift):]}
	for k := range r.Values {
		r.Places = append(r.Places, int32(len(f.Shift)+k))
	}
	return r, weight
}

// Size returns about how many values f holds.
func (f *Running) Size() int { return len(f.Levels)*f.LevelLen() + len(f.Rest)*len(f.Rest) }

// Clone returns a copy that shares nothing with f.
func (f Running) Clone() *Running {
	sums := *f.Sums
	sums.Shift = slices.Clone(sums.Shift)
	sums.Rest = cloneRows(sums.Rest)
	sums.Levels = slices.Clone(sums.Levels)
	products := make([]float64, len(sums.Levels)*sums.LevelLen())
	for l := range sums.Levels {
		level := &sums.Levels[l]
		own := products[l*sums.LevelLen():][:sums.LevelLen():sums.LevelLen()]
		copy(own, level.Products)
		*level = Level{own, slices.Clone(level.Places), slices.Clone(level.Thin)}
	}
	f.Sums = &sums
	f.Penalties = Penalties{slices.Clone(f.Penalties.Places), slices.Clone(f.Penalties.Block)}
	f.Forces = slices.Clone(f.Forces)
	f.LevelForces = slices.Clone(f.LevelForces)
	f.Factor = cloneRows(f.Factor)
	f.Sides = slices.Clone(f.Sides)
	return &f
}

func cloneRows(rows [][]float64) [][]float64 {
	clones := make([][]float64, len(rows))
	for k, row := range rows {
		clones[k] = slices.Clone(row)
	}
	return clones
}
