package tabular

import (
	"context"
	"fmt"
	"slices"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/tabular/internal/formula"
)

// Auto chooses terms for each exported field, but for those given, the target, the [Weight], and those
// that another term without By names. A number gets a [Smooth], a time a damped [Trend] and a [Calendar],
// a string a [Factor] and a slice [Linear]. A field that has gaps in the training rows may have them later too.
//
// It then adds what the residuals ask for: whole numbers as labels, pairs of labels, a slope, a trend or
// cycles for each level, more detail, and a surface over the fields that act together. Each main effect stays
// in its own term. With no part for the target, it takes [Counts] or [Positive] if that predicts better.
// [Summary.Inferred] says what it chose. It may choose better in a later release; a saved model keeps its terms.
//
// A string whose values are numbers is [blr.ErrOption], since it was probably meant to
// be parsed. One that differs in most rows, as an ID does, is left out with a warning.
// An integer or a decimal with a String method is a number if it prints as an amount,
// a label if it is an enum, and both where that is unclear. The fields given are left
// out of the Auto of [NoiseBy] too.
func Auto(except ...string) Part {
	except = slices.Clone(except)
	return setting{"Auto", func(f *formula.Formula) error {
		f.Auto = true
		f.Except = except
		return nil
	}}
}

// AllowMissing lets inputs be missing. Such an input is filled from the row's other
// fields, and has an indicator with a learned variance. The interval of a row widens for
// each input that it lacks.
func AllowMissing() Part {
	return setting{"AllowMissing", func(f *formula.Formula) error {
		f.AllowMissing = true
		return nil
	}}
}

// Weight names a field of precisions, as in [blr.Weights]. A new row is predicted at
// its own weight, or at a typical one if its own is 0 or missing. For successes and counts, see [Binary].
func Weight(field string) Part {
	return setting{"Weight", func(f *formula.Formula) error {
		f.Weight = []string{field}
		return nil
	}}
}

// Robust makes the noise a Student-t with learned degrees of freedom, so that
// outliers in the target count for little; [Model.Discounted] lists them. A new
// target then has the noise's tails, and [Outcome.MeanInterval] is exact at 95%.
// A target of 0s and 1s is [blr.ErrOption].
func Robust() Part {
	return setting{"Robust", func(f *formula.Formula) error {
		f.Robust = true
		return nil
	}}
}

// NoiseBy makes the log of the noise variance a model of its own, with these terms
// or [Auto]. A [Smooth] here has 5 knots unless it is given a Size, and Auto takes
// smooths and factors alone. No term at all means Auto(). A new row's noise stays
// within the range that it had in training.
func NoiseBy(terms ...Part) Part {
	terms = slices.Clone(terms)
	return setting{"NoiseBy", func(f *formula.Formula) error {
		noise, err := newFormula(terms)
		if err != nil {
			return fmt.Errorf("%w (in NoiseBy)", err)
		}
		return f.SetNoise(noise)
	}}
}

// Context stops a fit or a validation once ctx is done. The error then wraps ctx.Err().
// The model does not keep ctx.
func Context(ctx context.Context) Part {
	return setting{"Context", func(f *formula.Formula) error {
		if check.IsNil(ctx) {
			return check.Errorf(blr.ErrOption, "Context is given a nil context")
		}
		f.Context = ctx
		return nil
	}}
}

// With passes on [blr.Workers], [blr.Progress], [blr.MaxEvidence], [blr.NoiseVar] and
// [blr.NoisePrior]. Any other option is [blr.ErrOption].
func With(opts ...blr.Option) Part { return options(slices.Clone(opts)) }

type options []blr.Option

func (o options) addTo(f *formula.Formula) error {
	f.Options = append(f.Options, o...)
	return nil
}
