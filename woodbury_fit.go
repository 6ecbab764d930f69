package blr

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/ard"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/dd"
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
	*problem
	precision linalg.Precision
	transform *helmert.Transform

	z, y         linalg.Matrix // a column of y for each target
	xMean, yMean linalg.Vector
	base         linalg.Vector // Z·m, if the prior has a mean

	// The latest results, which targets with the same prior share.
	gramPrior *prior.Prior
	gram      linalg.Matrix // ZSZᵀ
	factor    *dualFactor
}

// dualFactor is B, factorised.
type dualFactor struct {
	normaleq.Model
	w         linalg.Matrix
	err, loss float64
}

func newDualSystem(p *problem, precision linalg.Precision) (system, error) {
	n := int(p.count)
	if err := check.Size("the dual form's matrix", n, n); err != nil {
		return nil, err
	}
	if err := check.Size("the dual form's copy of x", n, p.features); err != nil {
		return nil, err
	}
	s := &dualSystem{problem: p, precision: precision, transform: helmert.New(p.data, p.has(optIntercept))}
	var xOK, yOK bool
	s.z, s.y = p.roomForRows(s.transform.Len(), precision), linalg.NewMatrix(s.transform.Len(), p.targets, linalg.Extended)
	s.xMean, xOK = s.transform.Apply(p.team, s.z, p.data.X)
	s.yMean, yOK = s.transform.Apply(p.team, s.y, p.data.Y)
	if p.prior.Mean.Len() > 0 {
		s.base = s.priorFit()
	}
	switch {
	case p.team.Err() != nil:
		return nil, p.team.Err()
	case !xOK:
		return nil, p.blame(check.Overflow(largest(s.z.ColumnSquares()), p.features))
	case !yOK:
		return nil, p.blame(check.Overflow(p.features, p.features))
	}
	return s, nil
}

// roomForRows returns memory for Z. A fit that climbs uses the last rung's again,
// unless another target's posterior may hold it.
func (p *problem) roomForRows(rows int, precision linalg.Precision) linalg.Matrix {
	if p.spareRows == nil || p.targets > 1 {
		z := linalg.NewMatrix(rows, p.features, precision)
		p.spareRows = z.Data.Hi
		return z
	}
	data := linalg.Vector{Hi: p.spareRows, Lo: make([]float64, len(p.spareRows))}
	return linalg.Matrix{Rows: rows, Cols: p.features, Stride: p.features, Data: data}
}

// priorFit returns Z·m. It starts from the caller's rows, because Z may be
// rounded and y − Xm may be all that is left of y.
func (s *dualSystem) priorFit() linalg.Vector {
	w := parallel.Borrow()
	defer w.Return()
	parts := mat.NewDense(s.data.X.Rows, 2, nil)
	s.data.X.EachRow(w, 0, s.data.X.Rows, func(i int, row []float64) {
		fit := s.prior.Mean.DotExtended(linalg.Floats(row))
		parts.SetRow(i, []float64{fit.Hi, fit.Lo})
	})
	z := linalg.NewMatrix(s.z.Rows, 2, linalg.Extended)
	s.transform.Apply(s.team, z, linalg.ViewOf(parts))
	base := z.Column(0)
	base.Add(z.Column(1))
	return base
}

