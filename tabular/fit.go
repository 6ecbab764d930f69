package tabular

import (
	"github.com/blr/blr/tabular/internal/fields"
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

func start(rows fields.Source, target string, parts []Part) (*train.Call, error) {
	f, err := newFormula(parts)
	if err != nil {
		return nil, err
	}
	return train.Start(rows, target, f)
}
