package blr

import (
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/bridge"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/learn/evidence"
	"github.com/blr/blr/internal/model/covariance"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// optionSet has a bit for each kind of option.
type optionSet uint

const (
	optNoiseVar optionSet = 1 << iota
	optPriorVar
	optPenalty
	optPriorMean
	optPriorShape
	optPriorCov
	optNoisePrior
	optMaxEvidence
	optIntercept
	optWeights
	optStandardize
	optARD
	optFlat
	optGroups
	optMinLeaveOneOut
	optForce
	optWorkers
	optProgress
	optFlatPrior // Penalty(0), when FitML implies it

	noOptions optionSet = 0

	anyPriorVar   = optPriorVar | optPriorCov
	anyPriorShape = optPriorShape | optPriorCov
	anyPrior      = anyPriorVar | anyPriorShape | optPenalty | optPriorMean | optNoisePrior | optMaxEvidence | optStandardize | optARD | optFlat | optGroups | optMinLeaveOneOut
)

// String names the first option in the set.
func (s optionSet) String() string {
	return [...]string{
		"NoiseVar", "PriorVar", "Penalty", "PriorMean", "PriorShape", "PriorCov", "NoisePrior", "MaxEvidence",
		"Intercept", "Weights", "Standardize", "ARD", "Flat", "Groups", "MinLeaveOneOut", "Force", "Workers", "Progress", "a flat prior",
	}[bits.TrailingZeros(uint(s))]
}

// flatPrior is the option that makes a fit least squares.
var flatPrior = Option{name: optFlatPrior}

// clashes lists the options that cannot be given together.
var clashes = []struct {
	one, other optionSet
	why        string
}{
	{optPriorCov, optPriorVar | optPriorShape, "PriorCov sets both the prior's variance and its shape"},
	{optNoisePrior, optNoiseVar | anyPriorVar, "the noise variance is then not integrated out"},
	{anyPriorShape, optStandardize | optARD, "both set the prior's shape"},
	{optARD, anyPriorVar | optPenalty | optMaxEvidence, "ARD learns the prior's variances, and fixes λ at 1"},
	{optMinLeaveOneOut, optPenalty | optGroups | optARD | optMaxEvidence, "each settles λ in its own way"},
	{optGroups, anyPriorVar | optPenalty | optARD, "Groups learns the prior's variances, and fixes λ at 1"},
}

// config is a list of options that have been checked against each other.
type config struct {
	given        optionSet
	noise        evidence.Noise
	penalty      float64 // λ, unless it is learned
	learned      bool
	priorMean    []float64
	priorShape   mat.Symmetric
	flat, groups []int
	weights      []float64
	form         Form
	workers      int
	progress     func(fraction float64) error
	asIfLarge    bool
}

func (c *config) has(options optionSet) bool { return c.given&options != 0 }

func (c *config) isFlat() bool { return !c.learned && c.penalty == 0 }

// newConfig applies the options of a call that cannot honour the refused ones.
func newConfig(opts []Option, call string, refused optionSet) (*config, error) {
	c := new(config)
	for i, opt := range opts {
		switch {
		case opt.name == 0:
			return nil, check.Errorf(ErrOption, "option %d is the zero Option", i)
		case opt.name&refused != 0:
			return nil, check.Errorf(ErrOption, "%s does not take %v", call, opt.name)
		case c.has(opt.name):
			return nil, check.Errorf(ErrOption, "%v is given twice", opt.name)
		}
		c.given |= opt.name
		if opt.apply != nil {
			if err := opt.apply(c); err != nil {
				return nil, err
			}
		}
	}
	for _, clash := range clashes {
		if c.has(clash.one) && c.has(clash.other) {
			return nil, check.Errorf(ErrOption, "%v cannot go with %v: %s", c.given&clash.one, c.given&clash.other, clash.why)
		}
	}
	if err := c.settleVariances(); err != nil {
		return nil, err
	}
	return c, nil
}

// settleVariances derives the third of σn², σp² and λ from any two.
func (c *config) settleVariances() error {
	noiseVar, priorVar, penalty := c.has(optNoiseVar), c.has(anyPriorVar), c.has(optPenalty|optFlatPrior)
	switch {
	case noiseVar && priorVar && penalty:
		return check.Errorf(ErrOption, "NoiseVar, %v and Penalty are all given; any two fix the third", c.given&anyPriorVar)
	case noiseVar && priorVar:
		c.penalty = c.noise.Var / c.noise.PriorVar
		if err := check.Positive("NoiseVar/PriorVar", c.penalty); err != nil {
			return err
		}
	case priorVar && penalty && c.penalty == 0:
		return check.Errorf(ErrOption, "Penalty(0) is a flat prior, which cannot go with %v", c.given&anyPriorVar)
	case priorVar && penalty:
		if err := check.Positive("Penalty·PriorVar", c.penalty*c.noise.PriorVar); err != nil {
			return err
		}
	case noiseVar && penalty && c.penalty > 0:
		if err := check.Positive("NoiseVar/Penalty", c.noise.Var/c.penalty); err != nil {
			return err
		}
	case c.has(optARD):
		c.penalty = 1
	case !penalty:
		c.learned = true
	}
	if learning := c.given & (optMaxEvidence | optMinLeaveOneOut); learning != 0 && !c.learned {
		return check.Errorf(ErrOption, "%v learns λ, but the other options fix it", learning)
	}
	if c.isFlat() && c.form == Dual {
		return check.Errorf(ErrOption, "Force(Dual) needs a proper prior: under a flat one, wide data has no unique answer")
	}
	return nil
}

// newSumsConfig is newConfig for a call that will have sums and no rows.
func newSumsConfig(opts []Option, call string, refused optionSet) (*config, error) {
	c, err := newConfig(opts, call, refused|optWeights|optMinLeaveOneOut)
	if err == nil && c.form == Dual {
		return nil, check.Errorf(ErrOption, "%s does not take Force(Dual), which needs the rows themselves", call)
	}
	return c, err
}

// newSpec returns the model for the engine, with its forms still to be chosen. It
// checks and copies the prior's mean and shape.
func (c *config) newSpec(team *parallel.Team, features int) (spec *form.Spec, err error) {
	spec = &form.Spec{Standardize: c.has(optStandardize), MaxEvidence: c.has(optMaxEvidence), AsIfLarge: c.asIfLarge}
	spec.Centered, spec.Prior, spec.Penalty, spec.Noise = c.has(optIntercept), new(prior.Prior), c.penalty, c.noise
	switch {
	case c.has(optGroups):
		spec.Learn = form.Grouped
	case c.has(optMinLeaveOneOut):
		spec.Learn = form.LeftOutPenalty
	case c.learned:
		spec.Learn = form.Penalty
	case c.has(optARD):
		spec.Learn = form.Relevance
	}
	if c.has(optPriorMean) {
		if err := check.Len("PriorMean", len(c.priorMean), features); err != nil {
			return nil, err
		}
		spec.Prior.Mean = linalg.Floats(slices.Clone(c.priorMean))
	}
	for _, j := range c.flat {
		if j < 0 || j >= features {
			return nil, check.Errorf(ErrOption, "Flat names column %d, but the columns are 0 to %d", j, features-1)
		}
	}
	spec.Prior = spec.Prior.WithFlat(c.flat, features)
	if c.has(anyPriorShape) {
		if spec.Prior, err = form.WithShape(team, spec.Prior, (c.given & anyPriorShape).String(), c.priorShape, features); err != nil {
			return nil, err
		}
	}
	if c.isFlat() {
		spec.Prior = new(prior.Prior)
	}
	if c.has(optGroups) {
		if err := check.Len("Groups", len(c.groups), features); err != nil {
			return nil, err
		}
		spec.Groups, err = form.NewGroups(c.groups, spec.Prior)
	}
	return spec, err
}

// init lends package bridge what tabular and the tests need of the root.
func init() {
	bridge.SettingsOf = func(opts any) (bridge.Settings, error) {
		c, err := newConfig(opts.([]Option), "tabular.With", ^(optWorkers | optProgress | optMaxEvidence | optNoiseVar | optNoisePrior))
		if err != nil {
			return bridge.Settings{}, err
		}
		return bridge.Settings{Workers: c.workers, Progress: c.progress, MaxEvidence: c.has(optMaxEvidence), Noise: c.noise}, nil
	}
	bridge.Posterior = func(sol *form.Solution, workers int) (any, error) { return newPosterior(sol, workers) }
	bridge.Reader = func(posterior any) covariance.Reader { return posterior.(*Posterior).fit }
	bridge.AsIfLarge = Option{optWorkers, func(c *config) error {
		c.asIfLarge = true
		return nil
	}}
}
