package linalg

import (
	"math"

	"github.com/blr/blr/internal/dd"
	"github.com/blr/blr/internal/parallel"
)

// Below leafSize, halving a triangle costs more than working row by row. A task
// of a triangular solve takes solveWidth right-hand sides. BenchmarkCholesky
// set both.
const (
	leafSize   = 36
	solveWidth = 96
)

// half returns where to cut n, on the border of a tile.
func half(n int) int { return (n/2 + tileSize - 1) / tileSize * tileSize }

// Cholesky overwrites the upper triangle of a symmetric matrix a with R, where
// RᵀR = a. It returns the number of rows done, which falls short at the first
// pivot that is not positive. With a nil team it works row by row, and
// allocates nothing.
func Cholesky(team *parallel.Team, a Matrix) int {
	n := a.Rows
	if n <= leafSize || team == nil {
		return choleskyByRows(a)
	}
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

func choleskyByRows(a Matrix) int {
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
// With a nil team it works row by row, and allocates nothing.
func Invert(team *parallel.Team, w, r Matrix) {
	if r.Rows <= leafSize || team == nil {
		setIdentity(w, 0, w.Cols)
		solveByRows(r, w, true)
	} else {
		solveOn(team, r, w, true)
	}
}

// InverseOf sets all of dst to wᵀw, for a lower triangular w.
func InverseOf(team *parallel.Team, dst, w Matrix) {
	dst.Data.Clear()
	MultiplyOn(team, dst, 1, Columns{w}, Columns{w}, lowerGram)
	dst.Mirror()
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

// solveOn overwrites b with R⁻ᵀb, or with R⁻ᵀ itself to invert.
func solveOn(team *parallel.Team, r, b Matrix, invert bool) {
	n := r.Rows
	flops := float64(n) * float64(n) * float64(b.Cols) * b.Precision().Cost()
	team.Split(b.Cols, solveWidth, flops, func(w *parallel.Worker, from, to int) {
		top := 0
		if invert {
			setIdentity(b, from, to)
			top = from
		}
		solve(w, r.Block(top, n, top, n), b.Block(top, n, from, to))
	})
}

func solve(w *parallel.Worker, r, b Matrix) {
	n := r.Rows
	if n <= leafSize {
		solveByRows(r, b, false)
		return
	}
	h := half(n)
	top, rest := b.Block(0, h, 0, b.Cols), b.Block(h, n, 0, b.Cols)
	solve(w, r.Block(0, h, 0, h), top)
	if w.Tick(0) {
		Multiply(w, rest, -1, Columns{r.Block(0, h, h, n)}, Columns{top}, Full)
		solve(w, r.Block(h, n, h, n), rest)
	}
}

func solveByRows(r, b Matrix, lower bool) {
	for k := range r.Rows {
		width := b.Cols
		if lower {
			width = min(width, RoundUp(k+1))
		}
		above, column, row := b.Block(0, k, 0, width), r.Block(0, k, k, k+1), b.Segment(k, 0, width)
		above.addRows(row, -1, column.Data, r.Stride)
		row.Scale(r.At(k, k).Inv())
	}
}

// SolveForward overwrites x with R⁻ᵀx.
func SolveForward(r Matrix, x Vector) {
	for k := range r.Rows {
		value := x.At(k).Div(r.At(k, k))
		x.Set(k, value)
		x.Slice(k+1, r.Cols).AddScaled(value.Neg(), r.Segment(k, k+1, r.Cols))
	}
}

// SolveBackward overwrites x with R⁻¹x.
func SolveBackward(r Matrix, x Vector) {
	for k := r.Rows - 1; k >= 0; k-- {
		known := r.Segment(k, k+1, r.Cols).Dot(x.Slice(k+1, r.Cols))
		x.Set(k, x.At(k).Sub(known).Div(r.At(k, k)))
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

// Sensitivity returns Σⱼ errs[j]·(wᵀw)ⱼⱼ for a lower triangular w. If entry
// (i, j) of the factorised matrix is uncertain by √(errs[i]·errs[j]), that bounds
// the relative error of every quadratic form of its inverse. The sum runs over
// ever larger leading blocks; first is the row at which it passes limit, or −1.
func Sensitivity(w Matrix, errs []float64, limit float64) (sum float64, first int) {
	first = -1
	for k := range w.Rows {
		for j, v := range w.Segment(k, 0, k+1).Hi {
			sum += errs[j] * v * v
		}
		if first < 0 && !(sum <= limit) {
			first = k
		}
	}
	return sum, first
}
