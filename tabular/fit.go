package tabular

import (
	"math"
	"slices"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/dd"
	"github.com/blr/blr/internal/fields"
	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/parallel"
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

// read expands a formula on some rows, and reads them.
func read[T any](rows []T, target string, f *formula) (*table, []Term, error) {
	if len(rows) == 0 {
		return nil, nil, check.Errorf(blr.ErrNoData, "there are no rows")
	}
	s, err := fields.List(rows)
	if err != nil {
		return nil, nil, err
	}
	list, err := f.expand(s, append([]string{target}, f.weight...))
	if err != nil {
		return nil, nil, err
	}
	t, err := readTable(rows, target, s, f, list)
	return t, list, err
}

func fitRows[T any](team *parallel.Team, rows []T, target string, f *formula) (*Model[T], error) {
	t, list, err := read(rows, target, f)
	if err != nil {
		return nil, err
	}
	r, sol, err := regress(team.Part(0, 0.9), t, list, f.Settings, false)
	if err == nil {
		sol, err = r.exact(team.Part(0.9, 1), t.y, t.weights, sol)
	}
	if err != nil {
		return nil, err
	}
	c := &core{layout: t.layout, target: target, workers: f.Workers}
	if c.mean, err = r.predictor(team, sol); err != nil {
		return nil, err
	}
	c.training = describe(t, r, sol)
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

func describe(t *table, r *regression, sol *fit.Solution) training {
	d := training{Lows: slices.Repeat([]float64{math.Inf(1)}, t.values.Cols), Highs: slices.Repeat([]float64{math.Inf(-1)}, t.values.Cols)}
	for i := range t.values.Rows {
		for at, v := range t.values.Row(i).Hi {
			if v < d.Lows[at] {
				d.Lows[at] = v
			}
			if v > d.Highs[at] {
				d.Highs[at] = v
			}
		}
	}
	for at, low := range d.Lows {
		if math.IsInf(low, 1) { // never present
			d.Lows[at], d.Highs[at] = 0, 0
		}
	}

	// A few stretches of the rows show a correlation that matters.
	const stretches, length = 8, 500
	w := parallel.Borrow()
	defer w.Return()
	var products, squares float64
	for from := 0; from < len(t.y); from += max(length, len(t.y)/stretches) {
		before := 0.0
		visit := func(i int, mean dd.Float) {
			residual := (t.y[i] - mean.Hi) * math.Sqrt(t.weightOf(t.values.Row(i).Hi))
			products, squares, before = products+residual*before, squares+residual*residual, residual
			d.Pairs += min(1, i-from)
		}
		if to := min(from+length, len(t.y)); r.x.Sparse == nil {
			r.x.EachRow(w, from, to, func(i int, row []float64) { visit(i, sol.Mean(row)) })
		} else {
			r.x.EachSparseRow(w, from, to, func(i int, columns []int32, values []float64) {
				visit(i, sol.Offset.Add(sol.Slope.DotSparse(columns, values)))
			})
		}
	}
	if squares > 0 && !sol.Exact {
		d.Autocorrelation = products / squares
	}
	return d
}
