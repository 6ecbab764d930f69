package crossed

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/parallel"
)

// A Step is one of Newton's method under a log or a logit link. The curvature there changes by a factor of e for each unit of the
// linear predictor. So where Newton would move a level by m, the peak lies near log(1 + m), and a long step would never
// come back. Such a column is damped, as by Levenberg and Marquardt, which gives it the curvature of that secant.
type Step struct {
	// From has the coefficient of each column at the linearisation, and Cubes the weighted sum of the cubes of its sizes.
	From, Cubes []float64
	Offset      float64 // the intercept there
	// IsShort is set by the fit. It says that another step would move no coefficient by a tenth of its standard deviation.
	IsShort bool
}

// take fits the sums, and does so again if any column has to be damped.
func (st *Step) take(team *parallel.Team, s *sums, problem Problem) (_ *Fit, bad int) {
	cross := s.cross
	f, bad := s.fit(team.Part(0, 0.7), problem)
	if f == nil || team.Err() != nil {
		return f, bad
	}
	s.cross = cross // The fit has let go of it.
	dampers := st.judge(s, f)
	if dampers == nil {
		s.cross = block{}
		return f, bad
	}
	f.Release()
	for _, d := range dampers {
		s.addDamper(d)
	}
	return s.fit(team.Part(0.7, 1), problem)
}

// A damper is one more row, whose target is its fit at the linearisation.
// It has a 1 in each of some columns, and as much of the intercept as their rows do.
type damper struct {
	columns              []int
	ones, target, weight float64
}

// judge sets IsShort, and returns a damper for each column that a fit moves too far.
func (st *Step) judge(s *sums, f *Fit) (dampers []damper) {
	const safe, short, little = 1.2, 0.1, 0.1
	st.IsShort = true
	isState := s.states()
	intercept := s.shifted(st.Offset, st.From)
	// Columns that trade off against each other can move far without moving any row. So a move is that of the fit along a column.
	pulls := s.times(s.shifted(f.Offset, f.Slope)-intercept, floats.SubTo(make([]float64, s.Columns), f.Slope, st.From))
	for columns := range s.distinctColumns {
		j := columns[0]
		if st.Cubes[j] == 0 {
			continue
		}
		precision := *s.productOf(j, j)
		ones := s.fullOf(j)[0] / precision
		from := ones * intercept
		for _, twin := range columns {
			from += st.From[twin]
		}
		size := st.Cubes[j] / precision
		move := size * math.Abs(pulls[j]) / precision
		if place := s.places[j]; place >= 0 || !isState[^place] {
			precision += f.penalties[j]
		}
		// What a step leaves is about half its square.
		if move > safe || move > short && move*move/2 > little*size/math.Sqrt(precision) {
			st.IsShort = false
		}
		if move > safe {
			dampers = append(dampers, damper{columns, ones, from, precision * (move/max(safe, math.Log1p(move)) - 1)})
		}
	}
	return dampers
}

// times returns the products of each column with the fit of some coefficients, whose intercept is shifted.
func (s *sums) times(intercept float64, slope []float64) []float64 {
	ofDense := []float64{intercept}
	for place := 1; place < s.Dense(); place++ {
		ofDense = append(ofDense, slope[s.denseColumn(place)])
	}
	products, byPlace := make([]float64, s.Columns), make([]float64, s.Dense())
	for i, j := range s.Sparse {
		cross := s.crossOf(i)[:s.Dense()]
		floats.AddScaled(byPlace, slope[j], cross)
		products[j] += floats.Dot(cross, ofDense) + s.inside.diagonal(i)*slope[j]
		entries, first := s.inside.row(i)
		for k, v := range entries[:len(entries)-1] {
			other := s.Sparse[first+k]
			products[j] += v * slope[other]
			products[other] += v * slope[j]
		}
		if s.joins.isEmpty() {
			continue
		}
		for at := s.joins.starts[i]; at < s.joins.starts[i+1]; at++ {
			products[j] += s.joins.values[at] * slope[s.Sparse[s.joins.columns[at]]]
		}
	}
	for place := 1; place < s.Dense(); place++ {
		products[s.denseColumn(place)] = byPlace[place] + floats.Dot(s.dense.HighRow(place)[:s.Dense()], ofDense)
	}
	return products
}

// distinctColumns yields each column, together with its twins.
func (s *sums) distinctColumns(yield func(columns []int) bool) {
	for place := 1; place < s.Dense(); place++ {
		if !yield([]int{s.denseColumn(place)}) {
			return
		}
	}
	from := 0
	for i := range s.Sparse {
		if i+1 < len(s.Sparse) && s.crossRows[i+1] == s.crossRows[i] {
			continue
		}
		if !yield(s.Sparse[from : i+1]) {
			return
		}
		from = i + 1
	}
}

// productOf returns that of a column with itself, or with an earlier twin.
func (s *sums) productOf(j, earlier int) *float64 {
	place := int(s.places[j])
	if place >= 0 {
		return &s.dense.HighRow(place)[place]
	}
	return s.inside.at(^place, int(^s.places[earlier]))
}

func (s *sums) addDamper(d damper) {
	for k, j := range d.columns {
		for _, earlier := range d.columns[:k+1] {
			*s.productOf(j, earlier) += d.weight
		}
	}
	y, ofOnes, full := s.Dense(), s.dense.HighRow(0), s.fullOf(d.columns[0])
	full[0] += d.weight * d.ones
	full[y] += d.weight * d.target
	if place := s.places[d.columns[0]]; place >= 0 {
		ofOnes[place], s.dense.HighRow(y)[place] = full[0], full[y]
	}
	ofOnes[0] += d.weight * d.ones * d.ones
	ofOnes[y] += d.weight * d.ones * d.target
	s.dense.HighRow(y)[0] = ofOnes[y]
	s.dense.HighRow(y)[y] += d.weight * d.target * d.target
	s.count.Weight = dd.Of(ofOnes[0])
}

// fullOf returns the products of a column with the dense side.
func (s *sums) fullOf(j int) []float64 {
	place := int(s.places[j])
	if place >= 0 {
		return s.dense.HighRow(place)
	}
	return s.crossOf(^place)
}

// shifted returns the intercept of some coefficients, once the shifts are off the columns and y.
func (s *sums) shifted(offset float64, slope []float64) float64 {
	for place := 1; place < s.Dense(); place++ {
		offset += s.shift[place] * slope[s.denseColumn(place)]
	}
	return offset - s.shift[s.Dense()]
}
