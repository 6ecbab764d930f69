package form

import (
	"fmt"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/form/normaleq"
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/form/sparse"
	"github.com/blr/blr/internal/learn/ard"
	"github.com/blr/blr/internal/learn/evidence"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// primalSystem is the D×D form of a problem: its sums. It reads the rows again
// only to refine a solution, or to leave one out.
type primalSystem struct {
	team             *parallel.Team
	data             *Data
	centered, coarse bool
	precision        linalg.Precision
	all              []*moments.Sums // for each target
	flat             primalFlat
	factor           *normaleq.Cholesky // the latest, which targets with the same prior share
}

// NewPrimalSystem sums the rows, if the data is not sums already.
func NewPrimalSystem(team *parallel.Team, data *Data, spec *Spec, precision linalg.Precision) (DenseSystem, error) {
	if err := check.Size("the primal form's matrix", data.Features, data.Features); err != nil {
		if data.Rows != nil && data.Rows.X.Sparse != nil {
			err = fmt.Errorf("%w; too few columns share no row to be eliminated, or ARD, MinLeaveOneOut or a dense prior rules that out", err)
		}
		return nil, err
	}
	s := &primalSystem{team: team, data: data, centered: spec.Centered, coarse: spec.Coarse, precision: precision, all: []*moments.Sums{data.Sums}}
	if data.Rows != nil {
		s.all = nil
		// In batches, because products among the targets are wasted.
		const leastBatch = 128
		for from, batch := 0, max(leastBatch, data.Features); from < data.Targets; from += batch {
			rows := *data.Rows
			rows.Y = rows.Y.Columns(from, min(from+batch, data.Targets))
			s.all = append(s.all, sparse.AccumulateDense(team, &rows, precision)...)
		}
	}
	if err := team.Err(); err != nil {
		return nil, err
	}
	for _, sums := range s.all {
		if err := data.CheckRange(sums); err != nil {
			return nil, err
		}
	}
	var err error
	s.flat, err = newPrimalFlat(team, s.all[0], spec.Prior.Flat, s.centered)
	return s, err
}

func (s *primalSystem) Prepare(int) error { return nil }
func (s *primalSystem) ErrSearch() error  { return ErrTooFewDigits(s.data) }
func (s *primalSystem) Columns() Columns  { return columnsOfSums(s.all[0], s.centered) }

func (s *primalSystem) Underflows(target int) bool {
	return s.all[target].Underflows(s.data.Features, s.centered)
}

func (s *primalSystem) WhitenedGram(shape *prior.Prior, p linalg.Precision) linalg.Matrix {
	// A dense S mixes large columns with small ones, so it waits to be rounded.
	working := p
	if shape.IsDense() {
		working = max(p, s.precision)
	}
	if shape.Flat != nil {
		working = linalg.Extended
	}
	gram := linalg.NewMatrix(s.data.Features, s.data.Features, working)
	s.all[0].Gram(s.team, gram, s.centered)
	if shape.Flat != nil {
		s.flat.fromGram(s.team, gram)
	}
	shape.WhitenGram(s.team, gram)
	if working != p {
		return gram.Clone(p)
	}
	return gram
}

func (s *primalSystem) Target(target int, shape *prior.Prior) evidence.Target {
	w := parallel.Borrow()
	defer w.Return()
	cross := linalg.NewVector(s.data.Features, linalg.Extended)
	square := s.all[target].Cross(w, cross, s.centered, shape.Mean)
	if shape.Flat != nil {
		part := s.flat.fromVector(w, cross)
		square = square.Sub(part.Dot(part))
	}
	shape.Whiten(cross)
	return evidence.Target{Vector: cross, Square: square}
}

func (s *primalSystem) ArdProblem(target int, base *prior.Prior) *ard.Problem {
	gram, t := s.WhitenedGram(new(prior.Prior), s.precision), s.Target(target, &prior.Prior{Mean: base.Mean})
	gram.Mirror()
	squares := linalg.NewVector(s.data.Features, s.precision)
	for j := range s.data.Features {
		squares.Set(j, gram.At(j, j))
	}
	row := func(dst linalg.Vector, j int) { dst.Copy(gram.Row(j)) }
	return &ard.Problem{GramRow: row, Squares: squares, Cross: t.Vector, Square: t.Square}
}

func (s *primalSystem) IsExact() bool {
	return s.precision == linalg.Extended && s.all[0].IsExact()
}

func (s *primalSystem) Holds(target int, m Model, tolerance float64) bool {
	sol, err := s.solveFromSums(target, m, tolerance)
	return err == nil && sol.MisfitHolds(tolerance)
}

func (s *primalSystem) Solve(target int, m Model, tolerance float64) (*Solution, error) {
	sol, err := s.solveFromSums(target, m, tolerance)
	switch {
	case err != nil:
		return nil, err
	case s.coarse && sol.MisfitHolds(tolerance):
	case s.data.Rows != nil:
		s.refine(s.factor, sol, target)
	case !sol.MisfitHolds(tolerance):
		return nil, ErrCloseFit
	}
	sol.PriorMisfit = m.PriorGradient(linalg.NewVector(s.data.Features, linalg.Extended), sol.Slope).Hi
	return sol, nil
}

func (s *primalSystem) solveFromSums(target int, m Model, tolerance float64) (*Solution, error) {
	sums, f, d := s.all[target], s.factor, s.data.Features
	if f == nil || f.Model != m.Model || f.Error > tolerance {
		f = normaleq.NewCholesky(m.Model, d, s.precision)
		if bad := f.Factorize(s.team, sums, tolerance); bad >= 0 {
			return nil, ErrDependent(bad, m.Model, sums, s.data.Rows == nil)
		}
		s.factor = f
	}
	sol := &Solution{
		Model: m, Count: sums.Count, Form: &Primal{m.Model, f.InvFactor, sums},
		LogDet: f.LogDet(), Total: sums.Squares(d, m.Centered), Error: f.Error, Precision: predictionPrecision(s.precision, f.Loss),
	}
	if m.Centered {
		sol.Center = sums.XMean
	}
	sol.Slope = linalg.NewVector(d, linalg.Extended)
	w := parallel.Borrow()
	defer w.Return()
	f.Solve(w, &sol.Estimate, sums)
	return sol, nil
}

// refine rereads the data while the means or the misfit fall short, as they do
// for a near-perfect fit. Each pass gains as many digits as the factor has.
func (s *primalSystem) refine(f *normaleq.Cholesky, sol *Solution, target int) {
	const maxPasses = 3
	goal, noise, freeRows := refinedError[s.precision], sol.Noise, max(1, sol.FreeRows())
	for range maxPasses {
		if sol.MisfitError <= goal*noise.MisfitScale(freeRows, sol.Misfit) &&
			f.Error*sol.MisfitError <= goal*goal*noise.Variance(freeRows, sol.Misfit) {
			return
		}
		f.Refine(s.team, &sol.Estimate, s.data.Rows, target, s.all[target])
	}
}
