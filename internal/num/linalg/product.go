package linalg

import (
	"github.com/blr/blr/internal/num/kernel"
	"github.com/blr/blr/internal/num/parallel"
)

// Products are cut into blocks of blockSize vectors by BlockDepth entries. A tile's
// panels of that depth stay in L1 (32 KiB, or 48 with AVX-512) while a strip of stripSize
// vectors streams from L2. BenchmarkGram set all three; the counts are whole tiles on any CPU.
const (
	blockSize   = 504
	BlockDepth  = 192
	stripSize   = 168
	maxTileSize = kernel.MaxPanels * kernel.Width
)

// tileSize is how many vectors of b a tile takes on this CPU.
var tileSize = kernel.TilePanels() * kernel.Width

// Shape says which part of a product can be skipped.
type Shape int

const (
	// Full skips nothing.
	Full Shape = iota
	// Upper computes only the upper triangle.
	Upper
	// Symmetric is Upper for an a and b that are the same.
	Symmetric
	// LowerB means that vector j of b is zero after its entry j.
	LowerB
	// lowerGram is Symmetric for vectors that are zero before their own entry.
	lowerGram
)

func (s Shape) isUpper() bool { return s == Upper || s == Symmetric }

// block is the part of a product that one pair of packed blocks yields.
type block struct {
	i0, i1, j0, j1 int // vectors of a and of b
	k0, k1         int // their entries
}

// Multiply adds to c[i][j] sign times the inner product of vector i of a and
// vector j of b.
func Multiply(w *parallel.Worker, c Matrix, sign float64, a, b Operand, shape Shape) {
	_, length := a.Dims()
	for i := 0; i < c.Rows; i += blockSize {
		for j := 0; j < c.Cols; j += blockSize {
			part := block{i, min(i+blockSize, c.Rows), j, min(j+blockSize, c.Cols), 0, length}
			part.multiply(w, c.Block(part.i0, part.i1, part.j0, part.j1), sign, a, b, shape)
		}
	}
}

// MultiplyOn is [Multiply] on a whole team.
func MultiplyOn(team *parallel.Team, c Matrix, sign float64, a, b Operand, shape Shape) {
	_, length := a.Dims()
	down, across := (c.Rows+stripSize-1)/stripSize, (c.Cols+stripSize-1)/stripSize
	flops := 2 * float64(c.Rows) * float64(c.Cols) * float64(length) * c.Precision().Cost()
	team.Run(down*across, flops, func(w *parallel.Worker, task int) {
		i, j := task/across*stripSize, task%across*stripSize
		part := block{i, min(i+stripSize, c.Rows), j, min(j+stripSize, c.Cols), 0, length}
		part.multiply(w, c.Block(part.i0, part.i1, part.j0, part.j1), sign, a, b, shape)
	})
}

// multiply adds this block of the product to c, which may be padded to whole panels.
func (part block) multiply(w *parallel.Worker, c Matrix, sign float64, a, b Operand, shape Shape) {
	if shape == lowerGram {
		shape, part.k0 = Symmetric, part.j0
	}
	switch {
	case shape.isUpper() && part.j0 < part.i0:
		return
	case shape.isUpper() && part.j0 > part.i0:
		shape = Full
	case shape == LowerB:
		part.k1 = min(part.k1, part.j1)
	}
	p, mark := c.Precision(), w.Mark()
	for k := part.k0; k < part.k1; k += BlockDepth {
		depth := min(BlockDepth, part.k1-k)
		left := pack(w, a, part.i0, part.i1-part.i0, k, depth, p)
		right, flops := left, float64(c.Rows*c.Cols*depth)*p.Cost()
		if shape != Symmetric {
			right = pack(w, b, part.j0, part.j1-part.j0, k, depth, p)
		}
		if !shape.isUpper() {
			flops *= 2
		}
		multiplyPanels(&c, sign, &left, &right, shape, part.j0-k, &w.Ahead)
		w.Ahead = kernel.Lookahead{}
		w.Release(mark)
		if !w.Tick(flops) {
			return
		}
	}
}

