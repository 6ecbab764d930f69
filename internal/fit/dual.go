package fit

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/ard"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/dd"
	"github.com/blr/blr/internal/design"
	"github.com/blr/blr/internal/evidence"
	"github.com/blr/blr/internal/helmert"
	"github.com/blr/blr/internal/linalg"
	"github.com/blr/blr/internal/moments"
	"github.com/blr/blr/internal/normaleq"
	"github.com/blr/blr/internal/parallel"
	"github.com/blr/blr/internal/prior"
	"github.com/blr/blr/internal/studentt"
)

// dualSystem is the N×N form of a problem.
type dualSystem struct {
	team      *parallel.Team
	data      *Data
	centered  bool
	precision linalg.Precision
	transform *helmert.Transform

	z            design.Rows
	y            linalg.Matrix // a column of y for each target
	xMean, yMean linalg.Vector
	flat         dualFlat
	base         linalg.Vector // Z·m, if the prior has a mean

	// The latest results, which targets with the same prior share.
	gramPrior *prior.Prior
	gram      linalg.Matrix // ZSZᵀ
	factor    *dualFactor
}

// dualFactor is B, factorised.
type dualFactor struct {
	normaleq.Model
	invFactor linalg.Matrix
	err, loss float64

	flatRows, flatFactor linalg.Matrix // see dualFlat.whitened
}

func newDualSystem(team *parallel.Team, data *Data, spec *Spec, precision linalg.Precision, below system) (system, error) {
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
	s := &dualSystem{team: team, data: data, centered: spec.Centered, precision: precision, transform: helmert.New(data.Rows, spec.Centered)}
	var xOK, yOK bool
	if sparse {
		z, ok := design.NewSparse(data.Rows, s.centered)
		s.z, s.xMean, xOK = z, z.Mean(), ok
	} else {
		builder := design.NewBuilder(s.transform, data.Rows.X, precision, s.spareRows(below))
		if spec.keepsDiagonalShape() {
			s.gramPrior, s.gram = spec.Prior, builder.Gram(team, spec.Prior)
		}
		s.z, s.xMean, xOK = builder.Finish(team)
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
		return nil, data.Blame(check.Overflow(Largest(s.z.ColumnSquares()), data.Features))
	case !yOK:
		return nil, data.Blame(check.Overflow(data.Features, data.Features))
	}
	var err error
	s.flat, err = newDualFlat(team, data.Rows, s.transform, spec.Prior.Flat, s.centered)
	return s, err
}

// spareRows returns the last rung's Z, whose memory a fit that climbs uses again,
// unless another target's posterior may hold it.
func (s *dualSystem) spareRows(below system) *design.Dense {
	if last, ok := below.(*dualSystem); ok && s.data.Targets == 1 && last.precision < s.precision {
		return last.z.(*design.Dense)
	}
	return nil
}

