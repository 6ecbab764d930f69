package online

import (
	"slices"

	"github.com/blr/blr/internal/form/nested"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/internal/save/record"
	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/terms"
)

// filterRecord is a saved [Filter], without its dense side.
type filterRecord struct {
	Moments []nested.Moments `json:"moments"`
	Units   []unitRecord     `json:"units,omitempty"`
	Rows    []keptRecord     `json:"rows,omitempty"`
}

type unitRecord struct {
	Level int         `json:"level"`
	Apart bool        `json:"apart"` // It is one cell, beside the unit of its level.
	Drift float64     `json:"drift"`
	Sums  nested.Unit `json:"sums"`
}

type keptRecord struct {
	Site nested.Site `json:"site"`
	// Observation has the target, the size, the weight and the offset.
	Observation []float64 `json:"observation"`
}

// record returns a copy of f.
func (f *Filter) record() *filterRecord {
	r := &filterRecord{Moments: slices.Clone(f.run.Moments)}
	for unit, u := range f.run.Units {
		sums := nested.Unit{Columns: slices.Clone(u.Columns), Own: record.Floats(nil, u.Own), Cross: record.Floats(nil, u.Cross)}
		r.Units = append(r.Units, unitRecord{f.names[unit].Level, f.names[unit].Block >= 0, f.sites.tracks[unit].drift, sums})
	}
	for _, row := range f.sites.rows {
		o, site := row.observation, nested.Site{Entries: slices.Clone(row.Entries), Rows: record.Floats(nil, row.Rows)}
		r.Rows = append(r.Rows, keptRecord{site, record.Floats(nil, []float64{o.Y, o.Size, o.Weight, o.Offset})})
	}
	return r
}

// load is the inverse of [Filter.record].
func (r *filterRecord) load(dense *State) (*Filter, error) {
	var l record.Loader
	l.Require(dense.run.Axes == 0 && len(dense.ledger.bins) == 0 && dense.fitted.Design.PlainColumns() < dense.fitted.Design.Columns(), "filter")
	isNegative := func(m nested.Moments) bool { return m.Squares < 0 }
	l.Require(len(r.Moments) == len(dense.run.Rest) && r.Moments[nested.AtOnes].Squares > 0 && !slices.ContainsFunc(r.Moments, isNegative), "moments")
	if l.Err != nil {
		return nil, l.Err
	}
	f, w := newFilter(dense, r.Moments), parallel.Borrow()
	defer w.Return()
	isTaken := map[terms.Key]bool{}
	for _, u := range r.Units {
		name, ok := f.nameOf(&u, isTaken)
		if !l.Require(ok && u.Sums.IsValid(w, len(dense.run.Rest), f.run.Penalties), "units") {
			return nil, l.Err
		}
		unit := f.addUnit(name, u.Sums)
		f.sites.tracks[unit].drift = u.Drift
	}
	for _, row := range r.Rows {
		o := row.Observation
		if !l.Require(row.Site.Units() <= mostUnits && f.run.IsValidSite(&row.Site) && len(o) == 4 && o[1] > 0 && o[2] > 0, "rows") {
			return nil, l.Err
		}
		f.sites.add(&row.Site, family.Observation{Y: o[0], Size: o[1], Weight: o[2], Offset: o[3]})
	}
	return f, nil
}

// nameOf returns the name of a saved unit, if that is new and its columns are new ones of one level.
func (f *Filter) nameOf(u *unitRecord, isTaken map[terms.Key]bool) (name terms.Key, ok bool) {
	d := f.design()
	for a, c := range u.Sums.Columns {
		key := terms.Key{Block: c.Prior, Level: u.Level, Column: c.Name}
		if _, isDense := f.dense.places[key]; isDense || isTaken[key] || !f.dense.hasColumn(key) {
			return name, false
		}
		isTaken[key] = true
		own := levelName(d.Blocks[key.Block].By, key.Level)
		if u.Apart {
			own = key
		}
		if a > 0 && own != name || u.Apart && !d.HasCells(key.Block) {
			return name, false
		}
		name = own
	}
	_, isKnown := f.units[name]
	return name, !isKnown
}
