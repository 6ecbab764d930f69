package blr

import (
	"github.com/blr/blr/internal/ard"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/evidence"
	"github.com/blr/blr/internal/linalg"
	"github.com/blr/blr/internal/moments"
	"github.com/blr/blr/internal/normaleq"
	"github.com/blr/blr/internal/parallel"
	"github.com/blr/blr/internal/prior"
)

// primalSystem is the D×D form of a problem: its sums, and never its rows.
type primalSystem struct {
	*problem
	precision linalg.Precision
	all       []*moments.Sums  // for each target
	factor    *normaleq.Factor // the latest, which targets with the same prior share
}

func newPrimalSystem(p *problem, precision linalg.Precision) (system, error) {
	if err := check.Size("the primal form's matrix", p.features, p.features); err != nil {
		return nil, err
	}
	s := &primalSystem{problem: p, precision: precision, all: []*moments.Sums{p.sums}}
	if p.data != nil {
		s.all = nil
		// In groups, because products among the targets are wasted.
		for from, group := 0, max(128, p.features); from < p.targets; from += group {
			data := *p.data
			data.Y = data.Y.Columns(from, min(from+group, p.targets))
			s.all = append(s.all, moments.Accumulate(p.team, &data, precision)...)
		}
	}
	if err := p.team.Err(); err != nil {
		return nil, err
	}
	for _, sums := range s.all {
		if err := p.checkRange(sums); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *primalSystem) columns() columns { return columnsOfSums(s.all[0], s.has(optIntercept)) }

func (s *primalSystem) isFaint(target int) bool {
	return s.all[target].Underflows(s.features, s.has(optIntercept))
}

func (s *primalSystem) whitenedGram(shape *prior.Prior, p linalg.Precision) linalg.Matrix {
	// A dense S mixes large columns with small ones, so it waits to be rounded.
	working := p
	if shape.IsDense() {
		working = max(p, s.precision)
	}
	gram := linalg.NewMatrix(s.features, s.features, working)
	s.all[0].Gram(s.team, gram, s.has(optIntercept))
	shape.WhitenGram(s.team, gram)
	if working != p {
		return gram.Clone(p)
	}
	return gram
}

func (s *primalSystem) target(target int, shape *prior.Prior) evidence.Target {
	w := parallel.Borrow()
	defer w.Return()
	cross := linalg.NewVector(s.features, linalg.Extended)
	square := s.all[target].Cross(w, cross, s.has(optIntercept), shape.Mean)
	shape.Whiten(cross)
	return evidence.Target{Vector: cross, Square: square}
}

func (s *primalSystem) products(target int) *ard.Problem {
	gram, t := s.whitenedGram(new(prior.Prior), s.precision), s.target(target, &prior.Prior{Mean: s.prior.Mean})
	gram.Mirror()
	squares := linalg.NewVector(s.features, s.precision)
	for j := range s.features {
		squares.Set(j, gram.At(j, j))
	}
	row := func(dst linalg.Vector, j int) { dst.Copy(gram.Row(j)) }
	return &ard.Problem{GramRow: row, Squares: squares, Cross: t.Vector, Square: t.Square}
}

func (s *primalSystem) solve(target int, h hyper, need accuracy) (*solution, error) {
	sums, f := s.all[target], s.factor
	if f == nil || f.Model != h.Model || f.Error > need.tolerance {
		f = normaleq.NewFactor(h.Model, s.features, s.precision)
		if bad := f.Factorize(s.team, sums, need.tolerance); bad >= 0 {
			return nil, errDependent(bad, h.Model, sums, s.data == nil)
		}
		s.factor = f
	}

	sol := &solution{hyper: h, Count: sums.Count, logDet: f.LogDet(), err: f.Error, total: sums.Squares(s.features, h.Centered)}
	sol.Slope = linalg.NewVector(s.features, linalg.Extended)
	w := parallel.Borrow()
	defer w.Return()
	f.Solve(w, &sol.Solution, sums)
	noise := s.noise.At(h.Penalty)
	if s.data != nil && !need.fromSums {
		s.refine(f, sol, target, noise)
	} else if !misfitHolds(sol, noise, s.freeRows(), need.tolerance) {
		return nil, errCloseFit
	}

	sol.pull = f.PriorGradient(linalg.ScratchVector(w, s.features, linalg.Extended), sol.Slope).Hi
	sol.form, sol.precision = &primal{h.Model, f.InvFactor, sums}, predictionPrecision(s.precision, f.Loss)
	if h.Centered {
		sol.center = sums.XMean
	}
	return sol, nil
}

// refine rereads the data while the means or the misfit fall short, as they do
// for a near-perfect fit. Each pass gains as many digits as the factor has.
func (s *primalSystem) refine(f *normaleq.Factor, sol *solution, target int, noise evidence.Noise) {
	const maxPasses = 3
	goal, rows := refinedError[s.precision], max(1, s.freeRows())
	for range maxPasses {
		if sol.MisfitError <= goal*noise.MisfitScale(rows, sol.Misfit) &&
			f.Error*sol.MisfitError <= goal*goal*noise.Variance(rows, sol.Misfit) {
			return
		}
		f.Refine(s.team, &sol.Solution, s.data, target, s.all[target])
	}
}

// misfitHolds reports whether a misfit that comes from sums alone has its
// digits, or else is lost in the rounding of double-double, and so a perfect fit.
func misfitHolds(sol *solution, noise evidence.Noise, rows, tolerance float64) bool {
	const perfect = 1e-26
	return sol.MisfitError <= tolerance*noise.MisfitScale(rows, sol.Misfit) ||
		sol.Misfit <= sol.MisfitError && sol.MisfitError <= perfect*sol.total+moments.Smallest
}
