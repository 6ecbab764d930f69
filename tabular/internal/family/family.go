// Package family has a file for each kind of target. A [Family] says which targets it takes and
// starts an [Estimator], whose result is a [Likelihood]. No other package asks which family it has.
package family

import (
	"github.com/blr/blr"
	"github.com/blr/blr/tabular/internal/noise"
	"github.com/blr/blr/tabular/internal/outcome"
	"github.com/blr/blr/tabular/internal/shape"
)

// A Family is a kind of target, before any rows are seen.
type Family interface {
	Traits() Traits
	// WantTarget says what a target must be if y is not that, and otherwise returns "".
	WantTarget(y, size float64) string
	// NewEstimator refuses rows that, taken together, cannot be fitted.
	NewEstimator(d *Data) (Estimator, error)
}

// Traits is what other packages may know of a family.
type Traits struct {
	// Name is that of the part that asks for the family, or "" for the default.
	Name string
	// Link is "logit" or "log" if the terms add up on that scale, and otherwise "".
	Link string
	// HasNoise says that noise with a variance of its own is added on that scale.
	// Otherwise the variance follows from the mean.
	HasNoise bool
	// Size is what a row's size stands for.
	Size SizeKind
}

// A SizeKind is a way in which rows can differ in size.
type SizeKind int

// The kinds of size.
const (
	Unsized  SizeKind = iota
	Trials            // a whole number of observations
	Exposure          // an amount to which the mean is proportional
)

// An Observation is the target of one row, with its trials or exposure, and its weight.
type Observation struct {
	Y, Size, Weight float64
	// Offset is added to the log odds of a row that was sampled by its target.
	Offset float64
}

// A Row is what a new target depends on, besides its linear predictor.
type Row struct {
	Size     float64 // its trials or exposure
	Noise    noise.Noise
	NoiseVar float64 // the unit of Noise
	Lift     float64 // what a learned shape adds to the log of the mean
}

// A Likelihood is a family whose parameters have been learned. It never changes.
type Likelihood interface {
	Family
	// Outcome returns the distribution of a new target, given that of its linear predictor.
	Outcome(eta blr.Dist, r Row) outcome.Dist
	// Expected returns the expected target at a known linear predictor.
	Expected(eta float64, r Row) float64
	// Working returns the normal row that a new observation is like. Without that row, its linear
	// predictor has the given mean, and the given variance in units of r.NoiseVar.
	Working(o Observation, r Row, mean, variance float64) (response, weight float64)
	// Record returns the kind and the parameters as they are saved.
	Record() Record
}

// A Curved likelihood has a link, so that a sum of expected targets is no sum of linear predictors.
type Curved interface {
	// Linearise returns the statistical linearisation of the expected target.
	Linearise(eta blr.Dist, r Row) Linearisation
	// Remainder returns the variance that a linearisation misses, over the square of its
	// curvature, when the linear predictor has the variance v.
	Remainder(v float64) float64
	// MaxVariance returns the most variance that Remainder is to be given.
	MaxVariance() float64
	// NewTotal starts a sum of no rows.
	NewTotal() Total
}

// A Linearisation has the means of an expected target and of its first two derivatives
// by the linear predictor. Slope is also that of the line that fits it best.
type Linearisation struct{ Mean, Slope, Curvature float64 }

// A Total takes the sum of some new targets for one target of their kind, with the same mean and variance.
type Total interface {
	Add(eta blr.Dist, r Row, l Linearisation)
	// Outcome returns the distribution of the sum. linear is that of its linearised expected
	// value, and remainder is the standard deviation of what the levels' own effects add to it.
	Outcome(linear blr.Dist, remainder float64) outcome.Dist
}

// A Smeared likelihood has a mean that grows with its noise.
type Smeared interface {
	// NoiseShift returns how far the noise lifts the log of the mean. That is
	// also the derivative of this log by the log of the noise variance.
	NoiseShift(r Row) float64
	// SmearingStdDev returns the uncertainty that the noise's shape brings to the log of every mean.
	SmearingStdDev() float64
}

// A Shapeable likelihood is a textbook's distribution, which a learned shape can stand in for.
type Shapeable interface {
	// Forecast returns what the shape needs to know of a row.
	Forecast(eta blr.Dist, r Row) shape.Forecast
}

// A Revisable likelihood has working rows that depend on the estimate, and so must follow it.
type Revisable interface {
	// Unfold returns an observation of some size that has the given working row, where its linear predictor
	// has the given mean and variance. It reports false if there is none.
	Unfold(response, weight, mean, variance, size float64) (Observation, bool)
}

// A Dispersed likelihood varies more than its mean alone implies.
type Dispersed interface{ Dispersion() float64 }

// An Expandable likelihood takes a row for the normal one with the same expected slope and curvature.
type Expandable interface {
	// Expand takes the present mean and variance of the row's linear predictor. The offset takes the normal row's log evidence to the target's.
	Expand(o Observation, mean, variance float64) (response, weight, offset float64)
}
