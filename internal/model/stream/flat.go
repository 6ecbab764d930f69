package stream

import (
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/normaleq"
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// checkFlat reports whether the rows determine the flat columns, and leave some
// of y over for a noise that needs it. In a stream, later rows can mend either.
func (t *Tracker) checkFlat() error {
	m, d := t.Solution.Model, t.Sums.Features()
	flat := m.Prior.Flat
	if flat == nil {
		return nil
	}
	f := normaleq.NewCholesky(normaleq.Model{Centered: m.Centered, Prior: new(prior.Prior)}, len(flat), linalg.Extended)
	if bad := f.Factorize(nil, t.Sums.Select(flat), form.Tolerance(linalg.Extended, m)); bad >= 0 {
		if t.Sums.Underflows(flat[bad], m.Centered) {
			return check.Underflow(flat[bad], d)
		}
		return check.Errorf(check.ErrNoData, "the rows so far do not determine flat column %d; add rows in which it varies apart from the other flat columns and any intercept, or take it out of Flat", flat[bad])
	}
	if t.needsMisfit() && t.fitsExactly(t.flatFit(f.InvFactor)) {
		return errNoMisfit
	}
	return nil
}

// flatFit returns the prior's mean, with least squares for the flat columns,
// given the inverse factor of their Gram matrix.
func (t *Tracker) flatFit(invFactor linalg.Matrix) linalg.Vector {
	w := parallel.Borrow()
	defer w.Return()
	shape, d := t.Solution.Prior, t.Sums.Features()
	scratch := func(n int) linalg.Vector { return linalg.ScratchVector(w, n, linalg.Extended) }
	cross, flatCross, root, step := scratch(d), scratch(invFactor.Rows), scratch(invFactor.Rows), scratch(invFactor.Rows)
	t.Sums.Cross(w, cross, t.Solution.Centered, shape.Mean)
	flatCross.Gather(cross, shape.Flat)
	invFactor.LowerMulVec(root, flatCross)
	invFactor.AddRows(step, 1, root)
	slope := linalg.NewVector(d, linalg.Extended)
	slope.Scatter(shape.Flat, step)
	if shape.Mean.Len() > 0 {
		slope.Add(shape.Mean)
	}
	return slope
}
