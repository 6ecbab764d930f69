package crossed

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// A Design is a view with its layout, ready for any target and weights.
type Design struct {
	*Layout
	x      *linalg.View
	places []int32
	// crossRows has the row of B for each index of S. Twins share one.
	crossRows []int32
	pattern   *pattern
	// coarse has the sums of the latest fit if that was coarse, since a full fit of the same target often follows.
	coarse *keptSums
}

// keptSums are sums, with the target and the weights that they are of.
type keptSums struct {
	*sums
	y, weights []float64
}

// NewDesign finds which columns share rows.
func NewDesign(team *parallel.Team, x *linalg.View, l *Layout) *Design {
	d := &Design{Layout: l, x: x, places: l.Places(), crossRows: l.twinRows()}
	d.pattern = newPattern(team, x.Sparse, d.places, newEnvelope(l.Reach))
	return d
}

// twinRows numbers the indices of S, and gives twins one number.
func (l *Layout) twinRows() []int32 {
	isTwin := make([]bool, len(l.Sparse))
	for _, c := range l.Chains {
		c.eachState(func(i, _ int) { isTwin[i] = c.Twin })
	}
	rows, row := make([]int32, len(l.Sparse)), int32(-1)
	for i, twin := range isTwin {
		if !twin || i == 0 {
			row++
		}
		rows[i] = row
	}
	return rows
}

// sums are the weighted products of the rows. The dense side has y as one more column, and is less its shifts.
type sums struct {
	*Design
	count  moments.Count
	shift  []float64
	dense  linalg.Matrix // C
	cross  block         // B
	inside envelope
	joins  joins
}

func (d *Design) newSums() *sums {
	n := d.Dense() + 1
	s := &sums{Design: d, shift: make([]float64, n), dense: linalg.NewMatrix(n, n, linalg.Float64), inside: newEnvelope(d.Reach)}
	if len(d.crossRows) > 0 {
		s.cross = newBlock(1+int(slices.Max(d.crossRows)), n)
	}
	return s
}

// accumulate sums the only target of the design's rows.
func (d *Design) accumulate(team *parallel.Team, data *moments.Data) *sums {
	s := d.newSums()
	s.count = moments.Count{N: data.N, LogWeight: data.LogWeight}
	for part := range slabsOf(team, data) {
		s.addLeading(part)
		if len(d.x.Sparse.Columns) > 0 {
			s.addRows(part)
		}
	}
	s.mirrorThin()
	s.dense.Mirror()
	s.joins = d.pattern.weighted(team, d.x.Sparse, d.places, s.inside, data.Weights)
	return s
}

// addLeading adds the products among the ones, the leading columns and y. The means of the first slab are the shifts.
func (s *sums) addLeading(part slab) {
	centered := moments.Accumulate(part.team, part.Data, linalg.Float64)[0]
	y, weight := s.Dense(), centered.Weight.Hi
	if s.count.Weight.Hi == 0 {
		copy(s.shift[1:], centered.XMean.Hi[:s.Leading])
		s.shift[y] = centered.YMean.Hi
	}
	s.count.Weight = s.count.Weight.Add(centered.Weight)
	gaps := make([]float64, y+1)
	gaps[0] = 1
	gaps[y] = centered.YMean.Hi - s.shift[y] + centered.YMean.Lo
	s.dense.HighRow(y)[y] += centered.YY.Hi
	for j := range s.Leading {
		gaps[1+j] = centered.XMean.Hi[j] - s.shift[1+j] + centered.XMean.Lo[j]
		row := s.dense.HighRow(1 + j)
		floats.Add(row[1+j:1+s.Leading], centered.XX.HighRow(j)[j:])
		row[y] += centered.XY.Hi[j]
	}
	for place, gap := range gaps {
		floats.AddScaled(s.dense.HighRow(place)[place:], weight*gap, gaps[place:])
	}
}

// addRows adds the products that have a sparse or a thin column. The workers read the leading columns, and take turns to add them.
func (s *sums) addRows(part slab) {
	const rowsPerTask = 512
	n, y := part.X.Rows, s.Dense()
	var turns parallel.Turns
	part.team.Split(n, rowsPerTask, float64(n)*float64(100+20*s.Leading), func(w *parallel.Worker, from, to int) {
		rows := linalg.ScratchMatrix(w, to-from, y+1, linalg.Float64)
		defer turns.Take(from/rowsPerTask, func() {
			for i := from; i < to; i++ {
				s.addRow(part.first+i, rows.HighRow(i-from), part.WeightOf(i))
			}
		})
		targets := part.Y.Block(w, from, to, 0, 1)
		for k := range rows.Rows {
			row := rows.HighRow(k)
			row[0], row[y] = 1, targets.HighRow(k)[0]-s.shift[y]
		}
		if s.Leading > 0 {
			part.X.EachRow(w, from, to, func(i int, leading []float64) {
				floats.SubTo(rows.HighRow(i - from)[1:][:s.Leading], leading, s.shift[1:][:s.Leading])
			})
		}
	})
}

// mirrorThin copies the rows of the thin columns to their columns.
func (s *sums) mirrorThin() {
	for thin := 1 + s.Leading; thin < s.Dense(); thin++ {
		for other, v := range s.dense.HighRow(thin) {
			s.dense.HighRow(other)[thin] = v
		}
	}
}

// addRow takes the dense side of row i, still without its thin entries.
func (s *sums) addRow(i int, dense []float64, weight float64) {
	columns, values := s.x.Sparse.Row(i)
	for k, j := range columns {
		if place := s.places[j]; place >= 0 {
			dense[place] = values.Hi[k]
		}
	}
	for k, j := range columns {
		place, weighted := int(s.places[j]), weight*values.Hi[k]
		if place >= 0 {
			axpy(s.dense.HighRow(place), weighted, dense)
			continue
		}
		at := ^place
		if !s.isTwin(at) {
			axpy(s.cross.row(int(s.crossRows[at])), weighted, dense)
		}
		for m, other := range columns[:k+1] {
			if s.places[other] >= 0 {
				continue
			}
			if entry := s.inside.at(at, int(^s.places[other])); entry != nil {
				*entry += weighted * values.Hi[m]
			}
		}
	}
}

func (d *Design) isTwin(i int) bool { return i > 0 && d.crossRows[i] == d.crossRows[i-1] }

// crossOf returns row i of B.
func (s *sums) crossOf(i int) []float64 { return s.cross.row(int(s.crossRows[i])) }

// moments returns the mean of each column and then of y, and their sums of squares about those.
func (s *sums) moments() (means, squares []float64) {
	means, squares = make([]float64, s.Columns+1), make([]float64, s.Columns+1)
	set := func(j int, shift, sum, square float64) {
		gap := sum / s.count.Weight.Hi
		means[j], squares[j] = shift+gap, max(0, square-sum*gap)
	}
	for place := 1; place <= s.Dense(); place++ {
		j := s.Columns
		if place < s.Dense() {
			j = s.denseColumn(place)
		}
		set(j, s.shift[place], s.dense.HighRow(0)[place], s.dense.HighRow(place)[place])
	}
	for i, j := range s.Sparse {
		set(j, 0, s.crossOf(i)[0], s.inside.diagonal(i))
	}
	return means, squares
}
