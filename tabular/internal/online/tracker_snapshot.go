package online

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr/internal/form/filter"
	"github.com/blr/blr/internal/form/nested"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// Predictor is [State.Predictor]. At one time a tracker is a [Filter] whose dense side has the hub too.
func (t *Tracker) Predictor() (*regression.Predictor, error) {
	x := Borrow()
	defer x.Return()
	dense := t.dense.clone()
	own, _, err := dense.fitted.Design.Continued(dense.fitted.Terms) // The snapshot's trends must not move on.
	if err != nil {
		return nil, errTooLarge
	}
	*dense.editDesign() = *own

	rows, keys := t.hub().Rows(), t.hub().keys
	var units []*unit
	for _, u := range t.units[1:] {
		present := &unit{Unit: u.Clone(), keys: u.keys, presents: slices.Clone(u.presents), isApart: u.isApart}
		t.catchUp(x, present)
		units = append(units, present)
	}
	if last := len(rows) - 1; len(units) == 0 && last >= 0 { // The form needs a unit.
		units = append(units, unitOfRow(rows[last], keys[last]))
		rows = rows[:last]
	}
	moments := slices.Clone(t.run.Moments)
	for k, key := range dense.keys {
		at := len(dense.run.Shift) + k
		moments[at] = t.momentsOf(key, moments[at])
	}
	for a, row := range rows {
		dense.run.AddPlace(0)
		dense.run.Update(&x.Worker, &nested.Row{Level: -1, Joined: row}, 1)
		dense.keys = append(dense.keys, keys[a])
		moments = append(moments, t.momentsOf(keys[a], nested.Moments{}))
	}
	dense.run.Misfit = t.dense.run.Misfit

	f := newFilter(dense, moments)
	for _, u := range units {
		t.addNodes(x, f, u)
	}
	p, err := f.Predictor()
	if err == nil {
		p.LogDet = t.logDet - math.Log(t.run.Weight())
	}
	return p, err
}

// unitOfRow returns the last column of a row of weight 1, given the others.
func unitOfRow(row []float64, key terms.Key) *unit {
	own := row[len(row)-1]
	floats.Scale(1/own, row)
	column := filter.Unit{Cross: [][]float64{row[:len(row)-1]}, Covariance: [][]float64{{1 / (own * own)}}, Moments: make([]nested.Moments, 1)}
	return &unit{Unit: column, keys: []terms.Key{key}, isApart: true}
}

// addNodes gives a filter a line of nodes for a unit.
func (t *Tracker) addNodes(x *Scratch, f *Filter, u *unit) {
	var nodes []int
	for a, key := range u.keys {
		node := f.run.Append(key.Block, nodes[max(0, a-1):]...)
		f.name(node, column{key, u.isApart})
		f.run.Nodes[node].Moments = t.momentsOf(key, u.Moments[a])
		nodes = append(nodes, node)
	}
	f.run.Match(&x.filter, nodes, len(nodes), slices.Concat(u.Covariance...), slices.Concat(u.Cross...))
}

// momentsOf returns the sums of a column, given those of its rows. A state has no past rows, so a summary reads its prior.
func (t *Tracker) momentsOf(key terms.Key, ofRows nested.Moments) nested.Moments {
	variance, isState := t.design().StateVariance(key.Block)
	switch b := &t.design().Blocks[key.Block]; {
	case !isState:
		return ofRows
	case key.Column > 0:
		return nested.Moments{}
	case b.Levels > 0:
		variance /= float64(t.dense.labels[b.By].Len())
	}
	return nested.Moments{Squares: t.run.Weight() * variance}
}
