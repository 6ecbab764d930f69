package sparse

import (
	"github.com/blr/blr/internal/form/elimination"
	"github.com/blr/blr/internal/learn/evidence"
	"github.com/blr/blr/internal/learn/groups"
	"github.com/blr/blr/internal/num/linalg"
)

// Grouped is the [groups.Regression] of sparse sums.
type Grouped struct {
	Solver
	elimination.Groups

	latest *Minimum
}

func (g *Grouped) At(penalties []float64) (groups.Point, bool) {
	each := make([]float64, len(g.Of))
	for j := range each {
		each[j] = g.Penalty(penalties, j)
	}
	g.latest, *g.Bad = g.Solve(each, evidence.RangeTolerance)
	if g.latest == nil {
		return groups.Point{}, false
	}
	return g.latest.Point, true
}

func (g *Grouped) Derivatives(dst *groups.Derivatives) {
	f := g.latest.Schur
	n := g.latest.Schur.InvFactor.Rows
	g.Complete(g.latest)
	of := g.OfPlaces(&f.ColumnMap, n)
	penalties := make([]float64, n)
	for at, j := range f.Kept() {
		penalties[at] = f.penalties[j]
	}
	g.schur.MirrorOn(g.Team)
	dst.AddBlock(f.Inverse, g.schur.Block(0, n, 0, n), penalties, of)

	// forces is Λφ over each group, with the levels eliminated.
	forces := linalg.NewMatrix(len(dst.Params), n, g.Precision)
	weights := make([]linalg.Vector, len(dst.Params))
	for at, k := range of {
		if k >= 0 {
			forces.Set(k, at, g.latest.others.At(at).Scale(penalties[at]))
			dst.PriorMisfit[k] += forces.At(k, at).Hi * g.latest.others.Hi[at]
		}
	}
	visitAll := g.visitLevels
	if g.classes != nil {
		visitAll = g.visitClasses
	}
	visitAll(forces, func(e int, count, borrowed, squares float64) {
		k := g.Of[f.Levels[e]]
		penalty := f.penalties[f.Levels[e]]
		invPivot := f.invPivots.At(e)
		if f.Squares.Hi[e] == 0 {
			return
		}
		own := f.Squares.Hi[e] * invPivot.Hi
		lost := penalty * borrowed
		dst.Params[k] += count*own - lost
		dst.Overlap.RawRowView(k)[k] += own * (count*own - 2*lost)
		dst.PriorMisfit[k] += penalty * squares
		dst.Coupling.RawRowView(k)[k] += penalty * squares * (penalty * invPivot.Hi)
		if weights[k].Len() == 0 {
			weights[k] = linalg.NewVector(len(f.Levels), linalg.Extended)
		}
		weights[k].Set(e, invPivot.Scale(penalty).Mul(invPivot))
	})
	dst.AddCoupling(g.Team, 1, forces, f.InvFactor)
	if g.classes == nil && g.Precision == linalg.Float64 && n >= leastProbed {
		if estimate := g.probeLevelOverlap(of, penalties, weights); isMinor(estimate, dst.Overlap, weights) {
			dst.Overlap.Add(dst.Overlap, estimate)
			return
		}
	}
	g.addLevelOverlap(dst, of, penalties, weights)
}

// levelVisitor is given count levels like e, with their total borrowed variance
// and the sum of the squares of their coefficients.
type levelVisitor func(e int, count, borrowed, squares float64)

// visitLevels visits each level that is in a group, and adds its share to forces.
func (g *Grouped) visitLevels(forces linalg.Matrix, visit levelVisitor) {
	f := g.latest.Schur
	slope, _ := g.latest.Coefficients()
	for e, borrowed := range f.borrowed(g.Team) {
		if j := f.Levels[e]; g.Of[j] >= 0 {
			f.eliminate(forces.Row(g.Of[j]), e, slope.At(j).Scale(f.penalties[j]))
			visit(e, 1, borrowed, slope.Hi[j]*slope.Hi[j])
		}
	}
}