func (s *dualSystem) rowsOf(target int) dualRows {
	rows := dualRows{Count: s.transform.Count, z: s.z, y: s.y.Column(target), xMean: s.xMean}
	if s.has(optIntercept) {
		rows.yMean = s.yMean.At(target)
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

func (s *dualSystem) columns() columns {
	rows := s.rowsOf(0)
	return rows.columns()
}

func (s *dualSystem) isFaint(target int) bool {
	y := s.y.Column(target)
	return underflows(y.Dot(y).Hi, &s.y, target)
}

func (s *dualSystem) whitenedGram(shape *prior.Prior, p linalg.Precision) linalg.Matrix {
	gram := s.gramUnder(shape)
	return gram.Clone(p)
}

func (s *dualSystem) target(target int, _ *prior.Prior) evidence.Target {
	y := s.residual(target)
	return evidence.Target{Vector: y, Square: y.Dot(y), Dual: true}
}

func (s *dualSystem) products(target int) *ard.Problem {
	y := s.residual(target)
	p := &ard.Problem{
		GramRow: func(dst linalg.Vector, j int) { s.z.AddRowsOn(s.team, dst, 1, s.z.Column(j)) },
		Squares: linalg.NewVector(s.features, s.precision), Cross: linalg.NewVector(s.features, s.precision), Square: y.Dot(y),
	}
	s.z.AddRows(p.Cross, 1, y)
	for i := range s.z.Rows {
		for j := range s.features {
			p.Squares.Set(j, p.Squares.At(j).Add(s.z.At(i, j).Mul(s.z.At(i, j))))
		}
	}
	return p
}

// gramUnder returns ZSZᵀ, which the caller must not change.
func (s *dualSystem) gramUnder(shape *prior.Prior) linalg.Matrix {
	if s.gramPrior != shape {
		s.gramPrior, s.gram = shape, linalg.Gram(s.team, shape.WhitenRows(s.team, s.z), s.precision, s.precision)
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
	if n > 0 && !(sizes[largest(sizes)] <= moments.Largest) {
		return nil, errPriorOverflow
	}

	f := &dualFactor{Model: m, w: linalg.NewMatrix(n, n, s.precision), err: math.Inf(1)}
	if linalg.Cholesky(s.team, b) == n {
		linalg.Invert(s.team, f.w, b)
		for i := range sizes {
			sizes[i] += moments.Smallest
		}
		loss, _ := linalg.Sensitivity(f.w, sizes, 0)
		eps, reach := 2*s.precision.Epsilon(), longest*heaviest/m.Penalty
		f.err, f.loss = eps*loss+eps*math.Sqrt(reach)+eps*loss*eps*reach, max(loss, reach)
	}
	if !(f.err <= tolerance) {
		return nil, check.Errorf(ErrSingular, "λ = %g is too small beside the rows of x to keep 8 digits, column %d being the largest; "+
			"rescale the columns or use Standardize, or raise the penalty", m.Penalty, largest(s.z.ColumnSquares()))
	}
	return f, nil
}

func (s *dualSystem) solve(target int, h hyper, need accuracy) (*solution, error) {
	if f := s.factor; f == nil || f.Model != h.Model || f.err > need.tolerance {
		var err error
		if s.factor, err = s.factorize(h.Model, need.tolerance); err != nil {
			return nil, err
		}
	}
	form := &dual{h.Model, s.rowsOf(target), s.factor.w}
	sol := &solution{
		hyper: h, Count: form.Count, center: s.xMean, total: form.y.Dot(form.y).Hi,
		logDet: -linalg.LogDet(form.w) - float64(s.z.Rows)*studentt.Log(h.Penalty),
		form:   form, err: s.factor.err, precision: predictionPrecision(s.precision, s.factor.loss),
	}

	w := parallel.Borrow()
	defer w.Return()
	alpha := s.residual(target).Clone(s.precision)
	sol.Slope = linalg.NewVector(s.features, s.precision)
	sol.Misfit = h.Penalty * form.solveB(w, alpha)
	s.z.AddRowsOn(s.team, sol.Slope, 1, alpha)
	h.Prior.Whiten(sol.Slope)
	size := sol.Slope.Norm()
	sol.pull = h.Penalty * size * size
	h.Prior.Color(sol.Slope)
	// The means are off by the factor's error times the size of y, which counts
	// for more when y is far larger than the noise allows.
	rows := max(1, s.freeRows())
	excess := sol.Misfit / (rows * s.noise.At(h.Penalty).Variance(rows, sol.Misfit))
	if s.factor.err*math.Sqrt(excess) > need.tolerance {
		return nil, check.Errorf(ErrSingular, "NoiseVar is too small beside the residuals for the dual form to keep 8 digits; raise it, or leave it to be learned")
	}
	if h.Prior.Mean.Len() > 0 {
		sol.Slope = sol.Slope.Clone(linalg.Extended)
		sol.Slope.Add(h.Prior.Mean)
	}
	if h.Centered {
		sol.Offset = form.yMean.Sub(s.xMean.Dot(sol.Slope))
	}
	return sol, nil
}
