package fit

import (
	"cmp"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/form/normaleq"
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/form/sparse"
	"github.com/blr/blr/internal/learn/evidence"
	"github.com/blr/blr/internal/learn/groups"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/internal/num/studentt"
)

// Eliminated is the primal form of sparse rows, with many columns that share no
// row taken out first.
type Eliminated struct {
	*sparse.Factor
	Model normaleq.Model
}

// NewEliminated completes a factor from its saved parts.
func NewEliminated(team *parallel.Team, b *sparse.Blocks, m normaleq.Model, invFactor linalg.Matrix) *Eliminated {
	f := sparse.NewFactor(b, m.Centered, columnPenalties(m, b.Features()), invFactor)
	f.Complete(team)
	return &Eliminated{f, m}
}

// columnPenalties returns the diagonal of λS⁻¹.
func columnPenalties(m normaleq.Model, d int) []float64 {
	penalties := make([]float64, d)
	for j := range penalties {
		penalties[j] = m.Penalty / m.Prior.Variance(j)
	}
	return penalties
}

// Precision implements [Factor].
func (e *Eliminated) Precision() linalg.Precision { return e.InvFactor.Precision() }

// Columns implements [Factor].
func (e *Eliminated) Columns() Columns { return columnsOfBlocks(e.Blocks, e.Centered) }

// Center returns the mean of x under an intercept.
func (e *Eliminated) Center() linalg.Vector { return e.Columns().mean }

// CopySums implements [Factor].
func (e *Eliminated) CopySums(team *parallel.Team) *moments.Sums {
	return e.Sums(team, e.Model.Prior.Mean)
}

// EffectiveParams implements [Factor].
func (e *Eliminated) EffectiveParams() (params float64) {
	variances, _ := e.Variances(parallel.NewTeam(1, nil))
	for j, penalty := range columnPenalties(e.Model, len(variances)) {
		params += 1 - penalty*variances[j]
	}
	return max(0, params)
}

func columnsOfBlocks(b *sparse.Blocks, centered bool) Columns {
	c := Columns{Count: b.Count, Squares: make([]float64, b.Features()), underflow: -1}
	if centered {
		c.mean = linalg.NewVector(b.Features(), linalg.Extended)
	}
	for j := range c.Squares {
		mean, squares := b.Moments(j, centered)
		if c.Squares[j] = max(0, squares); centered {
			c.mean.Set(j, mean)
		}
		if c.underflow < 0 && b.HasTiny[j] && squares < moments.Smallest {
			c.underflow = j
		}
	}
	return c
}

// With fewer levels than leastLevels, or than leastLevelShare of the columns,
// eliminating them saves too little to give up the global search for λ.
const leastLevels, leastLevelShare = 300, 0.2

// FindLevels returns the layout by which the primal form of data is best
// factorised, or nil if that is as one dense matrix.
func (s *Spec) FindLevels(data *Data) *sparse.Layout {
	if data.Rows == nil || data.Rows.X.Sparse == nil || s.Prior.IsDense() || s.Selected || s.Learn == Relevance || s.Learn == LeftOutPenalty {
		return nil
	}
	layout := sparse.LayoutOf(&data.Rows.X, true)
	if levels := len(layout.Levels); levels == 0 || !s.AsIfLarge && (levels < leastLevels || float64(levels) < leastLevelShare*float64(data.Features)) {
		return nil
	}
	return layout
}

// eliminatedSystem holds the blocks of one target at a time.
type eliminatedSystem struct {
	team      *parallel.Team
	data      *Data
	spec      *Spec
	layout    *sparse.Layout
	precision linalg.Precision

	blocks *sparse.Blocks
}

func newEliminatedSystem(team *parallel.Team, data *Data, spec *Spec, layout *sparse.Layout, precision linalg.Precision) (system, error) {
	const matrices = 10 // of that size, counting double-double twice
	if n := layout.Others(); check.Size("", matrices*n, n) != nil {
		return nil, check.Errorf(check.ErrTooLarge, "%d columns share no row, but the other %d still need dense matrices of that order; "+
			"merge or drop the rare levels of all factors but the largest", len(layout.Levels), n)
	}
	if err := check.Size("the levels' sums with the dense columns", len(layout.Levels), 2*(len(layout.Dense)+2)); err != nil {
		return nil, err
	}
	return &eliminatedSystem{team: team, data: data, spec: spec, layout: layout, precision: precision}, nil
}

