package tabular

import (
	"slices"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/tabular/internal/diagnose"
	"github.com/blr/blr/tabular/internal/family"
)

// A Summary describes a model. Its String method prints it as tables.
type Summary struct {
	Target string
	// Link is "logit" or "log" if the coefficients and the terms are on that scale, and otherwise "".
	Link string
	// Dispersion is the α of [Counts], whose variance is μ + αμ². Under [Binomial] it is the variance of the
	// log odds from row to row, if the rows show any. Otherwise it is 0.
	Dispersion float64
	// Fixed has the intercept, and then each coefficient whose prior is not learned.
	Fixed []Coefficient
	// Terms has an entry for each term with a learned variance.
	Terms []TermSummary
	// Importance has an entry for each field that some term reads, the greatest first.
	Importance []Importance
	// Covariances has an entry for each [Correlated] term. Those of [NoiseBy] come last, with
	// "NoiseBy: " before their Term, and are in units of the log of the noise variance.
	Covariances []Covariance
	// NoiseScale is at weight 1, in the target's units, or in those of its log under [Positive].
	// DoF is the degrees of freedom of the coefficients, and 0 if they are normal; under [NoiseBy] a slope may have fewer.
	NoiseScale, DoF float64
	// Nu is the degrees of freedom of the noise under [Robust], and otherwise 0.
	Nu float64
	// Discounted counts the rows of [Model.Discounted].
	Discounted int
	// NoiseLow and NoiseHigh are the range of the noise scale over the training rows,
	// at weight 1. Under [NoiseBy], NoiseScale is its geometric mean.
	NoiseLow, NoiseHigh float64
	// NoiseFixed and NoiseTerms describe the terms of [NoiseBy], in units of the log
	// of the noise variance. NoiseScale stands for their intercept.
	NoiseFixed []Coefficient
	NoiseTerms []TermSummary
	// N counts the rows of positive weight.
	N float64
	// R2 is weighted, and about the mean. Under [Robust] or [NoiseBy], it and LogEvidence take
	// the learned weights as given, so compare such models by [CrossValidateOutcomes]. Under
	// [Positive], R2 is that of the logs. For successes and counts it is that of the rates,
	// LogEvidence is a lower bound, and the figures of the noise are 0.
	R2, LogEvidence float64
	// Inferred says in plain words what the fit decided by itself.
	Inferred []string
	// Warnings are reasons to read the rest with care.
	Warnings []string
}

// A Coefficient is a fixed effect, named as Field, Field[2] or Field=level. That of
// a time is per second. As a prediction does, it counts the uncertainty of the
// learned variances.
type Coefficient struct {
	Name string
	Dist blr.Dist
}

// A TermSummary describes the columns of a term that have a learned variance.
type TermSummary struct {
	Name string
	// Size counts the columns that are not 0 in every training row.
	Size int
	// EffectiveParams is Size, less what the prior holds back.
	EffectiveParams float64
	// StdDev is the standard deviation of the term's fitted part over the training rows, in the target's units or
	// on the scale of [Summary.Link]. For a [Factor], for [Correlated] and for [Linear] with By, it is the
	// learned standard deviation of what a level adds, as in lme4.
	StdDev float64
}

// An Importance says how far a field moves the predictions.
type Importance struct {
	Field string
	// StdDev is that of the field's fitted part over the training rows, with its share of the interactions. It is in the target's units
	// or on the scale of [Summary.Link]. It is approximate for a snapshot of [Online], and for a model that an earlier release saved.
	StdDev float64
}

// A Covariance describes how the levels of a [Correlated] term differ.
type Covariance struct {
	Term string
	// Effects are the intercept, where every field is 0, and then the slopes, each in its field's own units.
	Effects []string
	StdDevs []float64
	// Correlations are 0 for an effect that does not vary.
	Correlations [][]float64
}

// noisePrefix starts the name of a covariance within NoiseBy.
const noisePrefix = "NoiseBy: "

// Summary describes the model.
func (m *Model[T]) Summary() (*Summary, error) {
	if !m.isFitted() {
		return nil, check.ErrNotFitted
	}
	r := diagnose.NewReview(m.core)
	s := &Summary{Target: r.Target, Link: r.Family.Traits().Link, DoF: r.Mean.DoF, N: r.Mean.N, Warnings: r.Warnings()}
	s.Inferred = slices.Concat(r.Training.Inferred, r.Shape.Describe(r.Inputs))
	s.Fixed, s.Terms = s.describe(r, "")
	s.Importance = convert(r.Importance(), func(i diagnose.Importance) Importance { return Importance(i) })
	s.R2, s.LogEvidence = r.Goodness()
	if dispersed, ok := r.Likelihood.(family.Dispersed); ok {
		s.Dispersion = dispersed.Dispersion()
	}
	s.NoiseScale, s.NoiseLow, s.NoiseHigh = r.NoiseScales()
	s.Nu = r.Noise.Nu
	s.Discounted = len(r.Noise.Discounts)
	if ofNoise := diagnose.NoiseReview(m.core); ofNoise != nil {
		s.NoiseFixed, s.NoiseTerms = s.describe(ofNoise, noisePrefix)
		s.NoiseFixed = s.NoiseFixed[1:]
	}
	return s, nil
}

// describe returns the terms of the mean or of the noise, and adds their covariances with a prefix to their names.
func (s *Summary) describe(r *diagnose.Review, prefix string) (fixed []Coefficient, learned []TermSummary) {
	covariances, warnings := r.Covariances(prefix)
	for _, c := range covariances {
		s.Covariances = append(s.Covariances, Covariance(c))
	}
	s.Warnings = append(s.Warnings, warnings...)
	fixed = convert(r.Coefficients(), func(c diagnose.Coefficient) Coefficient { return Coefficient(c) })
	learned = convert(r.Terms(), func(t diagnose.TermSummary) TermSummary { return TermSummary(t) })
	return fixed, learned
}
