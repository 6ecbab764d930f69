package form

import (
	"cmp"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form/elimination"
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/form/sparse"
	"github.com/blr/blr/internal/learn/evidence"
	"github.com/blr/blr/internal/learn/groups"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/internal/num/studentt"
)

// eliminatedSystem holds the sums of one target at a time.
type eliminatedSystem struct {
	team      *parallel.Team
	data      *Data
	spec      *Spec
	precision linalg.Precision

	sums   *sparse.Sums
	search *sparse.Grouped // the latest, whose matrices Solve takes over
	bad    int             // the column at which a search last failed to factorise, or −1
}

// NewEliminatedSystem checks the sizes of spec.Levels. Each target is summed by Prepare.
func NewEliminatedSystem(team *parallel.Team, data *Data, spec *Spec, precision linalg.Precision) (System, error) {
	layout := spec.Levels
	const matrices = 10 // of that size, counting double-double twice
	if n := layout.Others(); check.Size("", matrices*n, n) != nil {
		return nil, check.Errorf(check.ErrTooLarge, "%d columns share no row, but the other %d still need dense matrices of that order; "+
			"merge or drop the rare levels of all factors but the largest", len(layout.Levels), n)
	}
	if err := check.Size("the levels' sums with the dense columns", len(layout.Levels), 2*(len(layout.Dense)+2)); err != nil {
		return nil, err
	}
	return &eliminatedSystem{team: team, data: data, spec: spec, precision: precision}, nil
}

// Prepare sums a target.
func (s *eliminatedSystem) Prepare(target int) error {
	s.sums = sparse.Accumulate(s.team, s.data.Rows, target, s.spec.Levels, s.spec.Centered, s.spec.Prior.Mean, s.precision)
	return sparseMoments(s.sums, false).checkOverflow(s.team, s.data)
}

func (s *eliminatedSystem) solver() sparse.Solver {
	return sparse.Solver{Team: s.team, Sums: s.sums, Centered: s.spec.Centered, Precision: s.precision}
}

func (s *eliminatedSystem) Columns() Columns { return columnsOfSparse(s.sums, s.spec.Centered) }
func (s *eliminatedSystem) IsExact() bool    { return s.precision == linalg.Extended }

func (s *eliminatedSystem) targetSquares() float64 {
	_, squares := s.sums.Moments(s.data.Features, s.spec.Centered)
	return max(0, squares)
}

func (s *eliminatedSystem) Underflows(int) bool {
	return s.sums.HasTiny[s.data.Features] && s.targetSquares() < moments.Smallest
}

func (s *eliminatedSystem) WhitenedSquares(shape *prior.Prior) []float64 {
	return scaledSquares(s.Columns(), shape)
}

func (s *eliminatedSystem) Target(int, *prior.Prior) evidence.Target {
	return evidence.Target{Square: dd.Of(s.targetSquares())}
}

func (s *eliminatedSystem) Grouped(shape *prior.Prior, of []int, _ int) (func(target int) groups.Regression, error) {
	variances := shape.Variances(len(of))
	return func(int) groups.Regression {
		g := &sparse.Grouped{Solver: s.solver(), Groups: elimination.Groups{Of: of, Variances: variances, Bad: &s.bad}}
		g.Classify()
		s.search = g
		return g
	}, nil
}

func (s *eliminatedSystem) ErrSearch() error {
	if s.bad < 0 {
		return errCloseSparseFit
	}
	return s.errDependent(s.bad, s.spec.Model)
}

var errCloseSparseFit = imprecisef("the fit is so close that sparse sums have too few digits left for its residuals; give NoiseVar or NoisePrior at the size of the noise")

func (s *eliminatedSystem) Solve(target int, m Model, tolerance float64) (*Solution, error) {
	d, solver := s.data.Features, s.solver()
	if s.search != nil {
		solver.TakeMemory(&s.search.Solver)
	}
	found, bad := solver.Solve(columnPenalties(m.Model, d), tolerance)
	if found == nil {
		return nil, cmp.Or(s.team.Err(), s.errDependent(bad, m))
	}
	solver.Complete(found)
	factor := &Eliminated{Schur: found.Schur, Model: m.Model}
	sol := &Solution{
		Model: m, Count: s.sums.Count, Form: factor, Center: factor.Center(), LogDet: found.LogDet, Total: s.targetSquares(),
		Error: found.Error, Precision: predictionPrecision(s.precision, found.Loss()),
	}
	sol.Slope, sol.Offset = found.Coefficients()
	sol.Misfit = found.Misfit
	sol.MisfitError = found.MisfitError
	if !sol.MisfitHolds(tolerance) {
		return nil, errCloseSparseFit
	}
	if m.Centered {
		sol.LogDet -= studentt.Log(sol.Weight.Hi)
	}
	if m.Prior.Mean.Len() > 0 {
		sol.Slope.Add(m.Prior.Mean)
		sol.Total = s.squaresOfY(target)
	}
	sol.PriorMisfit = m.PriorGradient(linalg.NewVector(d, linalg.Extended), sol.Slope).Hi
	return sol, nil
}

// squaresOfY returns the squares of a target itself: the sums hold it less the prior mean's fit.
func (s *eliminatedSystem) squaresOfY(target int) float64 {
	alone := *s.data.Rows
	alone.X = alone.Y.Columns(target, target+1)
	alone.Y = alone.X
	return moments.Accumulate(s.team, &alone, linalg.Extended)[0].Squares(1, s.spec.Centered)
}

// errDependent explains why the factorisation failed at column j, or at the intercept if j is D.
func (s *eliminatedSystem) errDependent(j int, m Model) error {
	if j == s.data.Features {
		return imprecisef("the intercept is a combination of the columns, or too nearly so for their prior; drop one level of each factor that has a flat prior, or raise the penalty")
	}
	switch _, squares := s.sums.Moments(j, false); {
	case s.sums.HasTiny[j] && squares < moments.Smallest:
		return check.Underflow(j, s.data.Features)
	case squares == 0 && (m.Penalty == 0 || m.Prior.IsFlat(j)):
		return check.Errorf(check.ErrSingular, "column %d is all zeros; drop it, or give it a prior", check.Column(j))
	}
	return imprecisef("column %d is a combination of others, or too nearly so for its prior; drop it, or give it a narrower prior", check.Column(j))
}
