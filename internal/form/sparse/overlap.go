package sparse

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/learn/groups"
	"github.com/blr/blr/internal/num/kernel"
	"github.com/blr/blr/internal/num/linalg"
)

// addLevelOverlap adds the rest of the levels' share of T. With U the
// rows of B over their pivots and Σ the Schur complement's inverse, the levels'
// block of A⁻¹ is their inverse pivots plus UΣUᵀ, and beside it stands −UΣ. So the
// sums of squares need only Pₖ = Σ·UᵀΛU over the levels of each group.
func (g *Grouped) addLevelOverlap(dst *groups.Derivatives, of []int, penalties []float64, weights []linalg.Vector) {
	f, n := g.latest.Schur, len(of)
	products := make([]linalg.Matrix, len(weights))
	for k := range weights {
		if weights[k].Len() == 0 {
			continue
		}
		g.unrounded.Data.Clear()
		g.addLevels(1, weights[k])
		roundSums(g.unrounded, g.unrounded, 0, n)
		rounded := g.unrounded.In(g.Precision)
		gram := rounded.Block(0, n, 0, n)
		gram.Mirror()
		products[k] = linalg.NewMatrix(n, n, g.Precision)
		linalg.MultiplyOn(g.Team, products[k], 1, linalg.Columns{Matrix: f.Inverse}, linalg.Columns{Matrix: gram}, linalg.Full)
		for at, l := range of {
			if l >= 0 {
				addBothWays(dst.Overlap, k, l, penalties[at]*products[k].Row(at).Dot(f.Inverse.Row(at)).Hi)
			}
		}
		for l, earlier := range products[:k] {
			if earlier.Rows > 0 {
				addBothWays(dst.Overlap, k, l, traceOfProduct(products[k], earlier))
			}
		}
		dst.Overlap.RawRowView(k)[k] += traceOfProduct(products[k], products[k])
	}
}

func addBothWays(m *mat.Dense, k, l int, v float64) {
	m.RawRowView(k)[l] += v
	m.RawRowView(l)[k] += v
}

func traceOfProduct(a, b linalg.Matrix) (trace float64) {
	const strip = 32 // columns of b, whose cache lines serve several rows
	for from := 0; from < a.Rows; from += strip {
		for i := range a.Rows {
			for j := from; j < min(from+strip, a.Rows); j++ {
				trace += a.Data.Hi[i*a.Stride+j] * b.Data.Hi[j*b.Stride+i]
			}
		}
	}
	return trace
}

// From leastProbed columns on, the exact overlap would be most of a step's cost.
const leastProbed = 256

// probeLevelOverlap estimates what addLevelOverlap adds, from vectors v = UᵀΛ^½z with random signs z, whose
// outer products have the mean UᵀΛU (Hutchinson, 1989). It errs by a tenth to a third of itself.
func (g *Grouped) probeLevelOverlap(of []int, penalties []float64, weights []linalg.Vector) *mat.Dense {
	const probes = 16
	f := g.latest.Schur
	n := len(of)
	rng := rand.New(rand.NewPCG(1, 1))
	estimate := mat.NewDense(len(weights), len(weights), nil)
	vs := make([]linalg.Matrix, len(weights))
	images := make([]linalg.Matrix, len(weights))
	for k := range weights {
		if weights[k].Len() == 0 {
			continue
		}
		vs[k] = linalg.NewMatrix(n, probes, linalg.Float64)
		images[k] = linalg.NewMatrix(n, probes, linalg.Float64)
		var z [probes]float64
		for e, weight := range weights[k].Hi {
			for j, signs, root := 0, rng.Uint64(), math.Sqrt(weight); j < probes; j++ {
				z[j] = root * (float64(signs>>j&1)*2 - 1)
			}
			columns, values := f.ByThin.Row(e)
			for c, at := range columns {
				kernel.Axpy(vs[k].HighRow(int(at)), values.Hi[c], z[:])
			}
			for c, v := range f.ByFull.HighRow(e)[:n-len(f.Thin)] {
				kernel.Axpy(vs[k].HighRow(len(f.Thin)+c), v, z[:])
			}
		}
		linalg.MultiplyOn(g.Team, images[k], 1, linalg.Rows{Matrix: f.Inverse}, linalg.Columns{Matrix: vs[k]}, linalg.Full)
		for at, l := range of {
			if row := images[k].HighRow(at); l >= 0 {
				addBothWays(estimate, k, l, penalties[at]*kernel.Dot(row, row)/probes)
			}
		}
		for l, earlier := range vs[:k+1] {
			if earlier.Rows == 0 {
				continue
			}
			products := linalg.NewMatrix(probes, probes, linalg.Float64)
			pairs := float64(probes * probes)
			linalg.MultiplyOn(g.Team, products, 1, linalg.Columns{Matrix: images[k]}, linalg.Columns{Matrix: earlier}, linalg.Full)
			if l == k { // a probe is not independent of itself, and both ways are one
				for j := range probes {
					products.HighRow(j)[j] = 0
				}
				pairs = 2 * (pairs - probes)
			}
			addBothWays(estimate, k, l, kernel.Dot(products.Data.Hi, products.Data.Hi)/pairs)
		}
	}
	return estimate
}

// isMinor reports whether an estimate is so small beside the rest of T, for each group of levels, that
// Newton's last step keeps its digits. It is for crossed factors, but not for nested ones, whose terms cancel.
func isMinor(estimate, rest *mat.Dense, weights []linalg.Vector) bool {
	const mostShare, negligible = 0.02, 1e-6 // the latter lets a group with no variance pass
	for k := range weights {
		if weights[k].Len() > 0 && !(floats.Sum(estimate.RawRowView(k)) <= mostShare*rest.At(k, k)+negligible) {
			return false
		}
	}
	return true
}
