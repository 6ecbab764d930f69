package tabular

import (
	"slices"

	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/save/record"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/terms"
)

// modelRecord is a saved [Model]; docs/format.md describes it. It starts at version 2,
// as its posterior does.
type modelRecord struct {
	Layout   layout          `json:"layout"`
	Training training        `json:"training"`
	Target   string          `json:"target"`
	Mean     predictorRecord `json:"mean"`
	Noise    *noiseRecord    `json:"noise,omitzero" since:"3"`
}

// noiseRecord is a saved noiseModel.
type noiseRecord struct {
	Figures     noiseFigures     `json:"figures"`
	LogVariance *predictorRecord `json:"logVariance,omitempty"`
}

// predictorRecord is a saved predictor.
type predictorRecord struct {
	Names     []string            `json:"names,omitempty"`
	Blocks    []terms.BlockRecord `json:"blocks"`
	Posterior record.Posterior    `json:"posterior"`
	Moves     record.Numbers      `json:"moves"`
	DoF       float64             `json:"dof"`
}

func (c *core) record() *modelRecord {
	r := &modelRecord{Layout: c.layout, Training: c.training, Target: c.target, Mean: c.mean.record()}
	if c.noise != nil {
		r.Noise = &noiseRecord{Figures: c.noise.noiseFigures}
		if c.noise.logVariance != nil {
			logVariance := c.noise.logVariance.record()
			r.Noise.LogVariance = &logVariance
		}
	}
	return r
}

func (p *predictor) record() predictorRecord {
	return predictorRecord{Names: p.names, Blocks: p.design.Records(), Posterior: *record.OfSolution(p.Solution), Moves: record.OfMatrix(p.moves, record.Whole), DoF: p.dof}
}

func (r *modelRecord) load() (*core, error) {
	var l record.Loader
	r.Layout.require(&l, len(r.Training.Lows))
	r.Training.require(&l)
	if l.Err != nil {
		return nil, l.Err
	}
	mean, err := r.Mean.load(&r.Layout)
	if err != nil {
		return nil, err
	}
	c := &core{layout: r.Layout, training: r.Training, target: r.Target, mean: mean}
	if r.Noise != nil {
		c.noise, err = r.Noise.load(&r.Layout)
		mean.widening = c.noise.widening()
	}
	return c, err
}

func (r *noiseRecord) load(rowLayout *layout) (m *noiseModel, err error) {
	const mostLog = 700 // whose exponential is finite
	var l record.Loader
	f := r.Figures
	l.Require(f.Nu == 0 || f.Nu >= leastNu, "nu")
	l.Require(-mostLog <= f.Low && f.Low <= f.High && f.High <= mostLog, "high")
	l.Require(!slices.ContainsFunc(f.Discounts, func(d discount) bool { return d.Row < 0 || d.Weight < 0 }), "discounts")
	m, err = &noiseModel{noiseFigures: f}, l.Err
	if err == nil && r.LogVariance != nil {
		m.logVariance, err = r.LogVariance.load(rowLayout)
	}
	return m, err
}

// require checks a saved layout against the length of a row. The roles are left
// to fields.NewReader.
func (l *layout) require(loader *record.Loader, length int) {
	type reading struct {
		field string
		role  fields.Role
	}
	left, seen := length, map[reading]bool{}
	for _, in := range l.Inputs {
		if !loader.Require(in.Width >= 1 && in.Width <= left && !seen[reading{in.Field, in.Role}], "inputs") {
			return
		}
		left, seen[reading{in.Field, in.Role}] = left-in.Width, true
		for k := 1; k < len(in.Levels); k++ {
			loader.Require(in.Levels[k-1] < in.Levels[k], "levels")
		}
	}
	loader.Require(left == 0, "inputs")
	if loader.Require(l.Weight >= -1 && l.Weight < length, "weight") && l.Weight >= 0 {
		in, _ := inputs(l.Inputs).at(l.Weight)
		loader.Require(in.Role == fields.AsNumber, "weight")
	}
}

func (t *training) require(loader *record.Loader) {
	loader.Require(slices.EqualFunc(t.Lows, t.Highs, func(low, high float64) bool { return low <= high }), "highs")
	loader.Require(t.Pairs >= 0, "pairs")
}

// load returns the predictor of rows with a layout that has been checked.
func (r *predictorRecord) load(rowLayout *layout) (*predictor, error) {
	var l record.Loader
	columns := len(r.Posterior.Slope.Hi)
	l.Require(columns > 0, "slope")
	l.Require(r.Posterior.Model.Intercept, "intercept")
	l.Require(r.DoF >= 0, "dof")
	for _, b := range r.Blocks {
		// A model with no terms still has a column, which reads nothing.
		isFiller := b.Term == 0 && b.Group == terms.Flat && len(b.Inputs) == 0 && len(b.Aliased) == 1
		l.Require(b.Term >= 0 && b.Term < len(r.Names) || isFiller, "term")
	}
	moves := l.Matrix("moves", r.Moves, len(r.Moves.Hi)/max(1, columns), columns, record.Whole, linalg.Float64)
	sol := l.Solution(&r.Posterior)
	if l.Err != nil {
		return nil, l.Err
	}
	design, err := terms.Load(r.Blocks, rowLayout.Inputs, columns)
	if err != nil {
		return nil, err
	}
	for k, b := range r.Blocks {
		l.Require(!rowLayout.AllowMissing || len(b.Means) == design.Width(k), "means")
	}
	if l.Err != nil {
		return nil, l.Err
	}
	posterior, err := posteriorOf(sol, 0)
	if err != nil {
		return nil, err
	}
	return newPredictor(r.Names, design, posterior, moves, r.DoF), nil
}
