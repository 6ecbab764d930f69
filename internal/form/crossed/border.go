package crossed

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// The chains of a panel are much like its common one, and conjugate gradients would take hundreds of steps to tell them apart.
// But the factors beside the largest are then few columns: a border. With the largest eliminated, they have the precision
//
//	RRᵀ = S_border − EᵀD⁻¹E
//
// which is factorised whole. Solves, draws and the log determinant are then exact.

// suitsBorder reports whether that is cheaper than iterations.
func (l *Layout) suitsBorder() bool {
	const most, flopsPerIndex = 4000, 2e6
	size := float64(l.Border)
	return len(l.Chains) > 0 && l.Border > 0 && l.Border <= most && l.Border < len(l.Sparse) && size*size*size <= flopsPerIndex*float64(len(l.Sparse))
}

// A border is R.
type border struct {
	envelope
	upper  linalg.Matrix // Rᵀ
	logDet float64       // of RRᵀ, less that of the border's own part of D
}

// joinsOnlyBorder reports whether E joins no two indices from some index on.
func (e *joins) joinsOnlyBorder(size int) bool {
	return !e.isEmpty() && !slices.ContainsFunc(e.columns[e.starts[size]:], func(j int32) bool { return int(j) >= size })
}

// newBorder takes D before it is factorised. It returns nil if the precision is not positive definite.
func (s *solver) newBorder(team *parallel.Team, l *Layout, units envelope) *border {
	size, rows := l.Border, l.twinRows()
	taken := s.eliminated(team, rows[:size])
	precision := linalg.NewMatrix(size, size, linalg.Float64)
	b := new(border)
	reach := make([]int, size)
	for i := range size {
		row := precision.HighRow(i)
		for j := i; j < size; j++ {
			row[j] = s.joins.at(i, j) - taken.HighRow(int(rows[j]))[rows[i]]
			if entry := units.at(i, j); entry != nil {
				row[j] += *entry
			}
		}
		reach[i] = i
		b.logDet -= 2 * math.Log(s.factor.diagonal(i))
	}
	if linalg.Cholesky(team, precision) < size {
		return nil
	}
	b.logDet += linalg.LogDet(precision)
	b.envelope, b.upper = newEnvelope(reach), precision
	for i := range size {
		entries, _ := b.row(i)
		for j := range entries {
			entries[j] = precision.HighRow(j)[i]
		}
	}
	return b
}

// setExact puts the border's own entries of S⁻¹ in D⁻¹, and clears what the draws would add to them.
func (b *border) setExact(team *parallel.Team, inverse envelope, others block) {
	size := b.len()
	lower := linalg.NewMatrix(size, size, linalg.Float64)
	linalg.Invert(team, lower, b.upper)
	roots := lower.Transposed()
	for i := range size {
		entries, first := inverse.row(i)
		for k := range entries {
			entries[k] = dot(roots.HighRow(i)[i:], roots.HighRow(first + k)[i:])
		}
		clear(others.row(i))
	}
}

// eliminated returns the lower triangle of EᵀD⁻¹E, given its row for each index of the border.
func (s *solver) eliminated(team *parallel.Team, rows []int32) linalg.Matrix {
	var indices []int
	for i, row := range rows {
		if int(row) == len(indices) {
			indices = append(indices, i)
		}
	}
	n, count, e := s.factor.len(), len(indices), s.joins
	taken := linalg.NewMatrix(count, count+width, linalg.Float64)
	team.Split(count, width, 10*float64(count)*float64(len(s.factor.values)), func(w *parallel.Worker, from, to int) {
		x := block{values: w.Floats(n * width), cols: width, stride: width}
		clear(x.values)
		for c, j := range indices[from:to] {
			for k := e.starts[j]; k < e.starts[j+1]; k++ {
				x.row(int(e.columns[k]))[c] = e.values[k]
			}
		}
		clear(x.values[:len(rows)*width])
		for task, end := range s.tasks[1:] {
			s.solveInner(x, len(rows), s.tasks[task], end)
		}
		for row := from; row < count; row++ {
			e.gather((*lanes)(taken.HighRow(row)[from:]), indices[row], x)
		}
	})
	return taken
}

// solveInner overwrites those of some rows of x that lie beyond a border with D⁻¹x.
func (s *solver) solveInner(x block, border, from, to int) {
	s.factor.forward(x, max(border, from), to)
	s.factor.backward(x, max(border, from), to)
}

// solveDirectly sets x to S⁻¹ times the residual.
func (k *krylov) solveDirectly(x block) {
	size := k.border.len()
	copy(x.values, k.residual.values)
	clear(x.values[:size*width])
	k.each(k.team, width, func(_, from, to int) { k.solveInner(x, size, from, to) })
	k.joins.multiply(k.image, x, 0, size)
	floats.SubTo(x.values[:size*width], k.residual.values[:size*width], k.image.values[:size*width])
	k.border.forward(x, 0, size)
	k.border.backward(x, 0, size)
	k.follow(x)
}

// sampleDirectly turns the standard normals in dst into draws.
func (k *krylov) sampleDirectly(dst block) {
	size := k.border.len()
	k.border.backward(dst, 0, size)
	k.each(k.team, width, func(_, from, to int) { k.factor.backward(dst, max(size, from), to) })
	k.follow(dst)
}

// follow adds to the rest of x its regression on the border.
func (k *krylov) follow(x block) {
	size := k.border.len()
	k.each(k.team, width, func(_, from, to int) {
		from = min(to, max(size, from))
		k.joins.multiply(k.image, x, from, to)
		k.solveInner(k.image, size, from, to)
		floats.Sub(x.values[from*width:to*width], k.image.values[from*width:to*width])
	})
}
