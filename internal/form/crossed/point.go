package crossed

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// A point is the sums, solved under one prior.
type point struct {
	*sums
	*solver
	prior Prior
	draws *draws // or nil, if E is empty
	// regression is G, whose last column is that of y.
	regression block
	whitener   linalg.Matrix // the lower triangular W, for which WᵀW is the inverse of the Schur complement
	// The coefficients by place, and by index of S.
	ofDense, ofSparse []float64
	misfit            float64
	logDet            float64 // of A, less that of the prior
}

// solveAt solves the sums. It starts from the G of an earlier point, and overwrites it. If the
// dense columns have too few digits, it returns nil and the place at fault, or 0 if none is.
func (s *sums) solveAt(team *parallel.Team, prior Prior, regression block, tolerance float64) (_ *point, bad int) {
	p := &point{sums: s, prior: prior, regression: regression, solver: newSolver(team, s.Layout, s.inside, &s.joins, prior)}
	if p.solver == nil {
		return nil, 0
	}
	if !s.joins.isEmpty() {
		const few = 2000 // columns, over which the errors of the draws cancel less
		count := searchDraws
		if len(s.Sparse) < few {
			count = finalDraws
		}
		p.draws = p.draw(team, count, s.keys(), nil)
	}
	solved, bad := p.refined(team, tolerance)
	if solved == nil && p.draws != nil { // The Schur complement has cancelled by more than was foreseen.
		const further = 1e-4
		return p.refined(team, max(1e-13, further*tolerance))
	}
	return solved, bad
}

// refined returns p with its means solved to some tolerance, as [sums.solveAt] does.
func (p point) refined(team *parallel.Team, tolerance float64) (_ *point, bad int) {
	p.solve(team, p.regression, p.crossOf, tolerance)
	p.logDet = p.solver.logDet
	if p.draws != nil {
		p.logDet += p.draws.logDet
	}
	if bad := p.solveDense(team); bad >= 0 || team.Err() != nil {
		return nil, max(0, bad)
	}
	y := p.Dense()
	p.ofSparse = make([]float64, len(p.Sparse))
	for i := range p.ofSparse {
		row := p.regression.row(i)
		p.ofSparse[i] = row[y] - dot(p.ofDense, row)
	}
	return &p, -1
}

// newSolution returns room for the solutions of so many sides. Iterations copy them to their own lines.
func (s *sums) newSolution(cols int) block {
	if s.joins.isEmpty() && cols > width/2 {
		return newLinedBlock(len(s.Sparse), cols)
	}
	return newBlock(len(s.Sparse), cols)
}

// rowsPerChunk is how many rows of G go into one product.
const rowsPerChunk = 1024

// schur returns the upper triangle of C − BᵀG.
func (p *point) schur(team *parallel.Team) linalg.Matrix {
	schur, n := p.dense.Clone(linalg.Float64), p.dense.Rows
	var turns parallel.Turns
	rows := len(p.cross.values) / n
	team.Split(rows, rowsPerChunk, float64(rows)*float64(n*(n+20)), func(w *parallel.Worker, from, to int) {
		product, summed := linalg.ScratchMatrix(w, n, n, linalg.Float64), linalg.ScratchMatrix(w, to-from, n, linalg.Float64)
		defer turns.Take(from/rowsPerChunk, func() { floats.Sub(schur.Data.Hi, product.Data.Hi) })
		first, _ := slices.BinarySearch(p.crossRows, int32(from))
		for i := first; i < len(p.crossRows) && int(p.crossRows[i]) < to; i++ {
			axpy(summed.HighRow(int(p.crossRows[i])-from), 1, p.regression.row(i))
		}
		linalg.Multiply(w, product, 1, linalg.Columns{Matrix: p.cross.matrix(from, to)}, linalg.Columns{Matrix: summed}, linalg.Upper)
	})
	return schur
}

// solveDense returns the place at which the Schur complement has too few digits, or −1.
func (p *point) solveDense(team *parallel.Team) (bad int) {
	const rounding = 1e-13
	schur, y := p.schur(team), p.Dense()
	factor := schur.Block(0, y, 0, y)
	for place := 1; place < y; place++ {
		if penalty := p.prior.Penalties[p.denseColumn(place)]; penalty > 0 {
			factor.HighRow(place)[place] += penalty
			p.logDet -= math.Log(penalty)
		}
	}
	p.ofDense = schur.Column(y).Hi[:y]
	if done := linalg.Cholesky(team, factor); done < y {
		return done
	}
	for place := range y {
		if pivot := factor.HighRow(place)[place]; !(pivot*pivot > rounding*p.dense.HighRow(place)[place]) {
			return place
		}
	}
	p.logDet += linalg.LogDet(factor)
	solved := linalg.Floats(p.ofDense)
	linalg.SolveForward(factor, solved)
	p.misfit = max(0, schur.HighRow(y)[y]-dot(p.ofDense, p.ofDense))
	linalg.SolveBackward(factor, solved)
	p.whitener = linalg.NewMatrix(y, y, linalg.Float64)
	linalg.Invert(team, p.whitener, factor)
	for place := range y {
		clear(p.whitener.HighRow(place)[place+1:])
	}
	return -1
}

// A band has some entries of A⁻¹ for each index of S: its variance, and its covariance with the state before it in a chain.
type band struct{ own, before []float64 }

// bandOf returns the band, given D⁻¹ and what the draws and the dense side add to it. root is W, or has
// fewer rows and stands in for it. rowOf gives the dense part of each row of G.
func (l *Layout) bandOf(team *parallel.Team, inverse envelope, others block, root linalg.Matrix, rowOf func(i int) []float64) band {
	n := len(l.Sparse)
	b, strides := band{make([]float64, n), make([]float64, n)}, make([]int8, n)
	for _, c := range l.Chains {
		c.eachState(func(i, t int) { strides[i] = int8(min(t, 1) * c.Stride) })
	}
	shape := linalg.Full
	if root.Rows == root.Cols {
		shape = linalg.LowerB
	}
	team.Split(n, rowsPerChunk, float64(n)*float64(root.Cols*(root.Rows+20)), func(w *parallel.Worker, from, to int) {
		first := max(0, from-mostTwins)
		rows := linalg.RawVector(w, (to-first)*root.Cols, linalg.Float64).Matrix(to - first)
		for i := first; i < to; i++ {
			copy(rows.HighRow(i-first), rowOf(i))
		}
		roots := linalg.ScratchMatrix(w, to-first, root.Rows, linalg.Float64)
		linalg.Multiply(w, roots, 1, linalg.Rows{Matrix: rows}, linalg.Rows{Matrix: root}, shape)
		covariance := func(i, j int) float64 {
			return *inverse.at(i, j) + dot(others.row(i), others.row(j)) + dot(roots.HighRow(i-first), roots.HighRow(j-first))
		}
		for i := from; i < to; i++ {
			b.own[i] = covariance(i, i)
			if strides[i] > 0 {
				b.before[i] = covariance(i, i-int(strides[i]))
			}
		}
	})
	return b
}
