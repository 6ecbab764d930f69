package predict

import (
	"slices"

	"github.com/blr/blr/internal/save/record"
	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/noise"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/shape"
	"github.com/blr/blr/tabular/internal/table"
)

// Record is a saved [Model]; docs/format.md describes it. It starts at version 2, as its posterior does.
type Record struct {
	Layout   layoutRecord      `json:"layout"`
	Training trainingRecord    `json:"training"`
	Target   string            `json:"target"`
	Mean     regression.Record `json:"mean"`
	Noise    *noise.Record     `json:"noise,omitzero" since:"3"`
	Shape    *shape.Shape      `json:"shape,omitzero" since:"5"`
}

type layoutRecord struct {
	Inputs       []fields.Input `json:"inputs"`
	Weight       int            `json:"weight"`
	AllowMissing bool           `json:"allowMissing"`
	Family       family.Record  `json:"family,omitzero" since:"4"`
	Sampling     table.Sampling `json:"sampling,omitzero" since:"5"`
	Gappy        []string       `json:"gappy,omitzero" since:"5"`
	IsInferred   bool           `json:"inferred,omitzero" since:"5"`
}

type trainingRecord struct {
	Lows            []float64      `json:"lows"`
	Highs           []float64      `json:"highs"`
	Autocorrelation float64        `json:"autocorrelation"`
	Pairs           int            `json:"pairs"`
	Warnings        []string       `json:"warnings,omitzero" since:"4"`
	Missing         *noise.Missing `json:"missing,omitzero" since:"4"`
	AutoFactors     []int          `json:"autoFactors,omitzero" since:"4"` // Only version 4 has any.
	Ties            *Ties          `json:"ties,omitzero" since:"4"`
	FarRanges       []FarRange     `json:"farRanges,omitzero" since:"4"`
	Zones           []Zones        `json:"zones,omitzero" since:"4"`
	Voids           []FarRange     `json:"voids,omitzero" since:"5"`
	TypicalWeight   float64        `json:"typicalWeight,omitzero" since:"5"`
	Inferred        []string       `json:"inferred,omitzero" since:"5"`
}

// Record returns m as it is saved.
func (m *Model) Record() *Record {
	f := m.Likelihood.Record()
	f.Size = m.Size + 1
	f.EvidenceOffset, f.R2 = m.Quality.EvidenceOffset, m.Quality.R2
	t := &m.Training
	r := &Record{
		Layout: layoutRecord{m.Inputs, m.Weight, m.AllowMissing, f, m.Sampling, m.Gappy, m.IsInferred},
		Training: trainingRecord{
			Lows: t.Lows, Highs: t.Highs, FarRanges: t.FarRanges, Zones: t.Zones,
			Autocorrelation: t.Autocorrelation, Pairs: t.Pairs, Ties: t.Ties, Warnings: t.Warnings, Inferred: t.Inferred,
			Voids: t.Voids, Missing: m.Noise.Missing, TypicalWeight: m.Noise.TypicalWeight,
		},
		Target: m.Target,
		Mean:   m.Mean.Record(),
		Shape:  m.Shape,
	}
	if m.Noise.Reweighted || !m.Family.Traits().HasNoise {
		r.Noise = m.Noise.Record(!m.Quality.Unsettled)
	}
	return r
}

// Load is the inverse of [Model.Record].
func (r *Record) Load() (*Model, error) {
	var l record.Loader
	t, f := &r.Training, r.Layout.Family
	likelihood := f.Load()
	if !l.Require(likelihood != nil, "family") {
		return nil, l.Err
	}
	hasNoise := likelihood.Traits().HasNoise
	layout := table.Layout{Inputs: r.Layout.Inputs, Weight: r.Layout.Weight, Size: f.Size - 1, AllowMissing: r.Layout.AllowMissing, Family: likelihood, Sampling: r.Layout.Sampling, Gappy: r.Layout.Gappy, IsInferred: r.Layout.IsInferred}
	requireLayout(&l, &layout, len(t.Lows))
	l.Require(slices.EqualFunc(t.Lows, t.Highs, func(low, high float64) bool { return low <= high }), "highs")
	l.Require(t.Pairs >= 0, "pairs")
	_, isShapeable := likelihood.(family.Shapeable)
	l.Require(r.Shape == nil || isShapeable && r.Shape.Suits(len(t.Lows)), "shape")
	l.Require(layout.Sampling.IsValid(), "sampling")
	l.Require(t.TypicalWeight == 0 || t.TypicalWeight > 0 && layout.Weight >= 0, "typicalWeight")
	t.Missing.Require(&l, len(t.Lows))
	l.Require(r.Noise != nil || hasNoise, "noise")
	if l.Err != nil {
		return nil, l.Err
	}
	mean, err := r.Mean.Load(layout.Inputs, layout.AllowMissing, t.AutoFactors)
	if err != nil {
		return nil, err
	}
	parameters, err := r.Noise.Load(layout.Inputs, layout.AllowMissing)
	if err != nil {
		return nil, err
	}
	parameters.Reweighted = parameters.Reweighted && hasNoise
	result := family.Result{
		Likelihood: likelihood,
		Shape:      r.Shape,
		Mean:       mean.Widened(parameters.Widening()),
		Noise:      noise.Model{Parameters: parameters, Weight: layout.Weight, TypicalWeight: t.TypicalWeight, Missing: t.Missing, Imputer: mean.Design.Imputer},
		Quality:    family.Quality{EvidenceOffset: f.EvidenceOffset, R2: f.R2, Unsettled: r.Noise != nil && !r.Noise.Figures.Settled},
	}
	return New(layout, r.Target, result, Training{
		Lows: t.Lows, Highs: t.Highs, FarRanges: t.FarRanges, Voids: t.Voids, Zones: t.Zones,
		Autocorrelation: t.Autocorrelation, Pairs: t.Pairs, Ties: t.Ties, Warnings: t.Warnings, Inferred: t.Inferred,
	}), nil
}

// requireLayout checks a saved layout against the length of a row. The roles are left to [fields.NewReader].
func requireLayout(l *record.Loader, layout *table.Layout, length int) {
	type reading struct {
		field string
		role  fields.Role
	}
	left, seen := length, map[reading]bool{}
	for _, in := range layout.Inputs {
		if !l.Require(in.Width >= 1 && in.Width <= left && !seen[reading{in.Field, in.Role}], "inputs") {
			return
		}
		left -= in.Width
		seen[reading{in.Field, in.Role}] = true
		for k := 1; k < len(in.Levels); k++ {
			l.Require(in.Levels[k-1] < in.Levels[k], "levels")
		}
	}
	if !l.Require(left == 0, "inputs") {
		return
	}
	isNumberOrNone := func(place int) bool {
		return place == -1 || place >= 0 && place < length && layout.Inputs.At(place).Role == fields.AsNumber
	}
	l.Require(isNumberOrNone(layout.Size) && (layout.Size < 0 || layout.Family.Traits().Size != family.Unsized), "size")
	l.Require(isNumberOrNone(layout.Weight), "weight")
}
