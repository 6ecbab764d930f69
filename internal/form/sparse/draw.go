package sparse

import (
	"math"
	"math/rand/v2"

	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// LazyDraw is [Schur.Draw] with the intercept, for a caller that needs few of the levels.
// Given the other columns they are independent, so slope draws each when first asked for it.
func (f *Schur) LazyDraw(rng *rand.Rand) (intercept dd.Float, slope func(j int) dd.Float) {
	n := f.InvFactor.Rows
	others := linalg.NewVector(n, linalg.Extended)
	f.DrawKept(others, linalg.NewVector(n, linalg.Float64), rng)
	intercept = others.At(f.Others()).Sub(others.Slice(len(f.Thin), f.Others()).Dot(f.Shift))
	levels := map[int]dd.Float{}
	return intercept, func(j int) dd.Float {
		at := f.Place(j)
		if at >= 0 {
			return others.At(at)
		}
		drawn, ok := levels[j]
		if !ok {
			drawn = f.drawLevel(^at, others, rng)
			levels[j] = drawn
		}
		return drawn
	}
}

// drawLevel returns a sample of level e about its mean, given one of the other columns.
func (f *Schur) drawLevel(e int, others linalg.Vector, rng *rand.Rand) dd.Float {
	own := dd.Of(rng.NormFloat64() * math.Sqrt(f.invPivots.Hi[e]))
	return own.Sub(f.levelDot(e, others).Mul(f.invPivots.At(e)))
}

// Draw sets dst to a sample of the slopes about their mean: first of the other
// columns, and then of each level given those.
func (f *Schur) Draw(w *parallel.Worker, dst linalg.Vector, rng *rand.Rand) {
	n := f.InvFactor.Rows
	others := linalg.ScratchVector(w, n, dst.Precision())
	f.DrawKept(others, linalg.ScratchVector(w, n, linalg.Float64), rng)
	f.Scatter(dst, others)
	for e, j := range f.Levels {
		dst.Set(j, f.drawLevel(e, others, rng))
	}
}
