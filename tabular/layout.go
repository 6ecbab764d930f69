package tabular

import (
	"fmt"
	"math"
	"slices"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/check"
	"github.com/blr/blr/tabular/internal/fields"
	"github.com/blr/blr/tabular/internal/likelihood"
)

// layout is what a model reads of a row, and what it asks of the values.
type layout struct {
	Inputs       []fields.Input    `json:"inputs"`
	Weight       int               `json:"weight"` // its place, or −1
	AllowMissing bool              `json:"allowMissing"`
	Family       likelihood.Family `json:"family,omitzero" since:"4"`
}

// inputs is the fields that are read from a row, whose values lie side by side.
type inputs []fields.Input

func (in inputs) index(name string, role fields.Role) int {
	return slices.IndexFunc(in, func(i fields.Input) bool { return i.Field == name && i.Role == role })
}

func (in inputs) with(name string, role fields.Role) inputs {
	if in.index(name, role) >= 0 {
		return in
	}
	return append(in, fields.Input{Field: name, Role: role})
}

// start returns the place of the first value of input k, or the length of a row.
func (in inputs) start(k int) (place int) {
	for _, earlier := range in[:k] {
		place += earlier.Width
	}
	return place
}

// at returns the input that has the given place, and which of its values that is.
func (in inputs) at(place int) (input *fields.Input, entry int) {
	k := 0
	for ; place >= in[k].Width; k++ {
		place -= in[k].Width
	}
	return &in[k], place
}

// firstReadings returns for each place the first that holds the same value, since a field may be read in two ways.
func (in inputs) firstReadings() (places []int) {
	for _, input := range in {
		first := slices.IndexFunc(in, func(other fields.Input) bool { return other.Field == input.Field && other.Width == input.Width })
		for j := range input.Width {
			places = append(places, in.start(first)+j)
		}
	}
	return places
}

// nameAt names the value at a place.
func (in inputs) nameAt(place int) string {
	input, entry := in.at(place)
	if input.Role == fields.AsVector {
		return fmt.Sprintf("%s[%d]", input.Field, entry)
	}
	return input.Field
}

// check refuses a row with a bad weight, or a missing input that is not allowed.
func (l *layout) check(row []float64) error {
	for at, v := range row {
		switch {
		case math.IsNaN(v) && at == l.Weight:
			return check.Errorf(blr.ErrNotFinite, "the weight %q is missing", inputs(l.Inputs).nameAt(at))
		case math.IsNaN(v) && !l.AllowMissing:
			return check.Errorf(blr.ErrNotFinite, "field %q is missing; fill it in, or fit with AllowMissing", inputs(l.Inputs).nameAt(at))
		case v < 0 && at == l.Weight:
			return check.Errorf(blr.ErrOption, "the weight %q is %v, want 0 or more", inputs(l.Inputs).nameAt(at), v)
		}
	}
	return nil
}

// weightOf returns the weight of a row.
func (l *layout) weightOf(row []float64) float64 {
	if l.Weight < 0 {
		return 1
	}
	return row[l.Weight]
}

// isAbsent reports whether a row has a weight, trials or exposure of 0.
func (l *layout) isAbsent(row []float64) bool {
	return l.weightOf(row) == 0 || l.Family.SizeOf(row) == 0
}
