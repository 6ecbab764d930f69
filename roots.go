package blr

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/dd"
	"github.com/blr/blr/internal/linalg"
	"github.com/blr/blr/internal/parallel"
)

// The root at a centred input x is F·x, where FᵀF = A⁻¹. Every variance and
// covariance that a Posterior reports is a product of two roots.

// inputBlock sets the zero matrix x to centred inputs, from the given one on.
type inputBlock func(w *parallel.Worker, x linalg.Matrix, from int)

// A block of inputs is large enough to repay packing the factor, but small
// enough for very wide data to stay within its memory. Under minBlockRows,
// packing costs more than it saves. BenchmarkPredictBatch set these.
const (
	minBlockRows, maxBlockRows = 6, 168
	maxBlockValues             = 1 << 19
	cachedBlockValues          = 1 << 12
)

// eachRoot calls visit, from any goroutine, with the form's root at each of n inputs.
func (p *Posterior) eachRoot(team *parallel.Team, n int, precision linalg.Precision, inputs inputBlock, visit func(i int, root linalg.Vector)) {
	if n == 0 {
		return
	}
	form, features := p.fit.form, p.fit.Slope.Len()
	var blockRoots func(w *parallel.Worker, dst, x linalg.Matrix)
	size := min(n, maxBlockValues/form.rootLen())
	if size >= minBlockRows {
		var suits int
		blockRoots, suits = form.roots(precision)
		size = min(size, suits)
	}
	span := size * (1 + min(15, n/(size*256+1))) // so that a worker knows which block to prefetch
	if size < minBlockRows {
		// Each worker needs the memory of a few rows, so their number is limited too.
		size, span = 1, 1+(n-1)/max(2, int(p.fit.N)/16)
	}
	flops := float64(n) * float64(form.rootLen()) * (min(p.fit.N, float64(features)) + 100) * precision.Cost()
	team.Expect(flops)
	team.Split(n, span, flops, func(w *parallel.Worker, from, to int) {
		for ; from < to && w.Tick(100*float64(size*form.rootLen())); from += size {
			rows := min(size, to-from)
			both := linalg.ScratchVector(w, rows*(features+form.rootLen()), precision)
			x, roots := both.Slice(0, rows*features).Matrix(rows), both.Slice(rows*features, both.Len()).Matrix(rows)
			inputs(w, x, from)
			if rows >= minBlockRows {
				blockRoots(w, roots, x)
			}
			for i := range rows {
				if rows < minBlockRows {
					form.root(w, roots.Row(i), x.Row(i))
				}
				visit(from+i, roots.Row(i))
			}
			w.Release(0)
		}
	})
}

// scaleMatrix returns variance times the products of the roots at n inputs. The
// first few of them, leveled, also share the uncertainty of the level.
func (p *Posterior) scaleMatrix(name string, n, leveled int, variance float64, precision linalg.Precision, inputs inputBlock) (*mat.SymDense, error) {
	width, sigma := p.fit.form.rootLen()+1, math.Sqrt(variance)
	if err := cmp.Or(check.Size(name, n, n), check.Size("the workspace for "+name, n, width)); err != nil {
		return nil, err
	}
	roots := linalg.NewMatrix(n, width, linalg.Float64)
	p.eachRoot(p.estimate.team(), n, precision, inputs, func(i int, root linalg.Vector) {
		row := roots.Row(i).Hi
		for j, v := range root.Hi {
			row[j] = sigma * v
		}
		if i < leveled {
			row[width-1] = sigma * p.levelScale()
		}
	})
	products := linalg.Gram(p.estimate.team(), linalg.Rows{Matrix: roots}, linalg.Float64, linalg.Float64)
	if !linalg.Floats(products.Diagonal()).IsFinite() {
		return nil, check.Errorf(ErrNotFinite, "%s overflows; rescale x or y", name)
	}
	return mat.NewSymDense(n, products.Data.Hi), nil
}

// inputs centres the rows of x, and passes on their means while they are in cache.
func (p *Posterior) inputs(x linalg.View, mean func(i int, mean dd.Float)) inputBlock {
	return func(w *parallel.Worker, dst linalg.Matrix, from int) {
		x.Announce(w, from+dst.Rows, from+2*dst.Rows, 0, x.Cols)
		x.EachRow(w, from, from+dst.Rows, func(i int, row []float64) {
			mean(i, p.estimate.mean(row))
			dst.Row(i-from).SetDifference(row, p.fit.center)
		})
	}
}

// rootAt returns the form's root at x, in the worker's memory.
func (p *Posterior) rootAt(w *parallel.Worker, x []float64) linalg.Vector {
	both := linalg.ScratchVector(w, len(x)+p.fit.form.rootLen(), p.fit.precision)
	centered, root := both.Slice(0, len(x)), both.Slice(len(x), both.Len())
	centered.SetDifference(x, p.fit.center)
	p.fit.form.root(w, root, centered)
	return root
}

// levelScale returns the scale of the fit at the mean of x, over σn. Centring
// makes that level independent of the slopes.
func (p *Posterior) levelScale() float64 {
	if !p.fit.Centered {
		return 0
	}
	return 1 / math.Sqrt(p.fit.Weight.Hi)
}

// directions makes input i the one at which the fit, apart from its level,
// equals φ[entry(i)].
func (p *Posterior) directions(entry func(i int) int) inputBlock {
	features, params := p.Dims()
	return func(_ *parallel.Worker, dst linalg.Matrix, from int) {
		for i := range dst.Rows {
			if j := entry(from+i) - (params - features); j >= 0 {
				dst.Row(i).Hi[j] = 1
			} else { // the intercept is the fit at 0
				dst.Row(i).Sub(p.fit.center)
			}
		}
	}
}
