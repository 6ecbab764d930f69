package noise

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/regression"
)

// Heteroscedastic noise multiplies the variance of row i by v, whose log has terms of its
// own. Each round regresses log v + u·q − 1 on them, which is a scoring step for a log link.

// SquareVariance is the variance of a standard normal's square, and so the noise of that regression.
const SquareVariance = 2

// Heteroscedastic returns the learner of noise whose variance differs between rows. start
// makes the first fit of the terms of log v, to the given response.
func Heteroscedastic(noise Scalable, start func(team *parallel.Team, response []float64) (*regression.Fit, error)) Learner {
	own := slices.Clone(noise.precisions())
	return &heteroscedastic{Scalable: noise, start: start, own: own, logV: make([]float64, len(own))}
}

type heteroscedastic struct {
	Scalable
	start func(team *parallel.Team, response []float64) (*regression.Fit, error)

	own, logV []float64 // the caller's weight, and log v less its mean
	level     float64   // that mean
	fit       *regression.Fit
	rounds    int
}

func (n *heteroscedastic) Update(team *parallel.Team, latest *regression.Fit) (float64, error) {
	const (
		mostRounds = 8  // it overfits a small table if it runs on
		mostRatio  = 20 // beyond this a step of scoring overshoots
	)
	response, settled, err := n.squares(team.Part(0, 0.5), latest)
	if err != nil || n.rounds == mostRounds {
		return changeOf(settled), err
	}
	for i, square := range response {
		response[i] = n.logV[i] + min(mostRatio, square) - 1
	}
	n.rounds++
	if n.fit == nil {
		n.fit, err = n.start(team.Part(0.5, 1), response)
	} else {
		n.fit, err = n.fit.Refit(team.Part(0.5, 1), response, nil, fit.Coarse)
	}
	if err != nil {
		return 0, fmt.Errorf("%w (in NoiseBy)", err)
	}
	latest.LogVariance = n.fit // each later round takes it on
	n.fit.EachMean(0, len(n.logV), func(i int, mean float64) { n.logV[i] = mean })
	n.level = stat.Mean(n.logV, nil)
	floats.AddConst(-n.level, n.logV)
	for i, own := range n.own {
		n.precisions()[i] = own * math.Exp(-n.logV[i])
	}
	return changeOf(settled && n.rounds == mostRounds), nil
}

func (n *heteroscedastic) Finish(team *parallel.Team, p *Parameters) {
	n.Scalable.Finish(team, p)
	if n.fit == nil {
		return
	}
	p.LogVariance = n.fit.Predictor(team)
	p.LogVariance.Aliases = nil // A row's noise is kept within the range of training, and is never refused.
	p.Level = n.level
	p.Low, p.High = floats.Min(n.logV), floats.Max(n.logV)
}
