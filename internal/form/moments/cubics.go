package moments

import (
	"math"
	"slices"
	"sync"

	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/kernel"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// The columns of a [linalg.Cubic] are ZC, where C has its coefficients and a row of Z has
// just 1, h, h² and h³, at its piece. So the rows are summed as ZᵀZ, at 16 products for
// a pair of splines, and C is applied once.

const (
	// A batch of rows stays in the cache. A task's sums are added to the totals, so that no chain of additions is long.
	cubicBatch, cubicTask = 1024, 8192
	// The errors that [shifted.rounding] takes. A cell seldom has over a quarter of a batch, or as many rows of a task.
	cubicBias, cubicError = 3.0 / 4 * 0x1p-53 * cubicBatch / 4, 8 * 0x1p-53
)

// suitsCubics reports whether sumCubics is the faster, and has room. BenchmarkFit in tabular set the costs.
func (s *shifted) suitsCubics() bool {
	const flopsPerScatter, flopsPerValue, flopsPerCell, mostCells = 100, 100, 800, 1 << 23
	var most, columns float64
	for _, c := range s.X.Cubics {
		most, columns = max(most, float64(c.Coefficients.Rows)), columns+float64(c.Coefficients.Cols)
	}
	count, rows := s.Dims()
	all, cubics, others := float64(count), float64(len(s.X.Cubics)), float64(count)-columns
	cells := cubics * (cubics + 3) / 2 * most * max(most, others)
	scatters := cubics * ((cubics+1)/2 + others/kernel.Width)
	saved := all*all + flopsPerValue*columns - flopsPerScatter*scatters - 2*others*others
	return columns > 0 && cells <= mostCells && flopsPerCell*cells < float64(rows)*saved
}

// cubicSums holds the products of some rows.
type cubicSums struct {
	*shifted
	others   []int           // the columns of [X Y 1] that are in no cubic
	pairs    [][2]int        // indices of cubics, where one past the last stands for the others
	products []linalg.Matrix // ZᵀZ for each pair, and then the others' own
	memory   []float64       // what the products lie in

	// Of the present batch: each Z, and then the others four at a time.
	batch []*kernel.Scattered
	rest  linalg.Matrix // the others again, side by side
}

// sumCubics returns the products of all the rows.
func (s *shifted) sumCubics(team *parallel.Team) *cubicSums {
	count, rows := s.Dims()
	total, flops := s.newCubicSums(), linalg.GramFlops(count, rows, linalg.Float64)
	low := make([]float64, len(total.memory)) // The totals are summed in double-double, and only their high parts are kept.
	parts := sync.Pool{New: func() any { return s.newCubicSums() }}
	var turns parallel.Turns
	team.Split(rows, cubicTask, flops, func(w *parallel.Worker, from, to int) {
		part := parts.Get().(*cubicSums)
		defer parts.Put(part)
		defer turns.Take(from/cubicTask, func() { linalg.Vector{Hi: total.memory, Lo: low}.Add(linalg.Floats(part.memory)) })
		clear(part.memory)
		for start := from; start < to; start += cubicBatch {
			part.add(w, start, min(to, start+cubicBatch))
		}
		w.Tick(flops * float64(to-from) / float64(rows))
	})
	return total
}

func (s *shifted) newCubicSums() *cubicSums {
	count, _ := s.Dims()
	c, cubics := &cubicSums{shifted: s}, s.X.Cubics
	for j := range count {
		if !slices.ContainsFunc(cubics, func(c linalg.Cubic) bool { return c.First <= j && j < c.First+c.Coefficients.Cols }) {
			c.others = append(c.others, j)
		}
	}
	var widths []int
	for _, cubic := range cubics {
		widths = append(widths, cubic.Coefficients.Rows)
	}
	others := linalg.RoundUp(len(c.others))
	widths = append(widths, others)
	stride, size := slices.Max(widths), 0
	for a, width := range widths {
		for b := a; b < len(widths); b++ {
			c.pairs, size = append(c.pairs, [2]int{a, b}), size+width*stride
		}
	}
	c.memory, c.rest = make([]float64, size), linalg.NewMatrix(cubicBatch, others, linalg.Float64)
	free := c.memory
	for _, pair := range c.pairs {
		rows := widths[pair[0]]
		c.products = append(c.products, linalg.Matrix{Rows: rows, Cols: widths[pair[1]], Stride: stride, Data: linalg.Floats(free[:rows*stride])})
		free = free[rows*stride:]
	}
	for _, width := range widths[:len(cubics)] {
		c.batch = append(c.batch, kernel.NewScattered(cubicBatch, width/kernel.Width, stride))
	}
	for range others / kernel.Width {
		c.batch = append(c.batch, kernel.NewScattered(cubicBatch, 1, stride))
	}
	return c
}

// add takes in a batch of rows.
func (c *cubicSums) add(w *parallel.Worker, from, to int) {
	defer w.Release(w.Mark())
	n, cubics := to-from, len(c.X.Cubics)
	roots, h, pieces := w.Floats(n), w.Floats(n), make([]int32, n)
	for i := range roots {
		roots[i] = math.Sqrt(c.WeightOf(from + i))
	}
	for k, cubic := range c.X.Cubics {
		cubic.Locate(pieces, h, from)
		for i, root := range roots {
			z, v := c.batch[k].Set(i, int(pieces[i])), h[i]
			z[0], z[1], z[2], z[3] = root, root*v, root*v*v, root*v*v*v
		}
	}
	c.readOthers(from, roots)
	for pair, product := range c.products {
		a, b := c.pairs[pair][0], c.pairs[pair][1]
		if a < b && b < cubics {
			kernel.ScatterOuter(product.Data.Hi, c.batch[a], c.batch[b], n)
			continue
		}
		// These have few cells, each with many rows, so a batch is summed apart.
		mark, part := w.Mark(), product
		switch part.Data = linalg.ScratchVector(w, product.Data.Len(), linalg.Float64); {
		case b < cubics:
			kernel.ScatterOuter(part.Data.Hi, c.batch[a], c.batch[a], n)
		case a < cubics:
			for k, four := range c.batch[cubics:] {
				kernel.ScatterOuter(part.Data.Hi[k*kernel.Width:], c.batch[a], four, n)
			}
		default:
			rest := linalg.Columns{Matrix: c.rest.Block(0, n, 0, c.rest.Cols)}
			linalg.Multiply(w, part, 1, rest, rest, linalg.Symmetric)
		}
		product.Data.Add(part.Data)
		w.Release(mark)
	}
}

// readOthers sets the other columns of the batch, given the root of each row's weight.
func (c *cubicSums) readOthers(start int, roots []float64) {
	ones, d := len(c.others)-1, c.X.Cols
	for from, to := 0, 0; from < ones; from = to {
		for to = from + 1; to < ones && c.others[to] == c.others[to-1]+1 && c.others[to] != d; to++ {
		}
		view, first := &c.X, c.others[from]
		if first >= d {
			view, first = &c.Y, first-d
		}
		view.Read(c.rest.Data.Hi[from:], c.rest.Stride, start, start+len(roots), first, first+to-from)
	}
	for i, root := range roots {
		row := c.rest.HighRow(i)
		for k, j := range c.others[:ones] {
			row[k] = root * (row[k] - c.shift[j])
		}
		row[ones] = root
		for k, four := range c.batch[len(c.X.Cubics):] {
			*four.Set(i, 0) = [kernel.Width]float64(row[k*kernel.Width:])
		}
	}
}

// shiftedCoefficients returns the C of the columns less their shifts, which come off each constant term.
func (c *cubicSums) shiftedCoefficients(cubic linalg.Cubic) linalg.Matrix {
	coefficients := cubic.Coefficients.Clone(linalg.Float64)
	for i := 0; i < coefficients.Rows; i += kernel.Width {
		kernel.Axpy(coefficients.HighRow(i), -1, c.shift[cubic.First:])
	}
	return coefficients
}

// magnify multiplies the rounding of each sum of squares by how far the powers cancel in it.
func (c *cubicSums) magnify(gram linalg.Matrix, rounding []float64) []float64 {
	for k, cubic := range c.X.Cubics {
		coefficients, products := c.shiftedCoefficients(cubic), c.products[slices.Index(c.pairs, [2]int{k, k})]
		for j := range coefficients.Cols {
			var terms float64
			for i := range coefficients.Rows {
				for l := i &^ (kernel.Width - 1); l <= i|(kernel.Width-1); l++ {
					terms += math.Abs(coefficients.HighRow(i)[j]*coefficients.HighRow(l)[j]) * products.HighRow(i)[l]
				}
			}
			if square := gram.At(cubic.First+j, cubic.First+j).Hi; square > 0 {
				rounding[cubic.First+j] *= terms / square
			} else {
				rounding[cubic.First+j] = terms * cubicBias
			}
		}
	}
	return rounding
}

// gram returns the products of all the columns, each block being CᵀZᵀZC.
func (c *cubicSums) gram(team *parallel.Team) linalg.Matrix {
	count, _ := c.Dims()
	cubics := len(c.X.Cubics)
	coefficients, columns := make([]linalg.Matrix, cubics), append(make([][]int, cubics), c.others)
	for k, cubic := range c.X.Cubics {
		coefficients[k] = c.shiftedCoefficients(cubic)
		for j := range cubic.Coefficients.Cols {
			columns[k] = append(columns[k], cubic.First+j)
		}
	}
	gram := linalg.NewMatrix(count, count, linalg.Extended)
	team.Run(len(c.pairs), float64(len(c.memory))*float64(count)/float64(cubics), func(w *parallel.Worker, pair int) {
		block, a, b := c.products[pair], c.pairs[pair][0], c.pairs[pair][1]
		if b < cubics {
			right := linalg.ScratchMatrix(w, block.Rows, len(columns[b]), linalg.Float64)
			linalg.Multiply(w, right, 1, linalg.Rows{Matrix: block}, linalg.Columns{Matrix: coefficients[b]}, linalg.Full)
			block = right
		}
		if a < cubics {
			left := linalg.ScratchMatrix(w, len(columns[a]), block.Cols, linalg.Float64)
			linalg.Multiply(w, left, 1, linalg.Columns{Matrix: coefficients[a]}, linalg.Columns{Matrix: block}, linalg.Full)
			block = left
		}
		for i, row := range columns[a] {
			for j, column := range columns[b] {
				if a != b || j >= i {
					gram.Set(min(row, column), max(row, column), dd.Of(block.HighRow(i)[j]))
				}
			}
		}
	})
	return gram
}
