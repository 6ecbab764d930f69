package fit

import "math/bits"

// An Option is the state of a blr.Option, which embeds it. It has no exported
// field or method, so that the embedding adds nothing to the API.
type Option struct {
	name  OptionSet
	apply func(*Config) error
}

func (o Option) unwrap() Option     { return o }
func (o *Option) wrap(inner Option) { *o = inner }

// holder is a type that embeds an [Option].
type holder interface{ unwrap() Option }

// NewOption returns an O that embeds the named option. apply may be nil.
func NewOption[O any, P interface {
	*O
	wrap(Option)
}](name OptionSet, apply func(*Config) error) (option O) {
	P(&option).wrap(Option{name, apply})
	return option
}

// OptionSet has a bit for each kind of option.
type OptionSet uint

const (
	OptNoiseVar OptionSet = 1 << iota
	OptPriorVar
	OptPenalty
	OptPriorMean
	OptPriorShape
	OptPriorCov
	OptNoisePrior
	OptMaxEvidence
	OptIntercept
	OptWeights
	OptStandardize
	OptARD
	OptFlat
	OptGroups
	OptMinLeaveOneOut
	OptForce
	OptWorkers
	OptProgress
	OptFlatPrior // Penalty(0), when FitML implies it

	NoOptions OptionSet = 0

	anyPriorVar   = OptPriorVar | OptPriorCov
	anyPriorShape = OptPriorShape | OptPriorCov
	AnyPrior      = anyPriorVar | anyPriorShape | OptPenalty | OptPriorMean | OptNoisePrior | OptMaxEvidence | OptStandardize | OptARD | OptFlat | OptGroups | OptMinLeaveOneOut
)

// String names the first option in the set.
func (s OptionSet) String() string {
	return [...]string{
		"NoiseVar", "PriorVar", "Penalty", "PriorMean", "PriorShape", "PriorCov", "NoisePrior", "MaxEvidence",
		"Intercept", "Weights", "Standardize", "ARD", "Flat", "Groups", "MinLeaveOneOut", "Force", "Workers", "Progress", "a flat prior",
	}[bits.TrailingZeros(uint(s))]
}
