package regression

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/tabular/internal/terms"
)

// Under a log link, what each level does on its own must leave the total of all levels on the common trend.
// If the log of each one's future had the mean 0, that total would be sure to grow.

// A Link has a mean that grows with the variance of the linear predictor.
type Link interface {
	// Lift returns what a scale adds to the log of the mean.
	Lift(eta blr.Dist) float64
	// Drift returns what to take off a linear predictor of the given scale, so that a part of its variance does not raise its mean.
	Drift(scale, part float64) float64
}

// Drift returns what to take off the linear predictor of the latest row, which has the given scale, and the term that has the most of it.
func (p *Predictor) Drift(s *Scratch, link Link, scale float64) (drift float64, term int) {
	var variance, most float64
	for k := range s.Effects {
		e := &s.Effects[k]
		b, states := &p.Design.Blocks[e.Block], p.Design.Chain(e.Block)
		if b.Levels == 0 || !math.IsInf(e.Stretch, 0) || states != nil && !states.IsWalk() {
			continue
		}
		if states != nil && e.Stretch > 0 {
			drift += states.GrowthAt(e.Distance)
		}
		stdDev := p.scaling.Scale(e.Scale())
		variance += stdDev * stdDev
		if stdDev > most {
			most, term = stdDev, b.Term
		}
	}
	if variance == 0 {
		return drift, term
	}
	return drift + link.Drift(scale, variance), term
}

// DriftUnder is [Predictor.Drift] in the units of another scaling.
func (p Predictor) DriftUnder(scaling Scaling, s *Scratch, link Link, scale float64) float64 {
	p.scaling = scaling
	drift, _ := p.Drift(s, link, scale)
	return drift
}

// WithSteadyTotals returns p with the growth that the slopes and passing deviations of each trend under By would still bring, given the training rows.
func (p Predictor) WithSteadyTotals(link Link, values linalg.Matrix) *Predictor {
	fitted := p
	p.Design = p.Design.WithStates(func(k int, s *terms.States) {
		b := &fitted.Design.Blocks[k]
		if !s.IsWalk() || b.Levels == 0 {
			return
		}
		rows := latestRows(b, values)
		now := fitted.logTotal(link, b, rows, s.Ahead(0))
		s.SetGrowth(func(time float64) float64 { return fitted.logTotal(link, b, rows, time) - now })
	})
	return &p
}

// latestRows returns the latest row of each of some levels of a trend.
func latestRows(trend *terms.Block, values linalg.Matrix) (rows [][]float64) {
	const mostLevels = 1000
	latest, at := make([][]float64, trend.Levels), trend.Inputs[0]
	for i := range values.Rows {
		row := values.HighRow(i)
		if level := row[trend.By]; !math.IsNaN(level+row[at]) && (latest[int(level)] == nil || row[at] > latest[int(level)][at]) {
			latest[int(level)] = row
		}
	}
	for _, level := range SubsampleRows(len(latest), mostLevels) {
		if latest[level] != nil {
			rows = append(rows, latest[level])
		}
	}
	return rows
}

// logTotal returns the log of the sum of the means of some rows, were the term of one block at another time.
func (p *Predictor) logTotal(link Link, trend *terms.Block, rows [][]float64, time float64) float64 {
	s := Borrow()
	defer s.Return()
	logs := []float64{math.Inf(-1)}
	for _, row := range rows {
		moved := slices.Clone(row)
		moved[trend.Inputs[0]] = time
		s.Reset()
		for k, b := range p.Design.Blocks {
			own := row
			if b.Term == trend.Term {
				own = moved
			}
			p.Design.Expand(&s.Worker, &s.Expansion, p, own, k, k+1)
		}
		s.setPriorScales(p)
		eta := p.ofExpansion(s)
		drift, _ := p.Drift(s, link, eta.Scale)
		eta.Mean -= drift
		logs = append(logs, eta.Mean+link.Lift(eta))
	}
	return floats.LogSumExp(logs)
}

// Shifted returns p with more added to its intercept.
func (p Predictor) Shifted(by float64) *Predictor {
	sol := *p.Solution
	sol.Offset = sol.Offset.Add(dd.Of(by))
	p.Posterior = &model.Posterior{Reader: model.NewReader(&sol), Workers: p.Workers}
	return &p
}
