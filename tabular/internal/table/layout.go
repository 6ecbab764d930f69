package table

import (
	"math"
	"slices"

	"github.com/blr/blr"
	"github.com/blr/blr/tabular/internal/family"
	"github.com/blr/blr/tabular/internal/fields"
)

// A Layout is what a model reads of a row, and what it asks of the values.
type Layout struct {
	Inputs fields.Inputs
	// Weight and Size are the places of a row's weight, and of its trials or exposure. Each is −1 if every row has 1.
	Weight, Size int
	AllowMissing bool
	// Gappy, unless it is empty, has the only fields that may be missing.
	Gappy  []string
	Family family.Family
	// IsInferred says that the caller left the Family to the fit.
	IsInferred bool
	Sampling   Sampling
}

// Allows reports whether some targets are all of a kind, at a size of 1.
func Allows(kind family.Family, targets []float64) bool {
	return !slices.ContainsFunc(targets, func(y float64) bool { return kind.WantTarget(y, 1) != "" })
}

// WeightOf returns the weight of a row.
func (l *Layout) WeightOf(row []float64) float64 { return valueOrOne(row, l.Weight) }

// SizeOf returns the trials or the exposure of a row.
func (l *Layout) SizeOf(row []float64) float64 { return valueOrOne(row, l.Size) }

func valueOrOne(row []float64, place int) float64 {
	if place < 0 {
		return 1
	}
	return row[place]
}

// Observation returns a target, with the size and the weight of its row.
func (l *Layout) Observation(y float64, row []float64) family.Observation {
	return family.Observation{Y: y, Size: l.SizeOf(row), Weight: l.Sampling.worth(y, l.WeightOf(row)), Offset: l.Sampling.Offset()}
}

// IsAbsent reports whether a row has a weight, trials or exposure of 0.
func (l *Layout) IsAbsent(row []float64) bool { return l.WeightOf(row) == 0 || l.SizeOf(row) == 0 }

// MayLack reports whether the value at a place may be missing.
func (l *Layout) MayLack(place int) bool {
	return l.AllowMissing && (len(l.Gappy) == 0 || slices.Contains(l.Gappy, l.Inputs.At(place).Field))
}

// CheckInputs refuses a row with a negative weight, or a missing input that is not allowed.
func (l *Layout) CheckInputs(row []float64) error {
	in := l.Inputs
	for at, v := range row {
		switch {
		case math.IsNaN(v) && !l.MayLack(at) && at != l.Weight:
			return in.ErrorAt(at, blr.ErrNotFinite, "field %q is missing; fill it in, or fit with AllowMissing", in.NameAt(at))
		case v < 0 && at == l.Weight:
			return in.ErrorAt(at, blr.ErrOption, "the weight %q is %v, want 0 or more", in.NameAt(at), v)
		}
	}
	return nil
}

// CheckTarget refuses a row to learn from whose target is outside its range, or whose trials or exposure are bad.
func (l *Layout) CheckTarget(name string, y float64, row []float64) error {
	if math.IsNaN(y) {
		return fields.Errorf(name, blr.ErrNotFinite, "the target %q is missing; fill it in, or drop the row", name)
	}
	if err := l.CheckWeight(row); err != nil || l.WeightOf(row) == 0 {
		return err
	}
	size := l.SizeOf(row)
	switch {
	case l.Size < 0:
	case math.IsNaN(size):
		return l.Inputs.ErrorAt(l.Size, blr.ErrNotFinite, "field %q is missing", l.Inputs.NameAt(l.Size))
	case l.HasTrials() && (size < 0 || size != math.Floor(size)):
		return wrongValue(l.Inputs.NameAt(l.Size), size, "a whole number of trials")
	case size < 0:
		return wrongValue(l.Inputs.NameAt(l.Size), size, "an exposure of 0 or more")
	}
	switch want := l.Family.WantTarget(y, size); {
	case want == "":
		return nil
	case l.IsInferred:
		return fields.Errorf(name, blr.ErrOption, "field %q is %v, but the training rows had no such target, and Fit took it for %s; fit again with this row, or with Normal to allow any number", name, y, l.Family.Traits().Name)
	default:
		return wrongValue(name, y, want)
	}
}

// CheckWeight refuses a row whose weight is missing.
func (l *Layout) CheckWeight(row []float64) error {
	if math.IsNaN(l.WeightOf(row)) {
		return l.Inputs.ErrorAt(l.Weight, blr.ErrNotFinite, "the weight %q is missing", l.Inputs.NameAt(l.Weight))
	}
	return nil
}

// CheckNewSize refuses the trials or the exposure of a row to predict. 0 was probably left unset.
func (l *Layout) CheckNewSize(row []float64) error {
	size := l.SizeOf(row)
	if size > 0 && (size == math.Floor(size) || !l.HasTrials()) {
		return nil
	}
	name, want := l.Inputs.NameAt(l.Size), "an exposure above 0; set it to 1 for the rate"
	if l.HasTrials() {
		want = "a whole number of trials above 0; set it to 1 for the rate"
	}
	if math.IsNaN(size) {
		return fields.Errorf(name, blr.ErrNotFinite, "field %q is missing, want %s", name, want)
	}
	return wrongValue(name, size, want)
}

// HasTrials reports whether each row has a number of trials of its own.
func (l *Layout) HasTrials() bool { return l.Family.Traits().Size == family.Trials }

func wrongValue(field string, v float64, want string) error {
	return fields.Errorf(field, blr.ErrOption, "field %q is %v, want %s", field, v, want)
}
