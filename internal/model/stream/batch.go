package stream

import (
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/form/normaleq"
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/form/sparse"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// AddBatch adds all of the rows of data to sums, or none.
//
// Digits lost here are lost for good. So products are formed in float64 only
// if their rounding is shown to be harmless. Each batch must show it afresh:
// under decay, the rows that made it so for the last one fade away.
func AddBatch(team *parallel.Team, sums *moments.Sums, data *form.Data) error {
	if data.N == 0 {
		return data.Blame(nil)
	}
	d, n := sums.Features(), data.Rows.X.Rows
	precisions := linalg.Precisions(linalg.GramFlops(d+2, n, linalg.Float64))
	// With so few rows the test below would fail, or cost more than it can save.
	if sums.N+data.N <= float64(d) || float64(n)*linalg.Extended.Cost() < float64(d) {
		precisions = precisions[len(precisions)-1:]
	}
	var batch *moments.Sums
	for _, precision := range precisions {
		batch = sparse.AccumulateDense(team, data.Rows, precision)[0]
		if err := data.CheckRange(batch); err != nil {
			return err
		}
		if precision == linalg.Extended || suitsFloat64(team, sums, batch) {
			break
		}
	}
	return Merge(sums, batch)
}

// suitsFloat64 reports whether the two sums together keep their digits even
// under a flat prior, and so under any.
func suitsFloat64(team *parallel.Team, sums, batch *moments.Sums) bool {
	both, d := batch, sums.Features()
	if sums.N > 0 {
		both = batch.Clone()
		if !both.Merge(sums) {
			return true // the caller's merge will say so
		}
	}
	varying := make([]float64, d)
	for j := range varying {
		if both.Squares(j, true) > 0 {
			varying[j] = 1
		}
	}
	f := normaleq.NewCholesky(normaleq.Model{Centered: true, Prior: prior.Prior{}.WithDiagonal(varying)}, d, linalg.Float64)
	if f.Factorize(team, both, form.Float64Error) >= 0 {
		return false
	}
	w := parallel.Borrow()
	defer w.Return()
	sol := normaleq.Estimate{Slope: linalg.NewVector(d, linalg.Extended)}
	f.Solve(w, &sol, both)
	return sol.MisfitError <= form.Float64Error*sol.Misfit+moments.Smallest
}

// Merge adds more to sums, or leaves them as they are.
func Merge(sums, more *moments.Sums) error {
	if !sums.Merge(more) {
		return check.Errorf(check.ErrNotFinite, "the sums overflow; scale x, y or the weights down")
	}
	return nil
}
