package train

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/auto"
	"github.com/blr/blr/tabular/internal/formula"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// Readings that come faster than their subject can change, such as the load of a grid, move smoothly from one to the next.
// A trend then takes up all that is slow, and the other terms are judged by the quick changes alone. But a load follows
// the weather over hours, and not over minutes. So Auto learns those terms from rows that lie further apart,
// and then gives every row its states.

// thin replaces the table by some of its rows, if those move smoothly.
func (p *pipeline) thin(team *parallel.Team) error {
	const leastRows, window, leastCorrelation, mostStep, mostRows = 1000, 1000, 0.2, 12, 4000
	const noisy = -0.3 // Noise alone has −0.5.
	order := p.timeOrder()
	if len(order) < leastRows || p.estimator.Start().Iterates || !(smoothness(pick(p.table.Y, order)) > noisy) {
		return nil
	}
	choice := *p.choice
	choice.Mean = auto.WithAllStates(choice.Mean)
	fine := job{p.formula, &choice, p.table}
	latest := &pipeline{job: fine.withRows(order[len(order)-window:])}
	if latest.start() != nil || latest.fitTerms(team) != nil {
		return team.Err() // So few rows may not bear the terms.
	}
	correlation := smoothness(besideStates(latest.fit))
	if !(correlation > leastCorrelation) {
		return nil
	}
	p.step = max(min(mostStep, 3/(1-correlation)), float64(len(order))/mostRows)
	p.whole, p.job = p.table, fine.withRows(apart(order, p.step))
	return p.start()
}

// apart returns one in so many rows, at places that follow no cycle.
func apart(order []int, step float64) (rows []int) {
	for k, i := range order {
		if step*evenly(k, math.Phi) < 1 {
			rows = append(rows, i)
		}
	}
	return rows
}

func (j job) withRows(rows []int) *job {
	j.table = j.table.Select(rows)
	return &j
}

// timeOrder returns the rows by the time of Auto's only trend. It returns nil if there is none, or many rows share a time.
func (p *pipeline) timeOrder() []int {
	trends := slices.DeleteFunc(slices.Clone(p.choice.Mean), func(t formula.Term) bool { return !t.Is(terms.KindTrend) || t.By != nil && t.Auto })
	if len(trends) != 1 || !trends[0].Auto || p.table.SharesTimes(trends[0]) {
		return nil
	}
	times := p.table.Column(p.table.AllPlaces(trends[0])[0])
	var order []int
	for i, time := range times {
		if !math.IsNaN(time) {
			order = append(order, i)
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(times[a], times[b]), a-b) })
	return order
}

func pick(values []float64, rows []int) (picked []float64) {
	for _, i := range rows {
		picked = append(picked, values[i])
	}
	return picked
}

// besideStates returns what the terms other than states leave of the response.
func besideStates(f *regression.Fit) []float64 {
	s := regression.Borrow()
	defer s.Return()
	left := slices.Clone(f.Response)
	for i := range left {
		for k := range f.Design.Blocks {
			if f.Design.States(k) == nil {
				left[i] -= f.Part(s, k, f.Values.HighRow(i))
			}
		}
	}
	return left
}

// smoothness returns the correlation of each change in a series with the next. For a walk, an AR(1) process or noise, it is at most 0.
func smoothness(series []float64) float64 {
	changes := floats.SubTo(make([]float64, len(series)-1), series[1:], series[:len(series)-1])
	return stat.Correlation(changes[1:], changes[:len(changes)-1], nil)
}

// refine goes back to all the rows.
func (p *pipeline) refine(team *parallel.Team) error {
	const latest = 3000 // rows, which show how one reading follows another
	whole, err := p.whole.Rereading(p.choice.All())
	if err != nil {
		return err
	}
	whole.Family = p.table.Family
	p.table = whole
	order := p.timeOrder()
	neighbours := &pipeline{job: p.withRows(slices.Concat(apart(order[:max(0, len(order)-latest)], p.step), order[max(0, len(order)-latest):])), fit: p.fit}
	if err := cmp.Or(neighbours.start(), p.start()); err != nil {
		return err
	}
	p.fit, err = p.fit.Refined(team, neighbours.withAllStates(), p.withAllStates())
	return err
}

// withAllStates returns the rows of the table, and the blocks of the latest fit with a state at each of their times.
func (p *pipeline) withAllStates() regression.Rows {
	b := &builder{Table: p.table, list: p.choice.Mean}
	blocks := slices.Clone(p.fit.Design.Blocks)
	var walk *terms.States
	for k := range blocks {
		before := p.fit.Design.States(k)
		if before == nil {
			continue
		}
		if blocks[k].Levels > 0 {
			continue
		}
		if walk == nil {
			walk = terms.NewWalk(b.Column(blocks[k].Inputs[0]), b.mostStates(formula.Term{}), 1)
		}
		blocks[k].Basis = walk
		if !before.IsWalk() {
			blocks[k].Basis = walk.Passing()
		}
	}
	start := p.estimator.Start()
	return regression.Rows{Values: p.table.Values, Blocks: blocks, Response: start.Response, Weights: start.Weights}
}
