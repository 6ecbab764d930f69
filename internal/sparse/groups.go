package sparse

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/groups"
	"github.com/blr/blr/internal/linalg"
)

// Grouped is the [groups.Form] of blocks.
type Grouped struct {
	Solver
	Of        []int     // the group of each column, or −1
	Variances []float64 // Sⱼⱼ, which is +Inf for a flat column

	latest *Solution
}

// At implements [groups.Form].
func (g *Grouped) At(penalties []float64) (groups.Point, bool) {
	each := make([]float64, len(g.Of))
	for j, k := range g.Of {
		if each[j] = 1 / g.Variances[j]; k >= 0 {
			each[j] = penalties[k] / g.Variances[j]
		}
	}
	if g.latest, _ = g.Solve(each, math.Inf(1)); g.latest == nil {
		return groups.Point{}, false
	}
	return g.latest.Point, true
}

// Slopes implements [groups.Form].
func (g *Grouped) Slopes(dst *groups.Slopes) {
	f, n := g.latest.Factor, g.latest.Factor.InvFactor.Rows
	f.Complete(g.Team)
	of, penalties := slices.Repeat([]int{-1}, n), make([]float64, n)
	for at := range f.Others() {
		of[at], penalties[at] = g.Of[f.Column(at)], f.penalties[f.Column(at)]
	}
	g.schur.Mirror()
	dst.AddBlock(f.inverse, g.schur.Block(0, n, 0, n), penalties, of)
	g.addLevelOverlap(dst, of, penalties)
	g.addCoupling(dst)
}

// addLevelOverlap adds the shares of e and T that involve the levels. With U the
// rows of B over their pivots and Σ the Schur complement's inverse, the levels'
// block of A⁻¹ is their inverse pivots plus UΣUᵀ, and beside it stands −UΣ. So the
// sums of squares need only Pₖ = Σ·UᵀΛU over the levels of each group.
func (g *Grouped) addLevelOverlap(dst *groups.Slopes, of []int, penalties []float64) {
	f, n := g.latest.Factor, len(of)
	weights := make([]linalg.Vector, len(dst.Params))
	for e, borrowed := range f.borrowed(g.Team) {
		j := f.Levels[e]
		if k := g.Of[j]; k >= 0 && f.Squares.Hi[e] > 0 {
			own, lost := f.Squares.Hi[e]*f.invPivots.Hi[e], f.penalties[j]*borrowed
			dst.Params[k] += own - lost
			dst.Overlap.RawRowView(k)[k] += own * (own - 2*lost)
			if weights[k].Len() == 0 {
				weights[k] = linalg.NewVector(len(f.Levels), g.Precision)
			}
			weights[k].Set(e, f.invPivots.At(e).Scale(f.penalties[j]).Mul(f.invPivots.At(e)))
		}
	}

	products := make([]linalg.Matrix, len(weights))
	for k := range weights {
		if weights[k].Len() == 0 {
			continue
		}
		g.sums.Data.Clear()
		f.addLevels(g.Team, g.sums, 1, weights[k])
		rounded(g.factor, g.sums)
		g.factor.Mirror()
		products[k] = linalg.NewMatrix(n, n, g.Precision)
		linalg.MultiplyOn(g.Team, products[k], 1, linalg.Columns{Matrix: f.inverse}, linalg.Columns{Matrix: g.factor}, linalg.Full)
		for at, l := range of {
			if l >= 0 {
				addBothWays(dst.Overlap, k, l, penalties[at]*products[k].Row(at).Dot(f.inverse.Row(at)).Hi)
			}
		}
		for l, earlier := range products[:k+1] {
			if earlier.Rows > 0 && l < k {
				addBothWays(dst.Overlap, k, l, traceOfProduct(products[k], earlier))
			} else if l == k {
				dst.Overlap.RawRowView(k)[k] += traceOfProduct(earlier, earlier)
			}
		}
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

// addCoupling adds p and U.
func (g *Grouped) addCoupling(dst *groups.Slopes) {
	f := g.latest.Factor
	slope, _ := g.latest.Coefficients()
	forces := linalg.NewMatrix(len(dst.Params), f.InvFactor.Rows, g.Precision)
	for j, k := range g.Of {
		if k < 0 {
			continue
		}
		force := slope.At(j).Scale(f.penalties[j])
		dst.PriorMisfit[k] += force.Hi * slope.Hi[j]
		if at := int(f.place[j]); at >= 0 {
			forces.Set(k, at, forces.At(k, at).Add(force))
		} else {
			dst.Coupling.RawRowView(k)[k] += force.Hi * f.invPivots.Hi[^at] * force.Hi
			f.eliminate(forces.Row(k), ^at, force)
		}
	}
	dst.AddCoupling(g.Team, 1, forces, f.InvFactor)
}
