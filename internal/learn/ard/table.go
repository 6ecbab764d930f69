package ard

import (
	"slices"

	"github.com/blr/blr/internal/num/dd"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/internal/num/parallel"
)

// table is the Gram matrix of [X y], with α = 1/S added for the K features that
// are kept, after Gauss–Jordan elimination ("sweeping") of those. With Σ the
// inverse of their block, and r standing for the other columns, it holds
//
//	−Σ   among the kept,     Σ·G_Kr   across,     G_rr − G_rK·Σ·G_Kr   among the rest.
//
// Every step is a change of rank one. Only the rows of the kept features and of
// y, and the diagonal, are stored, so a step costs O(KD).
type table struct {
	*Problem
	team     *parallel.Team
	kept     []keptFeature
	isKept   []bool
	target   linalg.Vector // the row of y, which ends in the misfit Q
	diagonal linalg.Vector
	pivot    linalg.Vector // the row that a step works with
}

type keptFeature struct {
	index       int
	invVariance float64 // α
	row         linalg.Vector
}

func newTable(team *parallel.Team, p *Problem) *table {
	d := p.Squares.Len()
	t := &table{
		Problem: p, team: team, isKept: make([]bool, d), diagonal: p.Squares.Clone(p.Precision),
		target: linalg.NewVector(d+1, p.Precision), pivot: linalg.NewVector(d+1, p.Precision),
	}
	t.target.Slice(0, d).Copy(p.Cross)
	t.target.Set(d, p.Square)
	return t
}

func (t *table) misfit() dd.Float { return t.target.At(len(t.isKept)) }

// stepFlops returns the cost of a step, which is bound by the caches.
func (t *table) stepFlops() float64 {
	return 20 * float64(t.target.Len()) * float64(len(t.kept)+20) * t.Precision.Cost()
}

// addOuter adds scale times the outer product of the pivot row.
func (t *table) addOuter(scale dd.Float) {
	t.team.Split(len(t.kept), 16, t.stepFlops()/2, func(_ *parallel.Worker, from, to int) {
		for _, f := range t.kept[from:to] {
			f.row.AddScaled(scale.Mul(t.pivot.At(f.index)), t.pivot)
		}
	})
	t.target.AddScaled(scale.Mul(t.pivot.At(len(t.isKept))), t.pivot)
	for j := range t.isKept {
		if entry := t.pivot.At(j); t.Precision == linalg.Float64 {
			t.diagonal.Hi[j] += scale.Hi * entry.Hi * entry.Hi
		} else {
			t.diagonal.Set(j, t.diagonal.At(j).Add(scale.Mul(entry).Mul(entry)))
		}
	}
}

// add keeps feature j, with prior precision α.
func (t *table) add(j int, invVariance float64) {
	d := len(t.isKept)
	row := linalg.NewVector(d+1, t.Precision)
	t.GramRow(row.Slice(0, d), j)
	row.Set(d, t.Cross.At(j))
	t.pivot.Copy(row)
	for _, f := range t.kept {
		t.pivot.AddScaled(row.At(f.index).Neg(), f.row)
	}
	for _, f := range t.kept {
		t.pivot.Set(f.index, f.row.At(j))
	}

	inverse := t.pivot.At(j).Add(dd.Of(invVariance)).Inv()
	t.addOuter(inverse.Neg())
	row.Copy(t.pivot)
	row.Set(j, dd.Of(-1))
	row.Scale(inverse)
	t.kept, t.isKept[j] = append(t.kept, keptFeature{j, invVariance, row}), true
	t.mirror(j, row)
}

// reweigh changes the prior precision of the kept feature at the given place.
func (t *table) reweigh(place int, invVariance float64) {
	f := &t.kept[place]
	change := dd.Sum(invVariance, -f.invVariance)
	shrink := dd.Of(1).Sub(change.Mul(f.row.At(f.index))).Inv()
	t.pivot.Copy(f.row)
	t.addOuter(change.Mul(shrink))
	f.row.Copy(t.pivot)
	f.row.Scale(shrink)
	f.invVariance = invVariance
	t.mirror(f.index, f.row)
}

// remove prunes the kept feature at the given place.
func (t *table) remove(place int) {
	f := t.kept[place]
	t.kept, t.isKept[f.index] = slices.Delete(t.kept, place, place+1), false
	inverse := f.row.At(f.index).Neg().Inv()
	t.pivot.Copy(f.row)
	t.addOuter(inverse)
	f.row.Scale(inverse)
	f.row.Set(f.index, inverse.Sub(dd.Of(f.invVariance)))
	t.mirror(f.index, f.row)
}

// mirror sets column j from row j.
func (t *table) mirror(j int, row linalg.Vector) {
	for _, f := range t.kept {
		f.row.Set(j, row.At(f.index))
	}
	t.target.Set(j, row.At(len(t.isKept)))
	t.diagonal.Set(j, row.At(j))
}
