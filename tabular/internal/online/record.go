package online

import (
	"slices"

	"github.com/blr/blr/internal/form/nested"
	"github.com/blr/blr/internal/save/record"
	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/predict"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// Record is a saved [Model]; docs/format.md describes it. It starts at version 4, as its sums do.
type Record struct {
	Fitted predict.Record `json:"fitted"`
	State  stateRecord    `json:"state,omitzero" since:"4"`
	// Filter, unless it is nil, has State for its dense side.
	Filter *filterRecord `json:"filter,omitzero" since:"5"`
	// Tracker is in place of Filter for a model with a trend.
	Tracker *trackerRecord `json:"tracker,omitzero" since:"5"`
}

// Record returns a copy of m.
func (m *Model) Record() *Record {
	fitted := *m.fitted
	fitted.Training = fitted.Widened()
	r := &Record{Fitted: *fitted.Record(), State: m.state.record()}
	if m.filter != nil {
		r.Filter = m.filter.record()
	}
	if m.tracker != nil {
		r.Tracker = m.tracker.record()
	}
	return r
}

// Load is the inverse of [Model.Record], given the fitted model of r and new dictionaries of its levels.
func (r *Record) Load(fitted *predict.Model, labels []*fields.Dictionary) (*Model, error) {
	if hasTrend(fitted.Mean) || r.Tracker != nil {
		t, err := r.loadTracker(fitted, labels)
		if err != nil {
			return nil, err
		}
		return newModel(fitted, current{state: t.dense, tracker: t}), nil
	}
	state, err := r.State.load(fitted.Mean, labels, fitted.Result, r.Filter == nil)
	if err != nil {
		return nil, err
	}
	loaded := current{state: state}
	if r.Filter != nil {
		loaded.filter, err = r.Filter.load(state)
	} else if r.State.Upkeep == nil { // An earlier version kept no ledger.
		state.enterWarmUp(typicalSize(fitted))
	}
	if err != nil {
		return nil, err
	}
	return newModel(fitted, loaded), nil
}

// stateRecord is a saved [State], without its fitted predictor.
type stateRecord struct {
	Labels      []fields.Changes  `json:"labels"`
	Keys        []terms.Key       `json:"keys,omitempty"`
	Sums        record.NestedSums `json:"sums"`
	Penalties   []float64         `json:"penalties,omitempty"`
	Bounds      []int             `json:"bounds,omitempty"`
	Decayed     bool              `json:"decayed"`
	Spent       float64           `json:"spent"`
	Least       []float64         `json:"least"`
	Axes        int               `json:"axes"`
	Forces      []float64         `json:"forces,omitempty"`
	LevelForces []float64         `json:"levelForces,omitempty"`
	Factor      []float64         `json:"factor"`
	Sides       []float64         `json:"sides"`
	Misfit      float64           `json:"misfit"`
	Mixtures    []float64         `json:"mixtures,omitempty"`
	Upkeep      *upkeepRecord     `json:"upkeep,omitzero" since:"5"`
}

// record returns a copy of s.
func (s *State) record() stateRecord {
	f := s.run
	r := stateRecord{
		Keys: slices.Clone(s.keys), Sums: record.OfNested(f.Sums), Penalties: slices.Clone(s.penalties), Upkeep: s.upkeep(), Bounds: s.bounds, Decayed: s.hasDecayed, Spent: s.spent, Least: s.floors,
		Axes: f.Axes, Forces: record.Floats(nil, f.Forces), LevelForces: record.Floats(nil, f.LevelForces),
		Factor: record.Floats(nil, slices.Concat(f.Factor...)), Sides: record.Floats(nil, f.Sides), Misfit: f.Misfit,
	}
	for _, b := range s.fitted.Design.Blocks {
		if m, ok := b.Basis.(*terms.CovarianceAxis); ok {
			r.Mixtures = record.Floats(r.Mixtures, m.Weights)
		}
	}
	for _, l := range s.labels {
		r.Labels = append(r.Labels, l.Changes())
	}
	return r
}

// load is the inverse of [State.record]. It applies the saved changes to the labels.
func (r *stateRecord) load(p *regression.Predictor, labels []*fields.Dictionary, target family.Result, hasMain bool) (*State, error) {
	s, width, err := newState(p, labels, target, hasMain)
	if err != nil {
		return nil, err
	}
	var l record.Loader
	if !l.Require(len(r.Labels) == len(s.labels), "labels") {
		return nil, l.Err
	}
	for place, own := range r.Labels {
		l.Require(s.labels[place].Apply(own), "labels")
	}
	weights := r.Mixtures
	for k, b := range s.fitted.Design.Blocks {
		if m, ok := b.Basis.(*terms.CovarianceAxis); ok && l.Require(len(weights) >= len(m.Weights), "mixtures") {
			s.fitted.Design.Blocks[k].Basis, weights = &terms.CovarianceAxis{Line: m.Line, Weights: weights[:len(m.Weights)]}, weights[len(m.Weights):]
		}
	}
	l.Require(len(weights) == 0, "mixtures")
	full := nested.AtDense + p.Design.PlainColumns()
	n, levels := full+len(r.Keys), len(r.Sums.Counts)
	l.Require(!slices.ContainsFunc(r.Keys, func(key terms.Key) bool { return !s.hasColumn(key) }), "keys")
	l.Require(r.Sums.Width == width && len(r.Sums.Shift) == full && (levels == 0 || width > 0 && levels <= s.labels[s.main].Len()), "sums")
	l.Require(len(r.Penalties) == len(s.penalties) && !slices.ContainsFunc(r.Penalties, func(v float64) bool { return v <= 0 }), "penalties")
	l.Require(len(r.Bounds) == len(s.penalties) && !slices.ContainsFunc(r.Bounds, func(b int) bool { return b < -1 || b > 1 }), "bounds")
	l.Require(r.Misfit >= 0, "misfit")
	l.Require(len(r.Least) == full, "least")
	l.Require(r.Axes >= 0 && r.Axes <= len(r.Forces) && int64(len(r.Forces)) == int64(n)*int64(r.Axes) &&
		float64(len(r.LevelForces)) == float64(levels)*float64(r.Axes)*float64(width), "forces")
	l.Require(int64(len(r.Factor)) == int64(n)*int64(n-1)/2 && len(r.Sides) == n+len(r.Forces), "factor")
	if l.Err != nil {
		return nil, l.Err
	}
	sums := l.NestedSums(&r.Sums, n)
	s.run = &nested.Running{Sums: sums, Axes: r.Axes, Forces: r.Forces, LevelForces: r.LevelForces, Factor: make([][]float64, n), Sides: r.Sides, Misfit: r.Misfit}
	for place, rest := nested.AtOnes, r.Factor; place < n; place++ {
		s.run.Factor[place], rest = slices.Clip(rest[:n-place]), rest[n-place:]
		l.Require(s.run.Factor[place][0] > 0, "factor")
	}
	if l.Err != nil {
		return nil, l.Err
	}
	s.keys = r.Keys
	s.penalties, s.bounds = r.Penalties, r.Bounds
	s.spent = r.Spent
	s.floors = r.Least
	s.hasDecayed = r.Decayed
	s.index()
	s.setPenalties()
	s.loadUpkeep(&l, r.Upkeep)
	l.Require(len(s.places) == len(s.keys), "keys")
	l.Require(s.run.N > 0 && s.NoiseVar() >= 0 && sums.Rest[nested.AtOnes][nested.AtOnes] > 0, "sums")
	return s, l.Err
}

// hasColumn reports whether a key names a thin column of present levels.
func (s *State) hasColumn(key terms.Key) bool {
	d := s.fitted.Design
	if min(key.Block, key.Level, key.Column) < 0 || key.Block >= len(d.Blocks) {
		return false
	}
	b := &d.Blocks[key.Block]
	if b.Levels == 0 {
		return b.IsSparse() && key.Level == 0 && key.Column < d.Width(key.Block)
	}
	if s.starts[key.Block] >= 0 || !s.labels[b.By].Has(key.Level) {
		return false
	}
	if d.HasCells(key.Block) {
		return s.labels[b.Inputs[0]].Has(key.Column)
	}
	return key.Column < d.Width(key.Block)
}
