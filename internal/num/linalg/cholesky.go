package linalg

import (
	"math"

	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/kernel"
	"github.com/blr/blr/internal/num/parallel"
)

// Up to leafSize, by precision, a triangle is not worth halving. A task of a
// triangular solve takes solveWidth right-hand sides. BenchmarkCholesky set both.
var leafSize = [...]int{Float64: 168, Extended: 36}

const solveWidth = 96

// half returns where to cut n, on the border of a tile. So no leafSize may be under maxTileSize.
func half(n int) int { return (n/2 + tileSize - 1) / tileSize * tileSize }

// Cholesky overwrites the upper triangle of a symmetric matrix a with R, where
// RᵀR = a. It returns the number of rows done, which falls short at the first
// pivot that is not positive. With a nil team it allocates nothing.
func Cholesky(team *parallel.Team, a Matrix) int {
	n := a.Rows
	if team == nil {
		return choleskyLeaf(a)
	}
	if n <= leafSize[a.Precision()] {
		team.Tick(float64(n*n*n) / 3 * a.Precision().Cost())
		return choleskyLeaf(a)
	}
	defer team.KeepAwake()()
	h := half(n)
	top, right, rest := a.Block(0, h, 0, h), a.Block(0, h, h, n), a.Block(h, n, h, n)
	if done := Cholesky(team, top); done < h {
		return done
	}
	solveOn(team, top, right, false)
	MultiplyOn(team, rest, -1, Columns{right}, Columns{right}, Symmetric)
	if team.Err() != nil {
		return h
	}
	return h + Cholesky(team, rest)
}

func choleskyLeaf(a Matrix) int {
	if a.Precision() == Float64 {
		return choleskyByStrips(a)
	}
	for k := range a.Rows {
		above, row := a.Block(0, k, k, a.Cols), a.Upper(k)
		above.addRows(row, -1, above.Data, a.Stride)
		pivot := row.At(0)
		if !(pivot.Hi > 0 && pivot.Hi <= math.MaxFloat64) {
			return k
		}
		row.Scale(pivot.Sqrt().Inv())
	}
	return a.Rows
}

// Invert sets w to the lower triangular R⁻ᵀ, so that wᵀw is the inverse of RᵀR.
// With a nil team it allocates nothing.
func Invert(team *parallel.Team, w, r Matrix) {
	if team != nil {
		solveOn(team, r, w, true)
		return
	}
	worker := parallel.Borrow()
	defer worker.Return()
	setIdentity(w, 0, w.Cols)
	solveLeaf(worker, r, w, true)
}

// InverseOf sets all of dst to wᵀw, for a lower triangular w.
func InverseOf(team *parallel.Team, dst, w Matrix) {
	dst.SplitRows(team, func(from, to int) {
		for i := from; i < to; i++ {
			dst.Row(i).Clear()
		}
	})
	MultiplyOn(team, dst, 1, Columns{w}, Columns{w}, lowerGram)
	dst.MirrorOn(team)
}

// setIdentity sets columns from up to to of m to those of the identity.
func setIdentity(m Matrix, from, to int) {
	for i := range m.Rows {
		m.Segment(i, from, to).Clear()
		if from <= i && i < to {
			m.Set(i, i, dd.Of(1))
		}
	}
}

// LogDet returns the log determinant of wᵀw, for a triangular w.
func LogDet(w Matrix) float64 {
	var sum dd.Float
	for k := range w.Rows {
		sum = sum.Add(dd.Of(math.Log(w.At(k, k).Hi)))
	}
	return 2 * sum.Hi
}

// UpdateInverse turns w, with wᵀw = A⁻¹, into the same for A + xxᵀ, given
// p = w·x. It sets gain to A⁻¹x for the old A, and returns 1 + pᵀp.
//
// The new factor is M·w, where M inverts the Cholesky factor of I + ppᵀ. Row k
// of that needs only the running sums of p[j]² and of p[j]·w[j] over j < k.
func UpdateInverse(worker *parallel.Worker, w *Matrix, p, gain Vector) dd.Float {
	defer worker.Release(worker.Mark())
	gain.Clear()
	if w.Precision() == Float64 {
		return dd.Of(kernel.ShearLower(w.Data.Hi, w.Stride, p.Hi, gain.Hi, worker.Floats(3*p.Len()+1)))
	}
	before, temp := dd.Of(1), ScratchVector(worker, p.Len(), Extended)
	for k := range w.Rows {
		pk, row, old := p.At(k), w.Segment(k, 0, k+1), temp.Slice(0, k+1)
		after := before.Add(pk.Mul(pk))
		old.Copy(row)
		row.AddScaled(pk.Div(before).Neg(), gain)
		row.Scale(before.Div(after).Sqrt())
		gain.Slice(0, k+1).AddScaled(pk, old)
		before = after
	}
	return before
}
