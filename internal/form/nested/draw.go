package nested

import (
	"math/rand/v2"

	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// drawLevel returns a sample of a level about its mean, given one of the other columns.
func (f *Factorization) drawLevel(l int, others []float64, rng *rand.Rand) []float64 {
	x := make([]float64, f.Width)
	f.times(x, &f.Levels[l], others)
	f.pivot(l).forward(x)
	for a := range x {
		x[a] = rng.NormFloat64() - x[a]
	}
	f.pivot(l).backward(x)
	return x
}

// Draw sets dst to a sample of the slopes about their mean.
func (f *Factorization) Draw(_ *parallel.Worker, dst linalg.Vector, rng *rand.Rand) {
	_, slope := f.LazyDraw(rng)
	for j := range dst.Hi {
		dst.Set(j, slope(j))
	}
}

// LazyDraw is Draw with the intercept. slope draws each level when first asked for it.
func (f *Factorization) LazyDraw(rng *rand.Rand) (intercept dd.Float, slope func(j int) dd.Float) {
	kept := linalg.NewVector(len(f.Rest), linalg.Float64)
	f.DrawKept(kept, linalg.NewVector(len(f.Rest), linalg.Float64), rng)
	others := kept.Hi
	levels := map[int][]float64{}
	return f.intercept(others), func(j int) dd.Float {
		place := f.Place(j)
		if place >= 0 {
			return dd.Of(others[place])
		}
		l := ^place / f.Width
		if levels[l] == nil {
			levels[l] = f.drawLevel(l, others, rng)
		}
		return dd.Of(levels[l][^place%f.Width])
	}
}
