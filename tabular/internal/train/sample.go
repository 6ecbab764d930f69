package train

import (
	"math"
	"slices"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/model"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/predict"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/table"
)

// A Sample is some rows that stand for many more. It keeps them, to see what later fits make of them.
type Sample struct {
	job      *job
	inferred []string
	followed *pipeline // of the latest fit, or nil

	// These are of the model from which the latest pass started.
	means      []float64
	dispersion float64
}

// FitSample is [Call.Fit] for a sample. The extra rows were chosen by their target, and so serve only to choose the terms.
func (c *Call) FitSample(team *parallel.Team, rows fields.Source, extra map[int]bool) (*predict.Model, *Sample, error) {
	j, err := c.read(rows)
	if err != nil {
		return nil, nil, err
	}
	p := &pipeline{job: j}
	m, err := p.run(team)
	if err != nil {
		return nil, nil, err
	}
	var fair []int
	for i := range p.table.Y {
		if !extra[p.table.Index(i)] {
			fair = append(fair, i)
		}
	}
	return m, &Sample{job: p.withRows(fair), inferred: p.inferred}, nil
}

// tableFor returns the rows with the levels of a model, which has all of theirs.
func (s *Sample) tableFor(m *predict.Model) *table.Table {
	t := *s.job.table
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

// Each visits the rows, as a model of all of them reads them.
func (s *Sample) Each(m *predict.Model, visit func(row []float64, y float64)) {
	t := s.tableFor(m)
	for i, y := range t.Y {
		visit(t.Values.HighRow(i), y)
	}
}

// fitsOf returns the linear predictor of a model at some of the rows.
func (s *Sample) fitsOf(m *predict.Model) (fits []blr.Dist) {
	const mostRows = 1000
	x := regression.Borrow()
	defer x.Return()
	values := s.tableFor(m).Values
	for _, i := range regression.SubsampleRows(values.Rows, mostRows) {
		fits = append(fits, m.Mean.At(x, values.HighRow(i)))
	}
	return fits
}

// isExact reports whether one pass gives the answer.
func isExact(m *predict.Model) bool { return m.Family.Traits().HasNoise && m.Noise.Nu == 0 }

// Mark notes the model from which a pass starts.
func (s *Sample) Mark(m *predict.Model) {
	s.followed, s.means = nil, nil
	if isExact(m) {
		return
	}
	for _, eta := range s.fitsOf(m) {
		s.means = append(s.means, eta.Mean)
	}
	s.dispersion = m.Likelihood.Record().Dispersion
}

// IsSettled reports whether another pass would move no mean by much of its standard deviation, given the model of the latest.
func (s *Sample) IsSettled(m *predict.Model) bool {
	const little, mostMoved = 0.05, 0.01
	if isExact(m) {
		return true
	}
	moved := 0.0
	for k, eta := range s.fitsOf(m) {
		step := math.Abs(eta.Mean - s.means[k])
		next := step // The weights of heavy tails close in by a share each time.
		if !m.Family.Traits().HasNoise {
			next = step * (step/2 + eta.Scale*eta.Scale)
		}
		if next > little*eta.Scale {
			moved++
		}
	}
	const negligible = 1e-3 // of a dispersion
	dispersion := m.Likelihood.Record().Dispersion
	return moved <= mostMoved*float64(len(s.means)) && math.Abs(dispersion-s.dispersion) <= little*dispersion+negligible
}

// Follow returns a model of all the rows, with what the sample's errors under it show of the noise. Its posterior is given in full.
func (s *Sample) Follow(team *parallel.Team, m *predict.Model, posterior *model.Posterior) (*predict.Model, error) {
	if m.Noise.Reweighted {
		return m, nil
	}
	p := &pipeline{job: &job{s.job.formula, s.job.choice, s.tableFor(m)}, inferred: s.inferred}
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
	s.followed = p

	// The level, the ranges and the evidence are those of all the rows, and the sample's rows were no neighbours.
	result, training := followed.Result, followed.Training
	result.Mean = result.Mean.Shifted(m.Mean.Offset.Hi - result.Mean.Offset.Hi)
	result.Quality.EvidenceOffset, result.Quality.Unsettled = m.Quality.EvidenceOffset, m.Quality.Unsettled
	training.Lows, training.Highs = m.Training.Lows, m.Training.Highs
	training.FarRanges = m.Training.FarRanges
	training.Pairs = 0
	return predict.New(followed.Layout, followed.Target, result, training), nil
}

// LearnShape gives the model that was last followed the shape of its target.
func (s *Sample) LearnShape(team *parallel.Team, m *predict.Model) error {
	if s.followed == nil {
		return nil
	}
	return s.followed.learnShape(team, m)
}
