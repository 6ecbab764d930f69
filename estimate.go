package blr

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// An Estimate is a single value of φ, which predicts means at O(D) a row. It
// never changes, and is safe for concurrent use.
type Estimate struct {
	// In double-double, because the two cancel when a column has a large offset.
	offset dd.Float
	slope  linalg.Vector

	intercept bool
	noiseVar  float64
	workers   int
}

func newEstimate(sol *form.Solution, noiseVar float64, workers int) *Estimate {
	return &Estimate{offset: sol.Offset, slope: sol.Slope, intercept: sol.Centered, noiseVar: noiseVar, workers: workers}
}

// Dims returns D, the length of an input, and P, the length of φ.
func (e *Estimate) Dims() (features, params int) {
	if e == nil {
		return 0, 0
	}
	if e.intercept {
		return e.slope.Len(), e.slope.Len() + 1
	}
	return e.slope.Len(), e.slope.Len()
}

// Coef returns φ. Under [Intercept], the intercept comes first.
func (e *Estimate) Coef() []float64 {
	if e == nil {
		return nil
	}
	if e.intercept {
		return append([]float64{e.offset.Hi}, e.slope.Hi...)
	}
	return slices.Clone(e.slope.Hi)
}

// NoiseVar returns the noise variance. From [FitML] it is Σw·r²/N, unless given.
func (e *Estimate) NoiseVar() float64 {
	if e == nil {
		return 0
	}
	return e.noiseVar
}

// Predict returns the mean of y at x.
func (e *Estimate) Predict(x []float64) (float64, error) {
	if err := e.checkInput(len(x)); err != nil {
		return 0, err
	}
	mean := e.mean(x).Hi
	if !check.IsFinite(mean) {
		return 0, check.Prediction(x)
	}
	return mean, nil
}

// PredictBatch returns the mean of y at each row of x, in dst if it has room.
func (e *Estimate) PredictBatch(dst []float64, x mat.Matrix) ([]float64, error) {
	view, err := e.checkInputs("x", x)
	if err != nil {
		return nil, err
	}
	dst = resize(dst, view.Rows)
	const valuesPerTask = 1 << 16
	width := view.Cols
	if view.Sparse != nil {
		width = 1 + len(view.Sparse.Columns)/view.Rows
	}
	flops := 2 * float64(view.Rows) * float64(width) * linalg.Extended.Cost()
	e.team().Split(view.Rows, 1+valuesPerTask/width, flops, func(w *parallel.Worker, from, to int) {
		if view.Sparse == nil {
			view.EachRow(w, from, to, func(i int, row []float64) { dst[i] = e.mean(row).Hi })
			return
		}
		view.EachSparseRow(w, from, to, func(i int, columns []int32, values []float64) {
			dst[i] = e.offset.Add(e.slope.DotSparse(columns, values)).Hi
		})
	})
	for i, mean := range dst {
		if !check.IsFinite(mean) {
			return nil, check.PredictionAt("x", x, i)
		}
	}
	return dst, nil
}

func (e *Estimate) mean(x []float64) dd.Float {
	return e.offset.Add(e.slope.DotExtended(linalg.Floats(x)))
}

func (e *Estimate) team() *parallel.Team {
	if e == nil {
		return nil
	}
	return parallel.NewTeam(e.workers, nil)
}

func (e *Estimate) checkInput(length int) error {
	features, _ := e.Dims()
	if features == 0 {
		return check.ErrNotFitted
	}
	return check.Len("x", length, features)
}

func (e *Estimate) checkInputs(name string, x mat.Matrix) (linalg.View, error) {
	features, _ := e.Dims()
	if features == 0 {
		return linalg.View{}, check.ErrNotFitted
	}
	if err := check.Columns(name, x, features); err != nil {
		return linalg.View{}, err
	}
	rows, _ := x.Dims()
	if err := check.Size("the predictions", rows, 1); err != nil {
		return linalg.View{}, err
	}
	return check.View(name, x)
}

// resize returns dst with length n, or a new slice if its capacity is less.
func resize[T any](dst []T, n int) []T {
	if cap(dst) < n {
		return make([]T, n)
	}
	return dst[:n]
}
