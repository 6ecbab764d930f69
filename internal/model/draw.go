package model

import (
	"math/rand/v2"

	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// LazyDraw returns one sample of the coefficients about their mean, over σn. Levels
// that were eliminated are drawn only when slope is asked for them.
func (r Reader) LazyDraw(rng *rand.Rand) (intercept dd.Float, slope func(j int) dd.Float) {
	if lazy, ok := r.Inverse.(form.LazyDrawer); ok {
		return lazy.LazyDraw(rng)
	}
	w := parallel.Borrow()
	defer w.Return()
	slopes := linalg.NewVector(r.Slope.Len(), r.Precision)
	if r.Inverse.Draw(w, slopes, rng); r.Centered {
		intercept = dd.Of(r.CenterStdErr() * rng.NormFloat64()).Sub(r.Center.Dot(slopes))
	}
	return intercept, slopes.At
}
