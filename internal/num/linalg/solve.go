package linalg

import (
	"github.com/blr/blr/internal/num/kernel"
	"github.com/blr/blr/internal/num/parallel"
)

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
		solve(w, r.Block(top, n, top, n), b.Block(top, n, from, to), invert)
	})
}

// solve overwrites b with R⁻ᵀb. If lower, b is zero above its diagonal.
func solve(w *parallel.Worker, r, b Matrix, lower bool) {
	n := r.Rows
	if n <= leafSize[b.Precision()] {
		solveLeaf(w, r, b, lower)
		w.Tick(float64(n*n*b.Cols) * b.Precision().Cost())
		return
	}
	h := half(n)
	top, rest := b.Block(0, h, 0, b.Cols), b.Block(h, n, 0, b.Cols)
	solve(w, r.Block(0, h, 0, h), top, lower)
	if w.Tick(0) {
		Multiply(w, rest, -1, Columns{r.Block(0, h, h, n)}, Columns{top}, Full)
		solve(w, r.Block(h, n, h, n), rest, false)
	}
}

func solveLeaf(w *parallel.Worker, r, b Matrix, lower bool) {
	if b.Precision() == Float64 {
		solveByStrips(w, r, b, lower)
		return
	}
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
	k, n := 0, r.Rows
	for ; x.Lo == nil && k+kernel.Width <= n; k += kernel.Width {
		r0, r1, r2, r3 := r.corner(k)
		v := (*[kernel.Width]float64)(x.Hi[k:])
		v[0] /= r0[0]
		v[1] = (v[1] - r0[1]*v[0]) / r1[1]
		v[2] = (v[2] - r0[2]*v[0] - r1[2]*v[1]) / r2[2]
		v[3] = (v[3] - r0[3]*v[0] - r1[3]*v[1] - r2[3]*v[2]) / r3[3]
		next := k + kernel.Width
		kernel.Axpy4(x.Hi[next:r.Cols], &[...]float64{-v[0], -v[1], -v[2], -v[3]}, r.Data.Hi[k*r.Stride+next:], r.Stride)
	}
	for ; k < n; k++ {
		value := x.At(k).Div(r.At(k, k))
		x.Set(k, value)
		x.Slice(k+1, r.Cols).AddScaled(value.Neg(), r.Segment(k, k+1, r.Cols))
	}
}

// SolveBackward overwrites x with R⁻¹x.
func SolveBackward(r Matrix, x Vector) {
	end := r.Rows
	for ; x.Lo == nil && end >= kernel.Width; end -= kernel.Width {
		k := end - kernel.Width
		var known [kernel.Width]float64
		if end < r.Cols {
			kernel.Dots(known[:], r.Data.Hi[k*r.Stride+end:], r.Stride, x.Hi[end:r.Cols], false)
		}
		r0, r1, r2, r3 := r.corner(k)
		v := (*[kernel.Width]float64)(x.Hi[k:])
		v[3] = (v[3] - known[3]) / r3[3]
		v[2] = (v[2] - known[2] - r2[3]*v[3]) / r2[2]
		v[1] = (v[1] - known[1] - r1[3]*v[3] - r1[2]*v[2]) / r1[1]
		v[0] = (v[0] - known[0] - r0[3]*v[3] - r0[2]*v[2] - r0[1]*v[1]) / r0[0]
	}
	for k := end - 1; k >= 0; k-- {
		known := r.Segment(k, k+1, r.Cols).Dot(x.Slice(k+1, r.Cols))
		x.Set(k, x.At(k).Sub(known).Div(r.At(k, k)))
	}
}

// corner returns the rows of the 4×4 block at entry k of the diagonal.
func (m *Matrix) corner(k int) (r0, r1, r2, r3 *[kernel.Width]float64) {
	type row = *[kernel.Width]float64
	block, step := m.Data.Hi[k*m.Stride+k:], m.Stride
	return row(block), row(block[step:]), row(block[2*step:]), row(block[3*step:])
}
