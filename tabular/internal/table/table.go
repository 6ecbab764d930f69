// Package table holds the training rows as numbers, and checks the values of any row.
package table

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/internal/num/linalg"
	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/formula"
	"github.com/blr/blr/tabular/internal/terms"
)

// A Table is the training rows that are not absent. It never changes.
type Table struct {
	Layout
	Schema fields.Schema
	Target string
	Values linalg.Matrix // a row of inputs for each
	Y      []float64
	// Weights and Sizes are nil if every row has 1.
	Weights, Sizes []float64
	// Offset is how far the log odds of the rows, at those weights, are above those of a new row.
	Offset float64
	// Copies counts the rows that were left out as copies of others.
	Copies int
	// IsSample says that the fit will go on to many more rows.
	IsSample bool
	// Inferred says in plain words what was decided from the rows.
	Inferred []string

	source  fields.Source
	indices []int // the caller's index of each row, or nil if it is the same
}

// Read reads the fields that some terms name.
func Read(rows fields.Source, schema fields.Schema, target string, f *formula.Formula, list []formula.Term) (*Table, error) {
	t := &Table{Schema: schema, Target: target, source: rows}
	if err := t.learn(rows, f, list); err != nil {
		return nil, err
	}
	binary := family.Binomial{Binary: true}
	if f.InfersBinary() && t.IsZeroOrOne() && Allows(binary, f.Targets) {
		t.Family = binary
		t.Inferred = append(t.Inferred, "the target is 0 or 1, so it is Binary")
	}
	t.acceptGaps(f, list)
	absent := map[int]bool{}
	position := 0
	for index := range rows.Indices() {
		row := t.Values.HighRow(position)
		if err := cmp.Or(t.CheckTarget(target, t.Y[position], row), t.CheckInputs(row)); err != nil {
			return nil, fields.AtRow(err, index)
		}
		if t.IsAbsent(row) {
			absent[index] = true
		}
		if index != position && t.indices == nil {
			t.indices = slices.Collect(rows.Indices())
		}
		position++
	}
	switch len(absent) {
	case 0:
		t = t.withoutCopies()
		t.learnSampling()
		return t, nil
	case rows.Len():
		return nil, check.Errorf(blr.ErrNoData, "every weight is 0, or no row has trials or exposure")
	}
	// An absent row brings no levels either, so the others are read again.
	return Read(rows.Where(func(index int) bool { return !absent[index] }), schema, target, f, list)
}

// learn sets the layout and the values.
func (t *Table) learn(rows fields.Source, f *formula.Formula, list []formula.Term) error {
	in, err := inputsOf(t.Schema, list)
	if err != nil {
		return err
	}
	for _, name := range f.Reserved() {
		in = in.With(name, fields.AsNumber)
	}
	in = append(in, fields.Input{Field: t.Target, Role: fields.AsNumber})
	values, err := rows.Learn(in)
	if err != nil {
		return err
	}

	in = in[:len(in)-1] // A new row need not have the target.
	all := linalg.Floats(values).Matrix(rows.Len())
	t.Layout = Layout{Inputs: in, Weight: -1, Size: -1, AllowMissing: f.AllowMissing, Family: f.Family, IsInferred: f.InfersBinary()}
	t.Values = all.Block(0, all.Rows, 0, in.Width())
	t.Y = all.Column(in.Width()).Hi
	for _, name := range f.Weight {
		t.Weight = in.Place(name, fields.AsNumber)
		t.Weights = t.Column(t.Weight)
	}
	for _, name := range f.Size {
		t.Size = in.Place(name, fields.AsNumber)
		t.Sizes = t.Column(t.Size)
	}
	return nil
}

// acceptGaps lets the fields of Auto be missing if they are in some training row.
func (t *Table) acceptGaps(f *formula.Formula, list []formula.Term) {
	if t.AllowMissing {
		return
	}
	for _, term := range list {
		hasGaps := func(at int) bool { return floats.HasNaN(t.Column(at)) }
		if !term.Auto || slices.Contains(t.Gappy, term.Fields[0]) {
			continue
		}
		if slices.Contains(f.Gappy, term.Fields[0]) || slices.ContainsFunc(t.AllPlaces(term), hasGaps) {
			t.Gappy = append(t.Gappy, term.Fields[0])
			t.AllowMissing = true
		}
	}
}

