package form

import (
	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// WithShape returns base with the S that the named option gave.
func WithShape(team *parallel.Team, base *prior.Prior, name string, s mat.Symmetric, features int) (*prior.Prior, error) {
	if check.IsNilMatrix(s) {
		return nil, check.Errorf(check.ErrShape, "%s is nil", name)
	}
	if n := s.SymmetricDim(); n != features {
		return nil, check.Errorf(check.ErrShape, "%s is %d×%[2]d, want %d×%[3]d", name, n, features)
	}
	indefinite := func(row int) error {
		return check.Errorf(check.ErrSingular, "%s is not positive definite, from its row %d on", name, row)
	}
	if _, ok := s.(*mat.DiagDense); ok {
		diagonal := make([]float64, features)
		for j := range diagonal {
			if diagonal[j] = 1; !base.IsFlat(j) {
				diagonal[j] = s.At(j, j)
			}
			if !check.IsFinite(diagonal[j]) {
				return nil, check.InOption(check.Errorf(check.ErrNotFinite, "%s[%d][%[2]d] is %v", name, j, diagonal[j]))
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
	const fitOverShape, flopsPerEntry = 100, 100 // so that S gets a small share of the progress
	team.Expect(fitOverShape * linalg.GramFlops(features, features, linalg.Float64))
	dense := linalg.NewMatrix(features, features, linalg.Float64)
	for i := 0; i < features && team.Tick(flopsPerEntry*float64(features)); i++ {
		for j := i; j < features; j++ {
			v := s.At(i, j)
			if !check.IsFinite(v) {
				return nil, check.InOption(check.Errorf(check.ErrNotFinite, "%s[%d][%d] is %v", name, i, j, v))
			}
			switch {
			case i == j && base.IsFlat(i):
				v = 1
			case v != 0 && (base.IsFlat(i) || base.IsFlat(j)):
				return nil, check.Errorf(check.ErrOption, "%s couples columns %d and %d, though one of them is in Flat", name, i, j)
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
