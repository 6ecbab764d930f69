package family

import (
	"github.com/blr/blr"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/outcome"
	"github.com/blr/blr/tabular/internal/regression"
)

// Plain is the family of any number, which is its linear predictor plus noise.
type Plain struct{}

const plainKind = 0

func init() {
	loaders[plainKind] = func(r Record) Likelihood {
		if r.Dispersion != 0 {
			return nil
		}
		return Plain{}
	}
}

func (Plain) Traits() Traits { return Traits{HasNoise: true} }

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

func (Plain) Expected(eta float64, _ Row) float64 { return eta }

func (Plain) Working(o Observation, r Row, mean, variance float64) (response, weight float64) {
	return o.Y, r.Noise.Weight(o.Y-mean, variance, r.NoiseVar)
}

func (Plain) Record() Record { return Record{Kind: plainKind} }
