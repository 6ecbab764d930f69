package family

import (
	"math"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/outcome"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/shape"
)

// Plain is the family of any number, which is its linear predictor plus noise.
type Plain struct {
	// Textbook says that the caller asked for normal noise by name.
	Textbook bool
}

const plainKind = 0

func init() {
	loaders[plainKind] = func(r Record) Likelihood {
		if r.Dispersion != 0 {
			return nil
		}
		return Plain{}
	}
}

func (p Plain) Traits() Traits {
	if p.Textbook {
		return Traits{Name: "Normal", HasNoise: true}
	}
	return Traits{HasNoise: true}
}

func (Plain) WantTarget(_, _ float64) string { return "" }

func (Plain) NewEstimator(d *Data) (Estimator, error) {
	return plainEstimator{newAdditive(d, d.Y)}, nil
}

type plainEstimator struct{ *additive }

func (e plainEstimator) Finish(team *parallel.Team, last *regression.Fit) (*Result, error) {
	r, err := e.finish(team, last)
	r.Likelihood = Plain{}
	return r, err
}

func (Plain) Outcome(eta blr.Dist, r Row) outcome.Dist {
	return outcome.Plain(r.Noise.AddTo(eta, r.NoiseVar))
}

func (Plain) Forecast(eta blr.Dist, r Row) shape.Forecast {
	return shape.Forecast{Mean: eta.Mean, Noise: math.Sqrt(r.NoiseVar) * math.Sqrt(r.Noise.Variance()), Doubt: doubtOf(eta)}
}

// doubtOf returns the scale of a normal that has about the 95% interval of a Student-t.
func doubtOf(eta blr.Dist) float64 {
	if eta.DoF == 0 {
		return eta.Scale
	}
	return eta.Scale * (1 + 1.2/eta.DoF + 2/(eta.DoF*eta.DoF))
}

func (Plain) Expected(eta float64, _ Row) float64 { return eta }

func (Plain) Working(o Observation, r Row, mean, variance float64) (response, weight float64) {
	return o.Y, r.Noise.Weight(o.Y-mean, variance, r.NoiseVar)
}

func (Plain) Record() Record { return Record{Kind: plainKind} }
