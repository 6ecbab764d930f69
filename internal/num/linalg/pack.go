package linalg

import (
	"slices"

	"github.com/blr/blr/internal/num/kernel"
	"github.com/blr/blr/internal/num/parallel"
)

// Operand is a list of vectors of one length, whose inner products are wanted.
type Operand interface {
	Dims() (count, length int)
	// Pack fills dst with the vectors from first on, starting at their entry from,
	// which is a multiple of BlockDepth unless a triangle is being skipped.
	Pack(w *parallel.Worker, dst Panels, first, from int)
}

// Panels is Depth entries of Count vectors, laid out for the kernels. The last
// panel is filled up with vectors of zeros.
type Panels struct {
	Count, Depth int
	stride       int
	data         Vector
}

// RoundUp returns n, rounded up to whole panels.
func RoundUp(n int) int { return (n + kernel.Width - 1) &^ (kernel.Width - 1) }

// newPanels returns panels in the worker's scratch memory, with arbitrary contents.
func newPanels(w *parallel.Worker, count, depth int, p Precision) Panels {
	// An odd number of cache lines, so that panels fall into different sets.
	stride := (depth*kernel.Width+7)&^7 | 8
	return Panels{count, depth, stride, split(w.Floats(RoundUp(count)/kernel.Width*stride<<p), p)}
}

func pack(w *parallel.Worker, op Operand, first, count, from, depth int, p Precision) Panels {
	if done, ok := op.(*packed); ok {
		return done.Panels
	}
	dst := newPanels(w, count, depth, p)
	defer w.Release(w.Mark())
	op.Pack(w, dst, first, from)
	return dst
}

// packed is an operand of one block, with its panels.
type packed struct {
	Operand
	Panels
}

// Packed returns op packed once and for all as the b of [Multiply] in precision
// p, and whether it was small enough for that.
func Packed(op Operand, p Precision) (Operand, bool) {
	count, length := op.Dims()
	if count > blockSize || length > BlockDepth {
		return op, false
	}
	return &packed{op, pack(new(parallel.Worker), op, 0, count, 0, length, p)}, true
}

// panel returns the data from the panel that starts with vector i.
func (p *Panels) panel(i int) Vector { return p.data.Slice(i/kernel.Width*p.stride, p.data.Len()) }

// Fill sets the vectors from at on to the columns of src, with entry (i, j)
// becoming (src[i][j] − shift[j])·scale[i]. It takes whole panels only.
func (p *Panels) Fill(at int, src Matrix, shift, scale []float64) {
	if dst := p.panel(at); dst.Lo == nil {
		kernel.Pack(dst.Hi, p.stride, src.Data.Hi, src.Stride, shift[:src.Cols], scale[:p.Depth])
	} else {
		kernel.PackExtended(dst.Hi, dst.Lo, p.stride, src.Data.Hi, src.Stride, shift[:src.Cols], scale[:p.Depth])
	}
}

// FillRows sets the vectors from at on to the rows of src. It takes whole panels only.
func (p *Panels) FillRows(at int, src Matrix) {
	for i := 0; i < src.Rows; i += kernel.Width {
		p.eachPart(at+i, src, func(to, values []float64) {
			kernel.Transpose4(p.Depth, to, kernel.Width, values[i*src.Stride:], src.Stride)
		})
	}
}

func (p *Panels) Precision() Precision { return p.data.Precision() }

// eachPart packs the high parts of src, and then the low parts if p has them.
func (p *Panels) eachPart(at int, src Matrix, put func(dst, src []float64)) {
	dst := p.panel(at)
	put(dst.Hi, src.Data.Hi)
	if dst.Lo != nil {
		put(dst.Lo, src.Data.Lo)
	}
}

var noShift = make([]float64, blockSize)

// NoScale is a scale of all ones for [Panels.Fill]. It must not be changed.
var NoScale = slices.Repeat([]float64{1}, BlockDepth)

// Announce is [View.Announce].
func (m *Matrix) Announce(w *parallel.Worker, i0, i1, j0, j1 int) {
	view := m.View()
	view.Announce(w, i0, i1, j0, min(j1, m.Cols))
}

// Columns is the columns of a matrix as an [Operand], which must be at least as
// precise as the product.
type Columns struct{ Matrix }

func (c Columns) Dims() (count, length int) { return c.Cols, c.Rows }

func (c Columns) Pack(w *parallel.Worker, dst Panels, first, from int) {
	put := func(at int, src Matrix) {
		dst.eachPart(at, src, func(to, values []float64) {
			kernel.Pack(to, dst.stride, values, src.Stride, noShift[:src.Cols], NoScale[:dst.Depth])
		})
	}
	c.Announce(w, from+dst.Depth, from+2*dst.Depth, first, first+dst.Count)
	whole := dst.Count &^ (kernel.Width - 1)
	if whole > 0 {
		put(0, c.Block(from, from+dst.Depth, first, first+whole))
	}
	if whole < dst.Count {
		last := ScratchMatrix(w, dst.Depth, kernel.Width, c.Precision())
		last.Copy(c.Block(from, from+dst.Depth, first+whole, first+dst.Count))
		put(whole, last)
	}
}

// Rows is the rows of a matrix as an [Operand], which must be at least as
// precise as the product. Scale, if not nil, has a factor for each column.
type Rows struct {
	Matrix
	Scale []float64
}

func (r Rows) Dims() (count, length int) { return r.Rows, r.Cols }

func (r Rows) Pack(w *parallel.Worker, dst Panels, first, from int) {
	r.Announce(w, first, first+dst.Count, from+dst.Depth, from+2*dst.Depth)
	direct := dst.Count &^ (kernel.Width - 1)
	if r.Scale != nil {
		direct = 0
	}
	dst.FillRows(0, r.Block(first, first+direct, from, from+dst.Depth))
	for at := direct; at < dst.Count; at += kernel.Width {
		mark := w.Mark()
		staged := ScratchMatrix(w, kernel.Width, dst.Depth, r.Precision())
		for i := range min(kernel.Width, dst.Count-at) {
			staged.Row(i).Copy(r.Segment(first+at+i, from, from+dst.Depth))
			if r.Scale != nil {
				staged.Row(i).ScaleEach(r.Scale[from:])
			}
		}
		dst.FillRows(at, staged)
		w.Release(mark)
	}
}
