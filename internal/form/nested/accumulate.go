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
	dense.X = data.Y // Without dense columns y stands in, as there must be one.
	if l.Dense > 0 {
		dense.X = *data.X.Leading
	}
	centered := moments.Accumulate(team, &dense, linalg.Float64)[0]
	shift := make([]float64, AtDense+l.Dense)
	s := NewSums(width, len(l.Blocks)/width, shift, l.Places())
	s.Count = centered.Count
	shift[AtY] = centered.YMean.Hi
	s.Rest[AtY][AtY] = centered.YY.Hi
	s.Rest[AtOnes][AtY] = s.Weight.Hi * centered.YMean.Lo
	s.Rest[AtOnes][AtOnes] = s.Weight.Hi
	for j := range l.Dense {
		row := s.Rest[AtDense+j]
		shift[AtDense+j] = centered.XMean.Hi[j]
		row[AtY] = centered.XY.Hi[j]
		row[AtOnes] = s.Weight.Hi * centered.XMean.Lo[j]
		for i := range j + 1 {
			row[AtDense+i] = centered.XX.At(i, j).Hi
		}
	}

	// Each task has some of the levels, and the last has the thin columns' own products.
	n := data.X.Rows
	flops := 8 * float64(len(data.X.Sparse.Columns)) * float64(width+len(shift)+20)
	tasks := int(max(1, min(mostTasks, flops/1e9)))
	taskOf := make([]int8, n)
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
		r := &Row{Joined: make([]float64, width+len(shift))}
		add := s.addToLevel
		if task == tasks {
			add = s.addThin
		}
		isOwn := func(i int) bool { return task == tasks || int(taskOf[i]) == task }
		for from, to := 0, 0; from < n; from = max(to, from+1) {
			to = from
			for to < min(n, from+rowsPerTick) && (readsAll || isOwn(to)) {
				to++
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
			w.Release(0)
			if !w.Tick(flops * float64(added) / float64(n)) {
				return
			}
		}
	})
	return s
}

// split sets r to a row that is given by its non-zeros.
func (l *Layout) split(r *Row, s *Sums, y float64, columns []int32, values []float64) {
	r.Level = -1
	r.Places = r.Places[:0]
	r.Values = r.Values[:0]
	clear(r.Joined)
	full := r.Joined[s.Width:]
	full[AtY], full[AtOnes] = y, 1
	for k, j := range columns {
		switch place := l.Place(int(j)); {
		case place < 0:
			r.Level = ^place / s.Width
			r.Joined[^place%s.Width] = values[k]
		case place < len(full):
			full[place] = values[k]
		default:
			r.Places = append(r.Places, int32(place))
			r.Values = append(r.Values, values[k])
		}
	}
	axpy(full, -1, s.Shift)
}
