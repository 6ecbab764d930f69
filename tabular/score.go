package tabular

import (
	"math"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
)

// Score is [blr.Score] for outcomes, in the target's units. It skips those of training rows that are
// absent, with a weight, trials or exposure of 0. A whole number's interval covers more than its level.
func Score(outcomes []Outcome, y []float64) (blr.Scores, error) {
	means := make([]blr.Prediction, len(outcomes))
	for i, o := range outcomes {
		means[i].Mean = o.Mean()
		switch {
		case math.IsNaN(means[i].Mean):
			return blr.Scores{}, check.Errorf(blr.ErrNoData, "outcomes[%d] is the zero Outcome, which no model made", i)
		case o.outcome.Absent:
			means[i].Scale = math.Inf(1)
		}
	}
	scores, err := blr.Score(means, y)
	if err != nil {
		return blr.Scores{}, err
	}
	var logProb, covered, n float64
	for i, o := range outcomes {
		if o.outcome.Absent {
			continue
		}
		n++
		logProb += o.LogProb(y[i])
		if math.IsNaN(logProb) {
			logProb = math.Inf(-1) // One point mass that misses outweighs those that hit.
		}
		if lo, hi := o.Interval(0.95); lo <= y[i] && y[i] <= hi {
			covered++
		}
	}
	scores.MeanLogProb, scores.Coverage95 = logProb/n, covered/n
	return scores, nil
}
