package tabular

import (
	"slices"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/likelihood"
)

// Fit returns the model of a target field, given the terms and settings. With no
// term at all it takes [Auto].
//
// Every variance is learned. Predictions count how uncertain those are, unless
// [blr.MaxEvidence] is given; the estimates are then those of lme4 and mgcv under REML.
func Fit[T any](rows []T, target string, parts ...Part) (*Model[T], error) {
	f, team, err := start(parts)
	if err != nil {
		return nil, err
	}
	m, err := fitRows(team, rows, target, f)
	return fit.Finish(team, m, err)
}

// start checks the parts, and makes the first report of progress.
func start(parts []Part) (*formula, *parallel.Team, error) {
	f, err := newFormula(parts)
	if err != nil {
		return nil, nil, err
	}
	team, err := f.config.NewTeam()
	return f, team, err
}

// read returns the table of some rows, and the terms of their mean and their noise.
func read[T any](rows []T, target string, f *formula) (t *table, mean, noise []Term, err error) {
	if len(rows) == 0 {
		return nil, nil, nil, check.Errorf(blr.ErrNoData, "there are no rows")
	}
	s, err := fields.List(rows)
	survey := surveyorOf(rows, f)
	var ofMean, ofNoise []string
	if err == nil {
		mean, ofMean, err = f.allTerms(s, target, slices.Concat(f.weight, f.size), survey)
	}
	if err == nil && f.noise != nil {
		noise, ofNoise, err = f.noise.allTerms(s, target, slices.Concat(f.weight, f.size), survey)
	}
	if err == nil {
		t, err = readTable(rows, target, s, f, slices.Concat(mean, noise))
	}
	if err == nil && f.robust && isZeroOrOne(t.y) {
		err = check.Errorf(blr.ErrOption, "the target %q is 0 or 1, and Robust would take the rarer value for outliers; use Binary instead", target)
	}
	if err == nil {
		err = t.checkEvents(target)
	}
	if err == nil {
		t.warnOnce(slices.Concat(ofMean, ofNoise, t.loneLevels(slices.Concat(mean, noise)), t.repeats(), t.suggestTarget(target)))
		if f.kind == likelihood.Positive {
			t.y = logs(t.y)
		}
	}
	return t, mean, noise, err
}

func fitRows[T any](team *parallel.Team, rows []T, target string, f *formula) (*Model[T], error) {
	t, meanTerms, noiseTerms, err := read(rows, target, f)
	if err != nil {
		return nil, err
	}
	const afterLastFit = 0.99 // of the progress
	fitTarget := t.fitNumbers
	if t.Family.IsDiscrete() {
		fitTarget = t.fitDiscrete
	}
	last, noise, err := fitTarget(team.Part(0, afterLastFit), f, meanTerms, noiseTerms)
	if err != nil {
		return nil, err
	}
	for k := 0; noise != nil && t.rows != nil && k < len(noise.Discounts); k++ {
		noise.Discounts[k].Row = t.rows[noise.Discounts[k].Row]
	}
	t.warnOfFarValues(slices.Concat(meanTerms, noiseTerms))
	t.warnOfBias(last.Design)
	t.warnOfUnsettledAxes(last)
	c := newCore(t.layout, t.training(last, meanTerms, f.robust), target, last.Predictor(team.Part(afterLastFit, 1)), noise)
	if c.Missing, err = t.learnMissingNoise(team.Part(1, 1), c, last); err == nil {
		err = t.learnMean(team.Part(1, 1), c, last)
	}
	if err != nil {
		return nil, err
	}
	return bind[T](c)
}
