package form

import (
	"cmp"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form/elimination"
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/form/nested"
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/learn/evidence"
	"github.com/blr/blr/internal/learn/groups"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/internal/num/studentt"
)

// Blocks declares that each level of one factor has Width columns, which the nested form eliminates together.
type Blocks struct {
	*nested.Layout
	Width int
	// Sums stand for the rows, if there are none.
	Sums *nested.Sums
}

// nestedSystem holds the sums of the only target. It has an intercept, and a diagonal prior with mean 0.
type nestedSystem struct {
	team   *parallel.Team
	data   *Data
	bad    int // the column at which a search last failed to factorise, or −1
	sums   *nested.Sums
	layout *nested.Layout
}

// NewNestedSystem sums the rows by spec.Blocks.
func NewNestedSystem(team *parallel.Team, data *Data, spec *Spec) (System, error) {
	s := &nestedSystem{team: team, data: data, sums: spec.Blocks.Sums, layout: spec.Blocks.Layout}
	if s.sums == nil {
		s.sums = nested.Accumulate(team, data.Rows, s.layout, spec.Blocks.Width)
	}
	if err := nestedMoments(s.sums, s.layout).checkOverflow(team, data); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *nestedSystem) Prepare(int) error { return nil }
func (s *nestedSystem) Columns() Columns  { return columnsOfNested(s.sums, s.layout) }
func (s *nestedSystem) IsExact() bool     { return true } // it has no other precision

func (s *nestedSystem) targetSquares() float64 {
	_, squares := s.layout.Moments(s.sums, s.data.Features)
	return squares
}

func (s *nestedSystem) Underflows(int) bool {
	return s.targetSquares() > 0 && s.targetSquares() < moments.Smallest
}

func (s *nestedSystem) WhitenedSquares(shape *prior.Prior) []float64 {
	return scaledSquares(s.Columns(), shape)
}

func (s *nestedSystem) Target(int, *prior.Prior) evidence.Target {
	return evidence.Target{Square: dd.Of(s.targetSquares())}
}

func (s *nestedSystem) Grouped(shape *prior.Prior, of []int, _ int) (func(target int) groups.Regression, error) {
	variances := shape.Variances(len(of))
	return func(int) groups.Regression {
		return &nested.Grouped{Team: s.team, Sums: s.sums, Layout: s.layout, Groups: elimination.Groups{Of: of, Variances: variances, Bad: &s.bad}}
	}, nil
}

func (s *nestedSystem) ErrSearch() error { return s.errAt(s.bad) }

// errAt explains a failure at column j, at the intercept if j is D, or in the misfit if it is −1.
func (s *nestedSystem) errAt(j int) error {
	if j < 0 || j == s.data.Features {
		return imprecisef("the fit is so close that the levels' sums have too few digits left; give NoiseVar or NoisePrior at the size of the noise")
	}
	return imprecisef("column %d is a combination of others, or too nearly so for its prior; drop it, or give NoiseVar at the size of the noise", check.Column(j))
}

func (s *nestedSystem) Solve(_ int, m Model, tolerance float64) (*Solution, error) {
	tolerance = max(tolerance, NestedError)
	form, bad := NewNested(s.team, s.sums, s.layout, m.Model, tolerance)
	if form == nil {
		return nil, cmp.Or(s.team.Err(), s.errAt(bad))
	}
	sol := &Solution{
		Model: m, Count: s.sums.Count, Form: form, Center: form.Center(), Total: s.targetSquares(),
		LogDet: form.LogDet - studentt.Log(s.sums.Weight.Hi), Error: form.Error,
	}
	sol.Slope, sol.Offset = form.Coefficients()
	sol.Misfit = form.Misfit
	sol.MisfitError = form.MisfitError
	if !sol.MisfitHolds(tolerance) && !m.Exact {
		return nil, s.errAt(-1)
	}
	sol.PriorMisfit = m.PriorGradient(linalg.NewVector(s.data.Features, linalg.Extended), sol.Slope).Hi
	return sol, nil
}
