package linalg

import (
	"math"

	"github.com/blr/blr/internal/num/kernel"
	"github.com/blr/blr/internal/num/parallel"
)

// strips goes down a float64 matrix four rows at a time. A strip loses its
// products with the finished rows, is solved, and joins them. Those are kept in
// panels, so all but the solve runs on the tile kernel and nothing is packed twice.
type strips struct {
	rows     []float64 // the current strip, padded to whole panels
	width    int
	finished Panels
}

func newStrips(w *parallel.Worker, rows, cols int) strips {
	width := RoundUp(cols)
	return strips{ScratchVector(w, kernel.Width*width, Float64).Hi, width, newPanels(w, cols, RoundUp(rows), Float64)}
}

// panel returns the finished rows from k on, in the panel that starts at column j.
func (s *strips) panel(k, j int) []float64 {
	return s.finished.data.Hi[j/kernel.Width*s.finished.stride+k*kernel.Width:]
}

// subtract takes from columns j0 up to j1 of the strip at row i each finished row,
// times its entries in the panel left. If lower, the finished rows end at the diagonal.
func (s *strips) subtract(left []float64, i, j0, j1 int, lower bool) {
	var none kernel.Lookahead
	for j := j0; j < j1; j += tileSize {
		k := 0
		if lower {
			k = j
		}
		if k < i {
			kernel.Tile(kernel.Width, i-k, left[k*kernel.Width:], s.panel(k, j), s.finished.stride, min(tileSize, j1-j)/kernel.Width, s.rows[j:], s.width, -1, &none)
		}
	}
}

// finish solves columns j0 up to j1 of the strip at row i.
func (s *strips) finish(factors *[kernel.Width][kernel.Width]float64, i, j0, j1 int) {
	kernel.Substitute4(j1-j0, factors, s.rows[j0:], s.width, s.panel(i, j0), s.finished.stride)
}

// choleskyByStrips is [Cholesky] on one goroutine.
func choleskyByStrips(a Matrix) int {
	w := parallel.Borrow()
	defer w.Return()
	n := a.Rows
	s := newStrips(w, n, n)
	for i := 0; i < n; i += kernel.Width {
		height := min(kernel.Width, n-i)
		for k := range height {
			copy(s.rows[k*s.width+i+k:], a.Data.Hi[(i+k)*a.Stride:][i+k:n])
		}
		s.subtract(s.panel(0, i), i, i, s.width, false)
		var factors [kernel.Width][kernel.Width]float64
		done := factorizeCorner(&factors, s.rows[i:], s.width, height)
		s.finish(&factors, i, i, s.width)
		for k := range done {
			copy(a.Data.Hi[(i+k)*a.Stride:][i+k:n], s.rows[k*s.width+i+k:])
		}
		if done < height {
			return i + done
		}
	}
	return n
}

// factorizeCorner sets r to the Cholesky factor of the first size columns of a strip,
// with the inverses on its diagonal. It returns the number of rows done.
func factorizeCorner(r *[kernel.Width][kernel.Width]float64, strip []float64, stride, size int) int {
	for i := range size {
		row := (*[kernel.Width]float64)(strip[i*stride:])
		for j := i; j < size; j++ {
			v := row[j]
			for k := range i {
				v -= r[k][i] * r[k][j]
			}
			switch {
			case j > i:
				r[i][j] = v * r[i][i]
			case v > 0 && v <= math.MaxFloat64:
				r[i][i] = 1 / math.Sqrt(v)
			default:
				return i
			}
		}
	}
	return size
}

// solveByStrips is [solve] without halving.
func solveByStrips(w *parallel.Worker, r, b Matrix, lower bool) {
	defer w.Release(w.Mark())
	n := r.Rows
	s, left := newStrips(w, n, b.Cols), w.Floats(kernel.Width*n)
	for i := 0; i < n; i += kernel.Width {
		height, cols := min(kernel.Width, n-i), b.Cols
		if lower { // to the end of a tile, all of which later strips will read
			cols = min(cols, (i/tileSize+1)*tileSize)
		}
		var factors [kernel.Width][kernel.Width]float64
		for k := range height {
			copy(s.rows[k*s.width:], b.Data.Hi[(i+k)*b.Stride:][:cols])
			copy(factors[k][k:height], r.Data.Hi[(i+k)*r.Stride+i+k:])
			factors[k][k] = 1 / factors[k][k]
		}
		for k := range i {
			copy(left[k*kernel.Width:], r.Data.Hi[k*r.Stride+i:][:height])
		}
		s.subtract(left, i, 0, RoundUp(cols), lower)
		s.finish(&factors, i, 0, RoundUp(cols))
		for k := range height {
			copy(b.Data.Hi[(i+k)*b.Stride:][:cols], s.rows[k*s.width:])
		}
	}
}