// Select returns a table of some of the rows.
func (t Table) Select(rows []int) *Table {
	values := linalg.NewMatrix(len(rows), t.Values.Cols, linalg.Float64)
	indices := make([]int, len(rows))
	for k, i := range rows {
		copy(values.HighRow(k), t.Values.HighRow(i))
		indices[k] = t.Index(i)
	}
	t.Values, t.indices = values, indices
	t.Y = pick(t.Y, rows)
	t.Weights = pick(t.Weights, rows)
	t.Sizes = pick(t.Sizes, rows)
	return &t
}

// pick returns the values of some rows, or nil if there are none to pick from.
func pick(values []float64, rows []int) []float64 {
	if values == nil {
		return nil
	}
	picked := make([]float64, len(rows))
	for k, i := range rows {
		picked[k] = values[i]
	}
	return picked
}

// Index returns the index by which the caller knows row i.
func (t *Table) Index(i int) int {
	if t.indices == nil {
		return i
	}
	return t.indices[i]
}

// Places returns the input that a term reads for a field, and where its values lie.
func (t *Table) Places(term formula.Term, name string) (*fields.Input, []int) {
	k := t.Inputs.Index(name, term.Role(t.Schema, name))
	places, start := make([]int, t.Inputs[k].Width), t.Inputs.Start(k)
	for j := range places {
		places[j] = start + j
	}
	return &t.Inputs[k], places
}

// AllPlaces returns where the values of all the fields of a term lie, but for its By.
func (t *Table) AllPlaces(term formula.Term) (places []int) {
	for _, name := range term.Fields {
		_, own := t.Places(term, name)
		places = append(places, own...)
	}
	return places
}

// Column returns a copy of the values at a place.
func (t *Table) Column(place int) []float64 { return t.Values.Column(place).Hi }

// Columns returns a copy of the values at each place.
func (t *Table) Columns(places []int) [][]float64 {
	columns := make([][]float64, len(places))
	for j, at := range places {
		columns[j] = t.Column(at)
	}
	return columns
}

// SharesTimes reports whether many rows have the time of another, within a level if the trend has By.
func (t *Table) SharesTimes(trend formula.Term) bool {
	const many = 0.2
	var places []int
	for _, name := range trend.Reads() {
		_, own := t.Places(trend, name)
		places = append(places, own[0])
	}
	seen := map[[2]float64]struct{}{}
	rows := 0
	for i := range t.Values.Rows {
		var key [2]float64
		for k, at := range places {
			key[k] = t.Values.HighRow(i)[at]
		}
		if !math.IsNaN(key[0] + key[1]) {
			seen[key] = struct{}{}
			rows++
		}
	}
	return float64(rows-len(seen)) > many*float64(rows)
}

// Ranges returns the least and the greatest value at each place, of those neither missing nor far.
func (t *Table) Ranges(fences []terms.Fences) (lows, highs []float64) {
	lows, highs = terms.Ranges(t.Values, fences)
	for at, low := range lows {
		if math.IsInf(low, 1) { // It was never present.
			lows[at], highs[at] = 0, 0
		}
	}
	return lows, highs
}

// Fences returns those of the numbers at each place.
func (t *Table) Fences() []terms.Fences {
	fences := slices.Repeat([]terms.Fences{terms.NoFences}, t.Values.Cols)
	lows, highs := t.Ranges(nil)
	for at := range fences {
		if role := t.Inputs.At(at).Role; role == fields.AsNumber || role == fields.AsVector {
			fences[at] = terms.FencesAt(t.Values, at, lows[at], highs[at])
		}
	}
	return fences
}

// IsZeroOrOne reports whether the targets have both 0 and 1, and nothing else.
func (t *Table) IsZeroOrOne() bool {
	isOther := func(y float64) bool { return y != 0 && y != 1 }
	return !slices.ContainsFunc(t.Y, isOther) && slices.Contains(t.Y, 0) && slices.Contains(t.Y, 1)
}
