package tabular

import (
	"fmt"
	"math"

	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/likelihood"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// fitNumbers fits a target whose noise is added to it.
func (t *table) fitNumbers(team *parallel.Team, f *formula, meanTerms, noiseTerms []Term) (*regression.Fit, *likelihood.Parameters, error) {
	// The progress that is reported at the end of each step.
	const afterOnlyFit, afterFirstFit = 0.9, 0.3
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
		last, err = t.compareFarFits(team.Part(additive, additive), last, meanTerms, accuracy)
	}
	if err == nil && !f.robust {
		last, err = t.withInteraction(team.Part(additive, done), last, meanTerms)
	}
	switch rest := team.Part(done, 1); {
	case err != nil:
	case hasRounds:
		return t.learnNoise(rest, f, last, meanTerms, noiseTerms)
	case last.IsCoarse():
		last, err = last.Refit(rest, t.y, t.weights, fit.Full)
	}
	return last, nil, err
}

// fitDiscrete fits successes or counts. Auto seeks its surface on the working response of the additive terms.
func (t *table) fitDiscrete(team *parallel.Team, f *formula, meanTerms, _ []Term) (*regression.Fit, *likelihood.Parameters, error) {
	const afterFirstFit, afterRounds, afterSearch = 0.1, 0.3, 0.6
	learner, done := likelihood.Discrete(&t.Family, t.observations(), f.config.MaxEvidence()), afterFirstFit
	response, weights := likelihood.Working(learner, len(t.y))
	last, err := t.regress(team.Part(0, done), f.config.WithUnitNoise(), meanTerms, response, weights, fit.Coarse)
	if err == nil && f.auto {
		if last, _, err = likelihood.Learn(team.Part(done, afterRounds), learner, last, fit.Coarse); err == nil {
			last, err = t.withInteraction(team.Part(afterRounds, afterSearch), last, meanTerms)
		}
		done = afterSearch
	}
	if err != nil {
		return nil, nil, err
	}
	last, noise, err := likelihood.Learn(team.Part(done, 1), learner, last, fit.Full)
	if err == nil && t.Family.Kind == likelihood.Binomial && t.Family.Size > 0 {
		t.warnOfOverdispersion(last)
	}
	return last, noise, err
}

// warnOfOverdispersion holds Pearson's statistic of the rows with several trials against its degrees of freedom.
func (t *table) warnOfOverdispersion(last *regression.Fit) {
	const matters, standardErrors, leastEvents = 1.5, 4, 1
	var pearson, rows float64
	last.EachMean(0, len(t.y), func(i int, mean float64) {
		if weight := last.Weights[i] / t.weightOf(t.values.HighRow(i)); weight >= leastEvents { // with fewer, a row's square is too skewed
			pearson, rows = pearson+weight*(last.Response[i]-mean)*(last.Response[i]-mean), rows+1
		}
	})
	if pearson > matters*rows && pearson-rows > standardErrors*math.Sqrt(3*rows) {
		t.warnings = append(t.warnings, fmt.Sprintf("the rows vary %.3g times as much as their trials explain, so the intervals are too narrow; add a Factor of a field that has a level for each row", pearson/rows))
	}
}

// learnNoise runs the rounds of the formula's likelihood. Outliers hide an interaction,
// or pass for one, so under Robust Auto seeks its surface only once they are discounted.
func (t *table) learnNoise(team *parallel.Team, f *formula, first *regression.Fit, meanTerms, noiseTerms []Term) (*regression.Fit, *likelihood.Parameters, error) {
	const afterRounds, afterSearch = 0.2, 0.5
	if !f.robust || !f.auto {
		return likelihood.Learn(team, t.learner(f, noiseTerms), first, fit.Full)
	}
	additive, noise, err := likelihood.Learn(team.Part(0, afterRounds), t.learner(f, noiseTerms), first, fit.Full)
	if err != nil {
		return nil, nil, err
	}
	richer, err := t.withInteraction(team.Part(afterRounds, afterSearch), additive, meanTerms)
	if err != nil || richer == additive {
		return additive, noise, err
	}
	return likelihood.Learn(team.Part(afterSearch, 1), t.learner(f, noiseTerms), richer, fit.Full)
}

// learner returns the learner of a formula that has Robust, NoiseBy or both.
func (t *table) learner(f *formula, noiseTerms []Term) likelihood.Learner {
	noise := likelihood.Normal
	if f.robust {
		noise = likelihood.StudentT
	}
	if noiseTerms == nil {
		return noise(t.y, t.weights)
	}
	return likelihood.Uneven(noise(t.y, t.weights), func(team *parallel.Team, response []float64) (*regression.Fit, error) {
		return t.regress(team, f.config.WithKnownNoise(likelihood.SquareVariance), noiseTerms, response, nil, fit.Coarse)
	})
}

// regress fits some terms to a response under normal noise.
func (t *table) regress(team *parallel.Team, config *fit.Config, list []Term, response, weights []float64, accuracy fit.Accuracy) (*regression.Fit, error) {
	for _, term := range list { // before the work of building it
		if term.sizeOrDefault() > terms.MaxSize && (len(t.y) > terms.MaxSize || term.kind == seasonal) { // few rows bound knots, but not harmonics
			return nil, regression.ErrTooLarge(term.name())
		}
	}
	blocks, names := t.blocksOf(team, list)
	return regression.Problem{Config: config, Values: t.values, AllowMissing: t.AllowMissing, Names: names, Observations: t.trials(), FieldAt: inputs(t.Inputs).nameAt}.Fit(team, blocks, response, weights, accuracy)
}
