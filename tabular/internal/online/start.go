package online

import (
	"math"
	"slices"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/nested"
	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

var errForeign = check.Errorf(check.ErrOption, "the model's posterior has a prior, or rows of unseen levels, that Fit would not give it; go online from the model of Fit")

var errTooLarge = check.Errorf(check.ErrTooLarge, "an online model has room for %d columns beside the levels of its largest factor, and a factor with By counts among them; merge rare levels", fit.MaxDenseColumns)

// newState returns a state without sums, and the width of its main factor's blocks. A filter's dense side has no such factor.
func newState(p *regression.Predictor, labels []*fields.Dictionary, target family.Result, hasMain bool) (s *State, width int, err error) {
	s = &State{fitted: p, labels: labels, starts: slices.Repeat([]int{-1}, len(p.Design.Blocks))}
	_, s.isDiscrete = target.Likelihood.(family.Revisable)
	if s.isDiscrete || target.Noise.Nu > 0 {
		s.likelihood, s.nu = target.Likelihood, target.Noise.Nu
	}
	d := s.editDesign()
	if p.Prior.IsDense() || p.Prior.Mean.Len() > 0 || p.Groups == nil || !p.Centered {
		return nil, 0, errForeign
	}
	s.penalties = p.Groups.Penalties
	// A missing level has a share in several, and cells grow with a second label.
	isBlock := func(b *terms.Block) bool {
		return hasMain && b.Levels > 0 && (b.Shares == nil || !d.WasMissing(b.By)) && !(b.Basis.Traits().ReadsLabel && len(b.Inputs) > 0)
	}
	s.main, _ = d.LargestFactor(isBlock)
	for k := range d.Blocks {
		b := &d.Blocks[k]
		if _, ok := b.Basis.(*terms.Spline); ok {
			s.splines = append(s.splines, k)
		}
		if isBlock(b) && b.By == s.main {
			s.starts[k] = width
			width += d.Width(k)
			s.shares = b.Shares
		}
		for j := d.Start[k]; j < d.Start[k+1]; j++ {
			if penalty := s.penalty(j); !check.IsFinite(penalty) || b.Group != terms.Flat && !(penalty > 0) {
				return nil, 0, errForeign
			}
		}
	}
	for place, l := range labels {
		if l.Fitted() > 0 {
			s.labelPlaces = append(s.labelPlaces, place)
		}
	}
	s.ledger = ledger{byKey: map[uint64]int{}, width: width + nested.AtDense + d.PlainColumns()}
	return s, width, nil
}

// editDesign gives s a design of its own, and returns it.
func (s *State) editDesign() *terms.Design {
	p, d := *s.fitted, *s.fitted.Design
	d.Blocks = slices.Clone(d.Blocks)
	p.Design, s.fitted = &d, &p
	return &d
}

// stateOf returns the state of a fitted predictor, whose levels the labels have.
func stateOf(p *regression.Predictor, labels []*fields.Dictionary, target family.Result) (*State, error) {
	s, width, err := newState(p, labels, target, true)
	if err != nil {
		return nil, err
	}
	d, columns := s.fitted.Design, p.Design.Columns()
	if p.Form.Kind() == form.DualForm && columns > fit.MaxDenseColumns {
		return nil, errTooLarge
	}
	products, shift := form.ProductsOf(p.Team(), p.Form, columns), make([]float64, columns+2)
	copy(shift, products.Shift.Hi[:d.PlainColumns()])
	shift[columns] = products.Shift.Hi[columns]
	isUsed := make([]bool, len(shift))
	products.Reshifted(shift, func(i, j int, _ float64) { isUsed[i] = isUsed[i] || i == j })

	full, levels := append([]float64{shift[columns], 0}, shift[:d.PlainColumns()]...), 0
	s.eachColumn(d, nil, func(j int, key terms.Key) {
		isUnseen := key.Level < 0 || key.Column < 0
		if isUnseen && isUsed[j] {
			err = errForeign
		}
		if s.starts[key.Block] >= 0 {
			levels = max(levels, key.Level+1)
		} else if isUsed[j] || d.IsCovarianceAxis(key.Block) && !isUnseen { // whose axes may turn
			s.keys = append(s.keys, key)
		}
	})
	if len(full)+len(s.keys) > fit.MaxDenseColumns {
		err = errTooLarge
	}
	if err != nil {
		return nil, err
	}
	s.run = &nested.Running{Sums: nested.NewSums(width, levels, full, len(full)+len(s.keys))}
	s.index()
	at := s.locate(d, nil)
	products.Reshifted(shift, func(i, j int, v float64) {
		if at[i] != nowhere && at[j] != nowhere {
			s.run.AddProduct(at[i], at[j], v)
		}
	})
	s.run.Count = p.Count
	s.run.N -= p.Redundant
	s.adopt(p, at)
	s.setFloors(s.run.Weight.Hi)
	s.budget = s.fullBudget()
	return s, nil
}

// setFloors finds a few rows' worth of each flat column, given the weight of all the rows. For a dummy those are rows of its own level.
func (s *State) setFloors(weight float64) {
	d, perRow := s.fitted.Design, weight/s.run.N
	if s.isDiscrete {
		perRow = max(perRow, evenWeight) // a row of a rare event says next to nothing
	}
	s.floors = s.run.Pivots(func(place int) bool {
		if place == nested.AtOnes {
			return true
		}
		k := d.BlockOf(place - nested.AtDense)
		return d.Blocks[k].Group == terms.Flat && !slices.Contains(d.Blocks[k].Aliased, place-nested.AtDense-d.Start[k])
	})
	for place, pivot := range s.floors {
		own := pivot / s.run.N
		if place == nested.AtOnes || place >= nested.AtDense && d.Traits(d.BlockOf(place-nested.AtDense)).ReadsLabel {
			own = perRow
		}
		s.floors[place] = min(pivot/2, fewRows*own)
	}
}

// eachColumn visits the columns of the blocks with levels. from holds the IDs of the
// design's levels by place, or is nil for the fitted levels.
func (s *State) eachColumn(d *terms.Design, from map[int][]int, visit func(j int, key terms.Key)) {
	id := func(place, index, count int) int {
		switch {
		case index == count-1:
			return -1
		case from == nil:
			return index
		}
		return from[place][index]
	}
	for k, b := range d.Blocks {
		for j := d.Start[k]; b.Levels > 0 && j < d.Start[k+1]; j++ {
			level := id(b.By, (j-d.Start[k])/d.Width(k), b.Levels)
			key := terms.Key{Block: k, Level: level, Column: (j - d.Start[k]) % d.Width(k)}
			if d.HasCells(k) {
				key.Column = id(b.Inputs[0], key.Column, d.Width(k))
			}
			visit(j, key)
		}
	}
}

// nowhere locates a column that the sums do not have.
const nowhere = math.MinInt

// locate returns where the sums have each column of such a design, and then y and the ones, as [nested.Sums.AddProduct] takes it.
func (s *State) locate(d *terms.Design, from map[int][]int) []int {
	at := append(slices.Repeat([]int{nowhere}, d.Columns()), nested.AtY, nested.AtOnes)
	for j := range d.PlainColumns() {
		at[j] = nested.AtDense + j
	}
	s.eachColumn(d, from, func(j int, key terms.Key) {
		if place, ok := s.places[key]; ok {
			at[j] = int(place)
		} else if start := s.starts[key.Block]; start >= 0 && key.Level >= 0 && key.Level < len(s.run.Levels) {
			at[j] = ^(key.Level*s.run.Width + start + key.Column)
		}
	})
	return at
}

// setPenalties gives each column of the sums the penalty of its group.
func (s *State) setPenalties() {
	d, p := s.fitted.Design, &s.run.Penalties
	p.Places, p.Block = append(p.Places[:0], 0, 0), p.Block[:0]
	for j := range d.PlainColumns() {
		p.Places = append(p.Places, s.penalty(j))
	}
	for _, key := range s.keys {
		p.Places = append(p.Places, s.blockPenalty(key.Block))
	}
	for k, start := range s.starts {
		for a := 0; start >= 0 && a < d.Width(k); a++ {
			p.Block = append(p.Block, s.blockPenalty(k))
		}
	}
}

// exactPenalty stands in for the penalty of a group which fitted its rows exactly. It shrinks next to nothing.
const exactPenalty = 1e-4

// adoptVariances takes the variances of a predictor of the same rows.
func (s *State) adoptVariances(p *regression.Predictor) {
	s.penalties = slices.Clone(p.Groups.Penalties)
	s.spent = p.Posterior.DoF() - p.DoF
	s.run.Misfit = p.Misfit
	s.bounds = slices.Clone(p.Groups.Bounds)
	for k, bound := range s.bounds {
		if p.Exact && bound < 0 { // without noise the ratio is at its bound, and says nothing of later rows
			s.penalties[k], s.bounds[k] = max(s.penalties[k], exactPenalty), 0
		}
	}
}

// adopt takes the variances of a predictor of the same rows, and their uncertainty. at locates its columns.
func (s *State) adopt(p *regression.Predictor, at []int) {
	s.adoptVariances(p)
	s.setPenalties()
	s.run.SetForces(p.Sensitivities.Rows, func(axis int, set func(at int, v float64)) {
		for j, v := range p.Sensitivities.HighRow(axis) {
			if at[j] != nowhere {
				set(at[j], v)
			}
		}
	})
	s.run.Refactorize(p.Team())
}
