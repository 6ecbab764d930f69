package nested

import (
	"slices"

	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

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
	// A narrow row costs less to read than its level does to fetch, so two tasks can both read them all.
	readsAll := tasks == 1 && l.Dense <= short
	if readsAll {
		tasks = 2
	}
	for i := range n {
		columns, _ := data.X.Sparse.Row(i)
		if k := slices.IndexFunc(columns, func(j int32) bool { return l.Place(int(j)) < 0 }); k >= 0 {
			taskOf[i] = int8(int64(^l.Place(int(columns[k]))) / int64(width) * int64(tasks) / int64(len(s.Levels)))
		}
	}
	team.Run(tasks+min(1, len(l.Thin)), flops, func(w *parallel.Worker, task int) {
		r, add := &Row{Joined: make([]float64, width+len(shift))}, s.addToLevel
		if task == tasks {
			add = s.addThin
		}
		isOwn := func(i int) bool { return task == tasks || int(taskOf[i]) == task }
		for from, to := 0, 0; from < n; from = max(to, from+1) {
			for to = from; to < n && to < from+rowsPerTick && (readsAll || isOwn(to)); to++ {
			}
			if to == from {
				continue
			}
			y, added := data.Y.Block(w, from, to, 0, 1), 0
			data.X.EachSparseRow(w, from, to, func(i int, columns []int32, values []float64) {
				if isOwn(i) {
					l.split(r, s, y.HighRow(i - from)[0], columns, values)
					add(r, data.WeightOf(i))
					added++
				}
			})
			if w.Release(0); !w.Tick(flops * float64(added) / float64(n)) {
				return
			}
		}
	})
	return s
}

// split sets r to a row that is given by its non-zeros.
func (l *Layout) split(r *Row, s *Sums, y float64, columns []int32, values []float64) {
	r.Level, r.Places, r.Values = -1, r.Places[:0], r.Values[:0]
	clear(r.Joined)
	full := r.Joined[s.Width:]
	full[AtY], full[AtOnes] = y, 1
	for k, j := range columns {
		switch place := l.Place(int(j)); {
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