// prepare sums a target.
func (s *eliminatedSystem) prepare(target int) error {
	s.blocks = sparse.Accumulate(s.team, s.data.Rows, target, s.layout, s.spec.Centered, s.spec.Prior.Mean, s.precision)
	for j := 0; j <= s.data.Features && s.team.Err() == nil; j++ {
		if _, squares := s.blocks.Moments(j, false); !(squares <= moments.Largest) {
			return s.data.Blame(check.Overflow(j, s.data.Features))
		}
	}
	return s.team.Err()
}

func (s *eliminatedSystem) solver() sparse.Solver {
	return sparse.Solver{Team: s.team, Blocks: s.blocks, Centered: s.spec.Centered, Precision: s.precision}
}

func (s *eliminatedSystem) columns() Columns { return columnsOfBlocks(s.blocks, s.spec.Centered) }
func (s *eliminatedSystem) isExact() bool    { return s.precision == linalg.Extended }

func (s *eliminatedSystem) targetSquares() float64 {
	_, squares := s.blocks.Moments(s.data.Features, s.spec.Centered)
	return max(0, squares)
}

func (s *eliminatedSystem) underflows(int) bool {
	return s.blocks.HasTiny[s.data.Features] && s.targetSquares() < moments.Smallest
}

func (s *eliminatedSystem) whitenedSquares(shape *prior.Prior) []float64 {
	return scaledSquares(s.columns(), shape)
}

func (s *eliminatedSystem) target(int, *prior.Prior) evidence.Target {
	return evidence.Target{Square: dd.Of(s.targetSquares())}
}

func (s *eliminatedSystem) grouped(shape *prior.Prior, of []int, _ int) (func(target int) groups.Form, error) {
	variances := make([]float64, len(of))
	for j := range variances {
		variances[j] = shape.Variance(j)
	}
	return func(int) groups.Form {
		form := &sparse.Grouped{Solver: s.solver(), Of: of, Variances: variances}
		form.Classify()
		return form
	}, nil
}

// errSearch explains why a search found no point with enough digits.
func (s *eliminatedSystem) errSearch(form *sparse.Grouped) error {
	if form.Bad < 0 {
		return errCloseSparseFit
	}
	return s.errDependent(form.Bad, s.spec.Model)
}

var errCloseSparseFit = imprecisef("the fit is so close that sparse sums have too few digits left for its residuals; give NoiseVar or NoisePrior at the size of the noise")

func (s *eliminatedSystem) solve(target int, m Model, tolerance float64) (*Solution, error) {
	d, solver := s.data.Features, s.solver()
	found, bad := solver.Solve(columnPenalties(m.Model, d), tolerance)
	if found == nil {
		return nil, cmp.Or(s.team.Err(), s.errDependent(bad, m))
	}
	found.Factor.Complete(s.team)
	factor := &Eliminated{found.Factor, m.Model}
	sol := &Solution{
		Model: m, Count: s.blocks.Count, Factor: factor, Center: factor.Center(), LogDet: found.LogDet, Total: s.targetSquares(),
		Error: found.Error, Precision: predictionPrecision(s.precision, found.Loss),
	}
	sol.Slope, sol.Offset = found.Coefficients()
	if sol.Misfit, sol.MisfitError = found.Misfit, found.MisfitError; !sol.MisfitHolds(tolerance) {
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

// squaresOfY returns the squares of a target itself: the blocks hold it less the prior mean's fit.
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
	switch _, squares := s.blocks.Moments(j, false); {
	case s.blocks.HasTiny[j] && squares < moments.Smallest:
		return check.Underflow(j, s.data.Features)
	case squares == 0 && (m.Penalty == 0 || m.Prior.IsFlat(j)):
		return check.Errorf(check.ErrSingular, "column %d is all zeros; drop it, or give it a prior", j)
	}
	return imprecisef("column %d is a combination of others, or too nearly so for its prior; drop it, or give it a narrower prior", j)
}
