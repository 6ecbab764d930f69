package dualrows

import (
	"sync"

	"github.com/blr/blr/internal/form/helmert"
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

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
