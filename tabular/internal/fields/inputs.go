package fields

import (
	"fmt"
	"slices"

	"github.com/blr/blr/internal/check"
)

// Role is the way in which a field is read.
type Role int

// The roles. Their values are saved.
const (
	AsNumber    Role = iota // a time is in Unix seconds
	AsWallClock             // AsNumber, plus a time's own zone offset
	AsLabel                 // the level's ID in its [Dictionary]
	AsVector
)

// Input is the saved record of how one field is read.
type Input struct {
	Field  string   `json:"field"`
	Role   Role     `json:"role"`
	Width  int      `json:"width"` // 1, or a vector's length
	Levels []string `json:"levels,omitempty"`
	// Nulls says that a zero time is missing, and so is a label whose Value is nil.
	Nulls bool `json:"nulls,omitzero" since:"4"`
	// Named says that the levels, though some look like numbers, are not the numbers that they name.
	Named bool `json:"named,omitzero" since:"4"`
	// Wrappers says that any value whose Value is nil is missing, and that a struct which
	// only embeds a pointer is missing if that is nil, and a time if it points to one.
	// Every input that this release learns has it.
	Wrappers bool `json:"wrappers,omitzero" since:"5"`
}

// newInput returns an input of one value, which is read by today's rules.
func newInput(field string, role Role) Input {
	return Input{Field: field, Role: role, Width: 1, Nulls: true, Wrappers: true}
}

func (in Input) validate(maxWidth int) error {
	switch {
	case in.Role < AsNumber || in.Role > AsVector:
		return check.Errorf(check.ErrOption, "field %q has the unknown role %d", in.Field, in.Role)
	case in.Width < 1 || in.Width > maxWidth || in.Width > 1 && in.Role != AsVector:
		return check.Errorf(check.ErrOption, "field %q cannot have width %d", in.Field, in.Width)
	case len(in.Levels) > 0 && in.Role != AsLabel:
		return check.Errorf(check.ErrOption, "field %q has levels, but is not a label", in.Field)
	}
	return nil
}

// Inputs is the fields that are read from a row. Their values lie side by side, and a
// value's index among them all is its place.
type Inputs []Input

// Index returns the index of the input that reads a field in a role, or −1.
func (in Inputs) Index(name string, role Role) int {
	return slices.IndexFunc(in, func(i Input) bool { return i.Field == name && i.Role == role })
}

// Target returns the input of a target, which is not saved, by the rules under which these inputs were learned.
func (in Inputs) Target(name string) Inputs {
	target := newInput(name, AsNumber)
	target.Wrappers = slices.ContainsFunc(in, func(i Input) bool { return i.Wrappers })
	return Inputs{target}
}

// With returns the inputs with one that reads a field in a role.
func (in Inputs) With(name string, role Role) Inputs {
	if in.Index(name, role) >= 0 {
		return in
	}
	return append(in, Input{Field: name, Role: role})
}

// Start returns the place of the first value of input k.
func (in Inputs) Start(k int) (place int) {
	for _, earlier := range in[:k] {
		place += earlier.Width
	}
	return place
}

// Width returns the number of places.
func (in Inputs) Width() int { return in.Start(len(in)) }

// Place returns the first place of a field that is read in a role, or −1.
func (in Inputs) Place(name string, role Role) int {
	k := in.Index(name, role)
	if k < 0 {
		return -1
	}
	return in.Start(k)
}

// At returns the input that has a place.
func (in Inputs) At(place int) *Input {
	input, _ := in.entryAt(place)
	return input
}

// entryAt also returns which of the input's values is at the place.
func (in Inputs) entryAt(place int) (input *Input, entry int) {
	k := 0
	for ; place >= in[k].Width; k++ {
		place -= in[k].Width
	}
	return &in[k], place
}

// NameAt names the value at a place.
func (in Inputs) NameAt(place int) string {
	input, entry := in.entryAt(place)
	if input.Role == AsVector {
		return fmt.Sprintf("%s[%d]", input.Field, entry)
	}
	return input.Field
}

// ErrorAt is [Errorf] for the value at a place.
func (in Inputs) ErrorAt(place int, kind error, format string, args ...any) error {
	return Errorf(in.At(place).Field, kind, format, args...)
}

// FirstReadings returns for each place the first that holds the same value, since a field may be read in two ways.
func (in Inputs) FirstReadings() (places []int) {
	for _, input := range in {
		first := slices.IndexFunc(in, func(other Input) bool { return other.Field == input.Field && other.Width == input.Width })
		start := in.Start(first)
		for j := range input.Width {
			places = append(places, start+j)
		}
	}
	return places
}

// Dictionaries returns a new dictionary of the fitted levels at each place.
func (in Inputs) Dictionaries() (all []*Dictionary) {
	for _, input := range in {
		all = append(all, slices.Repeat([]*Dictionary{NewDictionary(input.Levels)}, input.Width)...)
	}
	return all
}
