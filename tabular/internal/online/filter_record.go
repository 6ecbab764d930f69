package online

import (
	"slices"

	"github.com/blr/blr/internal/form/filter"
	"github.com/blr/blr/internal/form/nested"
	"github.com/blr/blr/internal/save/record"
	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/terms"
)

// filterRecord is a saved [Filter], without its dense side.
type filterRecord struct {
	Moments []nested.Moments `json:"moments"`
	Nests   nests            `json:"nests,omitempty"`
	Nodes   []nodeRecord     `json:"nodes,omitempty"`
	Rows    []keptRecord     `json:"rows,omitempty"`
}

// A nodeRecord is the zero value for a node that has been dropped.
type nodeRecord struct {
	Key     terms.Key       `json:"key"`
	Apart   bool            `json:"apart"`
	Drift   float64         `json:"drift"`
	Above   []int           `json:"above,omitempty"`
	Own     float64         `json:"own"`
	Cross   []float64       `json:"cross,omitempty"`
	Tie     *filter.Message `json:"tie,omitempty"`
	Moments nested.Moments  `json:"moments"`
}

type keptRecord struct {
	Site filter.Site `json:"site"`
	// Observation has the target, the size, the weight and the offset.
	Observation []float64 `json:"observation"`
}

func recordOf(m *filter.Message) *filter.Message {
	if m == nil {
		return nil
	}
	return &filter.Message{Tips: slices.Clone(m.Tips), Rows: record.Floats(nil, m.Rows)}
}

// record returns a copy of f.
func (f *Filter) record() *filterRecord {
	r := &filterRecord{Moments: slices.Clone(f.run.Moments), Nests: f.nests, Nodes: make([]nodeRecord, len(f.run.Nodes))}
	for node, n := range f.run.All() {
		c := f.columns[node]
		r.Nodes[node] = nodeRecord{c.key, c.isApart, f.sites.tracks[node].drift, n.Above, n.Own, record.Floats(nil, n.Cross), recordOf(n.Tie), n.Moments}
	}
	for _, row := range f.sites.rows {
		o := row.observation
		site := filter.Site{Entries: slices.Clone(row.Entries), Own: record.Floats(nil, row.Own), Message: *recordOf(&row.Message)}
		r.Rows = append(r.Rows, keptRecord{site, record.Floats(nil, []float64{o.Y, o.Size, o.Weight, o.Offset})})
	}
	return r
}

// load is the inverse of [Filter.record].
func (r *filterRecord) load(dense *State) (*Filter, error) {
	var l record.Loader
	l.Require(dense.run.Axes == 0 && len(dense.ledger.bins) == 0 && dense.fitted.Design.PlainColumns() < dense.fitted.Design.Columns(), "filter")
	l.Require(suitMoments(r.Moments, dense), "moments")
	isNoLabel := func(place int) bool { return place < 0 || place >= len(dense.labels) }
	l.Require(!slices.ContainsFunc(r.Nests, func(n nest) bool { return isNoLabel(n.Label) || slices.ContainsFunc(n.Within, isNoLabel) }), "nests")
	if l.Err != nil {
		return nil, l.Err
	}
	f := newFilter(dense, r.Moments)
	f.nests = r.Nests
	if !l.Require(f.loadNodes(r.Nodes) && f.hasValidUnits(), "nodes") {
		return nil, l.Err
	}
	for _, row := range r.Rows {
		o := row.Observation
		if !l.Require(f.run.IsValidSite(&row.Site) && len(o) == 4 && o[1] > 0 && o[2] > 0, "rows") {
			return nil, l.Err
		}
		units, ok := f.unitsOf(&row.Site)
		if !l.Require(ok, "rows") {
			return nil, l.Err
		}
		f.sites.add(&row.Site, units, family.Observation{Y: o[0], Size: o[1], Weight: o[2], Offset: o[3]})
	}
	return f, nil
}

// suitMoments checks the saved moments of the places of a dense side.
func suitMoments(moments []nested.Moments, dense *State) bool {
	isNegative := func(m nested.Moments) bool { return m.Squares < 0 }
	return len(moments) == len(dense.run.Rest) && moments[nested.AtOnes].Squares > 0 && !slices.ContainsFunc(moments, isNegative)
}

// loadNodes reports whether some saved nodes fit together, and each is another column of the present levels.
func (f *Filter) loadNodes(records []nodeRecord) bool {
	nodes := make([]filter.Node, len(records))
	for node, r := range records {
		if len(r.Cross) == 0 {
			continue
		}
		if _, isDense := f.dense.places[r.Key]; isDense || !f.dense.hasColumn(r.Key) || r.Apart && !f.design().HasCells(r.Key.Block) {
			return false
		}
		nodes[node] = filter.Node{Prior: r.Key.Block, Above: r.Above, Own: r.Own, Cross: r.Cross, Tie: r.Tie, Moments: r.Moments}
	}
	if !f.run.Load(nodes) {
		return false
	}
	f.columns, f.sites.tracks = make([]column, len(nodes)), make([]track, len(nodes))
	for node := range f.run.All() {
		r := &records[node]
		f.name(node, column{r.Key, r.Apart})
		f.sites.tracks[node].drift = r.Drift
	}
	return len(f.nodes) == f.dense.inUnits
}

// hasValidUnits reports whether each level is one line of nodes, and only a level that may be a parent has others below it.
func (f *Filter) hasValidUnits() bool {
	for node, n := range f.run.All() {
		c, own := f.columns[node], f.levelOf(f.columns[node].key)
		if !c.isApart && !slices.Contains(f.unitFrom(f.lasts[own]), node) {
			return false
		}
		isInUnit := false
		for _, above := range n.Above {
			l := f.levelOf(f.columns[above].key)
			isInUnit = isInUnit || !c.isApart && l == own
			if f.columns[above].isApart || l != own && (isInUnit || !f.mayBeParent(l.label)) {
				return false
			}
		}
	}
	return true
}
