package form

import (
	"cmp"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/form/helmert"
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/form/normaleq"
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// Learning sees the data with the flat columns eliminated, as the intercept is
// by centring: in the primal form by a Schur complement, and in the dual by
// turning to the rows orthogonal to them.

// factorizeFlat returns the inverse factor of the flat columns' own Gram matrix,
// given the sums of those columns alone.
func factorizeFlat(team *parallel.Team, sums *moments.Sums, flat []int, centered bool) (linalg.Matrix, error) {
	f := normaleq.NewCholesky(normaleq.Model{Centered: centered, Prior: new(prior.Prior)}, len(flat), linalg.Extended)
	if bad := f.Factorize(team, sums, RefuseError); bad >= 0 {
		return linalg.Matrix{}, errFlat(flat[bad], sums, bad, centered)
	}
	return f.InvFactor, nil
}

// primalFlat eliminates the flat columns from sums. Its zero value is for none.
type primalFlat struct {
	columns   []int
	invFactor linalg.Matrix
	explained linalg.Matrix // T, with TᵀT the part of G that they explain
}

func newPrimalFlat(team *parallel.Team, sums *moments.Sums, flat []int, centered bool) (f primalFlat, err error) {
	if len(flat) == 0 {
		return f, nil
	}
	if f.invFactor, err = factorizeFlat(team, sums.Select(flat), flat, centered); err != nil {
		return f, err
	}
	rows := linalg.NewMatrix(len(flat), sums.Features(), linalg.Extended)
	for k, j := range flat {
		sums.GramRow(rows.Row(k), j, centered)
	}
	f.columns, f.explained = flat, linalg.NewMatrix(rows.Rows, rows.Cols, linalg.Extended)
	linalg.MultiplyOn(team, f.explained, 1, linalg.Rows{Matrix: f.invFactor}, linalg.Columns{Matrix: rows}, linalg.Full)
	return f, nil
}

// fromGram takes what the flat columns explain from a Gram matrix in double-double.
func (f *primalFlat) fromGram(team *parallel.Team, gram linalg.Matrix) {
	t := linalg.Columns{Matrix: f.explained}
	linalg.MultiplyOn(team, gram, -1, t, t, linalg.Symmetric)
}

// fromVector does the same to Xᵀy or to a row, and returns its coordinates along
// the flat columns, in the worker's scratch memory.
func (f *primalFlat) fromVector(w *parallel.Worker, v linalg.Vector) linalg.Vector {
	count := len(f.columns)
	own, part := linalg.ScratchVector(w, count, linalg.Extended), linalg.ScratchVector(w, count, linalg.Extended)
	if count > 0 {
		own.Gather(v, f.columns)
		f.invFactor.LowerMulVec(part, own)
		f.explained.AddRows(v, -1, part)
	}
	return part
}

// dualFlat is the flat columns of Z. Its zero value is for none.
type dualFlat struct {
	rows       linalg.Matrix // one for each, in double-double, since y may be mostly their doing
	complement linalg.Complement
}

func newDualFlat(team *parallel.Team, data *moments.Data, transform *helmert.Transform, flat []int, centered bool) (f dualFlat, err error) {
	if len(flat) == 0 {
		return f, nil
	}
	own := *data
	own.X, own.Y = selectColumns(data.X, flat), data.Y.Columns(0, 1)
	sums := moments.Accumulate(team, &own, linalg.Extended)[0]
	if _, err := factorizeFlat(team, sums, flat, centered); err != nil {
		return f, cmp.Or(team.Err(), err)
	}
	z := linalg.NewMatrix(transform.Len(), len(flat), linalg.Extended)
	transform.Apply(team, z, own.X)
	f.rows = z.Transposed()
	f.complement = linalg.NewComplement(f.rows)
	return f, nil
}

// selectColumns is [linalg.View.Select], without a pass over the zeros of a sparse view.
func selectColumns(x linalg.View, columns []int) linalg.View {
	if x.Sparse == nil {
		return x.Select(columns)
	}
	chosen := mat.NewDense(x.Rows, len(columns), nil)
	for k, j := range columns {
		x.Read(chosen.RawMatrix().Data[k:], len(columns), 0, x.Rows, j, j+1)
	}
	return linalg.ViewOf(chosen)
}

// whitened returns V, whose rows are the flat columns times the inverse factor of
// B, and the inverse factor of their posterior precision λVVᵀ.
func (f *dualFlat) whitened(team *parallel.Team, invFactor linalg.Matrix, penalty float64) (v, flatFactor linalg.Matrix, ok bool) {
	count := f.rows.Rows
	v, flatFactor = linalg.NewMatrix(count, f.rows.Cols, linalg.Extended), linalg.NewMatrix(count, count, linalg.Extended)
	for k := range count {
		invFactor.LowerMulVec(v.Row(k), f.rows.Row(k))
	}
	gram := linalg.Gram(team, linalg.Rows{Matrix: v}, linalg.Extended, linalg.Extended)
	gram.Data.Scale(dd.Of(penalty))
	if linalg.Cholesky(team, gram) < count {
		return v, flatFactor, false
	}
	linalg.Invert(team, flatFactor, gram)
	return v, flatFactor, true
}

// regress returns the flat coefficients, by generalised least squares, and takes their fit from y.
func (f *dualFlat) regress(factor *dualFactor, y linalg.Vector) linalg.Vector {
	white, slope, half := linalg.NewVector(y.Len(), linalg.Extended), linalg.NewVector(f.rows.Rows, linalg.Extended), linalg.NewVector(f.rows.Rows, linalg.Extended)
	factor.invFactor.LowerMulVec(white, y)
	factor.flatRows.MulVec(slope, white)
	factor.flatFactor.LowerMulVec(half, slope)
	half.Scale(dd.Of(factor.Penalty))
	slope.Clear()
	factor.flatFactor.AddRows(slope, 1, half)
	f.rows.AddRows(y, -1, slope)
	return slope
}
