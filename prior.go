package blr

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/linalg"
	"github.com/blr/blr/internal/parallel"
	"github.com/blr/blr/internal/prior"
)

// newPrior checks and copies the prior's mean and shape.
func (c *config) newPrior(team *parallel.Team, features int) (*prior.Prior, error) {
	base := new(prior.Prior)
	if c.has(optPriorMean) {
		if err := check.Len("PriorMean", len(c.priorMean), features); err != nil {
			return nil, err
		}
		base.Mean = linalg.Floats(slices.Clone(c.priorMean))
	}
	if c.has(anyPriorShape) {
		var err error
		if base, err = withShape(team, base, (c.given & anyPriorShape).String(), c.priorShape, features); err != nil {
			return nil, err
		}
	}
	if c.isFlat() {
		return new(prior.Prior), nil
	}
	return base, nil
}

// withShape returns base with the S that the named option gave.
func withShape(team *parallel.Team, base *prior.Prior, name string, s mat.Symmetric, features int) (*prior.Prior, error) {
	if check.IsNilMatrix(s) {
		return nil, check.Errorf(ErrShape, "%s is nil", name)
	}
	if n := s.SymmetricDim(); n != features {
		return nil, check.Errorf(ErrShape, "%s is %d×%[2]d, want %d×%[3]d", name, n, features)
	}
	indefinite := func(row int) error {
		return check.Errorf(ErrSingular, "%s is not positive definite, from its row %d on", name, row)
	}
	if _, ok := s.(*mat.DiagDense); ok {
		diagonal := make([]float64, features)
		for j := range diagonal {
			diagonal[j] = s.At(j, j)
			if !check.IsFinite(diagonal[j]) {
				return nil, check.InOption(check.Errorf(ErrNotFinite, "%s[%d][%[2]d] is %v", name, j, diagonal[j]))
			}
			if diagonal[j] <= 0 {
				return nil, indefinite(j)
			}
		}
		return base.WithDiagonal(diagonal), nil
	}

	if err := check.Size(name, features, features); err != nil {
		return nil, err
	}
	team.Expect(1e2 * linalg.GramFlops(features, features, linalg.Float64)) // a small share of the fit
	dense := linalg.NewMatrix(features, features, linalg.Float64)
	for i := 0; i < features && team.Tick(100*float64(features)); i++ {
		for j := i; j < features; j++ {
			v := s.At(i, j)
			if !check.IsFinite(v) {
				return nil, check.InOption(check.Errorf(ErrNotFinite, "%s[%d][%d] is %v", name, i, j, v))
			}
			dense.Data.Hi[i*features+j] = v
		}
	}
	shaped, bad := base.WithDense(team, dense)
	if shaped == nil {
		return nil, indefinite(bad)
	}
	return shaped, nil
}
