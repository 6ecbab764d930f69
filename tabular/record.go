package tabular

import (
	"slices"

	"github.com/blr/blr/internal/save/record"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/likelihood"
	"github.com/blr/blr/tabular/internal/regression"
)

// modelRecord is a saved [Model]; docs/format.md describes it. It starts at version 2,
// as its posterior does.
type modelRecord struct {
	Layout   layout             `json:"layout"`
	Training training           `json:"training"`
	Target   string             `json:"target"`
	Mean     regression.Record  `json:"mean"`
	Noise    *likelihood.Record `json:"noise,omitzero" since:"3"`
}

func (c *core) record() *modelRecord {
	return &modelRecord{Layout: c.layout, Training: c.training, Target: c.target, Mean: c.mean.Record(), Noise: c.noise.Record()}
}

func (r *modelRecord) load() (*core, error) {
	var l record.Loader
	r.Layout.require(&l, len(r.Training.Lows))
	r.Training.require(&l)
	l.Require(r.Noise != nil || !r.Layout.Family.IsDiscrete(), "noise")
	if l.Err != nil {
		return nil, l.Err
	}
	mean, err := r.Mean.Load(r.Layout.Inputs, r.Layout.AllowMissing)
	if err != nil {
		return nil, err
	}
	noise, err := r.Noise.Load(r.Layout.Inputs, r.Layout.AllowMissing)
	if err != nil {
		return nil, err
	}
	return newCore(r.Layout, r.Training, r.Target, mean, noise), nil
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
	f := &l.Family
	loader.Require(left == 0, "inputs")
	loader.Require(f.Kind >= likelihood.Plain && f.Kind <= likelihood.Counts && min(f.Dispersion, f.MaxVariance, f.MaxNoise, f.SmearingStdDev) >= 0 &&
		(f.Dispersion > 0) == (f.Kind == likelihood.Counts), "family")
	if loader.Require(f.Size == 0 || f.IsDiscrete() && f.Size > 0 && f.Size <= length, "size") && f.Size > 0 {
		in, _ := inputs(l.Inputs).at(f.Size - 1)
		loader.Require(in.Role == fields.AsNumber, "size")
	}
	if loader.Require(l.Weight >= -1 && l.Weight < length, "weight") && l.Weight >= 0 {
		in, _ := inputs(l.Inputs).at(l.Weight)
		loader.Require(in.Role == fields.AsNumber, "weight")
	}
}

func (t *training) require(loader *record.Loader) {
	loader.Require(slices.EqualFunc(t.Lows, t.Highs, func(low, high float64) bool { return low <= high }), "highs")
	loader.Require(t.Pairs >= 0, "pairs")
	if m := t.Missing; m != nil {
		loader.Require(m.Share > 0, "share")
		loader.Require(m.Nu >= 0, "nu")
		loader.Require(len(m.Scales) == len(t.Lows), "scales")
		loader.Require(len(m.Fences) == 0 || len(m.Fences) == len(t.Lows), "fences")
	}
}
