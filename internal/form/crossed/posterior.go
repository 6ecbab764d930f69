package crossed

import (
	"math"
	"slices"

	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Stored is the part of a [Posterior] that is saved as it is.
type Stored struct {
	Layout
	Count moments.Count
	// Means and Squares are the mean of each column, and its sum of squares about that.
	Means, Squares []float64
	Params         []float64 // the effective parameters of each group
	Shift          []float64 // what is taken off each place of the dense side
	Whitener       linalg.Matrix
	TimeConstants  []float64
	// RowOf, unless it is nil, has the row of G that stands for each index of S.
	RowOf []int
}

// A Posterior is A⁻¹. The dense coefficients have the covariance WᵀW. Given their deviation d, the sparse ones have
// the deviation −G·d and the covariance S⁻¹. It never changes.
type Posterior struct {
	Stored
	inside     envelope // without the prior
	joins      joins
	regression block
	penalties  []float64 // of each column

	*solver
	draws   *draws
	places  []int32
	inverse envelope // of D
	prior   envelope // D itself, if there are draws
}

// complete computes what follows quickly from the rest.
func (p *Posterior) complete(team *parallel.Team) {
	p.places = p.Places()
	p.inverse = p.factor.inverse(team, p.tasks)
	if p.draws != nil {
		p.prior = p.inside.clone()
		p.addPrior(p.prior, Prior{p.penalties, p.TimeConstants})
	}
}

// IsExact reports whether the variances rest on no draws.
func (p *Posterior) IsExact() bool { return p.draws == nil }

// RegressionAt returns row i of G.
func (p *Posterior) RegressionAt(i int) []float64 {
	if p.RowOf != nil {
		i = p.RowOf[i]
	}
	return p.regression.row(i)
}

// Reduced returns W.
func (p *Posterior) Reduced() linalg.Matrix { return p.Whitener }

// fewEntries is the most sparse entries of an input that are read without a solve.
const fewEntries = 48

// Reduce adds to v, which is zero, what an input leaves of the dense side. The square of its standard error is the result plus ‖W·v‖².
func (p *Posterior) Reduce(v []float64, columns []int32, values []float64) (own float64) {
	return p.reduce(v, 1, columns, values)
}

// reduce is Reduce for any multiple of the intercept.
func (p *Posterior) reduce(v []float64, intercepts float64, columns []int32, values []float64) (own float64) {
	var indexRoom [fewEntries]int
	var valueRoom [fewEntries]float64
	indices, entries := indexRoom[:0], valueRoom[:0]
	v[0] = intercepts
	axpy(v, -intercepts, p.Shift)
	for k, j := range columns {
		switch place := p.places[j]; {
		case values[k] == 0:
		case place >= 0:
			v[place] += values[k]
		case place == Nowhere:
			own += values[k] * values[k] / p.penalties[j]
		default:
			axpy(v, -values[k], p.RegressionAt(int(^place)))
			indices, entries = append(indices, int(^place)), append(entries, values[k])
		}
	}
	variance, ok := p.localVariance(indices, entries)
	if !ok {
		variance = p.solvedVariance(indices, entries)
	}
	return own + max(0, variance)
}

// localVariance returns tᵀS⁻¹t for a few entries, if it can.
func (p *Posterior) localVariance(indices []int, entries []float64) (variance float64, ok bool) {
	if len(indices) > fewEntries {
		return 0, false
	}
	if p.draws != nil {
		return p.drawnVariance(indices, entries), true
	}
	for a, i := range indices {
		variance += entries[a] * entries[a] * p.inverse.diagonal(i)
		for b, j := range indices[:a] {
			if covariance := p.inverse.at(i, j); covariance != nil {
				variance += 2 * entries[a] * entries[b] * *covariance
			} else if from, to := p.unitOf(i); from <= j && j < to {
				return 0, false
			}
		}
	}
	return variance, true
}

// drawnVariance treats the input's own columns J exactly, given the rest, and the rest by the draws s:
//
//	u = S_JJ⁻¹·t      variance ≈ tᵀu + the mean of (tᵀs_J − uᵀ(S·s)_J)²
func (p *Posterior) drawnVariance(indices []int, entries []float64) (variance float64) {
	const few = 8 // The room for more is slow to clear.
	n := len(indices)
	var small [few * (few + 1)]float64
	var room []float64
	if n <= few {
		room = small[:]
	} else {
		var large [fewEntries * (fewEntries + 1)]float64
		room = large[:]
	}
	solved, factor := room[:n], room[n:]
	for a, i := range indices {
		own := factor[a*n:][:a+1]
		for b, j := range indices[:a+1] {
			if entry := p.prior.at(i, j); entry != nil {
				own[b] = *entry
			} else {
				own[b] = p.joins.at(i, j)
			}
			own[b] -= shortDot(own[:b], factor[b*n:])
			if b < a {
				own[b] /= factor[b*n+b]
			}
		}
		own[a] = math.Sqrt(own[a])
		solved[a] = (entries[a] - shortDot(own[:a], solved)) / own[a]
		variance += solved[a] * solved[a]
	}
	var left [finalDraws]float64
	count := p.draws.values.cols
	for a, i := range slices.Backward(indices) {
		solved[a] /= factor[a*n+a]
		for b := range a {
			solved[b] -= solved[a] * factor[a*n+b]
		}
		values, products := p.draws.values.row(i), p.draws.products.row(i)
		for c := range count {
			left[c] += entries[a]*values[c] - solved[a]*products[c]
		}
	}
	return variance + shortDot(left[:count], left[:])/float64(count)
}

// shortDot is dot without a kernel, so that its arguments can stay on the stack.
func shortDot(a, b []float64) (sum float64) {
	for j, v := range b[:len(a)] {
		sum += a[j] * v
	}
	return sum
}

// solvedVariance returns tᵀS⁻¹t by a solve.
func (p *Posterior) solvedVariance(indices []int, entries []float64) (variance float64) {
	side := make([]float64, len(p.Sparse))
	for k, i := range indices {
		side[i] = entries[k]
	}
	return dot(side, p.solveSparse(side))
}

func (p *Posterior) solveSparse(side []float64) []float64 {
	const tolerance = 1e-7
	x := newBlock(len(side), 1)
	p.solve(parallel.NewTeam(1, nil), x, func(i int) []float64 { return side[i : i+1] }, tolerance)
	return x.values
}

// SparseStdErr returns the standard error over σn of the fit at an input.
func (p *Posterior) SparseStdErr(w *parallel.Worker, columns []int32, values []float64) float64 {
	return p.stdErr(w, 1, columns, values)
}

func (p *Posterior) stdErr(w *parallel.Worker, intercepts float64, columns []int32, values []float64) float64 {
	defer w.Release(w.Mark())
	v, root := linalg.ScratchVector(w, p.Dense(), linalg.Float64), linalg.ScratchVector(w, p.Dense(), linalg.Float64)
	own := p.reduce(v.Hi, intercepts, columns, values)
	p.Whitener.LowerMulVec(root, v)
	return math.Hypot(math.Sqrt(own), root.Norm())
}

// CombinationStdErr returns the standard error over σn of a multiple of the intercept, plus some slopes times the coefficients.
func (p *Posterior) CombinationStdErr(w *parallel.Worker, intercepts float64, slopes []float64) float64 {
	var columns []int32
	var values []float64
	for j, v := range slopes {
		if v != 0 {
			columns, values = append(columns, int32(j)), append(values, v)
		}
	}
	return p.stdErr(w, intercepts, columns, values)
}

// Solve returns A⁻¹x, among the slopes.
func (p *Posterior) Solve(x linalg.Vector) linalg.Vector {
	side, v := make([]float64, len(p.Sparse)), linalg.NewVector(p.Dense(), linalg.Float64)
	solved := linalg.NewVector(p.Columns, linalg.Extended)
	for j, place := range p.places {
		switch {
		case place >= 0:
			v.Hi[place] += x.Hi[j]
		case place == Nowhere:
			solved.Hi[j] = x.Hi[j] / p.penalties[j]
		case x.Hi[j] != 0:
			side[^place] = x.Hi[j]
			axpy(v.Hi, -x.Hi[j], p.RegressionAt(int(^place)))
		}
	}
	root := linalg.NewVector(p.Dense(), linalg.Float64)
	p.Whitener.LowerMulVec(root, v)
	v.Clear()
	p.Whitener.AddRows(v, 1, root)
	p.scatter(solved.Hi, v.Hi, p.solveSparse(side))
	return solved
}

// scatter sets the columns of dst that have a place, given the dense side and the sparse one's own deviations.
func (p *Posterior) scatter(dst, dense, own []float64) {
	for place := 1; place < p.Dense(); place++ {
		dst[p.denseColumn(place)] = dense[place]
	}
	for i, j := range p.Sparse {
		dst[j] = own[i] - dot(dense, p.RegressionAt(i))
	}
}