// priorFit returns Z·m. It starts from the caller's rows, because a dense Z may be
// rounded and y − Xm may be all that is left of y.
func (s *dualSystem) priorFit(mean linalg.Vector) linalg.Vector {
	if z, ok := s.z.(*design.Sparse); ok {
		base := linalg.NewVector(s.transform.Len(), linalg.Extended)
		z.MulVec(base, mean)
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

func (s *dualSystem) rowsOf(target int) DualRows {
	rows := DualRows{Count: s.transform.Count, Z: s.z, Y: s.y.Column(target), XMean: s.xMean}
	if s.centered {
		rows.YMean = s.yMean.At(target)
	}
	return rows
}

// residual returns y − Zm for a target.
func (s *dualSystem) residual(target int) linalg.Vector {
	y := s.y.Column(target)
	if s.base.Len() > 0 {
		y.Sub(s.base)
	}
	return y
}

func (s *dualSystem) columns() Columns {
	rows := s.rowsOf(0)
	return rows.Columns()
}

func (s *dualSystem) underflows(target int) bool {
	y := s.y.Column(target)
	return y.Dot(y).Hi < moments.Smallest && y.Norm() > 0
}

func (s *dualSystem) whitenedGram(shape *prior.Prior, p linalg.Precision) linalg.Matrix {
	gram := s.gramUnder(shape)
	if shape.Flat == nil {
		return gram.Clone(p)
	}
	gram = s.flat.complement.OfSymmetric(gram.Clone(s.precision))
	return gram.Clone(p)
}

func (s *dualSystem) target(target int, _ *prior.Prior) evidence.Target {
	y := s.flat.complement.OfVector(s.residual(target))
	return evidence.Target{Vector: y, Square: y.Dot(y), Dual: true}
}

func (s *dualSystem) ardProblem(target int, _ *prior.Prior) *ard.Problem {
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
func (s *dualSystem) gramUnder(shape *prior.Prior) linalg.Matrix {
	if s.gramPrior != shape {
		s.gramPrior, s.gram = shape, s.z.Gram(s.team, shape, s.precision)
	}
	return s.gram
}

// factorize inverts B. Its error estimate has three terms: rounding in B, as in
// the primal form; rounding in x − Zᵀa, against √λ; and their product, which is
// the squared error of a.
func (s *dualSystem) factorize(m normaleq.Model, tolerance float64) (*dualFactor, error) {
	gram := s.gramUnder(m.Prior)
	n, b := gram.Rows, gram.Clone(s.precision)
	var longest, heaviest float64
	for i, scale := range s.transform.Scales {
		longest, heaviest = max(longest, b.At(i, i).Hi/(scale*scale)), max(heaviest, scale*scale)
		b.Set(i, i, b.At(i, i).Add(dd.Of(m.Penalty)))
	}
	sizes := b.Diagonal()
	if n > 0 && !(sizes[Largest(sizes)] <= moments.Largest) {
		return nil, errPriorOverflow
	}

	f := &dualFactor{Model: m, invFactor: linalg.NewMatrix(n, n, s.precision), err: math.Inf(1)}
	if linalg.Cholesky(s.team, b) == n {
		linalg.Invert(s.team, f.invFactor, b)
		for i := range sizes {
			sizes[i] += moments.Smallest
		}
		loss, _ := linalg.Sensitivity(f.invFactor, sizes, 0)
		eps, reach := 2*s.precision.Epsilon(), longest*heaviest/m.Penalty
		f.err, f.loss = eps*loss+eps*math.Sqrt(reach)+eps*loss*eps*reach, max(loss, reach)
		if m.Prior.Flat != nil {
			s.factorizeFlat(f, loss*reach)
		}
	}
	if !(f.err <= tolerance) {
		return nil, imprecisef("λ = %g is too small beside the rows of x to keep 8 digits, column %d being the largest; "+
			"rescale the columns or use Standardize, or raise the penalty", m.Penalty, Largest(s.z.ColumnSquares()))
	}
	return f, nil
}

// factorizeFlat adds the flat columns to f. Their part of x − Zᵀa is not at a
// minimum, so the error of a counts in full, as does their own rounding.
func (s *dualSystem) factorizeFlat(f *dualFactor, lossOfA float64) {
	var ok bool
	if f.flatRows, f.flatFactor, ok = s.flat.whitened(s.team, f.invFactor, f.Penalty); !ok {
		f.err = math.Inf(1)
		return
	}
	squares := make([]float64, s.flat.rows.Rows)
	for k := range squares {
		squares[k] = s.flat.rows.Row(k).Dot(s.flat.rows.Row(k)).Hi
	}
	loss, _ := linalg.Sensitivity(f.flatFactor, squares, 0)
	f.loss = max(f.loss, loss, lossOfA)
	f.err += 2*s.precision.Epsilon()*math.Sqrt(loss+lossOfA) + linalg.Extended.Epsilon()*loss
}

func (s *dualSystem) isExact() bool { return s.precision == linalg.Extended }

func (s *dualSystem) holds(target int, m Model, tolerance float64) bool {
	_, err := s.solve(target, m, tolerance)
	return err == nil
}

func (s *dualSystem) solve(target int, m Model, tolerance float64) (*Solution, error) {
	if f := s.factor; f == nil || f.Model != m.Model || f.err > tolerance {
		var err error
		if s.factor, err = s.factorize(m.Model, tolerance); err != nil {
			return nil, err
		}
	}
	form := &Dual{m.Model, s.rowsOf(target), s.factor.invFactor, s.factor.flatFactor}
	sol := &Solution{
		Model: m, Count: form.Count, Factor: form, Center: s.xMean, Total: form.Y.Dot(form.Y).Hi,
		LogDet: -linalg.LogDet(form.InvFactor) - linalg.LogDet(form.FlatFactor) - float64(s.transform.Len())*studentt.Log(m.Penalty),
		Error:  s.factor.err, Precision: predictionPrecision(s.precision, s.factor.loss),
	}

	w := parallel.Borrow()
	defer w.Return()
	y := s.residual(target)
	var flatSlope linalg.Vector
	var flatFit float64 // the squares of y, if rounding in the flat columns is to act on them
	if m.Prior.Flat != nil {
		flatFit, flatSlope = y.Dot(y).Hi, s.flat.regress(s.factor, y)
	}
	alpha := y.Clone(s.precision)
	sol.Slope = linalg.NewVector(s.data.Features, s.precision)
	sol.Misfit = m.Penalty * form.SolveB(w, alpha)
	s.z.AddRowsOn(s.team, sol.Slope, 1, alpha)
	m.Prior.Whiten(sol.Slope)
	size := sol.Slope.Norm()
	sol.PriorMisfit = m.Penalty * size * size
	m.Prior.Color(sol.Slope)
	// The means are off by the factor's error times the size of y, which counts
	// for more when y is far larger than the noise allows.
	freeRows := max(1, sol.FreeRows())
	excess := sol.Misfit / (freeRows * m.Noise.Variance(freeRows, sol.Misfit))
	if s.factor.err*math.Sqrt(excess) > tolerance {
		return nil, imprecisef("NoiseVar is too small beside the residuals for the dual form to keep 8 digits; raise it, or leave it to be learned")
	}
	if s.precision == linalg.Float64 && s.precision.Epsilon()*math.Sqrt(flatFit/m.Noise.Variance(freeRows, sol.Misfit)) > tolerance {
		return nil, errCloseFit
	}
	if m.Prior.Mean.Len() > 0 || m.Prior.Flat != nil {
		sol.Slope = sol.Slope.Clone(linalg.Extended)
		sol.Slope.Scatter(m.Prior.Flat, flatSlope)
	}
	if m.Prior.Mean.Len() > 0 {
		sol.Slope.Add(m.Prior.Mean)
	}
	if m.Centered {
		sol.Offset = form.YMean.Sub(s.xMean.Dot(sol.Slope))
	}
	return sol, nil
}
