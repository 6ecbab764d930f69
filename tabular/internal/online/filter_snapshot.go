package online

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/crossed"
	"github.com/blr/blr/internal/form/nested"
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// Predictor is [State.Predictor]. The snapshot has the crossed form, in which a unit is joined only to its ancestors.
func (f *Filter) Predictor() (*regression.Predictor, error) {
	s, from := f.dense, f.dense.sortedLevels()
	d, err := f.design().Relabeled(from)
	if err != nil {
		return nil, check.Errorf(check.ErrTooLarge, "the levels, or the pairs of levels of a factor with By, are too many for a Model; Drop some, or go on with the Online")
	}
	sol, penalties := f.priorFor(d)
	stored, parts := f.fill(sol, d, columnsIn(d, from), penalties)
	p := crossed.Assemble(s.fitted.Team(), stored, parts, penalties)
	if p == nil {
		return nil, check.ErrSingular
	}
	c := form.NewCrossed(p)
	sol.Form, sol.Center = c, c.Center()
	posterior, err := model.New(sol, s.fitted.Workers)
	if err != nil {
		return nil, err
	}
	return s.predictorOf(posterior, d, linalg.NewMatrix(0, d.Columns(), linalg.Float64)), nil
}

// columnsIn returns the column of each key, in a design that has the levels with the given IDs.
func columnsIn(d *terms.Design, from map[int][]int) func(terms.Key) int {
	index := map[int][]int{}
	for place, ids := range from {
		if len(ids) > 0 {
			index[place] = make([]int, 1+slices.Max(ids))
		}
		for k, id := range ids {
			index[place][id] = k
		}
	}
	return func(key terms.Key) int {
		b := &d.Blocks[key.Block]
		if b.Levels > 0 {
			key.Level = index[b.By][key.Level]
		}
		if d.HasCells(key.Block) {
			key.Column = index[b.Inputs[0]][key.Column]
		}
		j, _ := d.Column(key)
		return j
	}
}

// priorFor returns a solution that has only the present prior, for the columns of a relabelled design, and the penalty of each.
func (f *Filter) priorFor(d *terms.Design) (sol *form.Solution, penalties []float64) {
	s, n := f.dense, d.Columns()
	groups := &form.Groups{Of: make([]int, n), Labels: s.fitted.Groups.Labels, Penalties: slices.Clone(s.penalties), Bounds: s.bounds}
	penalties = make([]float64, n)
	variances := slices.Repeat([]float64{1}, n)
	var flat []int
	for k, b := range d.Blocks {
		for j := d.Start[k]; j < d.Start[k+1]; j++ {
			like := j
			if b.IsSparse() {
				like = f.design().Start[k]
			}
			groups.Of[j] = s.fitted.Groups.Of[like]
			if s.fitted.Prior.IsFlat(like) {
				flat = append(flat, j)
				continue
			}
			variances[j] = 1 / s.penalty(like)
			penalties[j] = 1 / variances[j] // to the bit as a saved model has it
		}
	}
	sol = &form.Solution{Model: s.fitted.Model}
	sol.Prior, sol.Groups = new(prior.Prior).WithFlat(flat, n).WithDiagonal(variances), groups
	sol.Penalty, sol.Redundant, sol.Exact = 1, 0, false
	return sol, penalties
}

// fill gives a solution its estimate, and returns the pieces of its form.
func (f *Filter) fill(sol *form.Solution, d *terms.Design, columnOf func(terms.Key) int, penalties []float64) (stored crossed.Stored, parts crossed.Parts) {
	s, n, weight := f.dense, d.Columns(), f.run.Weight()
	x := Borrow()
	defer x.Return()
	sol.Count = s.run.Count
	sol.Count.Weight = dd.Of(weight)
	sol.Slope = linalg.NewVector(n, linalg.Extended)
	stored = crossed.Stored{
		Layout: crossed.Layout{Columns: n, Leading: d.PlainColumns(), Units: []int{0}}, Count: sol.Count,
		Means: make([]float64, n), Squares: make([]float64, n), Params: make([]float64, len(s.penalties)),
		Shift: append(slices.Clone(s.run.Shift[nested.AtOnes:]), make([]float64, len(s.keys))...),
	}
	set := func(j int, c nested.Coefficient, shift float64) {
		sol.Slope.Hi[j] = c.Mean
		sol.PriorMisfit += penalties[j] * c.Mean * c.Mean
		stored.Means[j], stored.Squares[j] = shift+c.Sum/weight, max(0, c.Squares-c.Sum*c.Sum/weight)
		if g := sol.Groups.Of[j]; g >= 0 {
			stored.Params[g] += max(0, 1-penalties[j]*c.Variance)
		}
	}

	stored.Whitener, sol.LogDet = f.run.Whitener()
	sol.Offset = dd.Of(s.run.Shift[nested.AtY]).Add(dd.Of(f.run.PlaceAt(&x.filter, nested.AtOnes).Mean))
	for place := nested.AtDense; place < len(s.run.Rest); place++ {
		j, shift := place-nested.AtDense, stored.Shift[place-nested.AtOnes]
		if place >= len(s.run.Shift) {
			j = columnOf(s.keys[place-len(s.run.Shift)])
			stored.Thin = append(stored.Thin, j)
		}
		c := f.run.PlaceAt(&x.filter, place)
		set(j, c, shift)
		sol.Offset = sol.Offset.Sub(dd.Of(c.Mean).Scale(shift))
		if penalties[j] > 0 {
			sol.LogDet -= math.Log(penalties[j])
		}
	}

	indices := make([]int, len(f.run.Nodes)) // in the form's sparse side
	for unit := range f.units() {
		for a, node := range unit {
			j := columnOf(f.columns[node].key)
			c, regression := f.run.NodeAt(&x.filter, node)
			set(j, c, 0)
			indices[node] = len(stored.Sparse)
			stored.Sparse, stored.Reach = append(stored.Sparse, j), append(stored.Reach, a)
			parts.Regression = append(parts.Regression, regression[nested.AtOnes:]...)
		}
		stored.Units = append(stored.Units, len(stored.Sparse))
	}
	sol.LogDet += f.setProducts(&parts, stored.Reach, indices)

	y := f.run.Moments[nested.AtY]
	sol.Total = max(0, y.Squares-y.Sum*y.Sum/weight)
	sol.Misfit = s.run.Misfit
	sol.PriorMisfit = min(sol.PriorMisfit, sol.Misfit)
	sol.LogDet -= math.Log(weight)
	return stored, parts
}

// setProducts sets the sparse sums of a form, given its envelope and the index of each node. It returns their share of the log determinant.
func (f *Filter) setProducts(parts *crossed.Parts, reach, indices []int) (logDet float64) {
	diagonals, size := make([]int, len(reach)), 0
	for i, own := range reach {
		size += own + 1
		diagonals[i] = size - 1
	}
	parts.Inside = make([]float64, size)
	joins := map[[2]int]float64{}
	logDet = f.run.EachProduct(func(a, b int, product float64) {
		i, j := max(indices[a], indices[b]), min(indices[a], indices[b])
		if i-j <= reach[i] {
			parts.Inside[diagonals[i]-(i-j)] += product
		} else {
			joins[[2]int{i, j}] += product
		}
	})
	parts.Counts = make([]int, len(reach))
	for _, pair := range slices.SortedFunc(maps.Keys(joins), func(a, b [2]int) int { return cmp.Or(a[0]-b[0], a[1]-b[1]) }) {
		parts.Counts[pair[0]]++
		parts.Columns = append(parts.Columns, pair[1])
		parts.Joins = append(parts.Joins, joins[pair])
	}
	return logDet
}
