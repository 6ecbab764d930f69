package form

import (
	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form/dualrows"
	"github.com/blr/blr/internal/form/helmert"
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/learn/ard"
	"github.com/blr/blr/internal/learn/evidence"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// DualSystem is the N×N form of a problem: its rows and their products.
// dual_solve.go factorises it.
type DualSystem struct {
	team      *parallel.Team
	data      *Data
	centered  bool
	precision linalg.Precision
	transform *helmert.Transform

	z            dualrows.Rows
	dense        *dualrows.Dense // z again, or nil if it is sparse
	y            linalg.Matrix   // a column of y for each target
	xMean, yMean linalg.Vector
	flat         dualFlat
	base         linalg.Vector // Z·m, if the prior has a mean

	// The latest results, which targets with the same prior share.
	gramPrior *prior.Prior
	gram      linalg.Matrix // ZSZᵀ
	factor    *dualFactor
}

// NewDualSystem transforms the rows. It may take the memory of below, a less precise system or nil.
func NewDualSystem(team *parallel.Team, data *Data, spec *Spec, precision linalg.Precision, below *DualSystem) (*DualSystem, error) {
	n := int(data.N)
	if err := check.Size("the dual form's matrix", n, n); err != nil {
		return nil, err
	}
	sparse := data.Rows.X.Sparse != nil && !spec.Prior.IsDense()
	if err := check.Size("the dual form's copy of x", n, data.Features); err != nil && !sparse {
		return nil, err
	}
	if err := check.Size("the table of ARD", n, data.Features); err != nil && spec.Learn == Relevance {
		return nil, err
	}
	s := &DualSystem{team: team, data: data, centered: spec.Centered, precision: precision, transform: helmert.New(data.Rows, spec.Centered)}
	var xOK, yOK bool
	if sparse {
		z, ok := dualrows.NewSparse(data.Rows, s.centered)
		s.z, s.xMean, xOK = z, z.Mean(), ok
	} else {
		builder := dualrows.NewBuilder(s.transform, data.Rows.X, precision, s.spareRows(below))
		if spec.keepsDiagonalShape() {
			s.gramPrior, s.gram = spec.Prior, builder.Gram(team, spec.Prior)
		}
		s.dense, s.xMean, xOK = builder.Finish(team)
		s.z = s.dense
	}
	s.y = linalg.NewMatrix(s.transform.Len(), data.Targets, linalg.Extended)
	s.yMean, yOK = s.transform.Apply(team, s.y, data.Rows.Y)
	if spec.Prior.Mean.Len() > 0 {
		s.base = s.priorFit(spec.Prior.Mean)
	}
	switch {
	case team.Err() != nil:
		return nil, team.Err()
	case !xOK:
		return nil, data.Blame(check.Overflow(argMax(s.z.ColumnSquares()), data.Features))
	case !yOK:
		return nil, data.Blame(check.Overflow(data.Features, data.Features))
	}
	var err error
	s.flat, err = newDualFlat(team, data.Rows, s.transform, spec.Prior.Flat, s.centered)
	return s, err
}

// spareRows returns the Z of a less precise system, so that its memory is used again,
// unless another target's posterior may hold it.
func (s *DualSystem) spareRows(below *DualSystem) *dualrows.Dense {
	if below != nil && s.data.Targets == 1 && below.precision < s.precision {
		return below.dense
	}
	return nil
}

// priorFit returns Z·m. It starts from the caller's rows, because a dense Z may be
// rounded and y − Xm may be all that is left of y.
func (s *DualSystem) priorFit(mean linalg.Vector) linalg.Vector {
	if s.z.NonZeros() != nil {
		base := linalg.NewVector(s.transform.Len(), linalg.Extended)
		s.z.MulVec(base, mean)
		return base
	}
	w := parallel.Borrow()
	defer w.Return()
	parts := mat.NewDense(s.data.Rows.X.Rows, 2, nil)
	s.data.Rows.X.EachRow(w, 0, s.data.Rows.X.Rows, func(i int, row []float64) {
		fit := mean.DotExtended(linalg.Floats(row))
		parts.SetRow(i, []float64{fit.Hi, fit.Lo})
	})
	z := linalg.NewMatrix(s.transform.Len(), 2, linalg.Extended)
	s.transform.Apply(s.team, z, linalg.ViewOf(parts))
	base := z.Column(0)
	base.Add(z.Column(1))
	return base
}

func (s *DualSystem) rowsOf(target int) DualRows {
	rows := DualRows{Count: s.transform.Count, Z: s.z, Y: s.y.Column(target), XMean: s.xMean}
	if s.centered {
		rows.YMean = s.yMean.At(target)
	}
	return rows
}

// residual returns y − Zm for a target.
func (s *DualSystem) residual(target int) linalg.Vector {
	y := s.y.Column(target)
	if s.base.Len() > 0 {
		y.Sub(s.base)
	}
	return y
}

func (s *DualSystem) Columns() Columns {
	rows := s.rowsOf(0)
	return rows.Columns()
}

func (s *DualSystem) Underflows(target int) bool {
	y := s.y.Column(target)
	return y.Dot(y).Hi < moments.Smallest && y.Norm() > 0
}

func (s *DualSystem) Prepare(int) error { return nil }
func (s *DualSystem) ErrSearch() error  { return ErrTooFewDigits(s.data) }
func (s *DualSystem) IsExact() bool     { return s.precision == linalg.Extended }

func (s *DualSystem) WhitenedGram(shape *prior.Prior, p linalg.Precision) linalg.Matrix {
	gram := s.gramUnder(shape)
	if shape.Flat == nil {
		return gram.Clone(p)
	}
	gram = s.flat.complement.OfSymmetric(gram.Clone(s.precision))
	return gram.Clone(p)
}

func (s *DualSystem) Target(target int, _ *prior.Prior) evidence.Target {
	y := s.flat.complement.OfVector(s.residual(target))
	return evidence.Target{Vector: y, Square: y.Dot(y), Dual: true}
}

func (s *DualSystem) ArdProblem(target int, _ *prior.Prior) *ard.Problem {
	y := s.residual(target)
	p := &ard.Problem{
		GramRow: func(dst linalg.Vector, j int) { s.z.AddRowsOn(s.team, dst, 1, s.z.Column(j)) },
		Squares: linalg.NewVector(s.data.Features, s.precision), Cross: linalg.NewVector(s.data.Features, s.precision), Square: y.Dot(y),
	}
	s.z.AddRows(p.Cross, 1, y)
	s.z.PreciseSquares(p.Squares)
	return p
}

// gramUnder returns ZSZᵀ, which the caller must not change.
func (s *DualSystem) gramUnder(shape *prior.Prior) linalg.Matrix {
	if s.gramPrior != shape {
		s.gramPrior, s.gram = shape, s.z.Gram(s.team, shape, s.precision)
	}
	return s.gram
}
