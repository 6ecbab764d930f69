package tabular

import (
	"slices"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/likelihood"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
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
		mean, ofMean, err = f.allTerms(s, target, f.weight, survey)
	}
	if err == nil && f.noise != nil {
		noise, ofNoise, err = f.noise.allTerms(s, target, f.weight, survey)
	}
	if err == nil {
		t, err = readTable(rows, target, s, f, slices.Concat(mean, noise))
	}
	if err == nil && f.robust && isZeroOrOne(t.y) {
		err = check.Errorf(blr.ErrOption, "the target %q is 0 or 1, and Robust would take the rarer value for outliers; leave Robust out", target)
	}
	if err == nil {
		t.warnOnce(slices.Concat(ofMean, ofNoise, t.loneLevels(slices.Concat(mean, noise)), t.repeats()))
	}
	return t, mean, noise, err
}

func fitRows[T any](team *parallel.Team, rows []T, target string, f *formula) (*Model[T], error) {
	t, meanTerms, noiseTerms, err := read(rows, target, f)
	if err != nil {
		return nil, err
	}
	// The progress that is reported at the end of each step.
	const afterOnlyFit, afterFirstFit, afterLastFit = 0.9, 0.3, 0.99
	var noise *likelihood.Parameters
	accuracy, done, hasRounds := fit.Coarse, afterFirstFit, f.robust || f.noise != nil
	if !hasRounds {
		accuracy, done = fit.Full, afterOnlyFit
	}
	additive := done
	if f.auto && !f.robust { // whose search for a surface takes most of the time
		accuracy, additive = fit.Coarse, done/5
	}
	last, err := t.regress(team.Part(0, additive), f.config, meanTerms, t.y, t.weights, accuracy)
	if err == nil {
		last, err = t.weighFar(team.Part(additive, additive), last, meanTerms, accuracy)
	}
	if err == nil && !f.robust {
		last, err = t.withInteraction(team.Part(additive, done), last, meanTerms)
	}
	switch rest := team.Part(done, afterLastFit); {
	case err != nil:
	case hasRounds:
		last, noise, err = t.learnNoise(rest, f, last, meanTerms, noiseTerms)
	case last.IsCoarse():
		last, err = last.Refit(rest, t.y, t.weights, fit.Full)
	}
	if err != nil {
		return nil, err
	}
	for k := 0; noise != nil && t.rows != nil && k < len(noise.Discounts); k++ {
		noise.Discounts[k].Row = t.rows[noise.Discounts[k].Row]
	}
	t.warnOfFarValues(slices.Concat(meanTerms, noiseTerms))
	t.warnOfBias(last.Design)
	c := newCore(t.layout, t.training(last, meanTerms, f.robust), target, last.Predictor(team.Part(afterLastFit, 1)), noise)
	if c.Missing, err = t.learnMissingNoise(team.Part(1, 1), c, last); err != nil {
		return nil, err
	}
	return bind[T](c)
}

// learnNoise runs the rounds of the formula's likelihood. Outliers hide an interaction,
// or pass for one, so under Robust Auto seeks its surface only once they are discounted.
func (t *table) learnNoise(team *parallel.Team, f *formula, first *regression.Fit, meanTerms, noiseTerms []Term) (*regression.Fit, *likelihood.Parameters, error) {
	const afterRounds, afterSearch = 0.2, 0.5
	if !f.robust || !f.auto {
		return likelihood.Learn(team, t.learner(f, noiseTerms), first)
	}
	additive, noise, err := likelihood.Learn(team.Part(0, afterRounds), t.learner(f, noiseTerms), first)
	if err != nil {
		return nil, nil, err
	}
	richer, err := t.withInteraction(team.Part(afterRounds, afterSearch), additive, meanTerms)
	if err != nil || richer == additive {
		return additive, noise, err
	}
	return likelihood.Learn(team.Part(afterSearch, 1), t.learner(f, noiseTerms), richer)
}

// learner returns that of the formula's likelihood, or nil if one fit is all that it needs.
func (t *table) learner(f *formula, noiseTerms []Term) likelihood.Learner {
	noise := likelihood.Normal
	if f.robust {
		noise = likelihood.StudentT
	}
	switch {
	case noiseTerms != nil:
		return likelihood.Uneven(noise(t.y, t.weights), func(team *parallel.Team, response []float64) (*regression.Fit, error) {
			return t.regress(team, f.config.WithKnownNoise(likelihood.SquareVariance), noiseTerms, response, nil, fit.Coarse)
		})
	case f.robust:
		return noise(t.y, t.weights)
	}
	return nil
}

// regress fits some terms to a response under normal noise.
func (t *table) regress(team *parallel.Team, config *fit.Config, list []Term, response, weights []float64, accuracy fit.Accuracy) (*regression.Fit, error) {
	for _, term := range list { // before the work of building it
		if term.sizeOrDefault() > terms.MaxSize && (len(t.y) > terms.MaxSize || term.kind == seasonal) { // few rows bound knots, but not harmonics
			return nil, regression.ErrTooLarge(term.name())
		}
	}
	blocks, names := t.blocksOf(team, list)
	return regression.Problem{Config: config, Values: t.values, AllowMissing: t.AllowMissing, Names: names, FieldAt: inputs(t.Inputs).nameAt}.Fit(team, blocks, response, weights, accuracy)
}
