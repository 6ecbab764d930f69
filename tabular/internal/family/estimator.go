package family

import (
	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/noise"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/shape"
)

// Data is the training rows of a target, and the settings that bear on its likelihood.
type Data struct {
	Target  string
	Y       []float64
	Sizes   []float64 // Nil is all ones.
	Weights []float64 // Nil is all ones.
	Weight  int       // the place of the weight in a row, or −1
	Offset  float64   // as in an [Observation]

	Config *fit.Config
	Robust bool
	// FitLogVariance makes the first fit of the terms of NoiseBy, or is nil if there are none.
	FitLogVariance func(team *parallel.Team, start Start) (*regression.Fit, error)
}

func (d *Data) observation(i int) Observation {
	o := Observation{Y: d.Y[i], Size: 1, Weight: 1, Offset: d.Offset}
	if d.Sizes != nil {
		o.Size = d.Sizes[i]
	}
	if d.Weights != nil {
		o.Weight = d.Weights[i]
	}
	return o
}

// A Start is the normal problem from which an estimator sets out.
type Start struct {
	Config            *fit.Config
	Response, Weights []float64
	// Observations is as in [regression.Problem].
	Observations []float64
	// Iterates says that rounds of IRLS will follow, so the first fit needs few digits.
	Iterates bool
}

// An Estimator learns a likelihood from a sequence of normal fits, to whose terms the caller may add between steps.
type Estimator interface {
	Start() Start
	// Weigh returns a better fit of the first one's design, and a log evidence by which to compare designs.
	Weigh(team *parallel.Team, first *regression.Fit) (_ *regression.Fit, logEvidence float64, err error)
	// Steady returns a fit whose residuals can show what its terms lack.
	Steady(team *parallel.Team, latest *regression.Fit) (*regression.Fit, error)
	// Converge returns the last fit, with all its digits.
	Converge(team *parallel.Team, latest *regression.Fit) (*regression.Fit, error)
	// Follow takes a fit of the same rows and many others, in place of its own sequence.
	Follow(team *parallel.Team, f *regression.Fit) error
	// Finish learns the rest from the last fit.
	Finish(team *parallel.Team, last *regression.Fit) (*Result, error)
	// Rounds returns how many fits Steady and Converge are likely to make, for reports of progress.
	Rounds() (steady, converge float64)
}

// A Result is all that an estimator has learned.
type Result struct {
	Likelihood Likelihood
	Mean       *regression.Predictor
	Noise      noise.Model
	Quality    Quality
	// Shape is nil if the target has the likelihood's own distribution.
	Shape *shape.Shape
}

// Quality is what the last normal fit cannot tell of how well the target was fitted.
type Quality struct {
	// EvidenceOffset takes the log evidence of that fit to the target's.
	EvidenceOffset float64
	// R2 is the share of the variance of the rates that is explained, under a family without noise.
	R2 float64
	// Unsettled says that IRLS ran out of rounds.
	Unsettled bool
}
