package auto

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/blr/blr/tabular/internal/formula"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/table"
	"github.com/blr/blr/tabular/internal/terms"
)

// findIdentifiers makes a label of each whole number whose values have effects in no order.
func (r *Revision) findIdentifiers(s *screen, latest *regression.Fit, fields []*reading) {
	const fewestLevels, leastGain, mayCost = 6, 10, 5
	for _, f := range fields {
		factor := termOf(terms.KindFactor, f.field)
		if f.standard == nil || f.levels == nil || f.levels.count < fewestLevels || r.has(factor) {
			continue
		}
		without := s.without(latest, f)
		own := &cells{outer: f.levels}
		found := without.judge(own)
		if !(found.gain > leastGain) || isOrdered(without.sums(own), found.variance) {
			continue
		}
		*s = *without
		s.take(own, found.variance)
		k := slices.IndexFunc(r.Terms, func(other formula.Term) bool { return isAlike(other, f.term) })
		r.Terms[k] = because(factor, "%s is read as a label, since the effects of its values follow no order", f.field)
		r.Penalties[factor.Name()] = 1 / found.variance
		r.isChanged = true
		r.LeastRise -= mayCost
		f.term, f.standard = factor, nil
		f.penalty = 1 / found.variance
	}
}

// without returns the screen of a fit that had no curve in a field of whole numbers.
func (s screen) without(latest *regression.Fit, f *reading) *screen {
	scratch := regression.Borrow()
	defer scratch.Return()
	blocks := blocksOf(latest, f.term)
	curve := slices.Repeat([]float64{math.NaN()}, f.levels.count)
	s.residuals = slices.Clone(s.residuals)
	for i, level := range f.levels.of {
		if level < 0 {
			continue
		}
		if math.IsNaN(curve[level]) {
			curve[level] = 0
			for _, k := range blocks {
				curve[level] += latest.Part(scratch, k, latest.Values.HighRow(i))
			}
		}
		s.residuals[i] += curve[level]
	}
	floats.AddConst(-stat.Mean(s.residuals, s.weights), s.residuals)
	s.measure()
	return &s
}

// isOrdered reports whether the effects of some levels follow their order: as a line or a cubic, or from each to the next.
func isOrdered(levels []cellSums, variance float64) bool {
	const chance = 0.001
	levels = slices.DeleteFunc(levels, func(own cellSums) bool { return own.information == 0 })
	n := len(levels)
	effects, weights := make([]float64, n), make([]float64, n)
	for k, own := range levels {
		effects[k] = own.total / own.information
		weights[k] = 1 / (variance + 1/own.information)
	}
	floats.AddConst(-stat.Mean(effects, weights), effects)
	powers := mat.NewDense(n, 4, nil)
	for k := range effects {
		root, u := math.Sqrt(weights[k]), 2*float64(k)/float64(n-1)-1
		powers.SetRow(k, []float64{root, root * u, root * u * u, root * u * u * u})
		effects[k] *= root
	}
	total := floats.Dot(effects, effects)
	if floats.Dot(effects[1:], effects[:n-1])/total*math.Sqrt(float64(n)) > -distuv.UnitNormal.Quantile(chance) {
		return true
	}
	for _, degree := range []int{1, 3} {
		var coefficients, fitted mat.VecDense
		basis := powers.Slice(0, n, 0, 1+degree)
		if n <= 1+degree || coefficients.SolveVec(basis, mat.NewVecDense(n, effects)) != nil {
			return true
		}
		fitted.MulVec(basis, &coefficients)
		explained, dof := mat.Dot(&fitted, &fitted), float64(n-1-degree)
		// A few levels can show little, and are seldom IDs.
		test := distuv.F{D1: float64(degree), D2: dof}
		if !(explained < total) || test.Survival(explained/float64(degree)/((total-explained)/dof)) < max(chance, 1/float64(n*n)) {
			return true
		}
	}
	return false
}

// labelsBesideCurves offers an effect for each value of a whole number, on top of its curve.
func labelsBesideCurves(_ *table.Table, fields []*reading) (all []*candidate) {
	for _, f := range fields {
		// A curve has a knot at each of fewer values.
		if f.standard != nil && f.levels != nil && f.levels.count > f.size {
			term := because(termOf(terms.KindFactor, f.field), "each value of %s has an effect of its own, beside its curve", f.field)
			all = append(all, &candidate{term: term, cells: cells{outer: f.levels}})
		}
	}
	return all
}
