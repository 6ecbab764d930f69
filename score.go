package blr

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr/internal/check"
)

// Scores measure predictions against what was observed. Every row counts the same.
type Scores struct {
	// RMSE is the root mean square error of the means.
	RMSE float64
	// R2 is the share of the variance of y that the means explain, or 0 for a constant y.
	R2 float64
	// MeanLogProb is the mean log density at y, which rewards honest error bars too.
	MeanLogProb float64
	// Coverage95 is the share of y that lies within the 95% intervals.
	Coverage95 float64
}

// Score compares predictions with y. It skips those whose Scale is +Inf, which
// is how cross-validation marks a row of weight 0.
func Score(pred []Prediction, y []float64) (Scores, error) {
	if err := cmp.Or(check.Len("y", len(y), len(pred)), check.Finite("y", y)); err != nil {
		return Scores{}, err
	}
	var errs, observed []float64
	var logProb, covered float64
	for i, p := range pred {
		switch {
		case !check.IsFinite(p.Mean) || math.IsNaN(p.Scale) || math.IsNaN(p.DoF):
			return Scores{}, check.Errorf(ErrNotFinite, "pred[%d] is %+v", i, p.Dist)
		case p.Scale < 0 || p.DoF < 0:
			return Scores{}, check.Errorf(ErrOption, "pred[%d] is %+v, which is no distribution", i, p.Dist)
		case math.IsInf(p.Scale, 1):
			continue
		}
		errs, observed = append(errs, y[i]-p.Mean), append(observed, y[i])
		logProb += p.LogProb(y[i])
		if math.IsNaN(logProb) {
			logProb = math.Inf(-1) // one point mass that misses outweighs those that hit
		}
		if lo, hi := p.Interval(0.95); lo <= y[i] && y[i] <= hi {
			covered++
		}
	}
	if len(errs) == 0 {
		return Scores{}, check.Errorf(ErrNoData, "there is no prediction to score")
	}

	floats.AddConst(-observed[0], observed) // which leaves exact zeros of a constant y
	floats.AddConst(-stat.Mean(observed, nil), observed)
	n, missed, spread := float64(len(errs)), floats.Norm(errs, 2), floats.Norm(observed, 2)
	if !check.IsFinite(missed) || !check.IsFinite(spread) {
		return Scores{}, check.Errorf(ErrNotFinite, "the differences of y overflow")
	}
	scores := Scores{RMSE: missed / math.Sqrt(n), MeanLogProb: logProb / n, Coverage95: covered / n}
	if spread > 0 {
		scores.R2 = 1 - (missed/spread)*(missed/spread)
	}
	return scores, nil
}