// multiplyPanels covers c with tiles. Under LowerB, vector j of b ends at its
// packed entry j + reach.
func multiplyPanels(c *Matrix, sign float64, a, b *Panels, shape Shape, reach int, ahead *kernel.Lookahead) {
	count := b.Count
	if spare := count % kernel.Width; shape == Symmetric && c.Data.Lo == nil && spare > 0 && spare <= kernel.Width/2 {
		count -= spare
		lastColumns(c, sign, b, count, ahead)
	}
	for strip := 0; strip < a.Count; strip += stripSize {
		// The narrow tiles go first, where a triangle needs the fewest.
		for j1 := (RoundUp(count)-1)%tileSize + 1; j1 > 0 && j1 <= RoundUp(count); j1 += tileSize {
			j0, i1, depth := max(0, j1-tileSize), min(strip+stripSize, a.Count), a.Depth
			switch shape {
			case Upper, Symmetric:
				i1 = min(i1, j1)
			case LowerB:
				depth = min(depth, j1+reach)
			}
			for i := strip; i < i1 && depth > 0; i += kernel.Width {
				j := j0
				if shape.isUpper() {
					j = max(j, i)
				}
				if i+kernel.Width <= c.Rows && j1 <= c.Cols {
					tile(c, i*c.Stride+j, sign, a, b, i, j, j1, depth, ahead)
				} else {
					edgeTile(c, sign, a, b, i, j, j1, depth, ahead)
				}
			}
		}
	}
}

// lastColumns does the columns of a symmetric product from first on, which are at most
// half a panel. As rows they cost half as much, and for narrow data beside y and the
// ones that is a sixth of all the work (BenchmarkFit).
func lastColumns(c *Matrix, sign float64, a *Panels, first int, ahead *kernel.Lookahead) {
	last := a.data.Hi[first/kernel.Width*a.stride:]
	for i0 := 0; i0 < a.Count; i0 += tileSize {
		var rows [kernel.Width / 2 * maxTileSize]float64
		i1 := min(i0+tileSize, a.Count)
		kernel.Tile(kernel.Width/2, a.Depth, last, a.data.Hi[i0/kernel.Width*a.stride:], a.stride, RoundUp(i1-i0)/kernel.Width, rows[:], tileSize, sign, ahead)
		for j := first; j < a.Count; j++ {
			for i := i0; i < i1; i++ {
				c.Data.Hi[i*c.Stride+j] += rows[(j-first)*tileSize+i-i0]
			}
		}
	}
}

// tile multiplies the panel of a at i by the vectors j0 up to j1 of b, into c
// at the given offset.
func tile(c *Matrix, offset int, sign float64, a, b *Panels, i, j0, j1, depth int, ahead *kernel.Lookahead) {
	left, right := i/kernel.Width*a.stride, j0/kernel.Width*b.stride
	if c.Data.Lo == nil {
		kernel.Tile(kernel.Width, depth, a.data.Hi[left:], b.data.Hi[right:], b.stride, (j1-j0)/kernel.Width, c.Data.Hi[offset:], c.Stride, sign, ahead)
		return
	}
	for j := j0; j < j1; j, right, offset = j+kernel.Width, right+b.stride, offset+kernel.Width {
		kernel.TileExtended(depth, a.data.Hi[left:], a.data.Lo[left:], b.data.Hi[right:], b.data.Lo[right:],
			c.Data.Hi[offset:], c.Data.Lo[offset:], c.Stride, sign)
	}
}

// edgeTile is tile where c ends too soon for the kernel to write to it.
func edgeTile(c *Matrix, sign float64, a, b *Panels, i, j0, j1, depth int, ahead *kernel.Lookahead) {
	var values [2 * kernel.Width * maxTileSize]float64
	p := c.Precision()
	whole := Matrix{kernel.Width, tileSize, tileSize, split(values[:kernel.Width*tileSize<<p], p)}
	tile(&whole, 0, sign, a, b, i, j0, j1, depth, ahead)
	for row := range min(kernel.Width, c.Rows-i) {
		c.Segment(i+row, j0, min(j1, c.Cols)).Add(whole.Row(row))
	}
}
