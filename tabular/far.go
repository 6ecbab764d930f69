package tabular

import (
	"fmt"
	"math"
	"slices"

	"github.com/blr/blr/internal/fit"
	"github.com/blr/blr/internal/num/parallel"
	"github.com/blr/blr/tabular/internal/regression"
	"github.com/blr/blr/tabular/internal/terms"
)

// A far value, such as a sentinel of 9999, would set the scale of a Smooth or a
// Surface, and leave it no detail among the other rows. So those take it for missing,
// unless the evidence is higher with the curve drawn through it.

// setsFarAside reports whether a term takes far values for missing. A straight line is meant to go through them.
func (t Term) setsFarAside() bool { return t.kind == smooth || t.kind == surface }

// bulk returns the columns that a term is built on, and their fences if any value is far.
func (t *table) bulk(term Term, places []int) (columns [][]float64, fences []terms.Fences) {
	if columns = t.columns(places); !term.setsFarAside() || t.keepsFar {
		return columns, nil
	}
	anyFar := false
	for _, column := range columns {
		f := terms.FencesOf(column)
		fences = append(fences, f)
		for i := 0; f != terms.NoFences && i < len(column); i++ {
			if f.Excludes(column[i]) {
				column[i], anyFar = math.NaN(), true
			}
		}
	}
	if !anyFar {
		return columns, nil
	}
	t.metFar.Store(true)
	return columns, fences
}

// fenced gives fences to the blocks of a term, and adds an indicator for each side that has one.
func fenced(blocks []terms.Block, fences []terms.Fences) []terms.Block {
	if fences == nil || blocks == nil {
		return blocks
	}
	for k := range blocks {
		blocks[k].Fences, blocks[k].Means = fences, make([]float64, blocks[k].Basis.Traits().Width)
	}
	marks := terms.Block{Group: farGroup}
	for j, f := range fences {
		for _, side := range []terms.Fences{{Low: f.Low, High: terms.NoFences.High}, {Low: terms.NoFences.Low, High: f.High}} {
			if side != terms.NoFences {
				marks.Inputs, marks.Fences = append(marks.Inputs, blocks[0].Inputs[j]), append(marks.Fences, side)
			}
		}
	}
	marks.Basis = terms.Indicators(len(marks.Inputs))
	return append(blocks, marks)
}

// fencesOf returns the fences at each place of a row, or nil if a design has none.
func fencesOf(d *terms.Design) (fences []terms.Fences) {
	for k, b := range d.Blocks {
		if b.Fences == nil || d.Traits(k).MarksMissing {
			continue
		}
		if fences == nil {
			fences = slices.Repeat([]terms.Fences{terms.NoFences}, d.Inputs)
		}
		for j, at := range b.Inputs {
			fences[at] = b.Fences[j]
		}
	}
	return fences
}

// compareFarFits follows a first fit that sets far values aside. It fits again with less
// weight on their rows, and once with the curves drawn through them, and returns the better.
func (t *table) compareFarFits(team *parallel.Team, first *regression.Fit, list []Term, accuracy fit.Accuracy) (*regression.Fit, error) {
	const clearLead = 5 // in log evidence, since a stray value is the likelier beforehand
	weights := t.farWeights(first)
	if weights == nil {
		return first, nil
	}
	aside, err := first.Refit(team, first.Response, weights, accuracy)
	if err != nil {
		return nil, err
	}
	t.keepsFar = true
	through, err := t.regress(team, first.Config, list, first.Response, first.Weights, accuracy)
	if t.keepsFar = err == nil && through.LogEvidence() > aside.LogEvidence()+clearLead; t.keepsFar {
		return through, nil
	}
	t.weights = weights
	return aside, team.Err()
}

// farWeights returns weights under which a row with a far value has the noise of what that
// value might have been, and so does not blur the other rows. It returns nil if none is far.
func (t *table) farWeights(first *regression.Fit) []float64 {
	fences := fencesOf(first.Design)
	if fences == nil || !(first.NoiseVar() > 0) {
		return nil
	}
	weights, extras := make([]float64, len(t.y)), t.termVariances(first)
	for i := range weights {
		row := t.values.Row(i).Hi
		weights[i] = t.weightOf(row)
		for at, f := range fences {
			if f.Excludes(row[at]) {
				weights[i] = 1 / (1/weights[i] + extras[at])
			}
		}
	}
	return weights
}

// warnOfFarValues names each number that has some, and says what its terms make of them.
func (t *table) warnOfFarValues(list []Term) {
	const mostWarnings = 10
	var warnings []string
	for _, term := range list {
		outcome := "a line is drawn through such values, so they decide its slope; correct them, or make them missing"
		switch {
		case term.setsFarAside() && !t.metFar.Load():
			continue
		case term.setsFarAside() && t.keepsFar:
			outcome = "they fit its curve, which is drawn through them; correct them if they are mistakes"
		case term.setsFarAside():
			outcome = "its curve is fitted to the other rows, and takes such values for missing; correct them if they are mistakes"
		case term.damped:
			outcome = "such times stretch the span over which a damped trend's slope fades; correct them, or make them missing"
		case term.kind != fixed && term.kind != linear && term.kind != trend && term.kind != correlated:
			continue
		}
		for _, name := range term.fields {
			in, places := t.places(term, name)
			for j := 0; in.Levels == nil && j < len(places) && len(warnings) < mostWarnings; j++ {
				if far := t.describeFar(places[j]); far != "" && !slices.Contains(warnings, far+outcome) {
					warnings = append(warnings, far+outcome)
				}
			}
		}
	}
	t.warnings = append(t.warnings, warnings...)
}

// describeFar returns the start of a warning of the far values at a place, or "" if it has none.
func (t *table) describeFar(place int) string {
	column := t.values.Column(place).Hi
	f, count, first := terms.FencesOf(column), 0, 0
	for i, v := range slices.Backward(column) {
		if f.Excludes(v) {
			count, first = count+1, i
		}
	}
	if count == 0 {
		return ""
	}
	value := column[first]
	if t.rows != nil {
		first = t.rows[first]
	}
	return fmt.Sprintf("field %q is far from its other values in %d of %d rows, such as %v (row %d): ", inputs(t.Inputs).nameAt(place), count, len(column), value, first)
}
