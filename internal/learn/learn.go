// Package learn settles what a specification leaves open of the prior, and solves
// the model that results. [Learner.Solve] is the whole route; the folders below hold
// the objectives, and know nothing of the forms.
package learn

import (
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/learn/ard"
	"github.com/blr/blr/internal/learn/groups"
	"github.com/blr/blr/internal/learn/leaveout"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Run is one attempt at a fit, in one precision.
type Run struct {
	Team      *parallel.Team
	Data      *form.Data
	Spec      *form.Spec
	Precision linalg.Precision
	// IsLast says that no more precise attempt can follow.
	IsLast bool
	// MaxError, unless it is 0, is the error that a search may have in place of float64's.
	MaxError float64
	// SpectrumFlops is the cost of a spectrum in float64, for reports of progress.
	SpectrumFlops float64
}

// Learner solves the targets of one system, and keeps what they can share.
type Learner struct {
	Run
	sys    form.System
	dense  form.DenseSystem // sys again, for the methods that need its whole Gram matrix
	search func(l *Learner, target int, m form.Model) (optimum, form.Model, error)

	shape        *prior.Prior // the given prior, standardised if that was asked
	groups       partition
	spectra      spectra
	grouped      func(target int) groups.Regression
	leaveOut     func(target int) *leaveout.Problem
	leaveOutUnit float64 // ē
}

// Global returns a learner that scans the whole range of λ in the spectrum of sys.
func Global(run Run, sys form.DenseSystem) *Learner {
	return &Learner{Run: run, sys: sys, dense: sys, search: (*Learner).searchGlobally}
}

// Local returns a learner that has only Newton's method. The specification must not
// ask for ARD or for the leave-one-out error.
func Local(run Run, sys form.System) *Learner {
	return &Learner{Run: run, sys: sys, search: (*Learner).searchLocally}
}

// Solve learns the model of a target, and returns its solution.
func (l *Learner) Solve(target int) (*form.Solution, error) {
	if err := l.prepare(target); err != nil {
		return nil, err
	}
	m, err := l.model(target)
	if err != nil {
		return nil, err
	}
	sol, failure := l.sys.Solve(target, m, l.Spec.Loosened(form.Tolerance(l.Precision, m)))
	if !l.IsLast || !l.Spec.LearnsPenalties() || !form.IsImprecise(failure) {
		return sol, failure
	}
	// Data without noise on dependent columns asks for a λ too small to solve.
	for range maxRaises {
		m = l.raised(m)
		if sol, err := l.sys.Solve(target, m, form.Tolerance(l.Precision, m)); !form.IsImprecise(err) || l.Team.Err() != nil {
			return sol, err
		}
	}
	return nil, failure
}

// prepare sums a target, and at the first one finds the shape and the groups of the prior.
func (l *Learner) prepare(target int) (err error) {
	if err := l.sys.Prepare(target); err != nil {
		return err
	}
	if l.Spec.Noise.Var < moments.Tiny && l.sys.Underflows(target) {
		return check.Underflow(l.Data.Features, l.Data.Features)
	}
	if l.shape != nil {
		return nil
	}
	l.shape = l.Spec.Prior
	if (l.Spec.Standardize || l.Spec.Learn == form.Relevance) && !l.Spec.IsFlat() {
		if l.shape, err = l.standardShape(); err != nil {
			return err
		}
	}
	switch l.Spec.Learn {
	case form.Penalty:
		l.poolColumns()
	case form.Grouped:
		return l.groupColumns()
	}
	return nil
}

// model returns the model of a target, with λ and S settled.
func (l *Learner) model(target int) (m form.Model, err error) {
	m = l.Spec.Model
	m.Prior = l.shape
	switch {
	case l.Spec.Learn == form.Nothing:
		return l.at(m, m.Penalty), nil
	case l.Spec.Learn == form.Relevance:
		m.Selected = true
		m.Prior, err = l.learnRelevance(target)
		return l.at(m, m.Penalty), err
	case l.Spec.Learn != form.Grouped && len(m.Prior.Flat) == l.Data.Features && m.Noise.PriorVar == 0: // λ bears on nothing
		return l.at(m, 1), nil
	case l.Spec.Learn == form.LeftOutPenalty:
		return l.minimizeLeaveOneOut(target, m)
	}
	var best optimum
	if len(l.groups.searched) > 0 {
		if best, m, err = l.search(l, target, m); err != nil {
			return m, err
		}
	}
	return l.atOptimum(m, best)
}

// at returns m with the given λ, and the noise that goes with it.
func (l *Learner) at(m form.Model, penalty float64) form.Model {
	m.Penalty, m.Noise = penalty, l.Spec.Noise.At(penalty)
	return m
}

// checkTrace refuses a whitened Gram matrix whose trace is out of range. One of
// columns that are truly zero passes.
func (l *Learner) checkTrace(trace float64) error {
	if !(trace <= moments.Largest) {
		return form.ErrPriorOverflow
	}
	if trace < moments.Smallest {
		if c := l.sys.Columns(); c.Underflow >= 0 || trace > 0 {
			return check.Underflow(max(0, c.Underflow), l.Data.Features)
		}
	}
	return nil
}

// standardShape returns the prior with the S of Standardize.
func (l *Learner) standardShape() (*prior.Prior, error) {
	c, d := l.sys.Columns(), l.Data.Features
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
	return l.Spec.Prior.WithDiagonal(diagonal), nil
}

// learnRelevance learns a diagonal S by automatic relevance determination.
func (l *Learner) learnRelevance(target int) (*prior.Prior, error) {
	problem := l.dense.ArdProblem(target, l.Spec.Prior)
	problem.Noise, problem.FreeRows, problem.Precision = l.Spec.Noise, l.Spec.FreeRows(l.Data), l.Precision
	problem.Flat = l.shape.Flat
	c := l.sys.Columns()
	for j := range c.Squares {
		if !c.Varies(j) {
			problem.Squares.Hi[j] = 0
		}
	}
	variances, ok := ard.Learn(l.Team, problem)
	if !ok {
		return nil, form.ErrTooFewDigits(l.Data)
	}
	for j, v := range variances {
		if !(v < moments.Largest) {
			return nil, check.Underflow(j, l.Data.Features)
		}
	}
	return l.Spec.Prior.WithDiagonal(variances), nil
}

// checkVariances refuses a learned λ or σn² that is out of range.
func (l *Learner) checkVariances(m form.Model) error {
	if !check.IsFinite(m.Penalty) || !check.IsFinite(m.Noise.Var) || m.Noise.Var == 0 && !l.Spec.Noise.IsIntegrated() {
		return form.ErrVarianceRange
	}
	return nil
}
