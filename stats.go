package blr

import (
	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/moments"
	"github.com/blr/blr/internal/model/stream"
	"github.com/blr/blr/internal/num/parallel"
)

// Stats are the sufficient statistics of any number of rows, in O(D²) memory.
// The zero value is ready, and takes D from its first row.
//
// A Stats is for one goroutine: give each its own, and [Stats.Merge] them.
// Assignment does not copy the sums; merging into a zero Stats does.
type Stats struct {
	sums *moments.Sums // nil before the first row
}

var errNilStats = check.Errorf(ErrNoData, "the Stats is nil")

// sumsFor returns the sums to which rows of the given length can be added. New
// ones are not yet part of s, in case the rows turn out to be bad.
func (s *Stats) sumsFor(name string, features int) (*moments.Sums, error) {
	switch {
	case s == nil:
		return nil, errNilStats
	case s.sums != nil && s.sums.Features() != features:
		return nil, check.Errorf(ErrShape, "%s has %d columns, want %d", name, features, s.sums.Features())
	case s.sums != nil:
		return s.sums, nil
	case features == 0:
		return nil, check.Errorf(ErrShape, "%s has no columns", name)
	}
	if err := check.Size("the sums", features, features); err != nil {
		return nil, err
	}
	return moments.New(features), nil
}

// Add adds one row of weight 1.
func (s *Stats) Add(x []float64, y float64) error {
	sums, err := s.sumsFor("x", len(x))
	if err != nil {
		return err
	}
	if err := check.Row(x, y); err != nil {
		return err
	}
	w := parallel.Borrow()
	defer w.Return()
	s.sums = sums
	sums.Add(w, x, y, 1)
	return nil
}

// AddAggregate adds count rows of weight 1 that share x, given the mean of their
// y and sumSquares = Σ(y − mean)². It equals adding them one by one, N included.
// A count of 0 adds nothing, and a fraction counts as after [Stats.Decay].
//
// Do not pass counts as [Weights] instead: a weight makes one row more precise,
// so the other rows, and their spread, would be missing from the noise.
func (s *Stats) AddAggregate(x []float64, count, mean, sumSquares float64) error {
	sums, err := s.sumsFor("x", len(x))
	if err != nil {
		return err
	}
	if err := check.Aggregate(x, count, mean, sumSquares); err != nil || count == 0 {
		return err
	}
	w := parallel.Borrow()
	defer w.Return()
	s.sums = sums
	sums.AddAggregate(w, x, count, mean, sumSquares)
	return nil
}

// AddBatch adds the rows of x, at the speed of [Fit]. weights may be nil. On an
// error, none of the rows is counted.
func (s *Stats) AddBatch(x mat.Matrix, y, weights []float64) error {
	data, err := form.OfRows(x, y, weights)
	if err != nil {
		return err
	}
	sums, err := s.sumsFor("x", data.Features)
	if err != nil {
		return err
	}
	if err := stream.AddBatch(parallel.NewTeam(0, nil), sums, data); err != nil {
		return err
	}
	s.sums = sums
	return nil
}

// Merge adds the rows of t, which it leaves as it is.
func (s *Stats) Merge(t *Stats) error {
	switch {
	case s == nil:
		return errNilStats
	case t == nil:
		return check.Errorf(ErrShape, "the Stats to merge is nil")
	case t.sums == nil:
		return nil
	}
	sums, err := s.sumsFor("the Stats to merge", t.sums.Features())
	if err != nil {
		return err
	}
	if err := stream.Merge(sums, t.sums); err != nil {
		return err
	}
	s.sums = sums
	return nil
}

// Decay raises the likelihood of the rows so far to the power gamma, where
// 0 < gamma ≤ 1: their weights and their count both shrink by that factor.
//
// Under [Standardize] or [ARD], a column is fitted as one that never varied once
// the rows in which it did count for less than a millionth of a row.
func (s *Stats) Decay(gamma float64) error {
	if s == nil {
		return errNilStats
	}
	if err := check.Decay(gamma); err != nil || s.sums == nil {
		return err
	}
	s.sums.Decay(gamma)
	return nil
}

// Count returns N, the number of rows of positive weight, as decayed.
func (s *Stats) Count() float64 {
	if s == nil || s.sums == nil {
		return 0
	}
	return s.sums.N
}

// Fit returns the posterior given the rows so far, in the primal form. It takes
// every option of the function [Fit] but [Weights], [MinLeaveOneOut] and
// Force(Dual). It cannot reread the rows, so where their sums have too few digits
// left it returns [ErrSingular].
func (s *Stats) Fit(opts ...Option) (*Posterior, error) {
	c, err := fit.NewSumsConfig(opts, "Stats.Fit", fit.NoOptions)
	if err != nil {
		return nil, err
	}
	if s.Count() == 0 {
		return nil, check.Errorf(ErrNoData, "the Stats has no rows")
	}
	sums := s.sums.Clone()
	j, err := start(c, form.OfSums(sums))
	if err != nil {
		return nil, err
	}
	form.ForgetDecayed(sums, j.spec)
	post, err := j.posterior(j.team, j.data, j.spec)
	return fit.Finish(j.team, post, err)
}
