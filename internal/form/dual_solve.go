package form

// With B = ZSZᵀ + λI and α = B⁻¹(y − Zm), the mean is m + SZᵀα and the misfit is
// λ(y − Zm)ᵀα. The fit of any flat columns is taken from y first.

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/form/normaleq"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/internal/num/studentt"
)

// dualFactor is B, factorised.
type dualFactor struct {
	normaleq.Model
	invFactor linalg.Matrix
	err, loss float64

	flatRows, flatFactor linalg.Matrix // see dualFlat.whitened
}

// factorize inverts B. Its error estimate has three terms: rounding in B, as in
// the primal form; rounding in x − Zᵀa, against √λ; and their product, which is
// the squared error of a.
func (s *DualSystem) factorize(m normaleq.Model, tolerance float64) (*dualFactor, error) {
	gram := s.gramUnder(m.Prior)
	n, b := gram.Rows, gram.Clone(s.precision)
	var longest, heaviest float64
	for i, scale := range s.transform.Scales {
		longest, heaviest = max(longest, b.At(i, i).Hi/(scale*scale)), max(heaviest, scale*scale)
		b.Set(i, i, b.At(i, i).Add(dd.Of(m.Penalty)))
	}
	sizes := b.Diagonal()
	if n > 0 && !(sizes[argMax(sizes)] <= moments.Largest) {
		return nil, ErrPriorOverflow
	}

	f := &dualFactor{Model: m, invFactor: linalg.NewMatrix(n, n, s.precision), err: math.Inf(1)}
	if linalg.Cholesky(s.team, b) == n {
		linalg.Invert(s.team, f.invFactor, b)
		floats.AddConst(moments.Smallest, sizes)
		loss, _ := linalg.Sensitivity(f.invFactor, sizes, 0)
		eps, reach := 2*s.precision.Epsilon(), longest*heaviest/m.Penalty
		f.err, f.loss = eps*loss+eps*math.Sqrt(reach)+eps*loss*eps*reach, max(loss, reach)
		if m.Prior.Flat != nil {
			s.addFlat(f, loss*reach)
		}
	}
	if !(f.err <= tolerance) {
		return nil, imprecisef("λ = %g is too small beside the rows of x to keep 8 digits, column %d being the largest; "+
			"rescale the columns or use Standardize, or raise the penalty", m.Penalty, check.Column(argMax(s.z.ColumnSquares())))
	}
	return f, nil
}

// addFlat adds the flat columns to f. Their part of x − Zᵀa is not at a
// minimum, so the error of a counts in full, as does their own rounding.
func (s *DualSystem) addFlat(f *dualFactor, lossOfA float64) {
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

func (s *DualSystem) Holds(target int, m Model, tolerance float64) bool {
	_, err := s.Solve(target, m, tolerance)
	return err == nil
}

func (s *DualSystem) Solve(target int, m Model, tolerance float64) (*Solution, error) {
	if f := s.factor; f == nil || f.Model != m.Model || f.err > tolerance {
		var err error
		if s.factor, err = s.factorize(m.Model, tolerance); err != nil {
			return nil, err
		}
	}
	form := &Dual{m.Model, s.rowsOf(target), s.factor.invFactor, s.factor.flatFactor}
	sol := &Solution{
		Model: m, Count: form.Count, Form: form, Center: s.xMean, Total: form.Y.Dot(form.Y).Hi,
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
	sol.Misfit = m.Penalty * form.solveB(w, alpha)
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
		return nil, ErrNoiseTooSmall
	}
	if s.precision == linalg.Float64 && s.precision.Epsilon()*math.Sqrt(flatFit/m.Noise.Variance(freeRows, sol.Misfit)) > tolerance {
		return nil, ErrCloseFit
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
