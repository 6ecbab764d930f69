package online

import (
	"slices"

	"github.com/blr/blr/internal/form/filter"
	"github.com/blr/blr/internal/form/nested"
	"github.com/blr/blr/internal/save/record"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/predict"
	"github.com/blr/blr/tabular/internal/terms"
)

// trackerRecord is a saved [Tracker], without its dense side.
type trackerRecord struct {
	Presents []float64        `json:"presents"`
	Moments  []nested.Moments `json:"moments"`
	LogDet   float64          `json:"logDet"`
	Units    []unitRecord     `json:"units"`
}

type unitRecord struct {
	Apart   bool           `json:"apart"`
	Columns []columnRecord `json:"columns,omitempty"`
}

type columnRecord struct {
	Key        terms.Key      `json:"key"`
	Present    float64        `json:"present"`
	Cross      []float64      `json:"cross"`
	Covariance []float64      `json:"covariance"`
	Moments    nested.Moments `json:"moments"`
}

// record returns a copy of t.
func (t *Tracker) record() *trackerRecord {
	r := &trackerRecord{Moments: slices.Clone(t.run.Moments), LogDet: t.logDet}
	for _, k := range t.moving {
		r.Presents = append(r.Presents, t.design().Onward(k).Present())
	}
	for _, u := range t.units {
		own := unitRecord{Apart: u.isApart}
		for a, key := range u.keys {
			own.Columns = append(own.Columns, columnRecord{key, u.presents[a], record.Floats(nil, u.Cross[a]), record.Floats(nil, u.Covariance[a]), u.Moments[a]})
		}
		r.Units = append(r.Units, own)
	}
	return r
}

// loadTracker is the inverse of [Tracker.record].
func (r *Record) loadTracker(fitted *predict.Model, labels []*fields.Dictionary) (*Tracker, error) {
	var l record.Loader
	if !l.Require(r.Tracker != nil && r.Filter == nil && canTrack(fitted.Mean), "tracker") {
		return nil, l.Err
	}
	onward, _, err := continued(*fitted.Mean)
	if err != nil {
		return nil, err
	}
	dense, err := r.State.load(onward, labels, fitted.Result, false)
	if err != nil {
		return nil, err
	}
	t, saved := newTracker(dense), r.Tracker
	t.run.Dense, t.run.Moments = dense.run, saved.Moments
	t.logDet = saved.LogDet
	moves := func(key terms.Key) bool { return t.design().Onward(key.Block) != nil }
	l.Require(dense.run.Axes == 0 && len(dense.ledger.bins) == 0 && !slices.ContainsFunc(dense.keys, moves), "tracker")
	l.Require(suitMoments(saved.Moments, dense), "moments")
	l.Require(len(saved.Presents) == len(t.moving), "presents")
	for a := 0; l.Err == nil && a < len(t.moving); a++ {
		l.Require(t.design().Onward(t.moving[a]).SetPresent(saved.Presents[a]), "presents")
	}
	l.Require(len(saved.Units) > 0, "units")
	for index := 0; l.Err == nil && index < len(saved.Units); index++ {
		l.Require(t.loadUnit(saved.Units[index], index), "units")
	}
	for k, b := range t.design().Blocks {
		for a := 0; b.IsSparse() && b.Levels == 0 && a < t.design().Width(k); a++ {
			_, isPlace := dense.places[terms.Key{Block: k, Column: a}]
			l.Require(isPlace || t.slots[terms.Key{Block: k, Column: a}].unit == t.hub(), "units")
		}
	}
	return t, l.Err
}

// loadUnit reports whether a saved unit fits with those before it.
func (t *Tracker) loadUnit(r unitRecord, index int) bool {
	u, length := unit{isApart: r.Apart, index: index}, t.run.Shared()
	for a, c := range r.Columns {
		_, isPlace := t.dense.places[c.Key]
		_, isTaken := t.slots[c.Key]
		if isPlace || isTaken || slices.Contains(u.keys, c.Key) || !t.dense.hasColumn(c.Key) {
			return false
		}
		if len(c.Cross) != length || len(c.Covariance) != len(r.Columns) || c.Moments.Squares < 0 {
			return false
		}
		u.keys, u.presents = append(u.keys, c.Key), append(u.presents, c.Present)
		u.Unit = filter.Unit{
			Cross: append(u.Cross, c.Cross), Covariance: append(u.Covariance, c.Covariance),
			Penalties: append(u.Penalties, t.dense.blockPenalty(c.Key.Block)), Moments: append(u.Moments, c.Moments),
		}
		if index > 0 && t.levelOf(c.Key) != t.levelOf(u.keys[0]) || !t.holdsTogether(r.Columns, a) {
			return false
		}
	}
	if index > 0 && (u.Len() == 0 || u.isApart && u.Len() > 1 || !u.isApart && t.levels[t.levelOf(u.keys[0])] != nil) {
		return false
	}
	t.adopt(u)
	return true
}

// holdsTogether reports whether a saved column lies beside those that move with it, at a time that its trend has had.
func (t *Tracker) holdsTogether(columns []columnRecord, a int) bool {
	own := columns[a]
	trend := t.design().Onward(own.Key.Block)
	if trend == nil {
		return true
	}
	for b, key := range t.together(own.Key) {
		at := a - own.Key.Column + b
		if at < 0 || at >= len(columns) || columns[at].Key != key {
			return false
		}
	}
	return trend.Started(own.Present)
}
