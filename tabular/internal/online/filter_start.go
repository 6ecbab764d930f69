package online

import (
	"cmp"
	"maps"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/form/crossed"
	"github.com/blr/blr/internal/form/filter"
	"github.com/blr/blr/internal/form/nested"
	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// mostThin is the number of thin places beyond which an exact state gives way to a filter, rather than grow.
const mostThin = 1000

// newFilter returns a filter that has no nodes yet.
func newFilter(dense *State, moments []nested.Moments) *Filter {
	f := &Filter{dense: dense, nodes: map[terms.Key]int{}, lasts: map[level]int{}}
	f.run = &filter.Filter{Dense: dense.run, Penalties: f.blockPenalties(make([]float64, len(f.design().Blocks))), Moments: moments}
	return f
}

// setSchur gives a dense side its sums, from the precision of its places and the side of y.
func (s *State) setSchur(schur mat.Matrix) {
	s.index()
	s.setPenalties()
	for place, row := range s.run.Rest {
		for other := range row {
			row[other] = schur.At(place, other)
		}
		row[place] = max(0, row[place]-s.run.Penalties.Places[place])
	}
	s.run.Forces = []float64{}
	s.run.Refactorize(s.fitted.Team())
}

// A source is a column of the posterior that a filter starts from.
type source struct {
	key     terms.Key
	at      int
	moments nested.Moments
}

// An origin is the posterior that a filter starts from.
type origin struct {
	sources []source
	// joins visits the products of a column with those of other levels.
	joins func(at int, visit func(other int, product float64))
	// given sets what [filter.Filter.Match] takes for some columns.
	given func(at []int, covariance, regression []float64)
}

// adopt gives a node to each column of its origin, with the same mean, and the same distribution given its ancestors.
func (f *Filter) adopt(from origin) {
	overlap := f.newOverlap(from.sources, from.joins)
	f.nests = f.findNests(overlap)
	// The heaviest cells come first, as the unit of a level may not hold them all.
	lateness := func(c source) float64 {
		if f.design().HasCells(c.key.Block) {
			return 1 / c.moments.Squares
		}
		return 0
	}
	slices.SortStableFunc(from.sources, func(a, b source) int {
		return cmp.Or(f.compareKeys(a.key, b.key), cmp.Compare(lateness(a), lateness(b)))
	})
	for _, c := range from.sources {
		node := f.place(c.key, func(label int) int {
			id, _, _ := overlap.partner(f.levelOf(c.key), label)
			return id
		})
		f.run.Nodes[node].Moments = c.moments
	}

	x := Borrow()
	defer x.Return()
	for unit := range f.units() {
		clique := f.run.Clique(unit[len(unit)-1])
		at := make([]int, len(clique))
		for a, node := range clique {
			at[a] = from.sources[node].at
		}
		covariance, regression := x.Floats(len(at)*len(at)), x.Floats(len(at)*len(f.dense.run.Rest))
		from.given(at, covariance, regression)
		f.run.Match(&x.filter, clique, len(unit), covariance, regression)
		x.Release(0)
	}
	var forks []int
	for node := range f.run.All() {
		if f.run.IsFork(node) {
			forks = append(forks, node)
		}
	}
	f.run.Anchor(&x.filter, forks)
}

// filterOf returns the filter of a predictor in the crossed form, whose levels the labels have. It keeps that form's dense side.
func filterOf(p *regression.Predictor, labels []*fields.Dictionary, target family.Result) (*Filter, error) {
	s, _, err := newState(p, labels, target, false)
	if err != nil {
		return nil, err
	}
	c, d := p.Crossed(), s.fitted.Design
	if c.Leading != d.PlainColumns() {
		return nil, errForeign
	}
	weight, places := c.Count.Weight.Hi, c.Places()
	var sources []source
	s.keys = make([]terms.Key, len(c.Thin))
	s.eachColumn(d, nil, func(j int, key terms.Key) {
		switch place := int(places[j]); {
		case place == crossed.Nowhere:
		case key.Level < 0 || key.Column < 0:
			if c.Squares[j] > 0 || place >= 0 {
				err = errForeign
			}
		case place >= 0:
			s.keys[place-1-c.Leading] = key
		default:
			sources = append(sources, source{key, j, momentsOf(weight, c.Means[j], c.Squares[j])})
		}
	})
	if err != nil {
		return nil, err
	}

	// The places are y and then the form's dense side.
	n, full := 1+c.Dense(), nested.AtDense+c.Leading
	meanY := p.Offset.Add(p.Slope.DotExtended(p.Center)).Hi
	shift := append([]float64{meanY}, c.Shift[:full-1]...)
	means, moments := make([]float64, n), make([]nested.Moments, n)
	moments[nested.AtY], moments[nested.AtOnes] = momentsOf(weight, 0, p.Total), momentsOf(weight, 1, 0)
	for j, place := range places {
		if place < 0 {
			continue
		}
		means[1+place], moments[1+place] = p.Slope.Hi[j], momentsOf(weight, c.Means[j]-c.Shift[place], c.Squares[j])
	}
	means[nested.AtOnes] = shiftedIntercept(p, meanY)

	// Each row of the root of the precision counts as a row that the means fit exactly.
	root := c.DenseRoot()
	rows := mat.NewDense(n-1, n, nil)
	for a := range n - 1 {
		row := rows.RawRowView(a)
		mat.Row(row[1:], a, root)
		row[nested.AtY] = floats.Dot(row, means)
	}
	var schur mat.SymDense
	schur.SymOuterK(1, rows.T())

	s.run = &nested.Running{Sums: nested.NewSums(0, 0, shift, n)}
	s.run.Count = p.Count
	s.run.N -= p.Redundant
	s.adoptVariances(p)
	s.setSchur(&schur)
	f := newFilter(s, moments)
	given := func(columns []int, covariance, regression []float64) {
		c.GivenBlock(covariance, columns)
		for a, j := range columns {
			row := regression[a*n:][:n]
			row[nested.AtY] = 0
			copy(row[1:], c.RegressionAt(int(^places[j])))
			row[nested.AtY] = p.Slope.Hi[j] + floats.Dot(row, means)
		}
	}
	f.adopt(origin{sources, c.EachJoin, given})
	s.setFloors(weight)
	s.budget = s.fullBudget()
	return f, nil
}

// momentsOf returns the sums of a column over rows of some weight, given its mean and its squares about that.
func momentsOf(weight, mean, squares float64) nested.Moments {
	return nested.Moments{Sum: weight * mean, Squares: squares + weight*mean*mean}
}

// shiftedIntercept returns the intercept of a predictor in the crossed form, once y and the dense side have lost their shifts.
func shiftedIntercept(p *regression.Predictor, ofY float64) float64 {
	c, intercept := p.Crossed(), p.Offset
	for j, place := range c.Places() {
		if place >= 0 {
			intercept = intercept.Add(p.Slope.At(j).Scale(c.Shift[place]))
		}
	}
	return (intercept.Hi - ofY) + intercept.Lo
}

// filtered returns a filter that goes on from s, or nil if the sums have too few digits. The fitted design has the shares of missing labels.
func (s *State) filtered(fitted *terms.Design) *Filter {
	dense := *s
	dense.starts, dense.shares, dense.keys = slices.Repeat([]int{-1}, len(s.starts)), nil, nil
	dense.ledger = ledger{byKey: map[uint64]int{}, width: len(s.run.Shift)}
	d := dense.editDesign()
	for k := range d.Blocks {
		d.Blocks[k].Shares = fitted.Blocks[k].Shares
	}

	var places []int
	var sources []source
	for place := range s.run.Shift {
		places = append(places, place)
	}
	isSmall := s.smallLabels()
	for k, key := range s.keys {
		if place := len(s.run.Shift) + k; isSmall[d.Blocks[key.Block].By] {
			places, dense.keys = append(places, place), append(dense.keys, key)
		} else {
			sources = append(sources, source{key, place, s.run.MomentsAt(place)})
		}
	}
	for k, start := range s.starts {
		for id := 0; start >= 0 && id < len(s.run.Levels); id++ {
			for a := 0; a < d.Width(k) && s.labels[s.main].Has(id); a++ {
				at := ^(id*s.run.Width + start + a)
				sources = append(sources, source{terms.Key{Block: k, Level: id, Column: a}, at, s.run.MomentsAt(at)})
			}
		}
	}
	split := s.run.Split(places)
	if split == nil {
		return nil
	}
	dense.run = &nested.Running{Sums: nested.NewSums(0, 0, slices.Clone(s.run.Shift), len(places)), Misfit: s.run.Misfit}
	dense.run.Count = s.run.Count
	dense.setSchur(split.Schur)
	var moments []nested.Moments
	for _, place := range places {
		moments = append(moments, s.run.MomentsAt(place))
	}
	f, x := newFilter(&dense, moments), Borrow()
	defer x.Return()
	given := func(at []int, covariance, regression []float64) { split.Given(&x.Worker, at, covariance, regression) }
	f.adopt(origin{sources, split.Joins(), given})
	dense.setFloors(f.run.Weight())
	return f
}

// smallLabels returns the labels whose thin columns are few enough to stay on a filter's dense side, where they are exact. The largest never is.
func (s *State) smallLabels() map[int]bool {
	const most = 150
	sizes, isSmall := map[int]int{}, map[int]bool{}
	for _, key := range s.keys {
		sizes[s.fitted.Design.Blocks[key.Block].By]++
	}
	labels := slices.SortedFunc(maps.Keys(sizes), func(a, b int) int { return cmp.Or(sizes[a]-sizes[b], a-b) })
	total := 0
	for _, place := range labels[:max(0, len(labels)-1)] {
		total += sizes[place]
		isSmall[place] = total <= most && !(s.run.Width > 0 && place == s.main)
	}
	return isSmall
}
