package dualrows

import (
	"sync"

	"github.com/blr/blr/internal/form/helmert"
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// blockWidth makes a block what one step of a product packs.
const blockWidth = linalg.BlockDepth

// Dense is Z as blocks of columns, side by side. Go clears new memory on the goroutine
// that asks for it, so one matrix would keep all but one core waiting, and then be
// read back from memory to be filled. A block is still in cache.
type Dense struct {
	rows, cols int
	blocks     []linalg.Matrix
}

// DenseOf returns m, sharing memory.
func DenseOf(m linalg.Matrix) *Dense {
	z := &Dense{rows: m.Rows, cols: m.Cols}
	for from := 0; from < m.Cols; from += blockWidth {
		z.blocks = append(z.blocks, m.Block(0, m.Rows, from, min(from+blockWidth, m.Cols)))
	}
	return z
}

// span returns the columns of block b.
func (z *Dense) span(b int) (from, to int) { return b * blockWidth, min((b+1)*blockWidth, z.cols) }

func (z *Dense) precision() linalg.Precision { return z.blocks[0].Precision() }

func (z *Dense) Dims() (rows, columns int) { return z.rows, z.cols }

func (z *Dense) Whole() linalg.Matrix {
	whole := linalg.NewMatrix(z.rows, z.cols, z.precision())
	for b, part := range DenseOf(whole).blocks {
		part.Copy(z.blocks[b])
	}
	return whole
}

func (z *Dense) NonZeros() *Sparse { return nil }

func (z *Dense) Column(j int) linalg.Vector { return z.blocks[j/blockWidth].Column(j % blockWidth) }

func (z *Dense) IsZeroColumn(j int) bool { return !(z.Column(j).Norm() > 0) }

func (z *Dense) ColumnSquares() []float64 {
	squares := make([]float64, z.cols)
	for b, block := range z.blocks {
		from, to := z.span(b)
		block.ColumnSquaresTo(squares[from:to])
	}
	return squares
}

func (z *Dense) PreciseSquares(dst linalg.Vector) {
	for b, block := range z.blocks {
		squares := dst.Slice(z.span(b))
		for i := range block.Rows {
			for j := range block.Cols {
				squares.Set(j, squares.At(j).Add(block.At(i, j).Mul(block.At(i, j))))
			}
		}
	}
}

func (z *Dense) SquaresUnder(team *parallel.Team, f linalg.Matrix, shape linalg.Shape) []float64 {
	squares := make([]float64, z.cols)
	team.Run(len(z.blocks), linalg.GramFlops(z.rows, z.cols, f.Precision()), func(w *parallel.Worker, b int) {
		half := linalg.ScratchMatrix(w, z.blocks[b].Cols, z.rows, f.Precision())
		linalg.Multiply(w, half, 1, linalg.Columns{Matrix: z.blocks[b]}, linalg.Rows{Matrix: f}, shape)
		for j := range half.Rows {
			squares[b*blockWidth+j] = half.Row(j).Dot(half.Row(j)).Hi
		}
	})
	return squares
}

func (z *Dense) MulVec(dst, x linalg.Vector) {
	w := parallel.Borrow()
	defer w.Return()
	part := linalg.ScratchVector(w, z.rows, dst.Precision())
	dst.Clear()
	for b, block := range z.blocks {
		block.MulVec(part, x.Slice(z.span(b)))
		dst.Add(part)
	}
}

func (z *Dense) MulBlock(w *parallel.Worker, dst, x linalg.Matrix) {
	linalg.Multiply(w, dst, 1, linalg.Rows{Matrix: x}, scaledRows{z, nil}, linalg.Full)
}

func (z *Dense) AddRows(dst linalg.Vector, sign float64, a linalg.Vector) {
	for b, block := range z.blocks {
		block.AddRows(dst.Slice(z.span(b)), sign, a)
	}
}

func (z *Dense) AddRowsOn(team *parallel.Team, dst linalg.Vector, sign float64, a linalg.Vector) {
	const flopsPerEntry = 20 // bound by memory
	team.Run(len(z.blocks), flopsPerEntry*float64(z.rows)*float64(z.cols), func(_ *parallel.Worker, b int) {
		z.blocks[b].AddRows(dst.Slice(z.span(b)), sign, a)
	})
}

func (z *Dense) AddBlock(w *parallel.Worker, dst linalg.Matrix, sign float64, a linalg.Matrix) {
	for b, block := range z.blocks {
		from, to := z.span(b)
		linalg.Multiply(w, dst.Block(0, dst.Rows, from, to), sign, linalg.Rows{Matrix: a}, linalg.Columns{Matrix: block}, linalg.Full)
	}
}

// whitened returns Z·L, as rows that are yet to be scaled.
func (z *Dense) whitened(team *parallel.Team, shape *prior.Prior) scaledRows {
	if shape.IsDense() {
		return scaledRows{DenseOf(shape.WhitenRows(team, z.Whole()).Matrix), nil}
	}
	return scaledRows{z, shape.Scales()}
}

func (z *Dense) Gram(team *parallel.Team, shape *prior.Prior, p linalg.Precision) linalg.Matrix {
	return linalg.Gram(team, z.whitened(team, shape), p, p)
}

func (z *Dense) PartGrams(team *parallel.Team, shape *prior.Prior, p linalg.Precision) func(columns []int) linalg.Matrix {
	white := z.whitened(team, shape)
	return func(columns []int) linalg.Matrix { return linalg.Gram(team, white.only(columns), p, p) }
}

// scaledRows is [linalg.Rows] for a Dense. Products pack it one whole block at a time.
type scaledRows struct {
	*Dense
	scale []float64 // or nil
}

func (r scaledRows) Pack(w *parallel.Worker, dst linalg.Panels, first, from int) {
	if next := from/blockWidth + 1; next < len(r.blocks) {
		r.blocks[next].Announce(w, first, first+dst.Count, 0, blockWidth)
	}
	r.block(from).Pack(w, dst, first, 0)
}

// block returns the block that starts at the given column.
func (r scaledRows) block(from int) linalg.Rows {
	block := linalg.Rows{Matrix: r.blocks[from/blockWidth]}
	if r.scale != nil {
		block.Scale = r.scale[from:]
	}
	return block
}

// only returns a copy of the given columns.
func (r scaledRows) only(columns []int) linalg.Rows {
	chosen := linalg.Rows{Matrix: linalg.NewMatrix(r.rows, len(columns), r.precision())}
	for i := range r.rows {
		for k, j := range columns {
			chosen.Set(i, k, r.blocks[j/blockWidth].At(i, j%blockWidth))
		}
	}
	if r.scale != nil {
		chosen.Scale = make([]float64, len(columns))
		linalg.Floats(chosen.Scale).Gather(linalg.Floats(r.scale), columns)
	}
	return chosen
}

// Builder makes a [Dense] of the caller's rows, each block when it is first needed.
type Builder struct {
	z         *Dense
	x         linalg.View
	pass      *helmert.Pass
	precision linalg.Precision
	made      []sync.Once
}

// NewBuilder prepares H·x. If spare is not nil, it is the same in float64, and its
// memory is taken over for double-double.
func NewBuilder(h *helmert.Transform, x linalg.View, p linalg.Precision, spare *Dense) *Builder {
	count := (x.Cols + blockWidth - 1) / blockWidth
	if spare == nil {
		spare = &Dense{h.Len(), x.Cols, make([]linalg.Matrix, count)}
	}
	return &Builder{spare, x, h.Over(x), p, make([]sync.Once, count)}
}

func (b *Builder) makeBlock(w *parallel.Worker, k int) {
	b.made[k].Do(func() {
		block := &b.z.blocks[k]
		if from, to := b.z.span(k); block.Cols == 0 {
			*block = linalg.NewMatrix(b.z.rows, to-from, b.precision)
		} else {
			block.Data.Lo = make([]float64, block.Data.Len())
		}
		b.pass.Fill(w, *block, k*blockWidth)
	})
}

// Gram is [Dense.Gram] for a diagonal S. It makes the blocks as it goes, so that each is
// multiplied while in cache, and the next is read from memory meanwhile.
func (b *Builder) Gram(team *parallel.Team, shape *prior.Prior) linalg.Matrix {
	return linalg.Gram(team, lateRows{scaledRows{b.z, shape.Scales()}, b}, b.precision, b.precision)
}

type lateRows struct {
	scaledRows
	builder *Builder
}

func (r lateRows) Pack(w *parallel.Worker, dst linalg.Panels, first, from int) {
	r.builder.makeBlock(w, from/blockWidth)
	next, end := r.span(from/blockWidth + 1)
	r.builder.x.Announce(w, first, first+dst.Count, next, end)
	r.block(from).Pack(w, dst, first, 0)
}

// Finish makes the blocks that are left, and returns Z with what [helmert.Transform.Apply] does.
func (b *Builder) Finish(team *parallel.Team) (z *Dense, mean linalg.Vector, ok bool) {
	team.Run(len(b.made), b.pass.Flops(b.z.cols, b.precision), b.makeBlock)
	mean, ok = b.pass.Result()
	return b.z, mean, ok
}
