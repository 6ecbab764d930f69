package nested

import (
	"slices"

	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// A Layout says where each column of x lies. The first Dense are the dense ones.
type Layout struct {
	Dense  int
	Thin   []int
	Blocks []int // the columns of each level, one level after another

	place []int32 // of a column, or the complement of its index in Blocks
}

// NewLayout makes thin columns of those that are neither dense nor in a block. It
// returns nil unless those name each column at most once.
func NewLayout(columns, dense int, blocks []int) *Layout {
	l := &Layout{Dense: dense, Blocks: blocks, place: make([]int32, columns)}
	for k, j := range blocks {
		if j < dense || j >= columns || l.place[j] != 0 {
			return nil
		}
		l.place[j] = ^int32(k)
	}
	for j, place := range l.place {
		if j < dense {
			l.place[j] = int32(AtDense + j)
		} else if place == 0 {
			l.place[j], l.Thin = int32(l.Places()), append(l.Thin, j)
		}
	}
	return l
}

// Features returns D.
func (l *Layout) Features() int { return len(l.place) }

// Places counts y, the ones, and the dense and thin columns.
func (l *Layout) Places() int { return AtDense + l.Dense + len(l.Thin) }

// Column returns that at a place from AtDense on.
func (l *Layout) Column(place int) int {
	if place < AtDense+l.Dense {
		return place - AtDense
	}
	return l.Thin[place-AtDense-l.Dense]
}

// Place returns that of a column, or the complement of its index in Blocks.
func (l *Layout) Place(j int) int { return int(l.place[j]) }

// split sets r to a row that is given by its non-zeros.
func (l *Layout) split(r *Row, s *Sums, y float64, columns []int32, values []float64) {
	r.Level, r.Places, r.Values = -1, r.Places[:0], r.Values[:0]
	clear(r.Joined)
	full := r.Joined[s.Width:]
	full[AtY], full[AtOnes] = y, 1
	for k, j := range columns {
		switch place := int(l.place[j]); {
		case place < 0:
			r.Level, r.Joined[^place%s.Width] = ^place/s.Width, values[k]
		case place < len(full):
			full[place] = values[k]
		default:
			r.Places, r.Values = append(r.Places, int32(place)), append(r.Values, values[k])
		}
	}
	axpy(full, -1, s.Shift)
}

// Accumulate sums the only target of sparse rows, whose leading columns are the dense ones.
func Accumulate(team *parallel.Team, data *moments.Data, l *Layout, width int) *Sums {
	const mostTasks, rowsPerTick = 32, 1024
	dense := *data
	if dense.X = data.Y; l.Dense > 0 { // y stands in, as there must be a column
		dense.X = *data.X.Leading
	}
	centered, shift := moments.Accumulate(team, &dense, linalg.Float64)[0], make([]float64, AtDense+l.Dense)
	s := NewSums(width, len(l.Blocks)/width, shift, l.Places())
	s.Count, shift[AtY] = centered.Count, centered.YMean.Hi
	s.Rest[AtY][AtY], s.Rest[AtOnes][AtY], s.Rest[AtOnes][AtOnes] = centered.YY.Hi, s.Weight.Hi*centered.YMean.Lo, s.Weight.Hi
	for j := range l.Dense {
		row := s.Rest[AtDense+j]
		shift[AtDense+j], row[AtY], row[AtOnes] = centered.XMean.Hi[j], centered.XY.Hi[j], s.Weight.Hi*centered.XMean.Lo[j]
		for i := range j + 1 {
			row[AtDense+i] = centered.XX.At(i, j).Hi
		}
	}

	// Each task has some of the levels, and the last has the thin columns' own products.
	n, flops := data.X.Rows, 8*float64(len(data.X.Sparse.Columns))*float64(width+len(shift)+20)
	tasks, taskOf := int(max(1, min(mostTasks, flops/1e9))), make([]int8, n)
	for i := range n {
		columns, _ := data.X.Sparse.Row(i)
		if k := slices.IndexFunc(columns, func(j int32) bool { return l.place[j] < 0 }); k >= 0 {
			taskOf[i] = int8(int64(^l.place[columns[k]]) / int64(width) * int64(tasks) / int64(len(s.Levels)))
		}
	}
	team.Run(tasks+min(1, len(l.Thin)), flops, func(w *parallel.Worker, task int) {
		r, add := &Row{Joined: make([]float64, width+len(shift))}, s.addToLevel
		if task == tasks {
			add = s.addThin
		}
		for from, to := 0, 0; from < n; from = max(to, from+1) {
			for to = from; to < n && to < from+rowsPerTick && (task == tasks || int(taskOf[to]) == task); to++ {
			}
			if to == from {
				continue
			}
			y := data.Y.Block(w, from, to, 0, 1)
			data.X.EachSparseRow(w, from, to, func(i int, columns []int32, values []float64) {
				l.split(r, s, y.HighRow(i - from)[0], columns, values)
				add(r, data.WeightOf(i))
			})
			if w.Release(0); !w.Tick(flops * float64(to-from) / float64(n)) {
				return
			}
		}
	})
	return s
}

// Moments returns the mean of column j, or of y if j is D, and its sum of squares about that.
func (l *Layout) Moments(s *Sums, j int) (mean dd.Float, squares float64) {
	place, shift, sum := AtY, 0.0, 0.0
	if j < len(l.place) {
		place = int(l.place[j])
	}
	if place < 0 {
		level, a := &s.Levels[^place/s.Width], ^place%s.Width
		sum, squares = s.cross(level, a)[AtOnes], level.Products[a*(s.Width+len(s.Shift))+a]
	} else if sum, squares = s.Rest[max(place, AtOnes)][min(place, AtOnes)], s.Rest[place][place]; place < len(s.Shift) {
		shift = s.Shift[place]
	}
	gap := sum / s.Weight.Hi
	return dd.Sum(shift, gap), max(0, squares-sum*gap)
}

// DenseSums returns the sums as D×D ones.
func (l *Layout) DenseSums(s *Sums) *moments.Sums {
	d := l.Features()
	gram, totals := linalg.NewMatrix(d+1, d+1, linalg.Extended), linalg.NewVector(d+1, linalg.Extended)
	s.EachProduct(func(a, b int, v float64) {
		if i, j := min(l.ColumnAt(a), l.ColumnAt(b)), max(l.ColumnAt(a), l.ColumnAt(b)); j <= d {
			gram.Set(i, j, dd.Of(v))
		} else if i <= d {
			totals.Hi[i] = v
		}
	})
	sums := moments.New(d)
	for j := range d + 1 {
		sums.Rounding[j] = Rounding * gram.At(j, j).Hi
		gram.Upper(j).AddScaled(totals.At(j).Div(s.Weight).Neg(), totals.Slice(j, d+1))
		if mean, _ := l.Moments(s, j); j < d {
			sums.XMean.Set(j, mean)
		} else {
			sums.YMean = mean
		}
	}
	sums.Count, sums.XX, sums.XY, sums.YY = s.Count, gram.Block(0, d, 0, d), gram.Column(d).Slice(0, d), gram.At(d, d)
	return sums
}
