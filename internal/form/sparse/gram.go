package sparse

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// addLevels adds to the symmetric dst, in double-double, the outer product of
// each row of B times its weight. The weights have one sign, and their precision
// is that of the products.
func (b *Sums) addLevels(team *parallel.Team, dst linalg.Matrix, sign float64, weights linalg.Vector) {
	first, p := len(b.Thin), weights.Precision()
	flops := b.pairFlops() * p.Cost()
	// A task has sums of its own, so it must have many more terms than there are sums.
	const mostTasks, flopsPerSum = 64, 2000
	tasks := int(max(1, min(mostTasks, flops/flopsPerSum/float64(dst.Rows*dst.Rows))))
	if tasks == 1 { // then a task has some of the sums, which stay in its cache
		const strip = 48
		team.Split(first, strip, flops, func(w *parallel.Worker, from, to int) {
			b.addPairs(dst, sign, weights, 0, weights.Len(), from, to)
			w.Tick(flops * float64(to-from) / float64(first))
		})
	} else {
		var turns parallel.Turns
		span := weights.Len()/tasks + 1
		team.Split(weights.Len(), span, flops, func(w *parallel.Worker, from, to int) {
			sums := linalg.ScratchMatrix(w, first, dst.Cols, linalg.Extended)
			defer turns.Take(from/span, func() {
				for i := range first {
					dst.Upper(i).Add(sums.Upper(i))
				}
			})
			for e := from; e < to && w.Tick(flops*min(1, rowsPerTick/float64(weights.Len()))); e += rowsPerTick {
				b.addPairs(sums, sign, weights, e, min(to, e+rowsPerTick), 0, first)
			}
		})
	}

	if len(b.Dense) <= fewColumns {
		p = linalg.Extended
	}
	own := dst.Block(first, dst.Rows, first, dst.Cols)
	gram := linalg.Gram(team, weightedRows{b.ByFull, weights}, p, linalg.Extended)
	for i := range own.Rows {
		own.Upper(i).AddScaled(dd.Of(sign), gram.Upper(i))
	}
}

// addPairs is addLevels for some levels, and for the rows of the thin columns from top up to bottom.
func (b *Sums) addPairs(dst linalg.Matrix, sign float64, weights linalg.Vector, from, to, top, bottom int) {
	first, p, thin := len(b.Thin), weights.Precision(), &b.ByThin
	for e := from; e < to; e++ {
		columns, values := thin.Row(e)
		k, _ := slices.BinarySearch(columns, int32(top))
		for weight := weights.At(e).Scale(sign); k < len(columns) && int(columns[k]) < bottom && weight.Hi != 0; k++ {
			scale, at := weight.Mul(dd.Float{Hi: values.Hi[k], Lo: values.Lo[k]}), int(columns[k])
			hi, lo := dst.Data.Hi[at*dst.Stride:][:dst.Cols], dst.Data.Lo[at*dst.Stride:][:dst.Cols]
			if p == linalg.Extended {
				scatter(dst.Row(at), scale, columns[k:], values.Slice(k, len(columns)))
			} else {
				scatterRounded(hi, lo, scale.Hi, columns[k:], values.Hi[k:])
			}
			if p == linalg.Extended || len(b.Dense) > fewColumns {
				dst.Segment(at, first, dst.Cols).AddScaled(scale, b.ByFull.Row(e))
			} else {
				scatterRounded(hi[first:], lo[first:], scale.Hi, fullPlaces[:b.ByFull.Cols], b.ByFull.HighRow(e))
			}
		}
	}
}

// fullPlaces is 0, 1, 2 and so on, which lets a few full columns be scattered as the thin ones are.
var fullPlaces = func() (places [fewColumns + 2]int32) {
	for k := range places {
		places[k] = int32(k)
	}
	return places
}()

// fullError returns the relative error of addLevels among the full columns, beyond that of its products.
func (b *Sums) fullError(p linalg.Precision) float64 {
	if p == linalg.Extended || len(b.Dense) <= fewColumns {
		return 0
	}
	return linalg.GramBias(b.ByFull.Cols, len(b.Levels)) / 8 // few levels are exactly alike
}

// pairFlops returns the cost in float64 of one pass over the pairs in each row of B.
func (b *Sums) pairFlops() float64 { return b.pairsOf(0, len(b.Levels)) }

func (b *Sums) pairsOf(from, to int) (flops float64) {
	const flopsPerPair = 60 // scattered, and compensated
	for e := from; e < to; e++ {
		n := float64(b.ByThin.Start[e+1]-b.ByThin.Start[e]) + 4
		flops += flopsPerPair * n * n / 2
	}
	return flops
}

// scatter adds scale times the entries to row, in double-double.
func scatter(row linalg.Vector, scale dd.Float, columns []int32, values linalg.Vector) {
	for k, j := range columns {
		row.Set(int(j), row.At(int(j)).Add(scale.Mul(values.At(k))))
	}
}

// scatterRounded rounds the products, but still not the sums: there are too many terms, often equal.
func scatterRounded(hi, lo []float64, scale float64, columns []int32, values []float64) {
	lo = lo[:len(hi)]
	for k, v := range values[:len(columns)] {
		j := columns[k]
		sum := dd.Sum(hi[j], float64(scale*v))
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

// roundSums sets some rows of the symmetric dst to the leading part of sums, whose low parts may have grown.
func roundSums(dst, sums linalg.Matrix, top, bottom int) {
	for i := top; i < bottom; i++ {
		row, from := dst.Upper(i), sums.Upper(i)
		if row.Lo == nil {
			floats.AddTo(row.Hi, from.Hi[:row.Len()], from.Lo[:row.Len()])
			continue
		}
		for j := range row.Hi {
			row.Set(j, dd.Sum(from.Hi[j], from.Lo[j]))
		}
	}
}
