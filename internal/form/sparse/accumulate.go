package sparse

import (
	"math"
	"slices"

	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Sums are the weighted products of sparse rows, in double-double. The full
// columns are the dense ones, the ones and y, each less its shift.
type Sums struct {
	*Layout
	moments.Count
	Shift linalg.Vector // of the full columns

	Rest    linalg.Matrix     // C: symmetric, of the thin and then the full columns
	Squares linalg.Vector     // N
	ByThin  linalg.SparseRows // B, with a row for each level
	ByFull  linalg.Matrix

	Rounding []float64 // as in moments.Sums, for each column of Rest
	HasTiny  []bool    // for each column of x, and then y
}

// Accumulate sums one target of data, less what the prior mean predicts. Unless
// centered, nothing is shifted. Only the products among many dense columns are
// formed in precision p, since the others cost little more in double-double.
func Accumulate(team *parallel.Team, data *moments.Data, target int, l *Layout, centered bool, mean linalg.Vector, p linalg.Precision) *Sums {
	full, size := len(l.Dense)+2, l.Others()+2
	b := &Sums{
		Layout: l, Shift: linalg.NewVector(full, linalg.Extended), Rest: linalg.NewMatrix(size, size, linalg.Extended),
		Squares:  linalg.NewVector(len(l.Levels), linalg.Extended),
		Rounding: make([]float64, size), HasTiny: make([]bool, l.Features()+1),
	}
	own := *data
	own.Y = data.Y.Columns(target, target+1)
	b.sumDense(team, &own, centered, p)
	team.Run(2, AccumulateFlops(&data.X), func(w *parallel.Worker, task int) {
		if task == 0 {
			b.sumByFull(w, &own, mean)
		} else {
			b.sumByThin(w, &own)
		}
	})
	return b
}

// flopsPerEntry is the cost of the scattered sums that one entry takes part in.
const flopsPerEntry = 2000

// AccumulateFlops returns the cost of [Accumulate], but for the dense columns' own products.
func AccumulateFlops(x *linalg.View) float64 {
	return flopsPerEntry * float64(x.Rows+len(x.Sparse.Columns))
}

// fewColumns is the number of dense columns up to which double-double costs
// little beside the scattered sums.
const fewColumns = 10

// sumDense sets the dense columns' own products, and the shifts.
func (b *Sums) sumDense(team *parallel.Team, data *moments.Data, centered bool, p linalg.Precision) {
	dense := *data
	d := len(b.Dense)
	first := len(b.Thin)
	dense.X = linalg.ComputedView(data.X.Rows, max(1, d), func(dst linalg.Matrix, i0, j0 int) { b.readDense(&data.X, dst, i0, j0) })
	if isScaled := data.X.IsScaled; isScaled != nil {
		dense.X.IsScaled = func(k int) bool { return k >= d || isScaled(b.Dense[k]) }
	}
	if d <= fewColumns {
		p = linalg.Extended
	}
	sums := moments.Accumulate(team, &dense, p)[0]
	b.Count = sums.Count
	b.HasTiny[b.Features()] = sums.HasTiny[sums.Features()]
	if d > 0 {
		sums.Gram(team, b.Rest.Block(first, first+d, first, first+d), centered)
	}
	for k, j := range b.Dense {
		b.Rounding[first+k] = sums.Rounding[k]
		b.HasTiny[j] = sums.HasTiny[k]
	}
	if centered {
		b.Shift.Slice(0, d).Copy(sums.XMean)
		b.Shift.Set(d+1, sums.YMean)
	}
}

// readDense sets dst to a block of the dense columns.
func (l *Layout) readDense(x *linalg.View, dst linalg.Matrix, i0, j0 int) {
	for i := range dst.Rows {
		row := dst.Row(i).Hi
		clear(row)
		columns, values := x.Sparse.Row(i0 + i)
		for k, j := range columns {
			if at := l.Place(int(j)) - len(l.Thin) - j0; at >= 0 && at < len(row) {
				row[at] = values.Hi[k]
			}
		}
	}
	if x.Leading != nil && j0 < x.Leading.Cols {
		x.Leading.Read(dst.Data.Hi, dst.Stride, i0, i0+dst.Rows, j0, min(j0+dst.Cols, x.Leading.Cols))
	}
}

// weightOf returns a weight as the dense columns' products have it: the square of its rounded root.
func weightOf(data *moments.Data, i int) dd.Float {
	if data.Weights == nil {
		return dd.Of(1)
	}
	root := math.Sqrt(data.Weights[i])
	return dd.Product(root, root)
}

// rowsPerTick is how many rows are summed between two reports of progress.
const rowsPerTick = 1024

// sumByFull sums the products with the full columns, and the levels' squares.
func (b *Sums) sumByFull(w *parallel.Worker, data *moments.Data, mean linalg.Vector) {
	d := len(b.Dense)
	first := len(b.Thin)
	size := b.Rest.Rows
	width := linalg.RoundUp(d + 2) // so that the kernels take whole rows
	byLevel := linalg.NewMatrix(len(b.Levels), width, linalg.Extended)
	byThin := linalg.NewMatrix(first, width, linalg.Extended)
	own := linalg.NewMatrix(4, width, linalg.Extended)
	row := own.Row(0)
	shift := own.Row(1)
	byOnes := own.Row(2)
	byY := own.Row(3)
	shift.Copy(b.Shift)
	for from := 0; from < data.X.Rows && w.Tick(AccumulateFlops(&data.X)/2*rowsPerTick/float64(data.X.Rows)); from += rowsPerTick {
		to := min(from+rowsPerTick, data.X.Rows)
		ys := data.Y.Block(w, from, to, 0, 1)
		data.X.EachSparseRow(w, from, to, func(i int, columns []int32, values []float64) {
			weight, y := weightOf(data, i), ys.At(i-from, 0)
			row.Clear()
			for k, j := range columns {
				if at := b.Place(int(j)) - first; at >= 0 {
					row.Hi[at] = values[k]
				}
				if mean.Len() > 0 {
					y = y.Sub(dd.Product(values[k], mean.Hi[j]))
				}
			}
			row.Hi[d] = 1
			row.Set(d+1, y)
			row.Sub(shift)
			byOnes.AddScaled(weight, row)
			byY.AddScaled(row.At(d+1).Mul(weight), row)
			for k, j := range columns {
				at := b.Place(int(j))
				if at >= first {
					continue
				}
				weighted := weight.Scale(values[k])
				if at >= 0 {
					byThin.Row(at).AddScaled(weighted, row)
				} else {
					byLevel.Row(^at).AddScaled(weighted, row)
					b.Squares.Set(^at, b.Squares.At(^at).Add(weighted.Scale(values[k])))
				}
				if weight.Hi > 0 && values[k] != 0 && weight.Hi*values[k]*values[k] < moments.Tiny {
					b.HasTiny[j] = true
				}
			}
		})
		w.Release(0)
	}
	b.ByFull = byLevel.Block(0, byLevel.Rows, 0, d+2)
	b.Weight = byOnes.At(d)
	for at := range first {
		b.Rest.Segment(at, first, size).Copy(byThin.Row(at))
	}
	for k := range d + 2 {
		b.Rest.Set(first+k, size-1, byY.At(k))
		if k <= d {
			b.Rest.Set(first+k, size-2, byOnes.At(k))
		}
	}
}

// sumByThin sums the products of the thin columns with each other and with the levels.
func (b *Sums) sumByThin(w *parallel.Worker, data *moments.Data) {
	x, thin := data.X.Sparse, len(b.Thin)
	var places []int32
	var values []float64
	// split leaves the thin entries of row i in places and values, and returns its level, or −1.
	split := func(i int) (level int, value float64) {
		level = -1
		places = places[:0]
		values = values[:0]
		for k := x.Start[i]; k < x.Start[i+1]; k++ {
			if at := b.Place(int(x.Columns[k])); at < 0 {
				level, value = ^at, x.Values.Hi[k]
			} else if at < thin {
				places = append(places, int32(at))
				values = append(values, x.Values.Hi[k])
			}
		}
		return level, value
	}

	start := make([]int, len(b.Levels)+1)
	for i := range data.X.Rows {
		if i%rowsPerTick == 0 && !w.Tick(AccumulateFlops(&data.X)/2*rowsPerTick/float64(data.X.Rows)) {
			return
		}
		if level, _ := split(i); level >= 0 {
			start[level+1] += len(places)
		}
		for k, at := range places {
			weighted := weightOf(data, i).Scale(values[k])
			row := b.Rest.Row(int(at))
			for l := k; l < len(places); l++ {
				row.Set(int(places[l]), row.At(int(places[l])).Add(weighted.Scale(values[l])))
			}
		}
	}
	for e := range b.Levels {
		start[e+1] += start[e]
	}
	total := start[len(b.Levels)]
	next := slices.Clone(start)
	b.ByThin = linalg.SparseRows{Start: start, Columns: make([]int32, total), Values: linalg.NewVector(total, linalg.Extended)}
	for i := 0; i < data.X.Rows && total > 0; i++ {
		level, value := split(i)
		for k := 0; k < len(places) && level >= 0; k++ {
			b.ByThin.Columns[next[level]] = places[k]
			b.ByThin.Values.Set(next[level], weightOf(data, i).Scale(value).Scale(values[k]))
			next[level]++
		}
	}
	mergeRepeats(&b.ByThin, int(thin))
}

// mergeRepeats sorts each row of s, and adds up the entries that share a column.
func mergeRepeats(s *linalg.SparseRows, width int) {
	sums := linalg.NewVector(width, linalg.Extended)
	end := 0
	for i := range len(s.Start) - 1 {
		columns, values := s.Row(i)
		for k, j := range columns {
			sums.Set(int(j), sums.At(int(j)).Add(values.At(k)))
		}
		slices.Sort(columns)
		s.Start[i] = end
		for _, j := range slices.Compact(columns) {
			s.Columns[end] = j
			s.Values.Set(end, sums.At(int(j)))
			sums.Set(int(j), dd.Float{})
			end++
		}
	}
	s.Start[len(s.Start)-1] = end
	s.Columns = s.Columns[:end]
	s.Values = s.Values.Slice(0, end)
}
