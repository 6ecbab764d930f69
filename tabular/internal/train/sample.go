package train

import (
	"math"
	"slices"

	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/predict"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/table"
)

// A Sample is the model of some rows that stand for many more. It keeps them, to see what later fits make of them.
type Sample struct {
	Model    *predict.Model
	pipeline *pipeline
}

// FitSample is [Call.Fit] for a sample.
func (c *Call) FitSample(team *parallel.Team, rows fields.Source) (*Sample, error) {
	j, err := c.read(rows)
	if err != nil {
		return nil, err
	}
	p := &pipeline{job: j}
	m, err := p.run(team)
	p.fit, p.estimator = nil, nil
	return &Sample{m, p}, err
}

// tableFor returns the rows with the levels of a model, which has all of theirs.
func (s *Sample) tableFor(m *predict.Model) *table.Table {
	t := *s.pipeline.table
	t.Values = t.Values.Clone(linalg.Float64)
	for k, in := range t.Inputs {
		at := t.Inputs.Start(k)
		for i := 0; in.Role == fields.AsLabel && i < t.Values.Rows; i++ {
			if row := t.Values.HighRow(i); !math.IsNaN(row[at]) {
				id, _ := slices.BinarySearch(m.Inputs[k].Levels, in.Levels[int(row[at])])
				row[at] = float64(id)
			}
		}
	}
	t.Inputs = m.Inputs
	return &t
}

// IsSettled reports whether another pass would move no mean by much of its standard deviation, given the last two models.
func (s *Sample) IsSettled(before, after *predict.Model) bool {
	const mostRows, little, mostMoved = 1000, 0.05, 0.01
	hasNoise := after.Family.Traits().HasNoise
	if hasNoise && after.Noise.Nu == 0 {
		return true
	}
	x := regression.Borrow()
	defer x.Return()
	old, now := s.tableFor(before).Values, s.tableFor(after).Values
	rows, moved := regression.SubsampleRows(now.Rows, mostRows), 0.0
	for _, i := range rows {
		eta := after.Mean.At(x, now.HighRow(i))
		step := math.Abs(eta.Mean - before.Mean.At(x, old.HighRow(i)).Mean)
		next := step / 2 // The weights of heavy tails close in by a share each time.
		if !hasNoise {
			next = step * (step/2 + eta.Scale*eta.Scale)
		}
		if next > little*eta.Scale {
			moved++
		}
	}
	return moved <= mostMoved*float64(len(rows))
}

// Follow returns a model of all the rows, with what the sample's errors under it show of the noise. Its posterior is given in full.
func (s *Sample) Follow(team *parallel.Team, m *predict.Model, posterior *model.Posterior, isLast bool) (*predict.Model, error) {
	if m.Noise.Reweighted {
		return m, nil
	}
	p := &pipeline{job: &job{s.pipeline.formula, s.pipeline.choice, s.tableFor(m)}, inferred: s.pipeline.inferred}
	if err := p.start(); err != nil {
		return nil, err
	}
	t, start := p.table, p.estimator.Start()
	problem := regression.Problem{Config: start.Config, Values: t.Values, Inputs: t.Inputs, AllowMissing: t.AllowMissing, Terms: m.Mean.Terms, Observations: start.Observations}
	p.fit = problem.Of(team, m.Mean.Design, posterior, m.Mean.Aliases)
	if err := p.estimator.Follow(team, p.fit); err != nil {
		return nil, err
	}
	followed, err := p.model(team)
	if err != nil {
		return nil, err
	}
	followed.Quality.EvidenceOffset, followed.Quality.Unsettled = m.Quality.EvidenceOffset, m.Quality.Unsettled
	followed.Training.Pairs = 0 // Its rows were no neighbours.
	if isLast {
		err = p.learnShape(team, followed)
	}
	return followed, err
}
