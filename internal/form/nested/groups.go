package nested

import (
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/form/elimination"
	"github.com/blr/blr/internal/learn/evidence"
	"github.com/blr/blr/internal/learn/groups"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Grouped is the [groups.Regression] of nested sums.
type Grouped struct {
	Team *parallel.Team
	*Sums
	*Layout
	elimination.Groups

	latest *Factorization
}

// At implements [groups.Regression].
func (g *Grouped) At(penalties []float64) (groups.Point, bool) {
	penalty := func(j int) float64 { return g.Penalty(penalties, j) }
	g.latest, *g.Bad = Factorize(g.Team, g.Sums, g.Layout, penalty, evidence.RangeTolerance)
	if g.latest == nil {
		return groups.Point{}, false
	}
	return g.latest.Point, true
}

// Derivatives implements [groups.Regression]. The gradient is exact. T leaves out the covariances of a level
// with other levels and with thin columns, which would cost the square of their number, and are small beside its own.
func (g *Grouped) Derivatives(dst *groups.Derivatives) {
	f := g.latest
	n := len(g.Rest)
	k := g.Width
	count := len(dst.Params)
	f.Complete(g.Team)
	of := g.OfPlaces(&g.ColumnMap, n)
	ofBlock := make([]int, k)
	forces := linalg.NewMatrix(count, n, linalg.Float64) // Λφ over each group, with the levels eliminated
	for place := AtDense; place < n; place++ {
		if of[place] >= 0 {
			force := f.penalties.Places[place] * f.others[place]
			forces.HighRow(of[place])[place] = force
			dst.PriorMisfit[of[place]] += force * f.others[place]
		}
	}
	for a := range ofBlock {
		ofBlock[a] = g.Of[g.Blocks[a]]
	}
	dst.AddBlock(f.Inverse, f.schur, f.penalties.Places, of)
	present := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(ofBlock))), func(group int) bool { return group < 0 })

	f.eachLevel(g.Team, unguarded, func() (func(int, []float64, linalg.Matrix), func()) {
		part := groups.Derivatives{
			Params:      make([]float64, count),
			PriorMisfit: make([]float64, count),
			Overlap:     mat.NewDense(count, count, nil),
			Coupling:    mat.NewDense(count, count, nil),
		}
		brought := linalg.NewMatrix(count, n, linalg.Float64)
		roots := linalg.NewMatrix(count, k, linalg.Float64)
		slope := make([]float64, k)
		spare := make([]float64, k)
		visit := func(l int, own []float64, withFull linalg.Matrix) {
			clear(slope)
			clear(roots.Data.Hi)
			f.given(slope, l, f.others, spare)
			for a, group := range ofBlock {
				if group >= 0 {
					roots.HighRow(group)[a] = f.penalties.Block[a] * slope[a]
					part.PriorMisfit[group] += f.penalties.Block[a] * slope[a] * slope[a]
					f.addOverlap(&part, a, own[a*k:][:k], withFull.HighRow(a), ofBlock, of)
				}
			}
			for _, group := range present {
				f.bring(brought.HighRow(group), roots.HighRow(group), l, spare)
			}
			for _, group := range present {
				for _, other := range present {
					part.Coupling.RawRowView(group)[other] += dot(roots.HighRow(group), roots.HighRow(other))
				}
			}
		}
		return visit, func() {
			floats.Add(dst.Params, part.Params)
			floats.Add(dst.PriorMisfit, part.PriorMisfit)
			floats.Add(forces.Data.Hi, brought.Data.Hi)
			dst.Overlap.Add(dst.Overlap, part.Overlap)
			dst.Coupling.Add(dst.Coupling, part.Coupling)
		}
	})
	dst.AddCoupling(g.Team, 1, forces, f.InvFactor)
}

// addOverlap adds to e and T the share of column a of a level, given its covariances.
func (f *Factorization) addOverlap(dst *groups.Derivatives, a int, own, withFull []float64, ofBlock, of []int) {
	group, penalty := ofBlock[a], f.penalties.Block[a]
	params := 1 - penalty*own[a]
	overlap := dst.Overlap.RawRowView(group)
	dst.Params[group] += params
	overlap[group] += params * params
	for b, v := range own {
		if b != a && ofBlock[b] >= 0 {
			overlap[ofBlock[b]] += penalty * v * (f.penalties.Block[b] * v)
		}
	}
	for place, v := range withFull {
		if other := of[place]; other >= 0 {
			share := penalty * v * (f.penalties.Places[place] * v)
			overlap[other] += share
			dst.Overlap.RawRowView(other)[group] += share
		}
	}
}
