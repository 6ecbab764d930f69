package fit

import (
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/learn/ard"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// learner settles what a specification leaves open of the prior. It keeps what
// the targets can share, and reads the rows only for their leave-one-out errors.
type learner struct {
	team      *parallel.Team
	data      *form.Data
	spec      *form.Spec
	products  form.Products
	whole     form.WholeGram // or nil
	precision linalg.Precision

	shape   *prior.Prior // the given prior, standardised if that was asked
	penalty *penaltySearch
	groups  *groupSearch
	leftOut *leaveOutSearch
}

func newLearner(team *parallel.Team, data *form.Data, spec *form.Spec, p form.Products, precision linalg.Precision) *learner {
	whole, _ := p.(form.WholeGram)
	return &learner{team: team, data: data, spec: spec, products: p, whole: whole, precision: precision}
}

// learn returns the model of a target, with λ and S settled.
func (l *learner) learn(target int) (m form.Model, peak *foundPeak, err error) {
	if l.spec.Noise.Var < moments.Tiny && l.products.Underflows(target) {
		return m, nil, check.Underflow(l.data.Features, l.data.Features)
	}
	if l.shape == nil {
		if l.shape, err = l.startingShape(); err != nil {
			return m, nil, err
		}
	}
	m = l.spec.Model
	m.Prior = l.shape
	switch l.spec.Learn {
	case form.Penalty, form.LeftOutPenalty:
		if len(m.Prior.Flat) == l.data.Features && m.Noise.PriorVar == 0 { // λ bears on nothing
			return l.at(m, 1), nil, nil
		}
		if l.spec.Learn == form.LeftOutPenalty {
			m, err = l.leastLeftOut(target, m)
			return m, nil, err
		}
		if l.penalty == nil {
			l.penalty = l.newPenaltySearch()
		}
		if l.whole == nil {
			m, err = l.penalty.climb(target, m)
			return m, nil, err
		}
		return l.penalty.find(target, m)
	case form.Grouped:
		if l.groups == nil {
			if l.groups, err = l.newGroupSearch(); err != nil {
				return m, nil, err
			}
		}
		m, err = l.groups.find(target, m)
	case form.Relevance:
		m.Selected = true
		m.Prior, err = l.learnRelevance(target)
	}
	return l.at(m, m.Penalty), nil, err
}

// at returns m with the given λ, and the noise that goes with it.
func (l *learner) at(m form.Model, penalty float64) form.Model {
	m.Penalty, m.Noise = penalty, l.spec.Noise.At(penalty)
	return m
}

// raised returns m with the lower bound of its search moved up a step.
func (l *learner) raised(m form.Model) form.Model {
	if m.Groups != nil {
		return l.groups.raised(m)
	}
	m.Bound = -1
	return l.at(m, m.Penalty*form.RaiseFactor)
}

// checkTrace refuses a whitened Gram matrix whose trace is out of range. One of
// columns that are truly zero passes.
func (l *learner) checkTrace(trace float64) error {
	if !(trace <= moments.Largest) {
		return form.ErrPriorOverflow
	}
	if trace < moments.Smallest {
		if c := l.products.Columns(); c.Underflow >= 0 || trace > 0 {
			return check.Underflow(max(0, c.Underflow), l.data.Features)
		}
	}
	return nil
}

// startingShape returns the given prior, with the S of Standardize where the
// specification calls for it.
func (l *learner) startingShape() (*prior.Prior, error) {
	if !l.spec.Standardize && l.spec.Learn != form.Relevance || l.spec.IsFlat() {
		return l.spec.Prior, nil
	}
	return l.standardShape()
}

// standardShape returns the prior with the S of Standardize.
func (l *learner) standardShape() (*prior.Prior, error) {
	c, d := l.products.Columns(), l.data.Features
	if c.Underflow >= 0 {
		return nil, check.Underflow(c.Underflow, d)
	}
	diagonal := make([]float64, d)
	for j := range diagonal {
		diagonal[j] = 1
		if c.Varies(j) {
			diagonal[j] = c.Weight.Hi / c.Squares[j]
		}
		if !(diagonal[j] > 1/moments.Largest) {
			return nil, check.Overflow(j, d)
		}
		if !(diagonal[j] < moments.Largest) {
			return nil, check.Underflow(j, d)
		}
	}
	return l.spec.Prior.WithDiagonal(diagonal), nil
}

// learnRelevance learns a diagonal S by automatic relevance determination.
func (l *learner) learnRelevance(target int) (*prior.Prior, error) {
	problem := l.whole.ArdProblem(target, l.spec.Prior)
	problem.Noise, problem.FreeRows, problem.Precision = l.spec.Noise, l.spec.FreeRows(l.data), l.precision
	problem.Flat = l.shape.Flat
	c := l.products.Columns()
	for j := range c.Squares {
		if !c.Varies(j) {
			problem.Squares.Hi[j] = 0
		}
	}
	variances, ok := ard.Learn(l.team, problem)
	if !ok {
		return nil, form.ErrTooRough(l.data)
	}
	for j, v := range variances {
		if !(v < moments.Largest) {
			return nil, check.Underflow(j, l.data.Features)
		}
	}
	return l.spec.Prior.WithDiagonal(variances), nil
}
