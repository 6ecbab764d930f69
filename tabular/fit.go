package tabular

import (
	"iter"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/sums"
	"github.com/blr/blr/tabular/internal/train"
)

// Fit returns the model of a target field, given the terms and settings. With no
// term at all it takes [Auto].
//
// Every variance is learned. Predictions count how uncertain those are, unless
// [blr.MaxEvidence] is given; the estimates are then those of lme4 and mgcv under REML.
func Fit[T any](rows []T, target string, parts ...Part) (*Model[T], error) {
	source := fields.Slice(rows)
	call, err := start(source, target, parts)
	if err != nil {
		return nil, err
	}
	fitted, err := call.Fit(call.Team, source)
	if err = call.Finish(err); err != nil {
		return nil, exported(err)
	}
	return bind[T](fitted)
}

// FitSeq is [Fit] for rows that it ranges over several times, and never holds. Its memory depends on the
// columns and the levels, and not on the rows. Up to 100,000 rows take one pass, and give what Fit gives.
//
// Of more rows, the first pass draws a sample, which misses no range, no rare target, and no level of a small
// label. That chooses the terms. Later passes add up [Sums] until the answer stops moving: one under normal
// noise, two under [Positive], and otherwise about three. The rows may come in any order, but each pass must
// have the same ones, so a query must run again each time. An error of the source ends the fit, and is wrapped.
func FitSeq[T any](rows iter.Seq2[T, error], target string, parts ...Part) (*Model[T], error) {
	return fitSeq(rows, target, sums.SampleRows, parts)
}

func fitSeq[T any](rows iter.Seq2[T, error], target string, sampleRows int, parts []Part) (*Model[T], error) {
	f, err := newFormula(parts)
	if err != nil {
		return nil, err
	}
	if rows == nil {
		return nil, check.Errorf(blr.ErrNoData, "the source of the rows is nil")
	}
	fitted, err := sums.FitSeq(rows, target, f, sampleRows)
	if err != nil {
		return nil, exported(err)
	}
	return bind[T](fitted)
}

func start(rows fields.Source, target string, parts []Part) (*train.Call, error) {
	f, err := newFormula(parts)
	if err != nil {
		return nil, err
	}
	call, err := train.Start(target, f)
	if err != nil {
		return nil, err
	}
	return call.On(rows, 1), nil
}
