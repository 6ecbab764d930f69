package train

import (
	"math"
	"slices"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/predict"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/shape"
)

// learnShape gives a model the shape of its target, unless the textbook's fits. A few rows decide that, so most fits pay little.
func (p *pipeline) learnShape(team *parallel.Team, m *predict.Model) error {
	const leastToTest, shareToTest, mostToTest, mostToLearn = 600, 10, 3000, 12_000
	t := p.table
	_, ok := m.Likelihood.(family.Shapeable)
	if !ok || !p.formula.LearnsShape() || len(t.Y) < shape.LeastRows || p.fit.Exact || !(p.fit.NoiseVar() > 0) {
		return nil
	}
	traits := t.Family.Traits()
	target := shape.Target{Inputs: t.Inputs, Y: t.Y, Log: traits.Link == "log", IsCount: !traits.HasNoise, OffCentre: p.formula.Robust}
	tested := min(mostToTest, max(leastToTest, len(t.Y)/shareToTest))
	rows := p.holdOut(team, m, tested, true)
	if len(rows) < shape.LeastRows || target.Fits(rows) {
		return team.Err()
	}
	rows = p.holdOut(team, m, mostToLearn, target.Log && !target.IsCount)
	if err := team.Err(); err != nil {
		return err
	}
	m.Shape = target.Learn(rows)
	if m.Shape != nil && traits.HasNoise && traits.Link == "" && !p.formula.Robust && p.formula.Noise == nil {
		m.Mean = m.Mean.WithSandwich(p.sandwich(team, m))
	}
	return team.Err()
}

// holdOut forecasts up to so many rows, each from the others. A row that decides its own fit shows nothing, and is left out.
func (p *pipeline) holdOut(team *parallel.Team, m *predict.Model, most int, withScores bool) []shape.HeldOut {
	const leastSlack = 0.02
	chosen := p.fit.StratifiedRows(most)
	rows := make([]shape.HeldOut, len(chosen))
	scale := math.Sqrt(p.fit.NoiseVar())
	p.fit.EachResidualOf(team, chosen, func(i int, residual, variance float64) {
		k, _ := slices.BinarySearch(chosen, i)
		leverage := variance * p.fit.WeightOf(i)
		if !(1-leverage > leastSlack) {
			return
		}
		eta := blr.Dist{Mean: p.fit.Response[i] - residual/(1-leverage), Scale: scale * math.Sqrt(variance/(1-leverage))}
		// The rows of a large group all have nearly one fit, which their own targets would order.
		blur := eta.Scale * max(0, 1-10*leverage) * math.Sqrt(12) * (evenly(i, math.Sqrt2) - 0.5)
		rows[k] = m.HeldOut(p.table.Values.HighRow(i), p.table.Y[i], eta, blur)
		if withScores {
			rows[k].Score = m.NormalScore(rows[k].Row, rows[k].Y, eta, evenly(i, math.E))
		}
	})
	return slices.DeleteFunc(rows, func(r shape.HeldOut) bool {
		return !(r.Noise > 0) || !check.IsFinite(r.Mean+r.Noise+r.Doubt+r.Key+r.Score)
	})
}

// evenly spreads the rows from 0 to 1, by the multiples of an irrational step.
func evenly(i int, step float64) float64 { return math.Mod(0.5+float64(i)*step, 1) }

// sandwich returns what the rows' own variances make of each contrast, or nil if they are all alike.
func (p *pipeline) sandwich(team *parallel.Team, m *predict.Model) *regression.Sandwich {
	if len(m.Shape.Spread.Effects) == 0 && (m.Shape.Atom == nil || len(m.Shape.Atom.Effects) == 0) {
		return nil
	}
	return p.fit.Sandwich(team)
}
