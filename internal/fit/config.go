package fit

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/form/prior"
	"github.com/blr/blr/internal/learn/evidence"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// clashes lists the options that cannot be given together.
var clashes = []struct {
	one, other OptionSet
	why        string
}{
	{OptPriorCov, OptPriorVar | OptPriorShape, "PriorCov sets both the prior's variance and its shape"},
	{OptNoisePrior, OptNoiseVar | anyPriorVar, "the noise variance is then not integrated out"},
	{anyPriorShape, OptStandardize | OptARD, "both set the prior's shape"},
	{OptARD, anyPriorVar | OptPenalty | OptMaxEvidence, "ARD learns the prior's variances, and fixes λ at 1"},
	{OptMinLeaveOneOut, OptPenalty | OptGroups | OptARD | OptMaxEvidence, "each settles λ in its own way"},
	{OptGroups, anyPriorVar | OptPenalty | OptARD, "Groups learns the prior's variances, and fixes λ at 1"},
}

// Config is a list of options that have been checked against each other.
type Config struct {
	given        OptionSet
	Noise        evidence.Noise
	Penalty      float64 // λ, unless it is learned
	Learned      bool
	PriorMean    []float64
	PriorShape   mat.Symmetric
	Flat, Groups []int
	Weights      []float64
	Forced       []form.Kind // one form, or none to leave it to the planner
	Workers      int
	Progress     func(fraction float64) error
	AsIfLarge    bool
}

// MaxEvidence reports whether the variances are learned without a prior, and then taken as known.
func (c *Config) MaxEvidence() bool { return c.has(OptMaxEvidence) }

func (c *Config) has(options OptionSet) bool { return c.given&options != 0 }

// IsFlat reports whether every coefficient has a flat prior.
func (c *Config) IsFlat() bool { return !c.Learned && c.Penalty == 0 }

// NewConfig applies the options of a call that cannot honour the refused ones.
func NewConfig[O holder](opts []O, call string, refused OptionSet) (*Config, error) {
	c := new(Config)
	for i, held := range opts {
		opt := held.unwrap()
		switch {
		case opt.name == 0:
			return nil, check.Errorf(check.ErrOption, "option %d is the zero Option", i)
		case opt.name&refused != 0:
			return nil, check.Errorf(check.ErrOption, "%s does not take %v", call, opt.name)
		case c.has(opt.name):
			return nil, check.Errorf(check.ErrOption, "%v is given twice", opt.name)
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
			return nil, check.Errorf(check.ErrOption, "%v cannot go with %v: %s", c.given&clash.one, c.given&clash.other, clash.why)
		}
	}
	if err := c.settleVariances(); err != nil {
		return nil, err
	}
	return c, nil
}

// settleVariances derives the third of σn², σp² and λ from any two.
func (c *Config) settleVariances() (err error) {
	noiseVar, priorVar, penalty := c.has(OptNoiseVar), c.has(anyPriorVar), c.has(OptPenalty|OptFlatPrior)
	switch {
	case noiseVar && priorVar && penalty:
		return check.Errorf(check.ErrOption, "NoiseVar, %v and Penalty are all given; any two fix the third", c.given&anyPriorVar)
	case noiseVar && priorVar:
		c.Penalty = c.Noise.Var / c.Noise.PriorVar
		err = check.Positive("NoiseVar/PriorVar", c.Penalty)
	case priorVar && penalty && c.Penalty == 0:
		return check.Errorf(check.ErrOption, "Penalty(0) is a flat prior, which cannot go with %v", c.given&anyPriorVar)
	case priorVar && penalty:
		err = check.Positive("Penalty·PriorVar", c.Penalty*c.Noise.PriorVar)
	case noiseVar && penalty && c.Penalty > 0:
		err = check.Positive("NoiseVar/Penalty", c.Noise.Var/c.Penalty)
	case c.has(OptARD):
		c.Penalty = 1
	case !penalty:
		c.Learned = true
	}
	if err != nil {
		return err
	}
	if learning := c.given & (OptMaxEvidence | OptMinLeaveOneOut); learning != 0 && !c.Learned {
		return check.Errorf(check.ErrOption, "%v learns λ, but the other options fix it", learning)
	}
	if c.IsFlat() && slices.Contains(c.Forced, form.DualForm) {
		return check.Errorf(check.ErrOption, "Force(Dual) needs a proper prior: under a flat one, wide data has no unique answer")
	}
	return nil
}

// NewSumsConfig is NewConfig for a call that will have sums and no rows.
func NewSumsConfig[O holder](opts []O, call string, refused OptionSet) (*Config, error) {
	c, err := NewConfig(opts, call, refused|OptWeights|OptMinLeaveOneOut)
	if err == nil && slices.Contains(c.Forced, form.DualForm) {
		return nil, check.Errorf(check.ErrOption, "%s does not take Force(Dual), which needs the rows themselves", call)
	}
	return c, err
}

// NewSpec returns the model for the engine, with its forms still to be chosen. It
// checks and copies the prior's mean and shape.
func (c *Config) NewSpec(team *parallel.Team, features int) (spec *form.Spec, err error) {
	spec = &form.Spec{Standardize: c.has(OptStandardize), MaxEvidence: c.has(OptMaxEvidence), AsIfLarge: c.AsIfLarge}
	spec.Centered, spec.Prior, spec.Penalty, spec.Noise = c.has(OptIntercept), new(prior.Prior), c.Penalty, c.Noise
	switch {
	case c.has(OptGroups):
		spec.Learn = form.Grouped
	case c.has(OptMinLeaveOneOut):
		spec.Learn = form.LeftOutPenalty
	case c.Learned:
		spec.Learn = form.Penalty
	case c.has(OptARD):
		spec.Learn = form.Relevance
	}
	if c.has(OptPriorMean) {
		if err := check.Len("PriorMean", len(c.PriorMean), features); err != nil {
			return nil, err
		}
		spec.Prior.Mean = linalg.Floats(slices.Clone(c.PriorMean))
	}
	for _, j := range c.Flat {
		if j < 0 || j >= features {
			return nil, check.Errorf(check.ErrOption, "Flat names column %d, but the columns are 0 to %d", j, features-1)
		}
	}
	spec.Prior = spec.Prior.WithFlat(c.Flat, features)
	if c.has(anyPriorShape) {
		if spec.Prior, err = form.WithShape(team, spec.Prior, (c.given & anyPriorShape).String(), c.PriorShape, features); err != nil {
			return nil, err
		}
	}
	if c.IsFlat() {
		spec.Prior = new(prior.Prior)
	}
	if c.has(OptGroups) {
		if err := check.Len("Groups", len(c.Groups), features); err != nil {
			return nil, err
		}
		spec.Groups, err = form.NewGroups(c.Groups, spec.Prior)
	}
	return spec, err
}

// SetsNoise reports whether NoiseVar or NoisePrior was given.
func (c *Config) SetsNoise() bool { return c.has(OptNoiseVar | OptNoisePrior) }

// WithUnitNoise returns c with NoiseVar(1).
func (c Config) WithUnitNoise() *Config {
	c.given, c.Noise = c.given|OptNoiseVar, evidence.Noise{Var: 1}
	return &c
}

// WithKnownNoise returns the workers of c, and no other option but the given NoiseVar.
func (c *Config) WithKnownNoise(variance float64) *Config {
	return &Config{given: OptNoiseVar, Noise: evidence.Noise{Var: variance}, Learned: true, Workers: c.Workers}
}
