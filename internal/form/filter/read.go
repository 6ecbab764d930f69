package filter

import (
	"iter"
	"math"
	"math/rand/v2"

	"github.com/blr/blr/internal/form/nested"
	"github.com/blr/blr/internal/num/linalg"
)

func (f *Filter) denseAt(x *Scratch, t []float64) (residual, variance float64) {
	residual, variance, _ = f.Dense.At(&x.Worker, &nested.Row{Level: -1, Joined: t})
	return residual, variance
}

// read is [Filter.reduce] for a site without its response.
func (f *Filter) read(x *Scratch, s *Site) {
	defer x.Release(x.Mark())
	values := x.Floats(f.places())
	copy(values, s.Own[1:])
	values[nested.AtY] = 0
	f.reduce(x, s.Entries, values)
}

// At returns the mean of the fit at a site, and its variance over that of the noise.
func (f *Filter) At(x *Scratch, s *Site) (mean, variance float64) {
	f.read(x, s)
	residual, ofDense := f.denseAt(x, x.t)
	return f.Dense.Shift[nested.AtY] - residual, x.variance + ofDense
}

// Variances yields what each node added to the variance in the last call of [Filter.At].
func (x *Scratch) Variances() iter.Seq2[int, float64] {
	return func(yield func(int, float64) bool) {
		for _, m := range x.members {
			if !yield(m.node, m.variance) {
				return
			}
		}
	}
}

// Draw returns the mean of the fit at any site, and how far it moves in one sample of the coefficients, whose deviations are times scale.
func (f *Filter) Draw(rng *rand.Rand, scale float64) func(x *Scratch, s *Site) (mean, moved float64) {
	dense, deviations := f.Dense.Draw(rng, scale, 0), map[int]float64{}
	return func(x *Scratch, s *Site) (mean, moved float64) {
		f.read(x, s)
		for _, m := range x.members {
			deviation, ok := deviations[m.node]
			if !ok {
				deviation = scale * rng.NormFloat64() / math.Sqrt(f.Nodes[m.node].pivot())
				deviations[m.node] = deviation
			}
			moved += m.loading * deviation
		}
		residual, ofDense := dense(&x.Worker, &nested.Row{Level: -1, Joined: x.t}, -1)
		return f.Dense.Shift[nested.AtY] - residual, moved - ofDense
	}
}

// PlaceAt reads the coefficient at a place.
func (f *Filter) PlaceAt(x *Scratch, place int) nested.Coefficient {
	c := f.Dense.CoefficientAt(&x.Worker, place)
	c.Sum, c.Squares = f.Moments[place].Sum, f.Moments[place].Squares
	return c
}

// NodeAt reads the coefficient of a node, and its regression on the places with the sign of B. That lasts until x is next used.
func (f *Filter) NodeAt(x *Scratch, node int) (c nested.Coefficient, regression []float64) {
	defer x.Release(x.Mark())
	zeros := x.Floats(f.places())
	clear(zeros)
	f.reduce(x, []Entry{{node, -1}}, zeros)
	mean, variance := f.denseAt(x, x.t)
	if f.IsFork(node) {
		variance += 2 * f.tiedCovariance(x, node)
	}
	m := f.Nodes[node].Moments
	return nested.Coefficient{Mean: mean, Variance: x.variance + variance, Sum: m.Sum, Squares: m.Squares}, x.t
}

// EachProduct visits terms that add up to the precision of the nodes given the places, without their priors. A pair comes in one order only.
// It returns the log determinant of that precision, less that of the priors.
func (f *Filter) EachProduct(visit func(i, j int, product float64)) (logDet float64) {
	for node, n := range f.All() {
		visit(node, node, n.Own)
		cross := n.Cross[f.places():]
		for a, i := range n.Above {
			visit(node, i, cross[a])
			for b, j := range n.Above[:a+1] {
				visit(i, j, cross[a]*cross[b]/n.pivot())
			}
		}
		logDet += math.Log(n.pivot() / n.penalty)
	}
	return logDet
}

// Whitener returns the lower triangular W for which WᵀW is the covariance of the places after y, and the log determinant of their precision.
func (f *Filter) Whitener() (whitener linalg.Matrix, logDet float64) {
	n := f.places() - nested.AtOnes
	whitener = linalg.NewMatrix(n, n, linalg.Float64)
	for a := range n {
		row, own := f.Dense.Factor[nested.AtOnes+a], whitener.HighRow(a)[:a+1]
		own[a] = 1
		for b := range own {
			own[b] /= row[0]
		}
		for k, v := range row[1:] {
			axpy(whitener.HighRow(a + 1 + k)[:a+1], -v, own)
		}
		logDet += 2 * math.Log(row[0])
	}
	return whitener, logDet
}
