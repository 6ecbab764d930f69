package linalg

import (
	"math"

	"github.com/blr/blr/internal/num/parallel"
)

// BenchmarkTridiagonalize set these.
const (
	maxPending = 2 * 12 // rows of left and right
	// A product with a vector is shared from this many entries in float64. Each task
	// adds a vector to merge, so their number grows only by the root of that.
	sharedEntries = 60_000
)

// reflected is a symmetric matrix that has been reflected on both sides, held as
// a − leftᵀ·right. Each reflection takes uwᵀ + wuᵀ from its trailing block. Those wait
// until there are enough for the tile kernel, so that most passes over a only read it.
type reflected struct {
	a           Matrix
	left, right Matrix // u and w of each pending reflection, and the same swapped
	pending     int
}

func newReflected(a Matrix) *reflected {
	both := NewMatrix(2*maxPending, a.Cols, a.Precision())
	return &reflected{a: a, left: both.Block(0, maxPending, 0, a.Cols), right: both.Block(maxPending, both.Rows, 0, a.Cols)}
}

// pendingFrom returns left and right from column k on.
func (r *reflected) pendingFrom(k int) (left, right Matrix) {
	return r.left.Block(0, r.pending, k, r.a.Cols), r.right.Block(0, r.pending, k, r.a.Cols)
}

// settledRow returns row k from its diagonal on. Later reflections must leave it alone.
func (r *reflected) settledRow(k int) Vector {
	left, right := r.pendingFrom(k)
	left.addRows(r.a.Upper(k), -1, right.Data, right.Stride)
	return r.a.Upper(k)
}

// subtract takes uwᵀ + wuᵀ from the trailing block of their size.
func (r *reflected) subtract(team *parallel.Team, u, w Vector) {
	n, k := r.a.Rows, r.a.Rows-u.Len()
	r.pending += 2
	left, right := r.pendingFrom(k)
	for i, v := range [...]Vector{u, w} {
		left.Row(r.pending - 2 + i).Copy(v)
		right.Row(r.pending - 1 - i).Copy(v)
	}
	if r.pending == maxPending {
		MultiplyOn(team, r.a.Block(k, n, k, n), -1, Columns{left}, Columns{right}, Upper)
		r.pending = 0
	}
}

// mulVec sets dst to the product of u with the trailing block of its size, and
// reports whether to go on.
func (r *reflected) mulVec(team *parallel.Team, dst, u Vector) bool {
	const flopsPerEntry = 16 // bound by the caches
	size, p, k := u.Len(), r.a.Precision(), r.a.Rows-u.Len()
	entries := float64(size) * float64(size) / 2 * p.Cost()
	tasks := max(1, 2*int(math.Sqrt(entries/sharedEntries)))
	// Equal shares of the triangle, cut a whole number of vectors from its end.
	border := func(task int) int {
		return max(0, size-RoundUp(int(float64(size)*math.Sqrt(1-float64(task)/float64(tasks)))))
	}
	dst.Clear()
	var turns parallel.Turns
	team.Run(tasks, flopsPerEntry*entries, func(w *parallel.Worker, task int) {
		from := border(task)
		partial := ScratchVector(w, size-from, p)
		defer turns.Take(task, func() { dst.Slice(from, size).Add(partial) })
		if task == 0 {
			left, right := r.pendingFrom(k)
			shares := ScratchVector(w, r.pending, p)
			left.MulVec(shares, u)
			right.AddRows(partial, -1, shares)
		}
		rows := r.a.Block(k+from, k+border(task+1), k+from, r.a.Cols)
		rows.addSymmetricRows(partial, u.Slice(from, size))
	})
	return team.Tick(flopsPerEntry * entries)
}
