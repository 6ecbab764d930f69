package sparse

import (
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// addLevels adds to the symmetric dst, in double-double, the outer product of
// each row of B times its weight. The weights have one sign, and their precision
// is that of the products.
func (b *Blocks) addLevels(team *parallel.Team, dst linalg.Matrix, sign float64, weights linalg.Vector) {
	first, p := len(b.Thin), weights.Precision()
	flops := b.PairFlops() * p.Cost()
	// A task has sums of its own, so it must have many more terms than there are sums.
	const mostTasks, flopsPerSum = 64, 2000
	tasks := int(max(1, min(mostTasks, flops/flopsPerSum/float64(dst.Rows*dst.Rows))))
	full, span := make([]int32, b.ByFull.Cols), weights.Len()/tasks+1
	for k := range full {
		full[k] = int32(first + k)
	}
	var turns parallel.Turns
	team.Split(weights.Len(), span, flops, func(w *parallel.Worker, from, to int) {
		sums := dst
		if tasks > 1 {
			sums = linalg.ScratchMatrix(w, first, dst.Cols, linalg.Extended)
			defer turns.Take(from/span, func() {
				for i := range first {
					dst.Upper(i).Add(sums.Upper(i))
				}
			})
		}
		for e := from; e < to && (e%rowsPerTick > 0 || w.Tick(flops*min(1, rowsPerTick/float64(weights.Len())))); e++ {
			columns, values := b.ByThin.Row(e)
			for k := 0; k < len(columns) && weights.Hi[e] != 0; k++ {
				scale, row := weights.At(e).Mul(values.At(k)).Scale(sign), sums.Row(int(columns[k]))
				scatter(row, scale, columns[k:], values.Slice(k, len(columns)), p)
				if len(b.Dense) <= fewColumns {
					scatter(row, scale, full, b.ByFull.Row(e), p)
				} else {
					row.Slice(first, dst.Cols).AddScaled(scale, b.ByFull.Row(e))
				}
			}
		}
	})

	if len(b.Dense) <= fewColumns {
		p = linalg.Extended
	}
	own := dst.Block(first, dst.Rows, first, dst.Cols)
	gram := linalg.Gram(team, weightedRows{b.ByFull, weights}, p, linalg.Extended)
	for i := range own.Rows {
		own.Upper(i).AddScaled(dd.Of(sign), gram.Upper(i))
	}
}

// fullError returns the relative error of addLevels among the full columns, beyond that of its products.
func (b *Blocks) fullError(p linalg.Precision) float64 {
	if p == linalg.Extended || len(b.Dense) <= fewColumns {
		return 0
	}
	return linalg.GramBias(b.ByFull.Cols, len(b.Levels)) / 8 // few levels are exactly alike
}

// PairFlops returns the cost in float64 of one pass over the pairs in each row of B.
func (b *Blocks) PairFlops() float64 { return b.pairsOf(0, len(b.Levels)) }

func (b *Blocks) pairsOf(from, to int) (flops float64) {
	const flopsPerPair = 60 // scattered, and compensated
	for e := from; e < to; e++ {
		n := float64(b.ByThin.Start[e+1]-b.ByThin.Start[e]) + 4
		flops += flopsPerPair * n * n / 2
	}
	return flops
}

// scatter adds scale times the entries to row. In float64 the products are
// rounded, but the sums still are not: there are too many terms, often equal.
func scatter(row linalg.Vector, scale dd.Float, columns []int32, values linalg.Vector, p linalg.Precision) {
	if p == linalg.Extended {
		for k, j := range columns {
			row.Set(int(j), row.At(int(j)).Add(scale.Mul(values.At(k))))
		}
		return
	}
	hi, lo := row.Hi, row.Lo[:len(row.Hi)]
	for k, v := range values.Hi[:len(columns)] {
		j := columns[k]
		sum := dd.Sum(hi[j], float64(scale.Hi*v))
		hi[j], lo[j] = sum.Hi, lo[j]+sum.Lo
	}
}

// weightedRows is the columns of a matrix, with each row times the root of its
// weight, as a [linalg.Operand].
type weightedRows struct {
	rows    linalg.Matrix
	weights linalg.Vector
}

func (r weightedRows) Dims() (count, length int) { return r.rows.Cols, r.rows.Rows }

func (r weightedRows) Pack(w *parallel.Worker, dst linalg.Panels, first, from int) {
	block := linalg.ScratchMatrix(w, dst.Depth, dst.Count, linalg.Extended)
	for i := range block.Rows {
		root := r.weights.At(from + i).Sqrt()
		block.Row(i).AddScaled(root, r.rows.Segment(from+i, first, first+dst.Count))
	}
	linalg.Columns{Matrix: block}.Pack(w, dst, 0, 0)
}

// roundSums sets the symmetric dst to the leading part of sums, whose low parts may have grown.
func roundSums(dst, sums linalg.Matrix) {
	for i := range dst.Rows {
		row, from := dst.Upper(i), sums.Upper(i)
		for j := range row.Hi {
			row.Set(j, dd.Sum(from.Hi[j], from.Lo[j]))
		}
	}
}
