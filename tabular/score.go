package tabular

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/scoring"
)

// Scores measure outcomes against what was observed. Every row counts the same.
type Scores struct {
	blr.Scores
	// CRPS is the mean continuous ranked probability score, to about 0.1%. It is in the target's units,
	// and lower is better. It is the absolute error of a certain outcome, and the Brier score under [Binary].
	// A tail so heavy that the score has no limit is cut near its last 0.1%.
	CRPS float64
	// Miscalibration is the widest gap between a quantile's level and the share of targets under it.
	// A target at a point mass counts in part. On n rows, chance alone gives up to about 1.4/√n.
	Miscalibration float64
	// AUC is the chance that a 1 has a higher probability than a 0, a tie counting as half, under [Binary].
	// It is 0.5 if the targets are all alike, and 0 for any other kind of target.
	AUC float64
}

// Score is [blr.Score] for outcomes, in the target's units. It skips those of training rows that are
// absent, with a weight, trials or exposure of 0. A whole number's interval covers more than its level.
// It shares the rows among all the cores.
func Score(outcomes []Outcome, y []float64) (Scores, error) {
	if err := checkMade("outcomes", outcomes); err != nil {
		return Scores{}, err
	}
	means := make([]blr.Prediction, len(outcomes))
	for i, o := range outcomes {
		means[i].Mean = o.Mean()
		if o.outcome.Absent {
			means[i].Scale = math.Inf(1)
		}
	}
	ofMeans, err := blr.Score(means, y)
	if err != nil {
		return Scores{}, err
	}
	rows := presentRows(outcomes)
	logProbs := make([]float64, len(rows))
	covered := make([]float64, len(rows))
	crps := make([]float64, len(rows))
	steps := make([]scoring.Step, len(rows))
	shareRows(rows, func(k, i int) {
		o := &outcomes[i]
		logProbs[k] = o.LogProb(y[i])
		lo, hi := o.Interval(0.95)
		if lo <= y[i] && y[i] <= hi {
			covered[k] = 1
		}
		crps[k] = scoring.CRPS(o, y[i])
		steps[k] = scoring.StepAt(o, y[i])
	})
	scores := Scores{
		Scores:         ofMeans,
		CRPS:           meanInOrder(crps),
		Miscalibration: scoring.Miscalibration(steps),
		AUC:            auc(outcomes, y, rows),
	}
	scores.Coverage95 = meanInOrder(covered)
	scores.MeanLogProb = meanInOrder(logProbs)
	if math.IsNaN(scores.MeanLogProb) {
		scores.MeanLogProb = math.Inf(-1) // One point mass that misses outweighs those that hit.
	}
	return scores, nil
}

// meanInOrder adds the values one by one, as [blr.Score] does, so that the two agree to the last bit.
func meanInOrder(values []float64) float64 {
	var sum float64
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}

// auc returns the area under the ROC curve of some rows, or 0 unless each is a single trial.
func auc(outcomes []Outcome, y []float64, rows []int) float64 {
	var probabilities []float64
	var events []bool
	for _, i := range rows {
		if outcomes[i].outcome.Trials != 1 {
			return 0
		}
		probabilities = append(probabilities, outcomes[i].Mean())
		events = append(events, y[i] > 0)
	}
	return scoring.AUC(probabilities, events)
}

// Compare returns the distribution of the mean CRPS of a less that of b, where both are held-out outcomes
// of the same rows. So its CDF(0) is the probability that a is the better. It is the Student-t of a paired
// test, which takes the rows to be independent. It skips a row that [Score] skips in either, and needs two others.
func Compare(a, b []Outcome, y []float64) (blr.Dist, error) {
	err := cmp.Or(check.Len("b", len(b), len(a)), check.Len("y", len(y), len(a)), check.Finite("y", y), checkMade("a", a), checkMade("b", b))
	if err != nil {
		return blr.Dist{}, err
	}
	rows := slices.DeleteFunc(presentRows(a), func(i int) bool { return b[i].outcome.Absent })
	if len(rows) < 2 {
		return blr.Dist{}, check.Errorf(blr.ErrNoData, "a comparison needs 2 rows to score, and has %d", len(rows))
	}
	differences := make([]float64, len(rows))
	shareRows(rows, func(k, i int) {
		differences[k] = scoring.CRPS(&a[i], y[i]) - scoring.CRPS(&b[i], y[i])
	})
	for k, difference := range differences {
		if !check.IsFinite(difference) {
			return blr.Dist{}, check.Errorf(blr.ErrNotFinite, "the CRPS of a[%d] or b[%[1]d] overflows; see whether that row is far from the training rows", rows[k])
		}
	}
	n := float64(len(rows))
	floats.Scale(1/n, differences) // This keeps their sum finite.
	mean := floats.Sum(differences)
	floats.AddConst(-mean/n, differences)
	return blr.Dist{Mean: mean, Scale: floats.Norm(differences, 2) * math.Sqrt(n/(n-1)), DoF: n - 1}, nil
}

// checkMade refuses an outcome that no model made.
func checkMade(name string, outcomes []Outcome) error {
	for i, o := range outcomes {
		if math.IsNaN(o.Mean()) {
			return check.Errorf(blr.ErrNoData, "%s[%d] is the zero Outcome, which no model made", name, i)
		}
	}
	return nil
}

// presentRows returns the indices of the outcomes that are scored.
func presentRows(outcomes []Outcome) (rows []int) {
	for i, o := range outcomes {
		if !o.outcome.Absent {
			rows = append(rows, i)
		}
	}
	return rows
}

// shareRows calls do for each of the rows, with its place among them, on all the cores.
func shareRows(rows []int, do func(k, row int)) {
	const rowsPerTask = 64
	const flopsPerRow = 1e6 // A CRPS takes about as long.
	parallel.NewTeam(0, nil).Split(len(rows), rowsPerTask, flopsPerRow*float64(len(rows)), func(_ *parallel.Worker, from, to int) {
		for k := from; k < to; k++ {
			do(k, rows[k])
		}
	})
}
