package sparse

import (
	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// class is levels that have the same pivot at every Λ, as unweighted dummies with
// the same count do. Their rows of B then enter a search only through one sum of
// outer products, so that a step costs nothing for each level.
type class struct {
	level int // any one of them
	count float64
	gram  linalg.Matrix // whole
}

// Classify sums the classes, if they are so few that this saves time (BenchmarkCrossed).
func (g *Grouped) Classify() {
	const flopsPerSum = 100
	type key struct {
		group    int
		squares  dd.Float
		variance float64
	}
	b, n := g.Sums, g.Sums.Rest.Rows
	most := b.pairFlops() / flopsPerSum / float64(n*n)
	var members [][]int
	index := map[key]int{}
	for e, j := range b.Levels {
		k := key{g.Of[j], b.Squares.At(e), g.Variances[j]}
		c, known := index[k]
		if !known {
			c = len(members)
			if float64(c+1) > most {
				return
			}
			index[k], members = c, append(members, nil)
		}
		members[c] = append(members[c], e)
	}
	g.classes = make([]class, len(members))
	g.Team.Run(len(members), b.pairFlops(), func(w *parallel.Worker, c int) {
		ones := linalg.NewVector(len(members[c]), g.Precision)
		floats.AddConst(1, ones.Hi)
		part := b.only(members[c])
		gram := linalg.NewMatrix(n, n, linalg.Extended)
		part.addLevels(parallel.NewTeam(1, nil), gram, 1, ones)
		roundSums(gram, gram, 0, n)
		gram.Mirror()
		g.classes[c] = class{members[c][0], float64(len(members[c])), gram}
		w.Tick(part.pairFlops())
	})
}

// only returns a copy of some rows of B, and nothing else of the sums.
func (b *Sums) only(levels []int) *Sums {
	part := &Sums{Layout: &Layout{Levels: levels, Thin: b.Thin, Dense: b.Dense}, ByFull: linalg.NewMatrix(len(levels), b.ByFull.Cols, linalg.Extended)}
	thin := &part.ByThin
	thin.Start = make([]int, len(levels)+1)
	for i, e := range levels {
		thin.Start[i+1] = thin.Start[i] + b.ByThin.Start[e+1] - b.ByThin.Start[e]
	}
	thin.Columns = make([]int32, thin.Start[len(levels)])
	thin.Values = linalg.NewVector(thin.Start[len(levels)], linalg.Extended)
	for i, e := range levels {
		columns, values := b.ByThin.Row(e)
		copy(thin.Columns[thin.Start[i]:], columns)
		thin.Values.Slice(thin.Start[i], thin.Start[i+1]).Copy(values)
		part.ByFull.Row(i).Copy(b.ByFull.Row(e))
	}
	return part
}

// addLevels is Sums.addLevels, by classes if there are any.
func (s *Solver) addLevels(sign float64, weights linalg.Vector) {
	if s.classes == nil {
		s.Sums.addLevels(s.Team, s.unrounded, sign, weights.Matrix(1).In(s.Precision).Data)
		return
	}
	s.unrounded.SplitRows(s.Team, func(from, to int) {
		for _, c := range s.classes {
			for i := from; i < to; i++ {
				s.unrounded.Upper(i).AddScaled(weights.At(c.level).Scale(sign), c.gram.Upper(i))
			}
		}
	})
}

// visitClasses is visitLevels by classes.
func (g *Grouped) visitClasses(forces linalg.Matrix, visit levelVisitor) {
	f, n := g.latest.Schur, forces.Cols
	residual := linalg.NewVector(n+1, linalg.Extended)
	products := linalg.NewVector(n+1, linalg.Extended)
	residual.Slice(0, n).Sub(g.latest.others)
	residual.Hi[n] = 1
	for _, c := range g.classes {
		j := f.Levels[c.level]
		square := f.invPivots.At(c.level).Mul(f.invPivots.At(c.level))
		if g.Of[j] < 0 {
			continue
		}
		var borrowed dd.Float
		for i := range n {
			borrowed = borrowed.Add(f.Inverse.Row(i).DotExtended(c.gram.Row(i)))
		}
		c.gram.MulVec(products, residual)
		forces.Row(g.Of[j]).AddScaled(square.Scale(-f.penalties[j]), products)
		visit(c.level, c.count, borrowed.Mul(square).Hi, products.Dot(residual).Mul(square).Hi)
	}
}
