package tabular

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/model/report"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/likelihood"
)

// table is the training rows of positive weight, as numbers.
type table struct {
	schema
	layout
	values  linalg.Matrix
	y       []float64
	weights []float64 // nil for all ones
	rows    []int     // the caller's index of each, or nil if none was left out

	metFar   atomic.Bool // some curve has far values
	keepsFar bool        // its curves go through far values
	warnings []string    // for the model to keep
}

// readTable reads the fields that the terms name.
func readTable[T any](rows []T, target string, s schema, f *formula, terms []Term) (*table, error) {
	var in inputs
	for _, t := range terms {
		for _, name := range slices.Concat(t.fields, t.by) {
			role := s.roleOf(t, name)
			if role == fields.AsWallClock { // the two together tell a time's offset from UTC
				in = in.with(name, fields.AsNumber)
			}
			in = in.with(name, role)
		}
	}
	for _, name := range slices.Concat(f.weight, f.size) {
		in = in.with(name, fields.AsNumber)
	}
	in = append(in, fields.Input{Field: target, Role: fields.AsNumber})
	values, err := fields.Learn(rows, in)
	if err != nil {
		return nil, err
	}

	in = in[:len(in)-1] // a new row need not have the target
	all, width := linalg.Floats(values).Matrix(len(rows)), in.start(len(in))
	t := &table{schema: s, layout: layout{Inputs: in, Weight: -1, AllowMissing: f.allowMissing}, y: make([]float64, 0, len(rows))}
	for _, name := range f.weight {
		t.Weight = in.start(in.index(name, fields.AsNumber))
	}
	t.Family.Kind = f.kind
	for _, name := range f.size {
		t.Family.Size = 1 + in.start(in.index(name, fields.AsNumber))
	}
	present := make([]int, 0, len(rows))
	for i := range rows {
		row := all.HighRow(i)
		if math.IsNaN(row[width]) {
			return nil, check.Errorf(blr.ErrNotFinite, "the target %q is missing (row %d); fill it in, or drop the row", target, i)
		}
		if t.weightOf(row) != 0 {
			err = t.checkTarget(target, row[width], row)
		}
		if err = cmp.Or(err, t.check(row[:width])); err != nil {
			return nil, atRow(err, i)
		}
		if !t.isAbsent(row) {
			present = append(present, i)
		}
		if t.Weight >= 0 {
			t.weights = append(t.weights, row[t.Weight])
		}
		t.y = append(t.y, row[width])
	}
	t.values = all.Block(0, len(t.y), 0, width)
	if len(present) == len(rows) {
		return t, nil
	}

	// Rows of weight 0, or with no trials, are as good as absent, and so bring no levels either.
	var kept []T
	for _, i := range present {
		kept = append(kept, rows[i])
	}
	if kept == nil {
		return nil, check.Errorf(blr.ErrNoData, "every weight is 0, or no row has trials or exposure")
	}
	if t, err = readTable(kept, target, s, f, terms); err == nil {
		t.rows = present
	}
	return t, err
}

func atRow(err error, i int) error { return fmt.Errorf("%w (row %d)", err, i) }

// places returns the input that a term reads for a field, and where its values lie.
func (t *table) places(term Term, name string) (*fields.Input, []int) {
	k := inputs(t.Inputs).index(name, t.roleOf(term, name))
	places, start := make([]int, t.Inputs[k].Width), inputs(t.Inputs).start(k)
	for j := range places {
		places[j] = start + j
	}
	return &t.Inputs[k], places
}

// columns returns a copy of the values at each place.
func (t *table) columns(places []int) [][]float64 {
	columns := make([][]float64, len(places))
	for j, at := range places {
		columns[j] = t.values.Column(at).Hi
	}
	return columns
}

// warnOnce keeps the warnings that the table does not have yet.
func (t *table) warnOnce(warnings []string) {
	for _, warning := range warnings {
		if !slices.Contains(t.warnings, warning) {
			t.warnings = append(t.warnings, warning)
		}
	}
}

// loneLevels warns of the terms whose levels have too few rows to be told from the noise.
func (t *table) loneLevels(list []Term) (warnings []string) {
	const handful, nearlyAll = 4, 0.75
	if t.Family.Kind == likelihood.Binomial && floats.Sum(t.trials()) >= 2*float64(len(t.y)) {
		return nil // a row of several trials shows its level's rate by itself
	}
	for _, term := range list {
		for _, name := range term.fields {
			in, places := t.places(term, name)
			if len(in.Levels) <= handful || term.by != nil {
				continue
			}
			tally := fields.NewTally(t.values.Column(places[0]).Hi, len(in.Levels))
			switch name = report.Printable(name); {
			case term.kind == factor && float64(tally.Lone) > nearlyAll*float64(tally.Rows):
				warnings = append(warnings, fmt.Sprintf("Factor(%s) has a level for nearly every row, so it cannot be told from the noise, and flatters R-squared; leave it out, or group its levels", name))
			case term.kind == fixed && 2*tally.Lone > tally.Levels:
				warnings = append(warnings, fmt.Sprintf("Fixed reads %s as a label, and %d of its %d levels have one row; use Linear or Smooth if it is a number, and otherwise Factor", name, tally.Lone, tally.Levels))
			}
		}
	}
	return warnings
}
