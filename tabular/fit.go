package tabular

import (
	"math"
	"slices"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/form"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/fields"
)

// Fit returns the model of a target field, given the terms and settings. With no
// term at all it takes [Auto].
//
// Every variance is learned. Predictions count how uncertain those are, unless
// [blr.MaxEvidence] is given; the estimates are then those of lme4 and mgcv under REML.
func Fit[T any](rows []T, target string, parts ...Part) (*Model[T], error) {
	f, team, err := start(parts)
	if err != nil {
		return nil, err
	}
	m, err := fitRows(team, rows, target, f)
	return fit.Finish(team, m, err)
}

// start checks the parts, and makes the first report of progress.
func start(parts []Part) (*formula, *parallel.Team, error) {
	f, err := newFormula(parts)
	if err != nil {
		return nil, nil, err
	}
	team := parallel.NewTeam(f.Workers, f.Progress)
	if err = team.Report(0); err != nil {
		_, err = fit.Finish(team, 0, err)
	}
	return f, team, err
}

// read returns the table of some rows, and the terms of their mean and their noise.
func read[T any](rows []T, target string, f *formula) (t *table, mean, noise []Term, err error) {
	if len(rows) == 0 {
		return nil, nil, nil, check.Errorf(blr.ErrNoData, "there are no rows")
	}
	s, err := fields.List(rows)
	if err == nil {
		mean, err = f.allTerms(s, target, f.weight)
	}
	if err == nil && f.noise != nil {
		noise, err = f.noise.allTerms(s, target, f.weight)
	}
	if err == nil {
		t, err = readTable(rows, target, s, f, slices.Concat(mean, noise))
	}
	return t, mean, noise, err
}

func fitRows[T any](team *parallel.Team, rows []T, target string, f *formula) (*Model[T], error) {
	t, meanTerms, noiseTerms, err := read(rows, target, f)
	if err != nil {
		return nil, err
	}
	// The progress that is reported at the end of each step.
	const afterOnlyFit, afterFirstFit, afterRounds, afterExact = 0.9, 0.3, 0.95, 0.99
	reweighs, done := f.robust || f.noise != nil, afterOnlyFit
	if reweighs {
		done = afterFirstFit
	}
	r, sol, err := regress(team.Part(0, done), t, meanTerms, f.Settings, reweighs)
	if err != nil {
		return nil, err
	}
	c, weights := &core{layout: t.layout, target: target, workers: f.Workers}, t.weights
	if reweighs {
		if c.noise, weights, sol, err = reweigh(team.Part(done, afterRounds), r, sol, f.robust, noiseTerms); err != nil {
			return nil, err
		}
		done = afterRounds
	}
	if sol, err = r.exact(team.Part(done, afterExact), t.y, weights, sol); err != nil {
		return nil, err
	}
	if c.mean, err = r.predictor(team.Part(afterExact, 1), sol); err != nil {
		return nil, err
	}
	c.mean.widening = c.noise.widening()
	c.Lows, c.Highs = t.ranges()
	c.Autocorrelation, c.Pairs = r.autocorrelation(sol, weights)
	return bind[T](c)
}

// training is what a model remembers of its rows, to explain itself.
type training struct {
	// The range of each value of a row.
	Lows  []float64 `json:"lows"`
	Highs []float64 `json:"highs"`
	// Autocorrelation is that of each residual with the next, over so many Pairs.
	Autocorrelation float64 `json:"autocorrelation"`
	Pairs           int     `json:"pairs"`
}

// ranges returns the least and the greatest value at each place, of those not missing.
func (t *table) ranges() (lows, highs []float64) {
	lows, highs = slices.Repeat([]float64{math.Inf(1)}, t.values.Cols), slices.Repeat([]float64{math.Inf(-1)}, t.values.Cols)
	for i := range t.values.Rows {
		for at, v := range t.values.Row(i).Hi {
			if v < lows[at] {
				lows[at] = v
			}
			if v > highs[at] {
				highs[at] = v
			}
		}
	}
	for at, low := range lows {
		if math.IsInf(low, 1) { // never present
			lows[at], highs[at] = 0, 0
		}
	}
	return lows, highs
}

// autocorrelation returns that of each weighted residual with the next, over so many pairs.
func (r *regression) autocorrelation(sol *form.Solution, weights []float64) (correlation float64, pairs int) {
	// A few stretches of the rows show a correlation that matters.
	const stretches, length = 8, 500
	var products, squares float64
	for from := 0; from < len(r.y); from += max(length, len(r.y)/stretches) {
		before := 0.0
		r.eachMean(sol, from, min(from+length, len(r.y)), func(i int, mean float64) {
			residual := r.y[i] - mean
			if weights != nil {
				residual *= math.Sqrt(weights[i])
			}
			products, squares, before = products+residual*before, squares+residual*residual, residual
			pairs += min(1, i-from)
		})
	}
	if squares > 0 && !sol.Exact {
		correlation = products / squares
	}
	return correlation, pairs
}
